//! How conditions and templates name a part of an event.

mod filters;
mod walk;

use std::str::FromStr;

use jsonpath_rust::parser::model::JpQuery;
use serde_json::{Map, Value};

use self::filters::Flaw;
use crate::problem::{Invalid, shorten};

/// What the earlier steps of a run gave, by name.
pub type Given = Map<String, Value>;

/// Everything that a selector can read.
#[derive(Debug, Clone, Copy)]
pub struct Scope<'a> {
    pub data: &'a Value,
    /// Hides a field of `data` with the same name.
    pub given: Option<&'a Given>,
}

impl<'a> Scope<'a> {
    pub fn of(data: &'a Value) -> Self {
        Self { data, given: None }
    }
}

/// A field of an event's data, or a JSONPath from it.
#[derive(Debug, Clone)]
pub(crate) enum Selector {
    Field(String),
    Path(JpQuery),
}

impl Selector {
    pub(crate) fn select<'a>(&self, scope: Scope<'a>) -> Vec<&'a Value> {
        match self {
            Self::Field(name) => {
                let given = scope.given.and_then(|given| given.get(name));
                given.or_else(|| scope.data.get(name)).into_iter().collect()
            }
            Self::Path(path) => walk::select(path, scope.data),
        }
    }

    pub(crate) fn field(&self) -> Option<&str> {
        match self {
            Self::Field(name) => Some(name),
            Self::Path(_) => None,
        }
    }

    /// The field of `data` under which everything that this selects lies, if there is just one.
    pub(crate) fn root(&self) -> Option<&str> {
        use jsonpath_rust::parser::model::{Segment, Selector as Step};
        match self {
            Self::Field(name) => Some(name),
            Self::Path(path) => match path.segments.first()? {
                Segment::Selector(Step::Name(name)) => Some(name),
                _ => None,
            },
        }
    }
}

impl FromStr for Selector {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        // The JSONPath parser recurses and backtracks, so its input must be bounded.
        const LONGEST: usize = 500;
        const DEEPEST: usize = 6;

        if text.is_empty() {
            return Err(Invalid::new("the field has no name", "name a field of the event"));
        }
        if !text.starts_with('$') {
            return Ok(Self::Field(text.to_owned()));
        }
        let refuse = |why: String| {
            let fix = "write it like `$.body.labels[*].name`, or `$['odd name']`";
            Invalid::new(format!("`{}` {why}", shorten(text, 60)), fix)
        };
        if text.len() > LONGEST || nesting(text) > DEEPEST {
            return Err(refuse(format!("is over {LONGEST} bytes long or {DEEPEST} brackets deep")));
        }
        let path = jsonpath_rust::parser::parse_json_path(text)
            .map_err(|_| refuse("is not a JSONPath".into()))?;
        filters::check(&path).map_err(|Flaw(what, fix)| {
            Invalid::new(format!("`{}` has {what}", shorten(text, 60)), fix)
        })?;
        Ok(Self::Path(path))
    }
}

fn nesting(path: &str) -> usize {
    let (mut depth, mut deepest) = (0_usize, 0);
    for (_, c) in unquoted(path) {
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// The characters of a JSONPath that lie outside its string literals, with their offsets.
pub(crate) fn unquoted(path: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut quote, mut escaped) = (None, false);
    path.char_indices().filter(move |&(_, c)| {
        match quote {
            None if c == '\'' || c == '"' => quote = Some(c),
            None => return true,
            Some(_) if escaped => escaped = false,
            Some(_) if c == '\\' => escaped = true,
            Some(open) if c == open => quote = None,
            Some(_) => {}
        }
        false
    })
}

/// The values of a selection: lists opened one level, and nulls dropped.
pub(crate) fn values<'a>(selected: &[&'a Value]) -> impl Iterator<Item = &'a Value> {
    selected
        .iter()
        .flat_map(|&node| match node {
            Value::Array(items) => items.as_slice(),
            other => std::slice::from_ref(other),
        })
        .filter(|value| !value.is_null())
}
