//! The rule language described for editors and for agents, from the types that define it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::action::Action;
use crate::catalog::{EVENT_TYPES, EventType, Family};
use crate::check::RULE_SHAPE;
use crate::shape::ALIASES;

#[derive(Debug, Clone, Serialize)]
pub struct KeyReference {
    pub name: String,
    /// Its kind, whether it is required, and what it means.
    pub about: String,
}

#[derive(Debug, Clone)]
pub struct ActionReference {
    /// One with nothing filled in.
    pub blank: Action,
    pub does: String,
    pub keys: Vec<KeyReference>,
}

/// The keys of a rule, and those of the objects in it as `throttle.max`, but not those of its steps.
pub fn rule_keys() -> Vec<KeyReference> {
    keys_of(RULE_SHAPE.schema(), "")
}

pub fn action_reference() -> Vec<ActionReference> {
    let variants = RULE_SHAPE.schema()["$defs"]["Step"]["oneOf"].as_array().into_iter().flatten();
    let describe = |variant: &'static Value| {
        let required = resolve(variant)["required"].as_array().into_iter().flatten();
        let mut blank: Value = required.filter_map(|key| Some((key.as_str()?, ""))).collect();
        blank["type"] = variant["properties"]["type"]["const"].clone();
        let mut keys = keys_of(resolve(variant), "");
        keys.retain(|key| key.name != "type");
        Some(ActionReference {
            blank: Action::deserialize(blank).ok()?,
            does: meaning(variant),
            keys,
        })
    };
    variants.filter_map(describe).collect()
}

fn keys_of(object: &'static Value, prefix: &str) -> Vec<KeyReference> {
    let mut keys = Vec::new();
    for (name, schema) in object["properties"].as_object().into_iter().flatten() {
        let required = object["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        let about = format!(
            "{}{}. {}",
            kind(schema),
            if required { ", required" } else { "" },
            meaning(schema)
        );
        let name = format!("{prefix}{name}");
        let inner = keys_of(resolve(schema), &format!("{name}."));
        keys.push(KeyReference { name, about });
        keys.extend(inner);
    }
    keys
}

fn resolve(schema: &'static Value) -> &'static Value {
    crate::shape::resolve(RULE_SHAPE.schema(), schema)
}

fn meaning(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

fn kind(schema: &'static Value) -> String {
    let schema = resolve(schema);
    let choices: Vec<_> =
        schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    let own = schema["format"].as_str().and_then(|format| format.strip_prefix("nightdesk-"));
    match (own, schema["type"].as_str().or(schema["type"][0].as_str())) {
        _ if !choices.is_empty() => choices.join(" | "),
        (None, Some("array")) => format!("list of {}", kind(&schema["items"])),
        (own, plain) => own.or(plain).unwrap_or("any").to_owned(),
    }
}

/// A JSON Schema for rule files. It completes and checks their shape; `check_rule` knows more.
pub fn rule_schema() -> Value {
    let mut schema = RULE_SHAPE.schema().clone();
    make_standard(&mut schema);
    schema["title"] = "Nightdesk rule".into();
    schema["properties"]["$schema"] = json!({"type": "string"});
    close(&mut schema);
    for part in ["Trigger", "Dedupe", "Debounce", "Throttle", "Guardrails"] {
        close(&mut schema["$defs"][part]);
    }
    schema["$defs"]["Step"]["unevaluatedProperties"] = false.into();

    let named = EVENT_TYPES.iter().filter(|known| known.family != Family::Custom);
    let choices = named.clone().map(
        |known| json!({"const": known.name, "description": format!("When {}.", known.happens)}),
    );
    let custom = json!({"pattern": r"^custom\..+", "description": "An event that you send."});
    schema["$defs"]["Trigger"]["properties"]["type"]["anyOf"] = choices.chain([custom]).collect();
    schema["allOf"] = named.map(fields_when).collect();
    schema
}

/// Offers the fields of an event type as the keys of `when`, in a rule with that trigger.
fn fields_when(event_type: &EventType) -> Value {
    let fields =
        event_type.fields().map(|field| (field.name, json!({"description": field.meaning})));
    let trigger = json!({"properties": {"type": {"const": event_type.name}}});
    json!({
        "if": {"properties": {"trigger": trigger}, "required": ["trigger"]},
        "then": {"properties": {"when": {"properties": fields.collect::<Value>()}}},
    })
}

fn close(object: &mut Value) {
    object["additionalProperties"] = false.into();
}

/// Adds the aliases, and drops the formats that only our own checker knows.
fn make_standard(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(make_standard),
        Value::Object(keys) => {
            keys.retain(|key, value| key != "format" || !value.is_string());
            keys.values_mut().for_each(make_standard);
            if let Some(Value::Object(properties)) = keys.get_mut("properties") {
                add_aliases(properties);
            }
        }
        _ => {}
    }
}

fn add_aliases(properties: &mut Map<String, Value>) {
    for (alias, key) in ALIASES {
        if properties.contains_key(key) {
            let about =
                json!({"deprecated": true, "description": format!("Another name for `{key}`.")});
            properties.insert(alias.into(), about);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_action_and_key_is_explained() {
        let actions = action_reference();
        assert_eq!(
            actions.len(),
            RULE_SHAPE.schema()["$defs"]["Step"]["oneOf"].as_array().unwrap().len()
        );
        for key in actions.iter().flat_map(|action| action.keys.clone()).chain(rule_keys()) {
            assert!(!key.about.ends_with(". "), "{} has no doc comment", key.name);
        }
        assert_eq!(actions[0].keys[0].about, "template, required. What the agent is told.");
    }
}
