//! Routes, rule keys, MCP tools and flags.

use serde_json::{Map, Value, json};

use super::breaking_changes::{Flow, Versions};
use super::{drop_wording, read, recording, released};
use crate::desk::{Desk, text};

/// Each command and each of its flags, from the help.
fn commands(desk: &Desk, command: &[&str]) -> Vec<String> {
    let help = desk.cli(&[command, &["-h"]].concat());
    let section = |heading| {
        help.lines()
            .skip_while(move |line| *line != heading)
            .skip(1)
            .take_while(|line| !line.is_empty())
    };
    let flags =
        section("Options:").filter(|line| line.starts_with("  -") || line.starts_with("      --"));
    let flags =
        flags.filter_map(|line| line.split_whitespace().find(|word| word.starts_with("--")));
    let verbs = section("Commands:").filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let verbs = verbs.filter(|verb| !["", "help"].contains(verb));
    let own = flags.map(|flag| [command, &[flag]].concat().join(" "));
    own.chain(verbs.flat_map(|verb| commands(desk, &[command, &[verb]].concat()))).collect()
}

#[test]
fn a_program_written_against_a_release_still_works() {
    let desk = Desk::with_clock("");
    let tools = desk.agent().mcp("tools/list", json!({}))["tools"].take();
    let tools = tools
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| (text(&tool["name"]).into(), tool["inputSchema"].clone()));
    let mut now = json!({
        "openapi": desk.get("/openapi.json"),
        "rule": nightdesk_rules::rule_schema(),
        "tools": Map::from_iter(tools),
        "commands": commands(&desk, &[]),
    });
    drop_wording(&mut now, &|key, value| {
        ["description", "summary"].contains(&key) && value.is_string()
    });
    if let Some(folder) = recording() {
        std::fs::write(folder.join("interfaces.json"), format!("{now}\n")).unwrap();
    }

    for release in released() {
        let then = read(release.join("interfaces.json"));
        let taken = |name: &str, old: &Value, new: &Value| {
            let breaks = Versions { old, new }.of_schema(old, new, Flow::In, &[]);
            breaks.iter().map(|problem| format!("{name}: {problem}")).collect::<Vec<_>>()
        };
        let mut breaks = Versions { old: &then["openapi"], new: &now["openapi"] }.of_routes();
        breaks.extend(taken("a rule", &then["rule"], &now["rule"]));
        for (name, arguments) in then["tools"].as_object().unwrap() {
            breaks.extend(taken(name, arguments, &now["tools"][name]));
        }
        let (old, new) =
            (then["commands"].as_array().unwrap(), now["commands"].as_array().unwrap());
        assert!(old.contains(&json!("rule add --enable")));
        breaks.extend(
            old.iter()
                .filter(|command| !new.contains(command))
                .map(|command| format!("{command} is gone")),
        );
        assert!(breaks.is_empty(), "since {}:\n{}", release.display(), breaks.join("\n"));
    }
}
