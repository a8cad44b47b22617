//! One test on the values that a condition's key selects.

use std::borrow::Cow;
use std::cmp::Ordering;

use regex::{Regex, RegexBuilder};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::problem::{Invalid, suggest};
use crate::selector::values;

const NAMES: [&str; 13] = [
    "eq", "in", "not", "not_in", "contains", "prefix", "suffix", "matches", "gt", "gte", "lt",
    "lte", "exists",
];

#[derive(Debug, Clone)]
pub(crate) enum Operator {
    In(Vec<Literal>),
    NotIn(Vec<Literal>),
    Contains(Literal),
    /// Holds folded text, as does `Suffix`.
    Prefix(String),
    Suffix(String),
    Matches(Regex),
    Compare {
        bound: Number,
        side: Ordering,
        or_equal: bool,
    },
    Exists(bool),
}

/// A value written in a rule.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Literal {
    /// Folded.
    Text(String),
    Number(Number),
    Bool(bool),
    /// The person's own id at the event's source.
    Me,
}

/// A JSON number in one form, so that `1` equals `1.0` and 64-bit ids stay exact.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Number {
    Whole(i128),
    Other(f64),
}

impl Operator {
    pub(crate) fn parse(name: &str, operand: &Value) -> Result<Self, Invalid> {
        let wants = |kind: &str, example: &str| {
            let fix = format!("write it like `{example}`; for several, put each under `any`");
            Invalid::new(format!("`{name}` takes {kind}"), fix)
        };
        let text = || operand.as_str().ok_or_else(|| wants("one text", "\"deploy\""));
        let compare = |side, or_equal| match operand {
            Value::Number(bound) => Ok(Self::Compare { bound: bound.into(), side, or_equal }),
            _ => Err(Invalid::new(format!("`{name}` takes a number"), "write it without quotes")),
        };
        match name {
            "eq" | "in" => Literal::list(operand).map(Self::In),
            "not" | "not_in" => Literal::list(operand).map(Self::NotIn),
            "contains" if operand.is_array() => Err(wants("one value", "\"bug\"")),
            "contains" => Literal::parse(operand).map(Self::Contains),
            "prefix" => Ok(Self::Prefix(fold(text()?).into_owned())),
            "suffix" => Ok(Self::Suffix(fold(text()?).into_owned())),
            "matches" => regex(text()?).map(Self::Matches),
            "gt" => compare(Ordering::Greater, false),
            "gte" => compare(Ordering::Greater, true),
            "lt" => compare(Ordering::Less, false),
            "lte" => compare(Ordering::Less, true),
            "exists" => operand.as_bool().map(Self::Exists).ok_or_else(|| {
                Invalid::new("`exists` takes true or false", "write it without quotes")
            }),
            _ => Err(Invalid::new(format!("`{name}` is not an operator"), suggest(name, NAMES))),
        }
    }

    pub(crate) fn holds(&self, selected: &[&Value], me: Option<&str>) -> bool {
        let some_equal = |literals: &[Literal]| {
            values(selected).any(|value| literals.iter().any(|literal| literal.equals(value, me)))
        };
        let mut texts = values(selected).filter_map(Value::as_str);
        match self {
            Self::In(literals) => some_equal(literals),
            Self::NotIn(literals) => !some_equal(literals),
            Self::Contains(literal) => selected.iter().any(|node| match (node, literal) {
                (Value::Array(items), _) => items.iter().any(|item| literal.equals(item, me)),
                (Value::String(text), Literal::Text(part)) => fold(text).contains(part.as_str()),
                (Value::String(_), Literal::Me) => literal.equals(node, me),
                _ => false,
            }),
            Self::Prefix(start) => texts.any(|text| fold(text).starts_with(start.as_str())),
            Self::Suffix(end) => texts.any(|text| fold(text).ends_with(end.as_str())),
            Self::Matches(regex) => texts.any(|text| regex.is_match(text)),
            Self::Compare { bound, side, or_equal } => values(selected)
                .filter_map(|value| Number::from(value.as_number()?).compare(*bound))
                .any(|found| found == *side || (*or_equal && found.is_eq())),
            Self::Exists(wanted) => values(selected).next().is_some() == *wanted,
        }
    }

    pub(crate) fn literals(&self) -> &[Literal] {
        match self {
            Self::In(literals) | Self::NotIn(literals) => literals,
            Self::Contains(literal) => std::slice::from_ref(literal),
            _ => &[],
        }
    }

    pub(crate) fn literals_mut(&mut self) -> &mut [Literal] {
        match self {
            Self::In(literals) | Self::NotIn(literals) => literals,
            Self::Contains(literal) => std::slice::from_mut(literal),
            _ => &mut [],
        }
    }
}

impl Literal {
    fn list(operand: &Value) -> Result<Vec<Self>, Invalid> {
        match operand {
            Value::Array(items) if items.is_empty() => {
                Err(Invalid::new("the list is empty", "add a value, or remove the condition"))
            }
            Value::Array(items) => items.iter().map(Self::parse).collect(),
            one => Ok(vec![Self::parse(one)?]),
        }
    }

    fn parse(value: &Value) -> Result<Self, Invalid> {
        match value {
            Value::String(text) => Ok(Self::Text(fold(text).into_owned())),
            Value::Number(number) => Ok(Self::Number(number.into())),
            Value::Bool(flag) => Ok(Self::Bool(*flag)),
            Value::Null => Err(Invalid::new("nothing equals null", "use `exists` with false")),
            Value::Array(_) | Value::Object(_) => Err(Invalid::new(
                "only text, numbers, true and false can be compared",
                "reach into the value with a JSONPath key like `$.author.name`",
            )),
        }
    }

    pub(crate) fn equals(&self, value: &Value, me: Option<&str>) -> bool {
        match (self, value) {
            (Self::Text(wanted), Value::String(text)) => fold(text) == wanted.as_str(),
            (Self::Number(wanted), Value::Number(number)) => Number::from(number) == *wanted,
            (Self::Bool(wanted), Value::Bool(flag)) => wanted == flag,
            (Self::Me, Value::String(id)) => me.is_some_and(|me| fold(me) == fold(id)),
            _ => false,
        }
    }
}

impl Number {
    pub(crate) fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Whole(left), Self::Whole(right)) => Some(left.cmp(&right)),
            _ => self.approximate().partial_cmp(&other.approximate()),
        }
    }

    pub(crate) fn approximate(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Other(other) => other,
        }
    }
}

impl From<&serde_json::Number> for Number {
    fn from(number: &serde_json::Number) -> Self {
        let float = number.as_f64().unwrap_or(f64::NAN);
        match number.as_i128() {
            Some(whole) => Self::Whole(whole),
            None if float.fract() == 0.0 && float.abs() < 1e30 => Self::Whole(float as i128),
            None => Self::Other(float),
        }
    }
}

/// Text with its case removed and its accents in one form.
///
/// It goes letter by letter, so a part of a text folds as it does within the whole, which
/// `str::to_lowercase` breaks for the Greek final sigma.
pub(crate) fn fold(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        let lower = text.nfc().flat_map(char::to_lowercase);
        Cow::Owned(lower.map(|c| if c == 'ς' { 'σ' } else { c }).collect())
    } else if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        Cow::Owned(text.to_ascii_lowercase())
    } else {
        Cow::Borrowed(text)
    }
}

fn regex(pattern: &str) -> Result<Regex, Invalid> {
    RegexBuilder::new(pattern).size_limit(2 << 20).build().map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Invalid::new(
            format!("the regex does not compile ({cause})"),
            "use the syntax of Rust's `regex`, which has no look-around or back-references",
        )
    })
}
