//! Generates the rule reference and JSON Schema for editors and agents, from the rule types.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::action::Action;
use crate::catalog::{EVENT_TYPES, EventFamily, EventType};
use crate::check::RULE_SCHEMA;
use crate::validator::ALIASES;

#[derive(Debug, Clone, Serialize)]
pub struct KeyReference {
    pub name: String,
    /// The key's type, whether it is required, and its description.
    pub about: String,
}

#[derive(Debug, Clone)]
pub struct ActionReference {
    /// The action with none of its keys set.
    pub blank: Action,
    pub help_text: String,
    pub keys: Vec<KeyReference>,
}

/// The keys of a rule, including nested keys like `throttle.max`. Step keys are not included.
pub fn rule_keys() -> Vec<KeyReference> {
    keys_of(RULE_SCHEMA.schema(), "")
}

pub fn action_reference() -> Vec<ActionReference> {
    let variants = RULE_SCHEMA.schema()["$defs"]["Step"]["oneOf"].as_array().into_iter().flatten();
    let describe = |variant: &'static Value| {
        let blank = Action::blank(variant["properties"]["type"]["const"].as_str()?)?;
        let mut keys = keys_of(resolve(variant), "");
        keys.retain(|key| key.name != "type");
        Some(ActionReference { blank, help_text: description(variant), keys })
    };
    variants.filter_map(describe).collect()
}

fn keys_of(object: &'static Value, prefix: &str) -> Vec<KeyReference> {
    let mut keys = Vec::new();
    for (name, schema) in object["properties"].as_object().into_iter().flatten() {
        let required =
            object["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let about = format!(
            "{}{}. {}",
            kind(schema),
            if required { ", required" } else { "" },
            description(schema)
        );
        let name = format!("{prefix}{name}");
        let inner = keys_of(resolve(schema), &format!("{name}."));
        keys.push(KeyReference { name, about });
        keys.extend(inner);
    }
    keys
}

fn resolve(schema: &'static Value) -> &'static Value {
    crate::validator::resolve(RULE_SCHEMA.schema(), schema)
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

fn kind(schema: &'static Value) -> String {
    let schema = resolve(schema);
    let choices: Vec<_> =
        schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    let format = schema["format"].as_str().and_then(|format| format.strip_prefix("nightdesk-"));
    match (format, schema["type"].as_str().or(schema["type"][0].as_str())) {
        _ if !choices.is_empty() => choices.join(" | "),
        (None, Some("array")) => format!("list of {}", kind(&schema["items"])),
        (format, json_type) => format.or(json_type).unwrap_or("any").to_owned(),
    }
}

/// A JSON Schema for rule files, for completion and validation in editors. `check_rule` checks
/// more.
pub fn rule_schema() -> Value {
    let mut schema = RULE_SCHEMA.schema().clone();
    make_standard(&mut schema);
    schema["title"] = "Nightdesk rule".into();
    schema["properties"]["$schema"] = json!({"type": "string"});
    deny_unknown_keys(&mut schema);
    for part in ["Trigger", "Dedupe", "Debounce", "Throttle", "Guardrails"] {
        deny_unknown_keys(&mut schema["$defs"][part]);
    }
    schema["$defs"]["Step"]["unevaluatedProperties"] = false.into();

    let built_in = EVENT_TYPES.iter().filter(|known| known.family != EventFamily::Custom);
    let choices = built_in.clone().map(
        |known| json!({"const": known.name, "description": format!("When {}.", known.when_clause)}),
    );
    let custom = json!({"pattern": r"^custom\..+", "description": "An event that you send."});
    schema["$defs"]["Trigger"]["properties"]["type"]["anyOf"] = choices.chain([custom]).collect();
    schema["allOf"] = built_in.map(when_fields_schema).collect();
    schema
}

/// Suggests an event type's fields as keys of `when`, in a rule with that trigger.
fn when_fields_schema(event_type: &EventType) -> Value {
    let fields =
        event_type.fields().map(|field| (field.name, json!({"description": field.help_text})));
    let trigger = json!({"properties": {"type": {"const": event_type.name}}});
    json!({
        "if": {"properties": {"trigger": trigger}, "required": ["trigger"]},
        "then": {"properties": {"when": {"properties": fields.collect::<Value>()}}},
    })
}

fn deny_unknown_keys(object: &mut Value) {
    object["additionalProperties"] = false.into();
}

/// Adds the key aliases, and removes the formats that only the rule checker understands.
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
                json!({"deprecated": true, "description": format!("An alias for `{key}`.")});
            properties.insert(alias.into(), about);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_action_and_key_has_a_description() {
        let actions = action_reference();
        assert_eq!(
            actions.len(),
            RULE_SCHEMA.schema()["$defs"]["Step"]["oneOf"].as_array().unwrap().len()
        );
        for key in actions.iter().flat_map(|action| action.keys.clone()).chain(rule_keys()) {
            assert!(!key.about.ends_with(". "), "{} has no doc comment", key.name);
        }
        insta::assert_snapshot!(actions[0].keys[0].about, @"template, required. The prompt sent to the agent.");
    }
}
