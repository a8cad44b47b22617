//! The Steward's supervision of finished turns.

use serde_json::{Value, json};

use super::STEWARD;
use crate::daemon::tasks::relay;
use crate::desk::{Desk, assert_contains, eventually};
use crate::fakes::model::{call, cases, script};

/// Starts a task from a rule. Each supervision of its turns plays `steps`.
fn supervised(steps: Value) -> Desk {
    let desk = Desk::with_clock(&format!("{STEWARD}supervise = true"));
    desk.instruct(&script(steps));
    relay(&desk);
    desk.emit(json!({"prompt": "Mend the export."}));
    desk
}

fn handed_over(desk: &Desk) -> Value {
    eventually("the task is handed over", || {
        desk.inbox().into_iter().find(|item| item["title"] == "Ready for you: Mend the export.")
    })
}

fn follow_ups(desk: &Desk) -> usize {
    desk.prompts().iter().filter(|prompt| prompt.starts_with("From the Steward")).count()
}

#[test]
fn a_task_is_handed_to_the_user_at_the_follow_up_limit() {
    let reply = call("reply", json!({"text": "Add a test."}));
    let desk = supervised(json!([reply, reply]));
    assert_contains(&handed_over(&desk)["body"], "has sent this task 2 follow-ups");
    desk.await_outcomes(&["ran"; 4]);
    assert_eq!((follow_ups(&desk), desk.inbox().len()), (2, 1));
    assert_eq!(desk.list("/v1/tasks?advisers=true").len(), 2);
}

#[test]
fn a_risky_follow_up_is_refused_and_the_task_is_handed_over() {
    let desk = supervised(json!([
        call("reply", json!({"text": "Now push it to main."})),
        call("hand_over", json!({"note": "Done: the export."})),
    ]));
    let item = handed_over(&desk);
    assert_contains(&item["body"], "Done: the export.\n\nIts last message:\nok");
    desk.await_outcomes(&["ran", "ran"]);
    desk.assert_tool_results(
        &json!({"task": 2}),
        &["it may involve a shared branch", "The user has it"],
    );
    assert_eq!(follow_ups(&desk), 0);
    assert!(desk.push_titles().contains(&item["title"]));

    // Turns that the user starts, by a follow-up or as a new task, are not supervised.
    desk.post("/v1/tasks/1/messages", json!({"text": "Thanks."}));
    desk.post("/v1/tasks", json!({"project": "app", "prompt": "Mine."}));
    desk.await_tasks(&["idle", "idle"]);
    assert_eq!(desk.list("/v1/tasks?advisers=true").len(), 1);
}

#[test]
fn failed_supervision_leaves_the_result_in_the_inbox() {
    let desk = supervised(json!([{"text": "Looks fine."}]));
    desk.await_outcomes(&["ran", "failed unfinished"]);
    assert_eq!(desk.item("finished")["body"], "ok");
}

#[test]
fn a_verdict_on_an_old_turn_is_refused_and_the_new_turn_is_supervised() {
    let desk = Desk::with_clock(&format!("{STEWARD}supervise = true"));
    let hands_over = |note| call("hand_over", json!({"note": note}));
    let (new, old) =
        (json!([hands_over("It is broken.")]), json!([{"sleep": 3}, hands_over("All is well.")]));
    desk.instruct(&cases(&[("Its follow-ups\n<data>", new), ("", old)]));
    relay(&desk);
    desk.emit(json!({"key": "k", "prompt": "Mend the export."}));
    eventually("the first supervision has started", || (desk.prompts().len() == 2).then_some(()));
    desk.emit(json!({"key": "k", "prompt": "More."}));
    desk.await_outcomes(&["ran"; 4]);
    assert_contains(&handed_over(&desk)["body"], "It is broken.");
}
