//! Checks a document against the JSON Schema of the type that it is to become.
//!
//! Serde stops at the first error and cannot say how to mend it. Walking the schema that the same
//! type generates finds every problem, and leaves the type as the one definition of the shape.

use schemars::JsonSchema;
use serde_json::{Map, Value};

use crate::problem::{Invalid, Problem, quoted, shorten, suggest};
use crate::schedule::Schedule;
use crate::time::{DailyHours, Duration, Zone};

/// Keys that are read as others.
pub(crate) const ALIASES: [(&str, &str); 2] =
    [("dedupeKey", "dedupe_key"), ("inboxOnDone", "inbox_on_done")];

/// Looks closer at each value whose schema has a `format`, after its parts were checked.
pub(crate) trait Formats {
    fn check(&mut self, format: &str, value: &Value, at: &str, problems: &mut Vec<Problem>);
}

impl Formats for () {
    fn check(&mut self, _: &str, _: &Value, _: &str, _: &mut Vec<Problem>) {}
}

#[derive(Debug)]
pub struct Shape {
    schema: Value,
}

impl Shape {
    pub fn of<T: JsonSchema>() -> Self {
        Self { schema: schemars::schema_for!(T).to_value() }
    }

    pub(crate) fn schema(&self) -> &Value {
        &self.schema
    }

    /// Every problem in `document`. On the way, aliases are renamed and keys set to null removed.
    pub fn check(&self, document: &mut Value) -> Vec<Problem> {
        self.check_with(document, &mut ())
    }

    pub(crate) fn check_with(
        &self,
        document: &mut Value,
        formats: &mut dyn Formats,
    ) -> Vec<Problem> {
        let mut walk = Walk { root: &self.schema, formats, problems: Vec::new() };
        walk.value(&self.schema, document, "");
        walk.problems
    }
}

struct Walk<'a> {
    root: &'a Value,
    formats: &'a mut dyn Formats,
    problems: Vec<Problem>,
}

impl<'a> Walk<'a> {
    fn value(&mut self, schema: &'a Value, value: &mut Value, at: &str) {
        let schema = resolve(self.root, schema);
        if let Err(invalid) = check_kind(schema, value).and_then(|()| check_bounds(schema, value)) {
            return self.problems.push(invalid.at(at));
        }
        match value {
            Value::Object(keys) => self.object(schema, keys, at),
            Value::Array(items) => {
                for (position, item) in items.iter_mut().enumerate() {
                    self.value(&schema["items"], item, &format!("{at}[{position}]"));
                }
            }
            _ => {}
        }
        if let Some(format) = schema["format"].as_str() {
            let checked = value.as_str().map_or(Ok(()), |text| check_text(format, text));
            self.problems.extend(checked.err().map(|invalid| invalid.at(at)));
            self.formats.check(format, value, at, &mut self.problems);
        }
    }

    fn object(&mut self, schema: &'a Value, keys: &mut Map<String, Value>, at: &str) {
        if schema.get("properties").is_none() && schema.get("oneOf").is_none() {
            if schema["additionalProperties"].is_object() {
                for (key, value) in keys {
                    self.value(&schema["additionalProperties"], value, &place(at, key));
                }
            }
            return;
        }
        let mut parts = vec![schema];
        if let Some(variants) = schema["oneOf"].as_array() {
            let what = schema["title"].as_str().unwrap_or("an action");
            match choose_variant(variants, keys.get("type"), what) {
                Ok(variant) => parts.extend([variant, resolve(self.root, variant)]),
                Err(invalid) => return self.problems.push(invalid.at(place(at, "type"))),
            }
        }
        let known: Vec<(&str, &'a Value)> = (parts.iter().rev())
            .filter_map(|part| part["properties"].as_object())
            .flat_map(|properties| properties.iter().map(|(key, schema)| (key.as_str(), schema)))
            .collect();
        let schema_of = |key: &str| known.iter().find(|(name, _)| *name == key).map(|k| k.1);

        keys.retain(|key, value| !value.is_null() || schema_of(key).is_none());
        for (alias, key) in ALIASES {
            if schema_of(key).is_some() && !keys.contains_key(key) {
                let aliased = keys.shift_remove(alias).filter(|value| !value.is_null());
                keys.extend(aliased.map(|value| (key.to_owned(), value)));
            }
        }
        for (key, value) in keys.iter_mut() {
            match schema_of(key) {
                Some(schema) => self.value(schema, value, &place(at, key)),
                None => self.problems.push(Problem::new(
                    place(at, &shorten(key, 60)),
                    format!("`{}` is not a key here", shorten(key, 60)),
                    suggest(key, known.iter().map(|(name, _)| *name)),
                )),
            }
        }
        let required = parts.iter().filter_map(|part| part["required"].as_array()).flatten();
        let mut missing: Vec<&str> = required.filter_map(Value::as_str).collect();
        missing.retain(|key| !keys.contains_key(*key));
        missing.dedup();
        for key in missing {
            let meaning = schema_of(key).and_then(|schema| schema["description"].as_str());
            let fix = meaning.map_or("add it".into(), |meaning| format!("add it. {meaning}"));
            self.problems.push(Problem::new(place(at, key), format!("`{key}` is missing"), fix));
        }
    }
}

/// Follows references, and unwraps the `anyOf` that stands for an optional value.
pub(crate) fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let reference = schema["$ref"].as_str().and_then(|path| root.pointer(path.get(1..)?));
    reference.or(schema["anyOf"].get(0)).map_or(schema, |inner| resolve(root, inner))
}

fn place(outer: &str, key: &str) -> String {
    if outer.is_empty() { key.to_owned() } else { format!("{outer}.{key}") }
}

fn choose_variant<'a>(
    variants: &'a [Value],
    tag: Option<&Value>,
    what: &str,
) -> Result<&'a Value, Invalid> {
    let name = |variant: &'a Value| variant["properties"]["type"]["const"].as_str();
    let names = variants.iter().filter_map(name);
    let Some(tag) = tag.and_then(Value::as_str) else {
        return Err(Invalid::new("`type` is missing", format!("use one of {}", quoted(names))));
    };
    variants.iter().find(|variant| name(variant) == Some(tag)).ok_or_else(|| {
        Invalid::new(format!("`{}` is not {what}", shorten(tag, 60)), suggest(tag, names))
    })
}

fn check_kind(schema: &Value, value: &Value) -> Result<(), Invalid> {
    let kind = schema["type"].as_str().or(schema["type"][0].as_str());
    let (fits, wanted, fix) = match kind {
        Some("string") => (value.is_string(), "text", "put it in double quotes"),
        Some("boolean") => (value.is_boolean(), "true or false", "write it without quotes"),
        Some("number") => (value.is_number(), "a number", "write it without quotes"),
        Some("integer") => {
            (value.is_i64() || value.is_u64(), "a whole number", "write it like 5, without quotes")
        }
        Some("array") => (value.is_array(), "a list", "put it in square brackets"),
        Some("object") => (value.is_object(), "an object", "write it as keys with values"),
        _ => return Ok(()),
    };
    if fits {
        return Ok(());
    }
    let fix = schema["examples"].get(0).map_or(fix.into(), |one| format!("write it like {one}"));
    Err(Invalid::new(format!("{} is not {wanted}", shorten(&value.to_string(), 40)), fix))
}

fn check_bounds(schema: &Value, value: &Value) -> Result<(), Invalid> {
    let size = |size: usize, least: &str, most: &str, unit: &str| match schema[most].as_u64() {
        Some(most) if size as u64 > most => {
            Err(Invalid::new(format!("it has {size} {unit}"), format!("the limit is {most}")))
        }
        _ if size == 0 && schema[least].as_u64() > Some(0) => {
            Err(Invalid::new("it is empty", "fill it in"))
        }
        _ => Ok(()),
    };
    match value {
        Value::Array(items) => size(items.len(), "minItems", "maxItems", "entries"),
        Value::String(text) => {
            let choices = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
            if schema["enum"].is_array() && choices.clone().all(|choice| choice != text) {
                let message = format!("`{}` is not a choice here", shorten(text, 40));
                return Err(Invalid::new(message, suggest(text, choices)));
            }
            let length = text.chars().count();
            let is_blank = text.trim().is_empty() && schema["minLength"].as_u64() > Some(0);
            size(if is_blank { 0 } else { length }, "minLength", "maxLength", "characters")
        }
        Value::Number(number) => {
            let widest = (schema["format"] == "uint32").then_some(f64::from(u32::MAX));
            match (schema["minimum"].as_f64(), schema["maximum"].as_f64().or(widest)) {
                (Some(least), _) if number.as_f64() < Some(least) => Err(Invalid::new(
                    format!("{number} is too low"),
                    format!("use {least} or more"),
                )),
                (_, Some(most)) if number.as_f64() > Some(most) => Err(Invalid::new(
                    format!("{number} is too high"),
                    format!("use {most} at most"),
                )),
                _ => Ok(()),
            }
        }
        _ => Ok(()),
    }
}

fn check_text(format: &str, text: &str) -> Result<(), Invalid> {
    match format {
        "nightdesk-duration" => text.parse::<Duration>().map(drop),
        "nightdesk-hours" => text.parse::<DailyHours>().map(drop),
        "nightdesk-zone" => text.parse::<Zone>().map(drop),
        "nightdesk-schedule" => text.parse::<Schedule>().map(drop),
        "nightdesk-path-pattern" => text.parse::<crate::PathPattern>().map(drop),
        "nightdesk-host" => text.parse::<crate::HostPattern>().map(drop),
        "nightdesk-name" => crate::name::check(text),
        "uri" => crate::web_url(text).map(drop),
        _ => Ok(()),
    }
}
