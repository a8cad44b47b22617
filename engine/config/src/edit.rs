//! Changing `config.toml` in place, with its comments and layout kept.

use nightdesk_rules::{Problem, Syntax};
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, Table, TableLike};

/// Applies a JSON merge patch (RFC 7386) to the text of a TOML file.
pub fn patched(text: &str, patch: &Map<String, Value>) -> Result<String, Problem> {
    let in_file = |problem: Problem| problem.under_key("config.toml");
    Syntax::Toml.parse(text).map_err(in_file)?;
    let parsed = text.trim_start_matches('\u{feff}').parse::<DocumentMut>();
    let mut document = parsed
        .map_err(|error| in_file(Problem::new("", error.to_string(), "fix the file first")))?;
    // In a file that has only comments, new keys would otherwise go above the comments.
    let mut heading = String::new();
    if document.is_empty() {
        heading = std::mem::take(&mut document).to_string();
    }
    if !heading.is_empty() && !heading.ends_with('\n') {
        heading.push('\n');
    }
    merge(document.as_table_mut(), patch);
    Ok(format!("{heading}{document}"))
}

/// Upgrades the text of a `config.toml` from release 0.1.0. Returns `None` if nothing changes.
pub fn migrated(text: &str) -> Option<String> {
    let document = Syntax::Toml.parse(text).ok()?;
    let mut runners = Map::new();
    for (name, runner) in document["runners"].as_object()? {
        // `system` restricts everything that `agent` did, and more.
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
            Value::Null => {
                table.remove(key);
            }
            Value::Object(inner) => {
                if !table.get(key).is_some_and(Item::is_table_like) {
                    // There is no table to remove keys from. Keep any value that is here.
                    if only_removes(change) {
                        continue;
                    }
                    let mut new_table = Table::new();
                    new_table.set_implicit(!inner.is_empty());
                    table.insert(key, Item::Table(new_table));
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
                None => {
                    table.insert(key, Item::Value(to_toml(change)));
                }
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
        Value::Number(number) => match number.as_i64() {
            Some(integer) => integer.into(),
            None => number.as_f64().unwrap_or_default().into(),
        },
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Object(keys) => keys.iter().map(|(key, value)| (key, to_toml(value))).collect(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn new_keys_survive_a_final_comment_without_a_newline() {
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
    fn removing_a_missing_key_changes_nothing() {
        let patch =
            serde_json::json!({"secret_store": {"x": null}, "projects": {"a": {"path": null}}});
        let text = "secret_store = 'file'\n";
        assert_eq!(super::patched(text, patch.as_object().unwrap()).unwrap(), text);
    }
}
