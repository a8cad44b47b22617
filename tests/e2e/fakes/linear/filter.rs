//! A subset of Linear's filters. Unknown filters are refused, so that no test passes because one
//! was ignored.

use nightdesk_rules::Time;
use serde_json::Value;

/// An error is the name that is not known.
pub(super) fn holds(filter: &Value, subject: &Value) -> Result<bool, String> {
    let parts = filter.as_object().into_iter().flatten();
    Ok(count(parts.map(|(name, operand)| part(name, operand, subject).map(|holds| !holds)))? == 0)
}

fn part(name: &str, operand: &Value, subject: &Value) -> Result<bool, String> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let lower = |value: &Value| value.as_str().unwrap_or_default().to_lowercase();
    let time = |value: &Value| value.as_str().unwrap().parse::<Time>().unwrap();
    let (operands, nodes) = (list(operand), list(&subject["nodes"]));
    let filters_that_hold = || count(operands.iter().map(|filter| holds(filter, subject)));
    let nodes_that_fit = || count(nodes.iter().map(|node| holds(operand, node)));
    Ok(match name {
        "and" => filters_that_hold()? == operands.len(),
        "or" => filters_that_hold()? > 0,
        "null" => *operand == subject.is_null(),
        _ if subject.is_null() => false,
        "some" => nodes_that_fit()? > 0,
        "every" => nodes_that_fit()? == nodes.len(),
        "length" => holds(operand, &nodes.len().into())?,
        "eq" => subject == operand,
        "in" => operands.contains(subject),
        "nin" => !operands.contains(subject),
        "gte" => time(subject) >= time(operand),
        "eqIgnoreCase" => lower(subject) == lower(operand),
        "neqIgnoreCase" => lower(subject) != lower(operand),
        "containsIgnoreCase" => lower(subject).contains(&lower(operand)),
        "notContainsIgnoreCase" => !lower(subject).contains(&lower(operand)),
        field => holds(operand, subject.get(field).ok_or(field)?)?,
    })
}

fn count(verdicts: impl Iterator<Item = Result<bool, String>>) -> Result<usize, String> {
    verdicts.map(|verdict| verdict.map(usize::from)).sum()
}
