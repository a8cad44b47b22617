//! Runs of several steps.

use nightdesk_mobile_schema::ItemKind;
use serde_json::json;

use crate::harness::{Command, Daemon};

#[test]
fn a_failed_run_is_retried_from_the_step_that_failed() {
    let mut daemon = Daemon::start("");
    daemon.add_rule(json!({"actions": [
        {"type": "board.add", "title": "before"},
        {"type": "run", "shell": "test", "gives": "test"},
        {"type": "board.add", "title": "after ${test} ${test_exit}"},
    ]}));
    daemon.workspace.on_command("test", Command::Exits(1, "red"));
    daemon.emit_empty(1);
    assert_eq!(daemon.outcomes(), ["failed command_failed"]);

    daemon.workspace.on_command("test", Command::Exits(0, "green"));
    daemon.accept(daemon.open_item(ItemKind::Failed).id).unwrap();
    assert_eq!(daemon.outcomes(), ["ran"]);
    assert_eq!(daemon.card_titles(), ["before", "after green 0"]);
    assert!(daemon.inbox().is_empty());
}

#[test]
fn a_command_that_was_running_at_a_crash_is_not_run_again_without_asking() {
    let mut daemon = Daemon::start("");
    daemon.add_rule(json!({"actions": [{"type": "run", "shell": "deploy"}]}));
    daemon.workspace.on_command("deploy", Command::KeepsRunning);
    daemon.emit_empty(1);
    daemon.restart();
    assert_eq!(daemon.outcomes(), ["failed interrupted"]);
    assert_eq!(daemon.workspace.commands, ["deploy"]);
}
