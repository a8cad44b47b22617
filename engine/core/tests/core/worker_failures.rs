//! A turn or a step whose worker fails ends visibly, and frees its slot.

use nightdesk_core::turns;
use nightdesk_mobile_schema::{ItemKind, NewTask, TaskId};
use nightdesk_rules::{Reason, ReasonDetail};
use serde_json::json;

use crate::harness::{Command, Daemon, Turn};

const ONE_SLOT: &str = "[limits]\nmax_working_agents = 1";

#[test]
fn a_turn_whose_worker_fails_frees_its_slot_and_can_be_retried() {
    for wait in [true, false] {
        let mut daemon = Daemon::start(ONE_SLOT);
        let task = json!({"type": "task.create", "prompt": "${prompt}", "wait": wait});
        daemon.add_rule(json!({"actions": [task]}));
        daemon.workspace.on_prompt("first", Turn::BreaksWorker);
        daemon.try_emit_all([json!({"prompt": "first"}), json!({"prompt": "second"})]).unwrap();
        assert_eq!(daemon.task_states(), ["failed", "idle"]);
        assert_eq!(daemon.outcomes(), ["failed interrupted", "ran"]);
        assert_eq!(daemon.pushes().len(), 1);

        daemon.workspace.on_prompt("first", Turn::Says("Done."));
        daemon.accept(daemon.open_item(ItemKind::Failed).id).unwrap();
        assert_eq!(daemon.task_states(), ["idle", "idle"]);
        assert_eq!(daemon.outcomes(), ["ran", "ran"]);
    }
}

#[test]
fn a_turn_whose_worker_fails_before_it_takes_its_prompt_is_not_started_again() {
    let mut daemon = Daemon::start(ONE_SLOT);
    // `commit` only queues the turn's worker, so the failure comes before the turn's start.
    let task = NewTask { project: "app".parse().unwrap(), prompt: "work".into(), title: None };
    daemon.commit(|tx| nightdesk_core::manual::start_task(tx, task)).unwrap();
    assert_eq!(daemon.task_states(), ["working"]);

    let why = ReasonDetail::new(Reason::Interrupted, "the worker panicked");
    daemon.commit(|tx| turns::fail(tx, TaskId(1), why)).unwrap();
    assert_eq!(daemon.task_states(), ["failed"]);
    assert_eq!(daemon.item_kinds(), ["failed"]);
}

#[test]
fn a_step_whose_worker_fails_fails_its_run_and_frees_its_worktree() {
    let mut daemon = Daemon::start("");
    daemon.add_rule(json!({"actions": [
        {"type": "task.create", "prompt": "work"},
        {"type": "run", "shell": "test", "continue_on_failure": true},
        {"type": "board.add", "title": "never"},
    ]}));
    daemon.workspace.on_command("test", Command::BreaksWorker);
    daemon.emit_empty(1);
    assert_eq!(daemon.outcomes(), ["failed interrupted"]);
    assert_eq!(daemon.item_kinds(), ["finished", "failed"]);
    assert!(daemon.cards().is_empty());

    daemon.follow_up(TaskId(1), "more").unwrap();
    assert_eq!(daemon.workspace.prompts, ["work", "more"]);
}
