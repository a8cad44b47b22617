//! Which fields and values a condition or a template may name, and what kind each is.

use serde_json::Value;

use crate::catalog::{EventType, Family, FieldKind};
use crate::condition::{Conditions, Test};
use crate::operator::{Literal, Operator};
use crate::problem::{Invalid, Problem, shorten, suggest};
use crate::selector::Selector;
use crate::template::Template;

pub(super) struct Names {
    /// `None` when the trigger is broken. Then no name is reported, since any might be right.
    pub(super) event_type: Option<&'static EventType>,
    given: Vec<GivenName>,
}

struct GivenName {
    name: String,
    kind: FieldKind,
    /// The place of the list of steps within which it can be read.
    within: String,
}

impl Names {
    pub(super) fn new(event_type: Option<&'static EventType>) -> Self {
        Self { event_type, given: Vec::new() }
    }

    /// Makes `name` readable by the steps that follow the one at `step`.
    pub(super) fn give(&mut self, name: String, kind: FieldKind, step: &str) {
        let within = step.rsplit_once('[').map_or(step, |(list, _)| list).to_owned();
        self.given.push(GivenName { name, kind, within });
    }

    pub(super) fn is_given(&self, name: &str, at: &str) -> bool {
        self.given_at(at).any(|given| given.name == name)
    }

    fn given_at<'a>(&'a self, at: &'a str) -> impl Iterator<Item = &'a GivenName> + Clone {
        self.given.iter().filter(move |given| at.starts_with(&given.within))
    }

    pub(super) fn check_template(&self, text: &str, at: &str, problems: &mut Vec<Problem>) {
        const BUILT_IN: [&str; 2] = ["rule", "project"];
        match text.parse::<Template>() {
            Err(invalid) => problems.push(invalid.at(at)),
            Ok(template) => problems.extend(
                (template.selectors())
                    .filter(|selector| !selector.field().is_some_and(|n| BUILT_IN.contains(&n)))
                    .filter_map(|selector| self.kind_of(selector, at, &BUILT_IN).err())
                    .map(|invalid| invalid.at(at)),
            ),
        }
    }

    pub(super) fn check_conditions(&self, written: &Value, at: &str, problems: &mut Vec<Problem>) {
        let conditions = Conditions::parse(written, at, problems);
        self.check_clauses(&conditions, at, problems);
    }

    fn check_clauses(&self, conditions: &Conditions, at: &str, problems: &mut Vec<Problem>) {
        for clause in conditions.clauses() {
            let at = format!("{at}.{}", clause.key);
            match &clause.test {
                Test::Group { members, .. } => {
                    for (position, member) in members.iter().enumerate() {
                        self.check_clauses(member, &format!("{at}[{position}]"), problems);
                    }
                }
                Test::Values { selector, operators } => match self.kind_of(selector, &at, &[]) {
                    Err(invalid) => problems.push(invalid.at(&at)),
                    Ok(kind) => problems.extend(
                        (operators.iter())
                            .filter_map(|operator| check_operand(&clause.key, kind, operator).err())
                            .map(|invalid| invalid.at(&at)),
                    ),
                },
            }
        }
    }

    fn kind_of(&self, selector: &Selector, at: &str, also: &[&str]) -> Result<FieldKind, Invalid> {
        let plain = selector.field();
        if let Some(given) = self.given_at(at).find(|given| Some(given.name.as_str()) == plain) {
            return Ok(given.kind);
        }
        if let Some(dotted) = plain.filter(|name| name.contains(['.', '['])) {
            return Err(Invalid::new(
                format!("`{}` looks like a path, and a path starts with `$`", shorten(dotted, 60)),
                format!(
                    "write `$.{0}`, or `$['{0}']` for a field of that name",
                    shorten(dotted, 60)
                ),
            ));
        }
        let catalogued = self.event_type.filter(|known| known.family != Family::Custom);
        let (Some(event_type), Some(name)) = (catalogued, selector.root()) else {
            return Ok(FieldKind::Json);
        };
        if let Some(field) = event_type.field(name) {
            return Ok(if plain.is_some() { field.kind } else { FieldKind::Json });
        }
        let given = self.given_at(at).map(|given| given.name.as_str());
        let known = event_type.fields().map(|field| field.name).chain(given).chain(also.to_vec());
        let fix = if crate::action::RUN_VALUES.contains(&name) {
            "a run has it only in the steps after the one that makes it".to_owned()
        } else if known.clone().next().is_none() {
            "remove it, since this type has no fields".to_owned()
        } else {
            suggest(name, known)
        };
        let message = format!("`{}` is not a field of `{}`", shorten(name, 60), event_type.name);
        Err(Invalid::new(message, fix))
    }
}

/// Refuses a test that could never hold on a field of this kind.
fn check_operand(name: &str, kind: FieldKind, operator: &Operator) -> Result<(), Invalid> {
    let textual = matches!(kind, FieldKind::Text | FieldKind::TextList);
    let operator_fits = match operator {
        Operator::Compare { .. } => kind == FieldKind::Number,
        Operator::Contains(_) | Operator::Prefix(_) | Operator::Suffix(_) => textual,
        Operator::Matches(_) => textual,
        Operator::In(_) | Operator::NotIn(_) | Operator::Exists(_) => true,
    };
    let literals_fit = operator.literals().iter().all(|literal| match literal {
        Literal::Text(_) | Literal::Me => textual,
        Literal::Number(_) => kind == FieldKind::Number,
        Literal::Bool(_) => kind == FieldKind::Boolean,
    });
    let (is, fix) = match kind {
        _ if operator_fits && literals_fit => return Ok(()),
        FieldKind::Json => return Ok(()),
        FieldKind::Text => ("text", "compare it with text in double quotes"),
        FieldKind::TextList => ("a list of texts", "compare it with text in double quotes"),
        FieldKind::Number => ("a number", "compare it with a number, without quotes"),
        FieldKind::Boolean => ("true or false", "compare it with true or false, without quotes"),
    };
    Err(Invalid::new(format!("`{name}` is {is}"), fix))
}
