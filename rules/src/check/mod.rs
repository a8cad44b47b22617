//! Checking a rule: every problem at once, each with its place and a fix.

mod names;
mod steps;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use serde_json::Value;

use self::names::Names;
use crate::catalog::EventType;
use crate::document::Syntax;
use crate::limits;
use crate::problem::{Problem, Problems, quoted};
use crate::rule::Rule;
use crate::shape::{Formats, Shape};
use crate::time::Duration;

pub(crate) static RULE_SHAPE: LazyLock<Shape> = LazyLock::new(Shape::of::<Rule>);

/// A rule with no problems, and the document to save for it.
#[derive(Debug, Clone)]
pub struct CheckedRule {
    pub rule: Rule,
    /// As written, except that aliases have their proper names and nulls are gone.
    pub document: Value,
}

/// The rule documents in the text of a file. A JSON file may hold a list of them.
pub fn rule_documents(text: &str, syntax: Syntax) -> Result<Vec<Value>, Problem> {
    if syntax == Syntax::Toml || !crate::document::without_mark(text).trim_start().starts_with('[')
    {
        check_size(text.len())?;
    }
    match syntax.parse(text)? {
        Value::Array(documents) => Ok(documents),
        document => Ok(vec![document]),
    }
}

fn check_size(bytes: usize) -> Result<(), Problem> {
    if bytes <= limits::RULE_BYTES {
        return Ok(());
    }
    Err(Problem::new("", "the rule is over the limit of 1 MiB", "shorten it, or split it"))
}

pub fn check_rule(mut document: Value) -> Result<CheckedRule, Problems> {
    check_size(document.to_string().len())?;
    if let Some(keys) = document.as_object_mut() {
        // It tells an editor where the schema is, and is no part of the rule.
        keys.shift_remove("$schema");
    }
    let kind = document["trigger"]["type"].as_str().map(EventType::named).transpose();
    let mut checker = Checker {
        names: Names::new(kind.clone().ok().flatten()),
        has_project: !document["project"].is_null(),
        needs_project: None,
    };
    let mut problems = RULE_SHAPE.check_with(&mut document, &mut checker);

    match kind {
        Ok(Some(event_type)) => check_trigger(&document["trigger"], event_type, &mut problems),
        Ok(None) => {}
        Err(invalid) => problems.insert(0, invalid.at("trigger.type")),
    }
    if let Some(step) = checker.needs_project.filter(|_| !checker.has_project) {
        let fix = "add `project` with a name from `nightdesk project list`";
        problems.push(Problem::new("project", format!("`{step}` needs a project"), fix));
    }
    check_debounce(&document["debounce"], &mut problems);
    if !problems.is_empty() {
        return Err(Problems(problems));
    }
    match Rule::from_saved(&document) {
        Ok(rule) => Ok(CheckedRule { rule, document }),
        Err(error) => Err(Problem::new("", error.to_string(), "see docs/rules.md").into()),
    }
}

/// What the shape alone cannot tell: which names a template or a condition may use.
struct Checker {
    names: Names,
    has_project: bool,
    /// The type of the first step that works in a project.
    needs_project: Option<String>,
}

impl Formats for Checker {
    fn check(&mut self, format: &str, value: &Value, at: &str, problems: &mut Vec<Problem>) {
        match (format, value.as_str()) {
            ("nightdesk-template", Some(text)) => self.names.check_template(text, at, problems),
            ("nightdesk-conditions", _) => self.names.check_conditions(value, at, problems),
            ("nightdesk-step", _) => self.check_step(value, at, problems),
            _ => {}
        }
    }
}

fn check_trigger(trigger: &Value, event_type: &EventType, problems: &mut Vec<Problem>) {
    let (name, takes) = (event_type.name, event_type.family.trigger_keys());
    let is_trigger_key = |key: &str| {
        crate::catalog::EVENT_TYPES.iter().any(|other| other.family.trigger_keys().contains(&key))
    };
    for key in trigger.as_object().into_iter().flat_map(|keys| keys.keys()) {
        if is_trigger_key(key) && !takes.contains(&key.as_str()) {
            let fix = match takes {
                [] => "remove it".to_owned(),
                _ => format!("remove it; this type takes {}", quoted(takes.iter().copied())),
            };
            let message = format!("`{name}` takes no `{key}`");
            problems.push(Problem::new(format!("trigger.{key}"), message, fix));
        }
    }
    if let Some(key) = event_type.family.required_trigger_key().filter(|k| trigger[k].is_null()) {
        let example = match key {
            "schedule" => "\"weekdays 09:00\"",
            "hook" => "\"deploys\"",
            _ => "60",
        };
        let (message, fix) = (format!("`{name}` needs `{key}`"), format!("add it, like {example}"));
        problems.push(Problem::new(format!("trigger.{key}"), message, fix));
    }
}

fn check_debounce(debounce: &Value, problems: &mut Vec<Problem>) {
    let duration = |key: &str| debounce[key].as_str()?.parse::<Duration>().ok();
    if duration("max").zip(duration("for")).is_some_and(|(max, quiet)| max < quiet) {
        let fix = "make it at least as long, since it caps the whole wait";
        problems.push(Problem::new("debounce.max", "it is shorter than `for`", fix));
    }
}
