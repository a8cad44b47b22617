//! The Steward's look at finished turns.

use serde_json::{Value, json};

use super::STEWARD;
use crate::daemon::tasks::relay;
use crate::desk::{Desk, assert_says, eventually};
use crate::fakes::model::{call, cases, script};

/// A rule's task finishes a turn, and each look at it plays `steps`.
fn supervised(steps: Value) -> Desk {
    let desk = Desk::with_clock(&format!("{STEWARD}supervise = true"));
    desk.instruct(&script(steps));
    relay(&desk);
    desk.emit(json!({"prompt": "Mend the export."}));
    desk
}

fn handed_over(desk: &Desk) -> Value {
    eventually("it is handed over", || {
        desk.inbox().into_iter().find(|item| item["title"] == "Ready for you: Mend the export.")
    })
}

fn follow_ups(desk: &Desk) -> usize {
    desk.prompts().iter().filter(|prompt| prompt.starts_with("From the Steward")).count()
}

#[test]
fn after_its_follow_ups_a_task_goes_to_the_person() {
    let reply = call("reply", json!({"text": "Add a test."}));
    let desk = supervised(json!([reply, reply]));
    assert_says(&handed_over(&desk)["body"], "has sent it 2 follow-ups");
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
    assert_says(&item["body"], "Done: the export.\n\nIts last message:\nok");
    desk.await_outcomes(&["ran", "ran"]);
    desk.assert_answers(
        &json!({"task": 2}),
        &["it may involve a shared branch", "The person has it"],
    );
    assert_eq!(follow_ups(&desk), 0);
    assert!(desk.push_titles().contains(&item["title"]));

    // A person who follows up has seen it, as has one who starts a task.
    desk.post("/v1/tasks/1/messages", json!({"text": "Thanks."}));
    desk.post("/v1/tasks", json!({"project": "app", "prompt": "Mine."}));
    desk.await_tasks(&["idle", "idle"]);
    assert_eq!(desk.list("/v1/tasks?advisers=true").len(), 1);
}

#[test]
fn a_look_that_fails_leaves_the_result_in_the_inbox() {
    let desk = supervised(json!([{"text": "Looks fine."}]));
    desk.await_outcomes(&["ran", "failed unfinished"]);
    assert_eq!(desk.item("finished")["body"], "ok");
}

#[test]
fn a_verdict_on_an_earlier_turn_is_refused_and_the_new_one_gets_its_own_look() {
    let desk = Desk::with_clock(&format!("{STEWARD}supervise = true"));
    let hands_over = |note| call("hand_over", json!({"note": note}));
    let (new, old) =
        (json!([hands_over("It is broken.")]), json!([{"sleep": 3}, hands_over("All is well.")]));
    desk.instruct(&cases(&[("Its follow-ups\n<data>", new), ("", old)]));
    relay(&desk);
    desk.emit(json!({"key": "k", "prompt": "Mend the export."}));
    eventually("the first look has begun", || (desk.prompts().len() == 2).then_some(()));
    desk.emit(json!({"key": "k", "prompt": "More."}));
    desk.await_outcomes(&["ran"; 4]);
    assert_says(&handed_over(&desk)["body"], "It is broken.");
}
