//! The limits that stop a run after it has started.

use nightdesk_mobile_schema::{ItemKind, TaskId};
use serde_json::{Value, json};

use crate::harness::{Daemon, Turn};

/// A daemon whose rule waits for a task, and then adds a card.
fn with_guardrails(guardrails: Value) -> Daemon {
    let mut daemon = Daemon::start("");
    daemon.add_rule(json!({"guardrails": guardrails, "actions": [
        {"type": "task.create", "prompt": "${prompt}", "dedupe_key": "${key}", "wait": true},
        {"type": "board.add", "title": "after"},
    ]}));
    daemon
}

fn approve(daemon: &mut Daemon) {
    daemon.accept(daemon.open_item(ItemKind::Failed).id).unwrap();
}

#[test]
fn a_run_over_its_cost_limit_switches_its_rule_off_and_stops_its_queue() {
    let mut daemon = with_guardrails(json!({"max_cost_usd": 1, "max_concurrent_tasks": 1}));
    daemon.workspace.on_prompt("work", Turn::Costs(1.5));
    daemon.try_emit_all(vec![json!({"prompt": "work"}); 3]).unwrap();
    assert_eq!(daemon.outcomes(), ["failed cost_limit", "failed rule_off", "failed rule_off"]);
    assert!(daemon.live().rules.is_empty());

    approve(&mut daemon);
    assert_eq!(daemon.outcomes()[0], "ran");
    assert_eq!((daemon.workspace.prompts.len(), daemon.cards().len()), (1, 1));
}

#[test]
fn an_approval_covers_only_the_paths_that_were_shown() {
    let mut daemon = with_guardrails(json!({"max_files_changed": 2, "path_denylist": ["*.pem"]}));
    daemon.workspace.on_prompt("many", Turn::Changes(&["a", "b", "c", "old.pem"]));
    daemon.workspace.on_prompt("key", Turn::Changes(&["new.pem"]));
    daemon.emit(json!({"key": "k", "prompt": "many"}));
    assert_eq!(daemon.outcomes(), ["failed denied_path"]);
    approve(&mut daemon);
    assert_eq!(daemon.outcomes(), ["failed file_limit"]);
    assert!(daemon.cards().is_empty());
    approve(&mut daemon);

    for prompt in ["many", "key"] {
        daemon.emit(json!({"key": "k", "prompt": prompt}));
    }
    assert_eq!(daemon.outcomes(), ["ran", "ran", "failed denied_path"]);
}

#[test]
fn an_old_item_does_not_approve_a_path_that_changed_later() {
    let mut daemon = with_guardrails(json!({"path_denylist": ["*.lock", "*.pem"]}));
    daemon.workspace.on_prompt("lock", Turn::Changes(&["a.lock"]));
    daemon.workspace.on_prompt("key", Turn::Changes(&["key.pem"]));
    daemon.emit(json!({"key": "k", "prompt": "lock"}));
    daemon.follow_up(TaskId(1), "key").unwrap();
    daemon.emit(json!({"key": "k", "prompt": "more"}));

    approve(&mut daemon);
    assert_eq!(daemon.outcomes(), ["failed denied_path"; 2]);
    assert!(daemon.cards().is_empty());
}
