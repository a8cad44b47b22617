//! Text with `${variables}`.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use crate::limits::FILLED_BYTES;
use crate::problem::{Invalid, shorten};
use crate::selector::{Scope, Selector, unquoted, values};

const CUT: &str = "…";

/// Everything that a template can read.
#[derive(Debug, Clone, Copy)]
pub struct Variables<'a> {
    pub scope: Scope<'a>,
    pub rule: &'a str,
    pub project: Option<&'a str>,
}

#[derive(Debug, Clone)]
pub struct Template {
    written: String,
    parts: Vec<Part>,
}

#[derive(Debug, Clone)]
enum Part {
    Text(String),
    Variable(Selector),
}

impl Template {
    /// A template that comes out as `text`, whatever is in it.
    pub(crate) fn literal(text: String) -> Self {
        Self { parts: vec![Part::Text(text.clone())], written: text }
    }

    /// What to write so that it comes out as `text`.
    pub fn escape(text: &str) -> String {
        text.replace("${", "$${")
    }

    /// Fills in the variables in one pass, so a value is never expanded again.
    pub fn render(&self, variables: Variables<'_>) -> String {
        self.render_within(variables, &mut { FILLED_BYTES })
    }

    /// Takes the bytes that it fills in from `room`, which other templates may share.
    pub(crate) fn render_within(&self, variables: Variables<'_>, room: &mut usize) -> String {
        let mut own = FILLED_BYTES.min(*room);
        *room -= own;
        let text = self.parts.iter().map(|part| part.render(variables, &mut own)).collect();
        *room += own;
        text
    }

    /// With each variable's value passed through `wrap`.
    pub fn render_with(&self, variables: Variables<'_>, wrap: impl Fn(&str) -> String) -> String {
        let mut room = FILLED_BYTES;
        let parts = self.parts.iter().map(|part| match part {
            Part::Text(text) => text.clone(),
            Part::Variable(_) => wrap(&part.render(variables, &mut room)),
        });
        parts.collect()
    }

    /// Renders a key that merges events. With an empty part, or one that was cut, it is no key, so
    /// unrelated events never merge.
    pub fn render_key(&self, variables: Variables<'_>) -> Option<String> {
        let mut room = FILLED_BYTES;
        let parts = self.parts.iter().map(|part| Some(part.render(variables, &mut room)));
        let key: Option<String> = parts.map(|part| part.filter(|p| !p.is_empty())).collect();
        key.filter(|key| !key.is_empty() && room > 0)
    }

    pub(crate) fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.parts.iter().filter_map(|part| match part {
            Part::Variable(selector) => Some(selector),
            Part::Text(_) => None,
        })
    }

    /// The text before the first variable, and whether that is all of it.
    pub(crate) fn opening(&self) -> (&str, bool) {
        match self.parts.as_slice() {
            [] => ("", true),
            [Part::Text(text), rest @ ..] => (text, rest.is_empty()),
            _ => ("", false),
        }
    }
}

impl Part {
    /// A value that does not fit in `room` is cut there.
    fn render<'a>(&'a self, variables: Variables<'a>, room: &mut usize) -> Cow<'a, str> {
        let selector = match self {
            Self::Text(text) => return text.into(),
            Self::Variable(_) if *room == 0 => return CUT.into(),
            Self::Variable(selector) => selector,
        };
        let mut text = String::new();
        match selector.field() {
            Some("rule") => text += variables.rule,
            Some("project") => text += variables.project.unwrap_or_default(),
            _ => {
                for (position, value) in values(&selector.select(variables.scope)).enumerate() {
                    text += if position == 0 { "" } else { ", " };
                    match value {
                        Value::String(value) => text += value,
                        other => text += &other.to_string(),
                    }
                    if text.len() > *room {
                        break;
                    }
                }
            }
        }
        let fitting = text.len().min(*room);
        *room -= fitting;
        if fitting < text.len() {
            text.replace_range(text.floor_char_boundary(fitting).., CUT);
        }
        text.into()
    }
}

impl FromStr for Template {
    type Err = Invalid;

    fn from_str(written: &str) -> Result<Self, Invalid> {
        let mut parts = Vec::new();
        let mut text = String::new();
        let mut rest = written;
        while let Some((before, after)) = rest.split_once("${") {
            text.push_str(before);
            if before.ends_with('$') {
                text.push('{');
                rest = after;
                continue;
            }
            let Some((end, _)) = unquoted(after).find(|&(_, c)| c == '}') else {
                return Err(Invalid::new(
                    format!("`${{{}` is never closed", shorten(after, 20)),
                    "end it with `}`, or write `$${` for a literal `${`",
                ));
            };
            if !text.is_empty() {
                parts.push(Part::Text(std::mem::take(&mut text)));
            }
            parts.push(Part::Variable(after[..end].trim().parse()?));
            rest = &after[end + 1..];
        }
        text.push_str(rest);
        if !text.is_empty() {
            parts.push(Part::Text(text));
        }
        Ok(Self { written: written.to_owned(), parts })
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

crate::serde_as_text!(Template);

impl JsonSchema for Template {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Template".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let longest = crate::limits::TEXT_CHARS;
        json_schema!({"type": "string", "format": "nightdesk-template", "maxLength": longest})
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn both(template: &str) -> (String, Option<String>) {
        let data = json!({"a": "x", "empty": "", "o": {"k": [1, null]}, "odd}": 2, "rule": "no"});
        let variables = Variables { scope: Scope::of(&data), rule: "r", project: None };
        let template: Template = template.parse().unwrap();
        (template.render(variables), template.render_key(variables))
    }

    #[test]
    fn values_are_filled_in_only_so_far_and_then_make_no_key() {
        let data = json!({"a": "é".repeat(200_000)});
        let variables = Variables { scope: Scope::of(&data), rule: "r", project: None };
        let template: Template = "${a}${a}|${a}".parse().unwrap();
        assert!(template.render(variables) == "é".repeat(FILLED_BYTES / 2) + "…|…");
        assert_eq!(template.render_key(variables), None);
        let mut room = 5;
        assert_eq!((&*template.render_within(variables, &mut room), room), ("éé……|…", 0));
    }

    #[test]
    fn values_become_text() {
        assert_eq!(both("${ a }|${o}|${$.o.k}|${$['odd}']}").0, r#"x|{"k":[1,null]}|1|2"#);
        assert_eq!(both("${rule} ${$.rule} $${a} $$${a} $a {a}").0, "r no ${a} $${a} $a {a}");
    }

    #[test]
    fn a_key_with_an_empty_part_is_no_key() {
        assert_eq!(both("${a}:${a}").1.as_deref(), Some("x:x"));
        assert_eq!(both("${a}:${empty}").1, None);
        assert_eq!(both("${a}:${absent}").1, None);
        assert_eq!(both("").1, None);
    }

    #[test]
    fn broken_variables_are_refused() {
        for template in ["${a", "${}", "${$.[}", "é${$['a}"] {
            assert!(template.parse::<Template>().is_err(), "{template}");
        }
    }
}
