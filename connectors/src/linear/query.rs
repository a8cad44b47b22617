//! From a rule's query, like `team:ENG is:open -label:later`, to Linear's `IssueFilter`. Pure.

use nightdesk_rules::{Invalid, Query, shorten, suggest};
use serde_json::{Map, Value, json};

use super::wire::DONE;
use crate::trackers::syntax::refuse;

const KEYS: [&str; 10] = [
    "assignee", "creator", "cycle", "is", "label", "priority", "project", "state", "team", "title",
];
const STAGES: [&str; 9] = [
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
/// In the order of Linear's numbers.
const PRIORITIES: [&str; 5] = ["none", "urgent", "high", "medium", "low"];

pub(super) fn filter(query: &Query) -> Result<Value, Invalid> {
    match query {
        Query::Mine { .. } => {
            Ok(json!({"assignee": {"isMe": {"eq": true}}, "state": {"type": {"nin": DONE}}}))
        }
        Query::Written(text) => written(text),
    }
}

pub(super) fn written(text: &str) -> Result<Value, Invalid> {
    if text.trim_start().starts_with('{') {
        return serde_json::from_str::<Map<_, _>>(text).map(Value::Object).map_err(|error| {
            Invalid::new(
                format!("the filter is not JSON ({error})"),
                "put each name in double quotes",
            )
        });
    }
    let terms = split(text, char::is_whitespace)?.into_iter().map(term);
    Ok(json!({"and": terms.collect::<Result<Vec<_>, _>>()?}))
}

/// `key:a,b` holds for either value, and `-key:a,b` for neither.
fn term(text: &str) -> Result<Value, Invalid> {
    let (wanted, rest) = text.strip_prefix('-').map_or((true, text), |rest| (false, rest));
    let Some((key, values)) = rest.split_once(':') else {
        return refuse(
            format!("`{}` is not a filter", shorten(text, 100)),
            "write filters like `team:ENG state:\"In Review\" label:bug,crash`; all must hold",
        );
    };
    let values = split(values, |c| c == ',')?.into_iter().map(|value| value.trim_matches('"'));
    let each = values.filter(|value| !value.is_empty()).map(|value| condition(key, value, wanted));
    match each.collect::<Result<Vec<_>, _>>()?.as_slice() {
        [] => {
            refuse(format!("`{}` has no value", shorten(text, 100)), "put one right after the `:`")
        }
        [one] => Ok(one.clone()),
        several if wanted => Ok(json!({"or": several})),
        several => Ok(json!({"and": several})),
    }
}

/// The filter for issues whose `key` is `value`, or unless `wanted`, is not.
fn condition(key: &str, value: &str, wanted: bool) -> Result<Value, Invalid> {
    let either =
        |yes: &str, no: &str, operand: Value| json!({if wanted { yes } else { no }: operand});
    let named = either("eqIgnoreCase", "neqIgnoreCase", value.into());
    let one_of = |values| either("in", "nin", values);
    // What is absent fails every comparison, so "is not" has to allow for that.
    let optional = |field: &str, test: Value| match wanted {
        true => json!({field: test}),
        false => json!({"or": [{field: {"null": true}}, {field: test}]}),
    };
    let word = value.to_lowercase();
    let choice = |known: &[&str]| {
        known.iter().position(|one| *one == word).ok_or_else(|| {
            let message = format!("`{key}:` cannot be `{}`", shorten(value, 100));
            Invalid::new(message, suggest(value, known.iter().copied()))
        })
    };
    Ok(match (key, word.as_str()) {
        ("assignee" | "creator" | "project" | "cycle", "none") => json!({key: {"null": wanted}}),
        ("assignee" | "creator", "me" | "@me") => optional(key, json!({"isMe": {"eq": wanted}})),
        ("assignee" | "creator", _) if value.contains('@') => {
            optional(key, json!({"email": named}))
        }
        ("assignee" | "creator", _) => optional(key, json!({"displayName": named})),
        ("project", _) => optional(key, json!({"name": named})),
        ("cycle", _) => {
            choice(&["current", "none"])?;
            optional(key, json!({"isActive": {"eq": wanted}}))
        }
        ("team", _) => json!({"team": {"key": named}}),
        ("state", _) => json!({"state": {"name": named}}),
        ("title", _) => {
            json!({"title": either("containsIgnoreCase", "notContainsIgnoreCase", value.into())})
        }
        ("label", _) if wanted => json!({"labels": {"some": {"name": named}}}),
        ("label", _) => {
            json!({"or": [{"labels": {"length": {"eq": 0}}}, {"labels": {"every": {"name": named}}}]})
        }
        ("priority", _) => json!({"priority": one_of(json!([choice(&PRIORITIES)?]))}),
        ("is", "open") => json!({"state": {"type": either("nin", "in", json!(DONE))}}),
        ("is", "done") => json!({"state": {"type": one_of(json!(DONE))}}),
        ("is", _) => json!({"state": {"type": one_of(json!([STAGES[choice(&STAGES)?]]))}}),
        _ => {
            let fix = match key {
                "status" => "did you mean `state`?".into(),
                "author" => "did you mean `creator`?".into(),
                _ => suggest(key, KEYS),
            };
            return refuse(format!("`{}:` is not a filter on Linear", shorten(key, 100)), fix);
        }
    })
}

/// The parts of `text` between separators that are not in quotes.
fn split(text: &str, is_separator: fn(char) -> bool) -> Result<Vec<&str>, Invalid> {
    if text.contains(['“', '”']) {
        return refuse("the query has a curly quote", "use a straight one, `\"`");
    }
    let mut quoted = false;
    let parts = text.split(|c| {
        quoted ^= c == '"';
        !quoted && is_separator(c)
    });
    let parts = parts.filter(|part| !part.is_empty()).collect();
    if quoted { refuse("a quote is never closed", "add the closing `\"`") } else { Ok(parts) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_priority_is_matched_by_name_so_that_none_is_not_the_most_urgent() {
        let either = json!({"or": [{"priority": {"in": [1]}}, {"priority": {"in": [2]}}]});
        assert_eq!(written("priority:Urgent,high"), Ok(json!({"and": [either]})));
    }

    #[test]
    fn a_broken_query_is_refused_with_a_fix() {
        for (query, fix) in [
            ("lable:bug", "did you mean `label`?"),
            ("status:Todo", "did you mean `state`?"),
            ("is:cancelled", "did you mean `canceled`?"),
            ("priority:1", "`urgent`"),
            ("cycle:next", "`current`"),
            ("state:In Review", "state:\"In Review\""),
            ("team:A OR team:B", "all must hold"),
            ("team: ENG", "right after"),
            ("label:\"a", "closing"),
            ("label:“a”", "straight"),
            ("{team: 1}", "double quotes"),
        ] {
            let refusal = written(query).unwrap_err();
            assert!(refusal.fix.contains(fix), "{query}: {refusal}");
        }
    }
}
