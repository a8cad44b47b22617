//! `when` and `if`: reading them, and the plain evaluator that defines what they mean.

use std::borrow::Cow;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::catalog::EventType;
use crate::limits;
use crate::operator::{Literal, Operator};
use crate::problem::{Problem, Problems};
use crate::selector::{Scope, Selector};

/// Keys that must all hold, in the order written. Cheap to clone.
#[derive(Debug, Clone, Default)]
pub struct Conditions(Arc<Vec<Clause>>);

/// One key of a `when` object.
#[derive(Debug, Clone)]
pub(crate) struct Clause {
    pub(crate) key: String,
    pub(crate) written: Value,
    pub(crate) test: Test,
}

#[derive(Debug, Clone)]
pub(crate) enum Test {
    Values { selector: Selector, operators: Vec<Operator> },
    Group { needs: Needs, members: Vec<Conditions> },
}

/// How many members of a group must hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Needs {
    Any,
    All,
    None,
}

impl Conditions {
    /// What is wrong with conditions that belong to no event type.
    pub fn problems(written: &Value, at: &str) -> Vec<Problem> {
        let mut problems = Vec::new();
        Self::parse(written, at, &mut problems);
        problems
    }

    /// Reads what can be read, and adds the rest to `problems`.
    pub(crate) fn parse(written: &Value, at: &str, problems: &mut Vec<Problem>) -> Self {
        Self::parse_nested(written, at, 1, problems)
    }

    fn parse_nested(written: &Value, at: &str, depth: usize, problems: &mut Vec<Problem>) -> Self {
        let Some(keys) = written.as_object() else {
            let fix = "write them like `{\"state\": \"red\"}`";
            problems.push(Problem::new(at, "conditions are an object", fix));
            return Self::default();
        };
        if depth > limits::CONDITION_DEPTH {
            let message = format!("conditions are nested over {} deep", limits::CONDITION_DEPTH);
            problems.push(Problem::new(at, message, "flatten them, or split the rule"));
            return Self::default();
        }
        let clauses = keys.iter().filter_map(|(key, written)| {
            let test = Test::parse(key, written, &format!("{at}.{key}"), depth, problems)?;
            Some(Clause { key: key.clone(), written: written.clone(), test })
        });
        Self(Arc::new(clauses.collect()))
    }

    /// Gives `"me"`, `#channel` and `:emoji:` the meaning they have on this type's fields.
    pub(crate) fn bind(&mut self, event_type: &EventType) {
        for clause in Arc::make_mut(&mut self.0) {
            match &mut clause.test {
                Test::Group { members, .. } => members.iter_mut().for_each(|m| m.bind(event_type)),
                Test::Values { selector, operators } => {
                    if let Some(field) = selector.root().and_then(|name| event_type.field(name)) {
                        operators.iter_mut().for_each(|operator| field.interpret(operator));
                    }
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn written(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.iter().map(|clause| (&clause.key, &clause.written))
    }

    pub(crate) fn clauses(&self) -> &[Clause] {
        &self.0
    }

    pub fn hold(&self, scope: Scope<'_>, me: Option<&str>) -> bool {
        self.first_failure(scope, me).is_none()
    }

    pub(crate) fn first_failure(&self, scope: Scope<'_>, me: Option<&str>) -> Option<&Clause> {
        self.0.iter().find(|clause| !clause.holds(scope, me))
    }

    pub(crate) fn says_me(&self) -> bool {
        self.any_test(&|_, operators| {
            operators.iter().any(|operator| operator.literals().contains(&Literal::Me))
        })
    }

    /// The texts, in lower case, that some key wants `field` to equal.
    pub fn asks_for(&self, field: &str) -> Vec<&str> {
        let mut texts = Vec::new();
        for clause in self.clauses() {
            match &clause.test {
                Test::Group { needs: Needs::None, .. } => {}
                Test::Group { members, .. } => {
                    texts.extend(members.iter().flat_map(|member| member.asks_for(field)));
                }
                Test::Values { selector, operators } if selector.root() == Some(field) => {
                    let wanted = operators.iter().filter(|one| matches!(one, Operator::In(_)));
                    texts.extend(wanted.flat_map(Operator::literals).filter_map(|one| match one {
                        Literal::Text(text) => Some(text.as_str()),
                        _ => None,
                    }));
                }
                Test::Values { .. } => {}
            }
        }
        texts
    }

    /// Whether a key at any depth is one of these plain names.
    pub fn mentions(&self, names: &[String]) -> bool {
        self.any_test(&|selector, _| names.iter().any(|name| selector.field() == Some(name)))
    }

    fn any_test(&self, wanted: &dyn Fn(&Selector, &[Operator]) -> bool) -> bool {
        self.0.iter().any(|clause| match &clause.test {
            Test::Values { selector, operators } => wanted(selector, operators),
            Test::Group { members, .. } => members.iter().any(|member| member.any_test(wanted)),
        })
    }
}

impl Clause {
    pub(crate) fn holds(&self, scope: Scope<'_>, me: Option<&str>) -> bool {
        match &self.test {
            Test::Values { selector, operators } => {
                let selected = selector.select(scope);
                operators.iter().all(|operator| operator.holds(&selected, me))
            }
            Test::Group { needs, members } => {
                let mut results = members.iter().map(|member| member.hold(scope, me));
                match needs {
                    Needs::Any => results.any(|holds| holds),
                    Needs::All => results.all(|holds| holds),
                    Needs::None => !results.any(|holds| holds),
                }
            }
        }
    }
}

impl Test {
    fn parse(
        key: &str,
        written: &Value,
        at: &str,
        depth: usize,
        problems: &mut Vec<Problem>,
    ) -> Option<Self> {
        if let Ok(needs) = key.parse::<Needs>() {
            let Some(list) = written.as_array().filter(|list| !list.is_empty()) else {
                let fix = "write it like `[{\"state\": \"red\"}, {\"tries\": 3}]`";
                problems.push(Problem::new(at, format!("`{key}` takes a list of conditions"), fix));
                return None;
            };
            let members = list.iter().enumerate().map(|(position, member)| {
                Conditions::parse_nested(member, &format!("{at}[{position}]"), depth + 1, problems)
            });
            return Some(Self::Group { needs, members: members.collect() });
        }

        let selector = key.parse::<Selector>().map_err(|invalid| problems.push(invalid.at(at)));
        let parsed = match written {
            Value::Object(named) if named.is_empty() => {
                problems.push(Problem::new(at, "there is no operator", "add one, like `eq`"));
                Vec::new()
            }
            Value::Object(named) => named
                .iter()
                .map(|(name, operand)| {
                    Operator::parse(name, operand).map_err(|e| e.at(format!("{at}.{name}")))
                })
                .collect(),
            bare => vec![Operator::parse("eq", bare).map_err(|invalid| invalid.at(at))],
        };
        let operators = parsed.into_iter().filter_map(|one| one.map_err(|p| problems.push(p)).ok());
        let operators = operators.collect();
        Some(Self::Values { selector: selector.ok()?, operators })
    }
}

impl PartialEq for Conditions {
    fn eq(&self, other: &Self) -> bool {
        self.written().eq(other.written())
    }
}

impl Serialize for Conditions {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.written())
    }
}

impl<'de> Deserialize<'de> for Conditions {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut problems = Vec::new();
        let conditions = Self::parse(&Value::deserialize(from)?, "when", &mut problems);
        if problems.is_empty() {
            Ok(conditions)
        } else {
            Err(serde::de::Error::custom(Problems(problems)))
        }
    }
}

impl JsonSchema for Conditions {
    fn schema_name() -> Cow<'static, str> {
        "Conditions".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "format": "nightdesk-conditions",
            "additionalProperties": true,
            "examples": [{"issue_labels": "bug", "issue_title": {"contains": "crash"}}],
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn holds(when: Value, data: Value) -> bool {
        Conditions::deserialize(when).unwrap().hold(Scope::of(&data), None)
    }

    #[test]
    fn text_ignores_case_in_any_script() {
        assert!(holds(json!({"a": "ZÜRICH"}), json!({"a": "zürich"})));
        assert!(holds(json!({"a": "E\u{301}quipe"}), json!({"a": "équipe"})));
        assert!(holds(json!({"a": {"contains": "é"}}), json!({"a": "e\u{301}quipe"})));
        assert!(holds(json!({"a": {"prefix": "ΟΔΟΣ"}}), json!({"a": "οδοστρωμα"})));
        assert!(holds(json!({"a": "ΟΔΟΣ"}), json!({"a": "οδος"})));
        assert!(!holds(json!({"a": {"matches": "^x"}}), json!({"a": "X"})));
    }

    #[test]
    fn large_ids_compare_exactly() {
        let id = 9_007_199_254_740_993_u64;
        assert!(holds(json!({"a": id}), json!({"a": id})));
        assert!(!holds(json!({"a": id}), json!({"a": id - 1})));
        assert!(holds(json!({"a": {"gt": id - 1}}), json!({"a": id})));
    }

    #[test]
    fn lists_open_one_level_and_nulls_drop() {
        assert!(holds(json!({"a": 1}), json!({"a": [null, 1.0]})));
        assert!(!holds(json!({"a": 1}), json!({"a": [[1]]})));
        assert!(holds(json!({"a": {"exists": false}}), json!({"a": [null]})));
        assert!(holds(json!({"a": {"not": 1}}), json!({})));
    }

    #[test]
    fn contains_wants_a_whole_element_of_a_list() {
        assert!(!holds(json!({"a": {"contains": "bug"}}), json!({"a": ["debug"]})));
        assert!(holds(json!({"$.a[*]": {"contains": "bug"}}), json!({"a": ["debug"]})));
    }
}
