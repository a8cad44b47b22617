//! The docs and the examples match the program.

use std::collections::BTreeSet;

use nightdesk_rules::{EVENT_TYPES, EventType, Reason, Syntax, rule_schema};
use serde_json::{Value, json};
use utoipa::PartialSchema;

use super::{Desk, entries, in_repository, read};

fn examples() -> String {
    in_repository("examples").display().to_string()
}

/// Each page's name and text.
fn pages() -> Vec<(String, String)> {
    let files = entries("docs").into_iter().chain(entries("."));
    let pages = files.filter(|file| file.extension().is_some_and(|ending| ending == "md"));
    pages.map(|page| (page.file_name().unwrap().display().to_string(), read(page))).collect()
}

/// The language and the text of each fenced block.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

#[track_caller]
fn assert_named(names: impl IntoIterator<Item = impl AsRef<str>>, pages: &[&str]) {
    let text: String = pages.iter().map(|page| read(in_repository("docs").join(page))).collect();
    let names: Vec<String> = names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    let missing: Vec<_> = names.iter().filter(|name| !text.contains(*name)).collect();
    assert!(!names.is_empty() && missing.is_empty(), "{pages:?} never name {missing:?}");
}

#[test]
fn every_example_passes_the_check() {
    let checked = Desk::new().run(&["rule", "check", &examples(), "--json"]).json();
    let files = checked["items"].as_array().unwrap().iter().map(|rule| rule["file"].as_str());
    assert!(files.eq(entries("examples").iter().map(|file| file.to_str())), "{checked}");
}

#[test]
fn the_examples_fire_on_the_events_that_they_are_for() {
    let sample = |kind| EventType::named(kind).unwrap().sample();
    let mut edited = sample("issue.updated");
    edited["issue_changed"] = json!(["issue_body"]);
    let jobs = json!([{"name": "lint", "ok": true}, {"name": "test", "ok": false}]);
    let events = [
        ("issue.created", sample("issue.created")),
        ("issue.updated", edited),
        ("cron.tick", sample("cron.tick")),
        ("custom.build", json!({"state": "red", "ref": "main", "commit": "4f2a9c1", "jobs": jobs})),
    ];
    let events = events.map(|(kind, data)| {
        json!({"id": kind, "source": "s", "type": kind, "time": "2027-01-04T09:00:00Z", "data": data})
    });
    let replay = ["replay", "--rules", &examples(), "--events", "-", "--json"];
    let lines = Desk::new().pipe(&json!(events).to_string(), &replay).json_lines();

    let ran = lines.iter().filter(|line| line["outcome"] == "ran").map(|line| &line["rule"]);
    let rules = ["propose-bug-fix", "ticket", "ticket-edited", "nightly-tests", "red-build"];
    assert_eq!(ran.collect::<Vec<_>>(), rules);
    assert_eq!(lines[1]["actions"][0]["dedupe_key"], "acme/app#12");
    assert!(lines[4]["actions"][0]["prompt"].as_str().unwrap().contains("these jobs: test."));
}

#[test]
fn every_rule_in_the_docs_passes_the_check() {
    let desk = Desk::new();
    let mut checked = 0;
    for (page, text) in pages() {
        for (language, block) in blocks(&text) {
            let has = |marks: &[&str]| marks.iter().any(|mark| block.contains(mark));
            let syntax = match language {
                "toml" if has(&["[trigger]", "trigger =", "[when]", "[[actions]]"]) => Syntax::Toml,
                "json" if has(&["\"trigger\""]) => Syntax::Json,
                _ => continue,
            };
            let shown = syntax.parse(block).unwrap_or_else(|e| panic!("{page}: {e}\n{block}"));
            // A page may show only a part of a rule.
            let mut rule = match shown.get("id") {
                Some(_) => json!({}),
                None => json!({
                    "id": "part",
                    "project": "app",
                    "trigger": {"type": "custom.part"},
                    "actions": [{"type": "board.add", "title": "part"}],
                }),
            };
            rule.as_object_mut().unwrap().extend(shown.as_object().unwrap().clone());
            desk.write("shown.json", rule.to_string());
            let ran = desk.run(&["rule", "check", "shown.json"]);
            assert_eq!(ran.status, 0, "{page}: {}\n{block}", ran.stderr);
            checked += 1;
        }
    }
    assert!(checked >= 10, "only {checked} rules were found");
}

#[test]
fn the_docs_name_every_event_type_and_field() {
    assert_named(EVENT_TYPES.iter().map(|kind| kind.name), &["events.md"]);
    let fields = EVENT_TYPES.iter().flat_map(EventType::fields);
    assert_named(fields.map(|field| field.name), &["events.md"]);
}

#[test]
fn the_docs_name_every_key_action_choice_and_reason() {
    fn gather(schema: &Value, words: &mut BTreeSet<String>) {
        words.extend(schema["properties"].as_object().into_iter().flat_map(|k| k.keys().cloned()));
        let choices = schema["enum"].as_array().into_iter().flatten().chain([&schema["const"]]);
        words.extend(choices.filter_map(Value::as_str).map(String::from));
        match schema {
            Value::Array(parts) => parts.iter().for_each(|part| gather(part, words)),
            Value::Object(parts) => parts.values().for_each(|part| gather(part, words)),
            _ => {}
        }
    }
    let mut words = BTreeSet::new();
    gather(&rule_schema(), &mut words);
    words.retain(|word| {
        word != "$schema" && !EVENT_TYPES.iter().any(|t| t.name == word || t.field(word).is_some())
    });
    gather(&json!(Reason::schema()), &mut words);
    for word in ["catch_up", "pane.send", "only_follow_up", "checkout", "me_unknown"] {
        assert!(words.contains(word), "{word} was not gathered");
    }
    assert_named(words, &["rules.md", "actions.md", "limits.md"]);
}

#[test]
fn the_docs_name_every_command() {
    let desk = Desk::new();
    let under = |group: &[&str]| -> Vec<String> {
        let help = desk.run(&[group, &["--help"]].concat()).text();
        let list = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let names = list.map_while(|line| line.strip_prefix("  ")?.split(' ').next());
        names.filter(|name| !["", "help", "list"].contains(name)).map(String::from).collect()
    };
    let page = read(in_repository("docs/cli.md")).replace("`nightdesk ", "`");
    let groups = under(&[]);
    assert!(groups.contains(&"inbox".into()) && under(&["inbox"]).contains(&"snooze".into()));
    for group in groups {
        assert!(page.contains(&format!("`{group}")), "{group}");
        for verb in under(&[&group]) {
            assert!(page.contains(&format!("`{group} {verb}")), "{group} {verb}");
        }
    }
}
