//! The gate on live events.

use nightdesk_rules::Duration;
use serde_json::{Value, json};

use crate::desk::{Desk, assert_says, column};

fn starts_a_task() -> Value {
    json!([{"type": "task.create", "prompt": "work", "dedupe_key": "${key}"}])
}

#[test]
fn the_master_switch_stops_events_but_not_run_now() {
    let desk = Desk::with_clock("[limits]\nenabled = false");
    assert_says(&desk.rule(json!({}))["warnings"][0], "master switch");
    desk.go(1);
    desk.post("/v1/rules/r/disable", Value::Null);
    desk.post("/v1/rules/r/run", Value::Null);
    assert_eq!(desk.outcomes(), ["skipped paused", "ran"]);
}

#[test]
fn tasks_are_counted_per_calendar_day_and_follow_ups_are_free() {
    let desk = Desk::with_clock("[limits]\ntasks_per_day = 2");
    desk.rule(json!({"actions": starts_a_task()}));
    for key in ["a", "b", "c", "a"] {
        desk.emit(json!({"key": key}));
    }
    assert_eq!(desk.outcomes(), ["ran", "ran", "blocked tasks_per_day", "ran"]);

    desk.advance_to("2027-01-05T00:00:00Z");
    desk.answer(&desk.item("blocked"), "accept", Value::Null);
    for key in ["d", "e"] {
        desk.emit(json!({"key": key}));
    }
    assert_eq!(desk.outcomes()[2..], ["ran", "ran", "ran", "blocked tasks_per_day"]);
}

#[test]
fn a_run_under_way_keeps_its_tasks_reserved() {
    let desk = Desk::with_clock("[limits]\ntasks_per_day = 1");
    let steps = json!([
        {"type": "ask", "question": "Start?", "gives": "said"},
        {"type": "task.create", "prompt": "work", "if": {"said": "yes"}},
    ]);
    desk.rule(json!({"actions": steps, "when_blocked": "wait"}));
    desk.go(2);
    assert_eq!(desk.outcomes(), ["waiting answer", "blocked tasks_per_day"]);
    desk.answer(&desk.item("question"), "accept", json!({"answer": "no"}));
    desk.await_outcomes(&["ran", "waiting answer"]);
}

#[test]
fn the_review_limit_lifts_when_a_result_is_read() {
    let desk = Desk::with_clock("[limits]\nreview_limit = 1");
    desk.rule(json!({"actions": starts_a_task(), "when_blocked": "wait"}));
    desk.go(1);
    let finished = desk.item("finished");
    desk.go(2);
    assert_eq!(desk.outcomes(), ["ran", "blocked review_limit", "blocked review_limit"]);
    desk.answer(&finished, "done", Value::Null);
    desk.await_tasks(&["idle", "idle"]);
    desk.advance(Duration::seconds(1));
    assert_eq!(desk.outcomes(), ["ran", "ran", "blocked review_limit"]);
}

#[test]
fn the_review_limit_lifts_when_the_task_that_would_fill_it_leaves_the_queue() {
    let desk = Desk::with_clock("[limits]\nreview_limit = 1");
    desk.rule(json!({"actions": starts_a_task(), "when_blocked": "wait"}));
    desk.go(1);
    let finished = desk.item("finished");
    desk.go(2);
    // With its account at a usage limit, the next task stays in the queue.
    let at_limit = "INSERT INTO usage_limits VALUES ('claude', 'default', 'at_limit', 1 << 50)";
    desk.database().execute(at_limit, []).unwrap();
    desk.answer(&finished, "done", Value::Null);
    desk.await_tasks(&["idle", "queued"]);
    desk.post("/v1/tasks/2/stop", Value::Null);
    desk.await_tasks(&["idle", "idle", "queued"]);
}

#[test]
fn a_blocked_run_asks_waits_or_is_dropped() {
    let desk = Desk::with_clock("[limits]\nquiet_hours = '09:00-12:00'");
    for mode in ["ask", "drop", "wait"] {
        desk.rule(
            json!({"id": mode, "when_blocked": mode, "actions": [{"type": "push", "title": "hi"}]}),
        );
    }
    desk.go(1);
    assert_eq!(desk.outcomes(), ["blocked quiet_hours"; 3]);
    assert_eq!(column(&desk.inbox(), "rule"), ["ask"]);
    desk.advance_to("2027-01-04T12:00:00Z");
    assert_eq!(desk.outcomes(), ["blocked quiet_hours", "blocked quiet_hours", "ran"]);
}

#[test]
fn waiting_runs_keep_the_throttle_after_a_long_stop() {
    let mut desk = Desk::with_clock("");
    desk.rule(json!({"throttle": {"max": 2, "per": "10m"}, "when_blocked": "wait"}));
    desk.go(7);
    desk.stop();
    desk.clock().advance(Duration::hours(5));
    desk.start();
    desk.advance(Duration::seconds(1));
    assert_eq!(desk.cards().len(), 4);

    desk.set(json!({"limits": {"enabled": false}}));
    desk.advance(Duration::hours(1));
    assert_eq!(desk.cards().len(), 4);
    desk.set(json!({"limits": {"enabled": true}}));
    desk.advance(Duration::seconds(1));
    assert_eq!(desk.cards().len(), 6);

    desk.post("/v1/rules/r/disable", Value::Null);
    desk.advance(Duration::hours(1));
    assert_eq!(desk.outcomes()[5..], ["ran", "cancelled rule_off"]);
}

#[test]
fn an_outsider_is_always_asked_about_and_never_folded() {
    let desk = Desk::with_clock("");
    desk.rule(json!({"when_blocked": "drop", "actions": [{"type": "run", "command": "greet", "in": "checkout"}]}));
    (0..2).for_each(|_| drop(desk.emit(json!({"author_trusted": false}))));
    assert_eq!(column(&desk.inbox(), "count"), [1, 1]);
    desk.answer(&desk.inbox()[1], "accept", Value::Null);
    desk.await_outcomes(&["blocked untrusted", "ran"]);
}
