//! Making opencode ask before every tool call. By default it asks about next to nothing.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use crate::Environment;
use crate::confinement::AgentFolders;

const STATE: [(&str, &str); 3] = [
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
    ("XDG_CACHE_HOME", ".cache"),
];

pub(super) fn folders(environment: &Environment) -> AgentFolders {
    let tops = STATE.iter().filter_map(|(variable, usual)| environment.folder(variable, usual));
    AgentFolders {
        writable: tops.map(|top| top.join("opencode")).collect(),
        ..AgentFolders::default()
    }
}

pub(super) fn environment(given: &Environment) -> Environment {
    given.clone().with([
        ("OPENCODE_PERMISSION", permissions(&own_permissions(given)).to_string()),
        // A repository's plugins and MCP servers would run unasked.
        ("OPENCODE_DISABLE_PROJECT_CONFIG", "1".to_owned()),
    ])
}

/// opencode merges these into the person's, where the last rule that matches counts. A key that
/// the person has too would keep its early place, so each of ours has a wildcard more.
fn permissions(own: &[Value]) -> Value {
    let mut rules = Map::from_iter([("**".to_owned(), json!("ask"))]);
    for (tool, rule) in own.iter().filter_map(Value::as_object).flatten() {
        let denied = match rule {
            Value::Object(patterns) if patterns.values().any(|action| action == "deny") => {
                let asking = |action: &Value| if action == "deny" { "deny" } else { "ask" };
                patterns.iter().map(|(pattern, action)| (pattern.clone(), asking(action))).collect()
            }
            _ if rule == "deny" && tool != "*" => json!("deny"),
            _ => continue,
        };
        rules.insert(format!("{tool}**"), denied);
    }
    // A subagent's requests never reach the client, so it would wait for ever.
    rules.insert("task***".to_owned(), json!("deny"));
    rules.into()
}

/// The `permission` of each of the person's settings, which may have comments and trailing commas.
fn own_permissions(environment: &Environment) -> Vec<Value> {
    let folder = environment.folder("XDG_CONFIG_HOME", ".config").map(|top| top.join("opencode"));
    let names = ["config.json", "opencode.json", "opencode.jsonc"];
    let files = folder.iter().flat_map(|folder| names.map(|name| folder.join(name)));
    let files = files.chain(environment.get("OPENCODE_CONFIG").map(PathBuf::from));
    let texts = files.filter_map(|file| std::fs::read_to_string(file).ok());
    let texts = texts.chain(environment.get("OPENCODE_CONFIG_CONTENT").map(String::from));
    let parse = |text: &str| json5::from_str::<Value>(text).ok();
    let of_settings = texts.filter_map(|text| parse(&text)?.get("permission").cloned());
    of_settings.chain(environment.get("OPENCODE_PERMISSION").and_then(parse)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denial_stands_among_comments_and_trailing_commas() {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir(home.path().join("opencode")).unwrap();
        let settings = "\u{feff}{\"permission\": {\"webfetch\": \"deny\", // never\r\n},}";
        std::fs::write(home.path().join("opencode/opencode.jsonc"), settings).unwrap();
        let given =
            Environment::for_git([("HOME", home.path())]).with([("XDG_CONFIG_HOME", home.path())]);
        assert_eq!(permissions(&own_permissions(&given))["webfetch**"], "deny");
    }
}
