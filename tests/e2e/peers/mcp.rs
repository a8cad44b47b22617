//! Real MCP clients: Claude Code, and the official TypeScript SDK.

use std::process::Command;

use serde_json::{Value, json};

use super::installed;
use crate::daemon::tasks::relay;
use crate::desk::{Desk, assert_contains, column, printed, text};
use crate::fakes::model::{ModelApi, script};

/// The calls of an agent that gets a rule wrong, and then right.
fn calls() -> Vec<(&'static str, Value)> {
    let rule = |field: &str| {
        let prompt = format!("Fix ${{{field}}}");
        json!({"rule": {"id": "bugs", "trigger": {"type": "issue.created"}, "actions": [{"type": "task.create", "prompt": prompt}]}})
    };
    let mut test = rule("issue_title");
    test["event"] = json!({"issue_title": "the login"});
    vec![
        ("list_triggers", json!({})),
        ("set_automation", rule("issue_titel")),
        ("test_automation", test),
        ("set_automation", rule("issue_title")),
    ]
}

/// `answers` are what the client got for [`calls`]: the text, and whether it was an error.
fn assert_rule_was_written(desk: &Desk, answers: &[(String, bool)]) {
    let expected = [
        "issue_labels",
        "actions[0].prompt: `issue_titel` is not a field of `issue.created`: did you mean `issue_title`?",
        "Fix the login",
        "OFF",
    ];
    assert_eq!(
        answers.iter().map(|answer| answer.1).collect::<Vec<_>>(),
        [false, true, false, false],
        "{answers:?}"
    );
    for ((result, _), words) in answers.iter().zip(expected) {
        assert!(result.contains(words), "{result}");
    }
    let saved = desk.get("/v1/rules/bugs");
    assert_eq!(
        (&saved["enabled"], &saved["author"], &saved["rule"]["project"]),
        (&json!(false), &json!("agent"), &json!("app"))
    );
    assert_eq!(desk.item("rule")["rule"], "bugs");
}

fn as_script(calls: Vec<(&str, Value)>) -> String {
    script(
        calls
            .into_iter()
            .map(|(name, input)| json!({"tool": format!("mcp__nightdesk__{name}"), "input": input}))
            .collect(),
    )
}

fn tool_results(model: &ModelApi) -> Vec<(String, bool)> {
    let last = model
        .requests()
        .into_iter()
        .max_by_key(|request| request["messages"].as_array().map(Vec::len))
        .unwrap();
    let blocks = last["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|message| message["content"].as_array())
        .flatten();
    let results = blocks.filter(|block| block["type"] == "tool_result");
    results.map(|result| (result["content"].to_string(), result["is_error"] == true)).collect()
}

/// A desk on whose `PATH` is the pinned Claude Code, after `nightdesk mcp install`.
fn with_claude_code(model: &ModelApi) -> Desk {
    let inherited = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths(
        [installed("bin")].into_iter().chain(std::env::split_paths(&inherited)),
    )
    .unwrap();
    let runner = format!("[runners.claude]\ncommand = {}", json!([installed("bin/claude")]));
    let desk = Desk::prepare(&runner).with_variable("PATH", path);
    let desk = model
        .variables()
        .into_iter()
        .fold(desk, |desk, (name, value)| desk.with_variable(name, value));
    for _again in 0..2 {
        assert!(desk.cli(&["mcp", "install"]).contains("Registered with Claude Code"));
    }
    desk.started()
}

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn claude_code_writes_a_rule() {
    let model = ModelApi::start();
    let desk = with_claude_code(&model);
    let mut claude = Command::new(installed("bin/claude"));
    claude
        .env_clear()
        .envs(desk.variables.clone())
        .current_dir(desk.path("app"))
        .stdin(std::process::Stdio::null());
    printed(
        claude
            .args(["--allowedTools=mcp__nightdesk", "--print", &as_script(calls())])
            .output()
            .unwrap(),
    );
    assert_rule_was_written(&desk, &tool_results(&model));
}

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn in_a_task_claude_code_has_only_the_tasks_token_even_if_the_server_is_installed() {
    let model = ModelApi::start();
    let desk = with_claude_code(&model);
    relay(&desk);
    let calls = calls().into_iter().chain([("remove_automation", json!({"id": "r"}))]);
    desk.emit(json!({"prompt": as_script(calls.collect())}));
    desk.item("finished");

    let results = tool_results(&model);
    assert_rule_was_written(&desk, &results[..4]);
    assert!(results[4].0.contains("cannot change or remove"), "{:?}", results[4]);
    assert_contains(&desk.item("rule")["title"], "Task 1 proposes");
}

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn the_typescript_sdk_writes_a_rule_over_both_transports() {
    for transport in ["stdio", "http"] {
        let desk = Desk::binary("");
        let agent = desk.agent();
        let plan = json!({"transport": transport, "command": env!("CARGO_BIN_EXE_nightdesk"), "url": agent.url, "token": agent.token, "calls": calls()});
        let mut node = Command::new("node");
        node.env_clear().envs(desk.variables.clone()).current_dir(desk.path("app"));
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/mcp-client.mjs"))
            .arg(installed(""))
            .arg(plan.to_string());
        let seen: Value = serde_json::from_str(&printed(node.output().unwrap())).unwrap();

        let results = seen["results"].as_array().unwrap().iter();
        let answers: Vec<_> = results
            .map(|result| {
                (text(&result["content"][0]["text"]).to_owned(), result["isError"] == true)
            })
            .collect();
        assert_rule_was_written(&desk, &answers);
        assert_eq!(seen["tools"].as_array().unwrap().len(), 12);
        assert_eq!(column(seen["prompts"].as_array().unwrap(), "name"), ["automate"]);
        assert_contains(&seen["prompt"]["messages"][0]["content"]["text"], "test_automation");
    }
}
