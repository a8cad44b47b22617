//! Changing `config.toml` in place, with its comments and layout kept.

use nightdesk_rules::{Problem, Syntax};
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, Table, TableLike};

/// Applies a JSON merge patch (RFC 7386) to the text of a TOML file.
pub(crate) fn patched(text: &str, patch: &Map<String, Value>) -> Result<String, Problem> {
    let broken = |problem: Problem| problem.within("config.toml");
    Syntax::Toml.parse(text).map_err(broken)?;
    let mut document: DocumentMut = (text.trim_start_matches('\u{feff}').parse())
        .map_err(|error| broken(Problem::new("", format!("{error}"), "mend the file first")))?;
    // A file of nothing but comments would otherwise get its first keys above them.
    let heading =
        if document.is_empty() { std::mem::take(&mut document).to_string() } else { "".into() };
    let line_end = if heading.is_empty() || heading.ends_with('\n') { "" } else { "\n" };
    merge(document.as_table_mut(), patch);
    Ok(format!("{heading}{line_end}{document}"))
}

/// The text of a `config.toml` of release 0.1.0 as this release reads it, if the two differ.
pub(crate) fn migrated(text: &str) -> Option<String> {
    let document = Syntax::Toml.parse(text).ok()?;
    let mut runners = Map::new();
    for (name, runner) in document["runners"].as_object()? {
        // `system` confines all that this value did, and more.
        if runner["sandbox"] == "agent" {
            runners.insert(name.clone(), serde_json::json!({"sandbox": "system"}));
        }
    }
    if runners.is_empty() {
        return None;
    }
    patched(text, &Map::from_iter([("runners".to_owned(), runners.into())])).ok()
}

fn merge(table: &mut dyn TableLike, patch: &Map<String, Value>) {
    for (key, change) in patch {
        match change {
            Value::Null => drop(table.remove(key)),
            Value::Object(inner) => {
                if !table.get(key).is_some_and(Item::is_table_like) {
                    // There is nothing to remove, and what stands here is not to be lost.
                    if only_removes(change) {
                        continue;
                    }
                    let mut fresh = Table::new();
                    fresh.set_implicit(!inner.is_empty());
                    table.insert(key, Item::Table(fresh));
                }
                if let Some(nested) = table.get_mut(key).and_then(Item::as_table_like_mut) {
                    merge(nested, inner);
                }
            }
            _ => match table.get_mut(key).and_then(Item::as_value_mut) {
                Some(old) => {
                    let comments = old.decor().clone();
                    *old = to_toml(change);
                    *old.decor_mut() = comments;
                }
                None => drop(table.insert(key, Item::Value(to_toml(change)))),
            },
        }
    }
}

fn only_removes(change: &Value) -> bool {
    match change {
        Value::Object(inner) => !inner.is_empty() && inner.values().all(only_removes),
        other => other.is_null(),
    }
}

fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Null => "".into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into)
        }
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Object(keys) => keys.iter().map(|(key, value)| (key, to_toml(value))).collect(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_last_line_without_its_end_swallows_no_key() {
        let patch = serde_json::json!({"history_days": 30, "limits": {"enabled": false}});
        for text in
            ["# Mine", "\u{feff}# Mine\r\n# Too", "history_days = 1 # Mine", "[limits]\n# Mine"]
        {
            let text = super::patched(text, patch.as_object().unwrap()).unwrap();
            assert_eq!(super::Syntax::Toml.parse(&text).unwrap(), patch, "{text}");
            assert!(text.contains("# Mine"), "{text}");
        }
    }

    #[test]
    fn removing_what_is_not_there_changes_nothing() {
        let patch =
            serde_json::json!({"secret_store": {"x": null}, "projects": {"a": {"path": null}}});
        let text = "secret_store = 'file'\n";
        assert_eq!(super::patched(text, patch.as_object().unwrap()).unwrap(), text);
    }
}
