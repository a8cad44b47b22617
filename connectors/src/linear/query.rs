//! Converts a rule's query, like `team:ENG is:open -label:later`, into Linear's `IssueFilter`.

use nightdesk_rules::{InvalidValue, Query, suggest, truncate_chars};
use serde_json::{Map, Value, json};

use super::wire::DONE;
use crate::trackers::syntax::reject;

const KEYS: [&str; 10] = [
    "assignee", "creator", "cycle", "is", "label", "priority", "project", "state", "team", "title",
];
const STATE_TYPES: [&str; 9] = [
    "open",
    "done",
    "triage",
    "backlog",
    "unstarted",
    "started",
    "completed",
    "canceled",
    "duplicate",
];
/// Each name's index is Linear's number for that priority.
const PRIORITIES: [&str; 5] = ["none", "urgent", "high", "medium", "low"];

pub(super) fn filter(query: &Query) -> Result<Value, InvalidValue> {
    match query {
        Query::Mine { .. } => {
            Ok(json!({"assignee": {"isMe": {"eq": true}}, "state": {"type": {"nin": DONE}}}))
        }
        Query::Written(text) => parse(text),
    }
}

pub(super) fn validate(text: &str) -> Result<(), InvalidValue> {
    parse(text)?;
    Ok(())
}

fn parse(text: &str) -> Result<Value, InvalidValue> {
    if text.trim_start().starts_with('{') {
        return serde_json::from_str::<Map<_, _>>(text).map(Value::Object).map_err(|error| {
            InvalidValue::new(
                format!("the filter is not JSON ({error})"),
                "put each name in double quotes",
            )
        });
    }
    let terms = split(text, char::is_whitespace)?.into_iter().map(term);
    Ok(json!({"and": terms.collect::<Result<Vec<_>, _>>()?}))
}

/// Parses one term. `key:a,b` matches either value, and `-key:a,b` matches neither.
fn term(text: &str) -> Result<Value, InvalidValue> {
    let is_positive = !text.starts_with('-');
    let rest = text.strip_prefix('-').unwrap_or(text);
    let Some((key, values)) = rest.split_once(':') else {
        return reject(
            format!("`{}` is not a filter", truncate_chars(text, 100)),
            "write filters like `team:ENG state:\"In Review\" label:bug,crash`; all must match",
        );
    };
    let values = split(values, |c| c == ',')?.into_iter().map(|value| value.trim_matches('"'));
    let conditions =
        values.filter(|value| !value.is_empty()).map(|value| condition(key, value, is_positive));
    match conditions.collect::<Result<Vec<_>, _>>()?.as_slice() {
        [] => reject(
            format!("`{}` has no value", truncate_chars(text, 100)),
            "put the value right after the `:`",
        ),
        [single] => Ok(single.clone()),
        several if is_positive => Ok(json!({"or": several})),
        several => Ok(json!({"and": several})),
    }
}

/// Builds the filter for `key` equal to `value`, or for not equal if `is_positive` is false.
fn condition(key: &str, value: &str, is_positive: bool) -> Result<Value, InvalidValue> {
    let comparison = |operator: &str, negated_operator: &str, operand: Value| {
        let operator = if is_positive { operator } else { negated_operator };
        json!({operator: operand})
    };
    let name_test = comparison("eqIgnoreCase", "neqIgnoreCase", value.into());
    let one_of = |values| comparison("in", "nin", values);
    // A null field fails every comparison, so a negated filter must also accept null.
    let nullable = |field: &str, test: Value| {
        if is_positive {
            json!({field: test})
        } else {
            json!({"or": [{field: {"null": true}}, {field: test}]})
        }
    };
    let word = value.to_lowercase();
    let index_in = |known: &[&str]| {
        known.iter().position(|option| *option == word).ok_or_else(|| {
            let message = format!("`{key}:` cannot be `{}`", truncate_chars(value, 100));
            InvalidValue::new(message, suggest(value, known.iter().copied()))
        })
    };
    Ok(match (key, word.as_str()) {
        ("assignee" | "creator" | "project" | "cycle", "none") => {
            json!({key: {"null": is_positive}})
        }
        ("assignee" | "creator", "me" | "@me") => {
            nullable(key, json!({"isMe": {"eq": is_positive}}))
        }
        ("assignee" | "creator", _) if value.contains('@') => {
            nullable(key, json!({"email": name_test}))
        }
        ("assignee" | "creator", _) => nullable(key, json!({"displayName": name_test})),
        ("project", _) => nullable(key, json!({"name": name_test})),
        ("cycle", _) => {
            index_in(&["current", "none"])?;
            nullable(key, json!({"isActive": {"eq": is_positive}}))
        }
        ("team", _) => json!({"team": {"key": name_test}}),
        ("state", _) => json!({"state": {"name": name_test}}),
        ("title", _) => {
            json!({"title": comparison("containsIgnoreCase", "notContainsIgnoreCase", value.into())})
        }
        ("label", _) if is_positive => json!({"labels": {"some": {"name": name_test}}}),
        ("label", _) => {
            json!({"or": [{"labels": {"length": {"eq": 0}}}, {"labels": {"every": {"name": name_test}}}]})
        }
        ("priority", _) => json!({"priority": one_of(json!([index_in(&PRIORITIES)?]))}),
        ("is", "open") => json!({"state": {"type": comparison("nin", "in", json!(DONE))}}),
        ("is", "done") => json!({"state": {"type": one_of(json!(DONE))}}),
        ("is", _) => {
            json!({"state": {"type": one_of(json!([STATE_TYPES[index_in(&STATE_TYPES)?]]))}})
        }
        _ => {
            let fix = match key {
                "status" => "did you mean `state`?".into(),
                "author" => "did you mean `creator`?".into(),
                _ => suggest(key, KEYS),
            };
            return reject(
                format!("`{}:` is not a filter on Linear", truncate_chars(key, 100)),
                fix,
            );
        }
    })
}

/// Splits `text` at the separators that are outside quotes.
fn split(text: &str, is_separator: fn(char) -> bool) -> Result<Vec<&str>, InvalidValue> {
    if text.contains(['“', '”']) {
        return reject("the query has a curly quote", "use a straight quote, `\"`");
    }
    let mut quoted = false;
    let parts = text.split(|c| {
        if c == '"' {
            quoted = !quoted;
        }
        !quoted && is_separator(c)
    });
    let parts = parts.filter(|part| !part.is_empty()).collect();
    if quoted { reject("a quote is never closed", "add the closing `\"`") } else { Ok(parts) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trackers::syntax::error_report;

    #[test]
    fn priority_names_map_to_exact_numbers() {
        let expected = json!({"or": [{"priority": {"in": [1]}}, {"priority": {"in": [2]}}]});
        assert_eq!(parse("priority:Urgent,high"), Ok(json!({"and": [expected]})));
    }

    #[test]
    fn invalid_queries_are_rejected_with_a_cause_and_a_fix() {
        let queries = [
            "lable:bug",
            "status:Todo",
            "is:cancelled",
            "priority:1",
            "cycle:next",
            "state:In Review",
            "team:A OR team:B",
            "team: ENG",
            "label:\"a",
            "label:“a”",
            "{team: 1}",
        ];
        insta::assert_snapshot!("invalid_queries", error_report(&queries, validate));
    }
}
