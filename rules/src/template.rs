//! Text with `${variables}`.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use crate::problem::{Invalid, shorten};
use crate::selector::{Scope, Selector, unquoted, values};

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
        self.parts.iter().map(|part| part.render(variables)).collect()
    }

    /// With each variable's value passed through `wrap`.
    pub fn render_with(&self, variables: Variables<'_>, wrap: impl Fn(&str) -> String) -> String {
        let parts = self.parts.iter().map(|part| match part {
            Part::Text(text) => text.clone(),
            Part::Variable(_) => wrap(&part.render(variables)),
        });
        parts.collect()
    }

    /// Renders a key that merges events. With an empty part it is no key, so unrelated events
    /// never merge.
    pub fn render_key(&self, variables: Variables<'_>) -> Option<String> {
        let parts = self.parts.iter().map(|part| Some(part.render(variables)));
        let key: Option<String> = parts.map(|part| part.filter(|p| !p.is_empty())).collect();
        key.filter(|key| !key.is_empty())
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
    fn render<'a>(&'a self, variables: Variables<'a>) -> Cow<'a, str> {
        let selector = match self {
            Self::Text(text) => return text.into(),
            Self::Variable(selector) => selector,
        };
        match selector.field() {
            Some("rule") => variables.rule.into(),
            Some("project") => variables.project.unwrap_or_default().into(),
            _ => {
                let selected = selector.select(variables.scope);
                let texts = values(&selected).map(|value| match value {
                    Value::String(text) => Cow::Borrowed(text.as_str()),
                    other => Cow::Owned(other.to_string()),
                });
                texts.collect::<Vec<_>>().join(", ").into()
            }
        }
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
