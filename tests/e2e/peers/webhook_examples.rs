//! GitHub's published webhook payloads through `replay`, with jq as the second opinion.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::installed;
use crate::offline::Desk;

/// Conditions, and the same question put to jq about an event's `data`.
const QUESTIONS: &[(&str, &str)] = &[
    (r#"{"event": "push"}"#, r#".event == "push""#),
    (r#"{"$.body.action": "OPENED"}"#, r#".body.action == "opened""#),
    (
        r#"{"$.body.action": ["created", "deleted"]}"#,
        r#".body.action == "created" or .body.action == "deleted""#,
    ),
    (r#"{"$.body.action": {"not": "created"}}"#, r#".body.action != "created""#),
    (
        r#"{"$.body.sender.type": {"not_in": ["User", "Bot"]}}"#,
        r#".body.sender.type != "User" and .body.sender.type != "Bot""#,
    ),
    (r#"{"$.body.repository.private": true}"#, ".body.repository.private == true"),
    (r#"{"$.body.repository.id": 186853002.0}"#, ".body.repository.id == 186853002"),
    (r#"{"$.body.installation": {"exists": true}}"#, ".body.installation != null"),
    (r#"{"$.body.repository.language": {"exists": false}}"#, ".body.repository.language == null"),
    (r#"{"$.body.commits": {"exists": true}}"#, ".body.commits | length > 0"),
    (
        r#"{"$.body.repository.full_name": {"prefix": "codertocat/"}}"#,
        r#".body.repository.full_name // "" | test("^codertocat/"; "i")"#,
    ),
    (
        r#"{"$['body']['sender']['login']": {"suffix": "[BOT]"}}"#,
        r#".body.sender.login // "" | endswith("[bot]")"#,
    ),
    (
        r#"{"$.body.pull_request.title": {"contains": "readme"}}"#,
        r#".body.pull_request.title // "" | test("readme"; "i")"#,
    ),
    (
        r#"{"$.body.commits[*].added": {"contains": "readme.md"}}"#,
        r#"any(.body.commits[]?.added[]; ascii_downcase == "readme.md")"#,
    ),
    (
        r#"{"$.body.ref": {"matches": "^refs/(heads|tags)/[a-z-]+$"}}"#,
        r#".body.ref // "" | test("^refs/(heads|tags)/[a-z-]+$")"#,
    ),
    (
        r#"{"$.body.repository.open_issues": {"gte": 1, "lt": 3}}"#,
        ".body.repository.open_issues | . == 1 or . == 2",
    ),
    (
        r#"{"$.body.repository.created_at": {"gt": 0}}"#,
        r#".body.repository.created_at | type == "number" and . > 0"#,
    ),
    (
        r#"{"$.body.repository.forks": {"lte": 0}}"#,
        r#".body.repository.forks | type == "number" and . <= 0"#,
    ),
    (r#"{"$.body.issue.labels[*].name": "bug"}"#, r#"any(.body.issue.labels[]?; .name == "bug")"#),
    (
        r#"{"$.body['issue','pull_request'].state": "open"}"#,
        r#".body.issue.state == "open" or .body.pull_request.state == "open""#,
    ),
    (
        r#"{"$.body.*.user.login": "Codertocat"}"#,
        r#"any(.body[] | objects | .user | objects; .login == "Codertocat")"#,
    ),
    (r#"{"$.body.commits[0].distinct": true}"#, ".body.commits[0].distinct == true"),
    (
        r#"{"$.body.workflow_job.steps[-1].status": "completed"}"#,
        r#".body.workflow_job.steps // [] | last | .status == "completed""#,
    ),
    (
        r#"{"$.body.workflow_job.steps[1:3].number": 2}"#,
        "any((.body.workflow_job.steps // [])[1:3][]; .number == 2)",
    ),
    (r#"{"$..conclusion": "failure"}"#, r#"any(.. | objects; .conclusion == "failure")"#),
    (
        r#"{"$.body..labels[?@.default == true && @.color != 'ffffff'].name": {"exists": true}}"#,
        r#"any(.. | objects | .labels[]? | objects; .default == true and .color != "ffffff")"#,
    ),
    (
        r#"{"$.body[?@.state == 'closed' || @.locked == true]": {"exists": true}}"#,
        r#"any(.body[] | objects; .state == "closed" or .locked == true)"#,
    ),
    (
        r#"{"$.body[?length(@.assignees) > 0].number": {"gt": 1}}"#,
        "any(.body[] | objects; (.assignees | length) > 0 and .number > 1)",
    ),
    (
        r#"{"$.body[?@.owner.id == $.body.sender.id].full_name": {"exists": true}}"#,
        ".body.sender.id as $sender | any(.body[] | objects; .owner.id == $sender and .full_name)",
    ),
    (
        r#"{"event": {"prefix": "pull_request"}, "$.body.pull_request.draft": false,
            "any": [{"$.body.action": "closed"}, {"$.body.review.state": {"exists": true}}]}"#,
        r#"(.event | startswith("pull_request")) and .body.pull_request.draft == false
            and (.body.action == "closed" or .body.review.state != null)"#,
    ),
    (
        r#"{"none": [{"$.body.organization": {"exists": true}},
            {"all": [{"$.body.repository.fork": false}, {"$.body.sender.site_admin": false}]}]}"#,
        ".body.organization == null
            and (.body.repository.fork != false or .body.sender.site_admin != false)",
    ),
];

/// Every payload, for github.com and for each Enterprise Server, as an event.
fn published_events() -> Vec<Value> {
    let mut events = Vec::new();
    for entry in installed("node_modules/@octokit/webhooks-examples").read_dir().unwrap() {
        let folder = entry.unwrap().path();
        if !folder.is_dir() {
            continue;
        }
        let index = std::fs::read(folder.join("index.json")).unwrap();
        for hook in serde_json::from_slice::<Vec<Value>>(&index).unwrap() {
            for body in hook["examples"].as_array().unwrap() {
                events.push(json!({
                    "id": events.len().to_string(),
                    "source": "github",
                    "type": "webhook",
                    "time": "2027-01-04T09:00:00Z",
                    "data": {"hook": "github", "event": hook["name"], "body": body},
                }));
            }
        }
    }
    events
}

fn chosen_by_jq(question: &str, events: &Path) -> BTreeSet<String> {
    let program = format!("select(.data | {question}) | .id");
    let jq = Command::new("jq").args(["--raw-output", &program]).arg(events).output().unwrap();
    let complaint = String::from_utf8_lossy(&jq.stderr);
    assert!(jq.status.success() && complaint.is_empty(), "{question}: {complaint}");
    String::from_utf8(jq.stdout).unwrap().lines().map(String::from).collect()
}

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn each_rule_matches_the_payloads_that_jq_selects() {
    let events = published_events();
    assert_eq!(events.len(), 726, "the pinned package has this many");
    let rules = QUESTIONS.iter().enumerate().map(|(number, (when, _))| {
        json!({
            "id": number.to_string(),
            "trigger": {"type": "webhook", "hook": "github"},
            "when": serde_json::from_str::<Value>(when).unwrap(),
            "actions": [{"type": "board.add", "title": "${event}"}],
        })
    });
    let desk = Desk::new();
    desk.write("rules.json", Value::from_iter(rules).to_string());
    let file =
        desk.write("events.jsonl", events.iter().map(|e| format!("{e}\n")).collect::<String>());

    let replay = ["replay", "--rules", "rules.json", "--events", "events.jsonl", "--json"];
    let decisions = desk.run(&replay).json_lines();
    assert_eq!(decisions.len(), events.len() * QUESTIONS.len());
    for (number, (when, question)) in QUESTIONS.iter().enumerate() {
        let id = number.to_string();
        let ran = decisions.iter().filter(|line| line["rule"] == id && line["outcome"] == "ran");
        let matched: BTreeSet<String> =
            ran.map(|line| line["event"].as_str().unwrap().into()).collect();
        println!("{:>3} {when}", matched.len());
        assert_eq!(matched, chosen_by_jq(question, &file), "{when}");
        assert!((1..events.len()).contains(&matched.len()), "{when} matches all payloads or none");
    }
}
