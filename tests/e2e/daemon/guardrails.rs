//! Limits on a run that is under way. Each of the stand-in's replies costs $0.006.

use nightdesk_rules::Duration;
use serde_json::{Value, json};

use super::tasks::{bash, commit, relay, works_on};
use crate::desk::{Desk, assert_says, column, eventually, text};
use crate::fakes::model::script;

fn guarded(desk: &Desk, guardrails: Value) {
    let task =
        json!({"type": "task.create", "prompt": "${prompt}", "dedupe_key": "${key}", "wait": true});
    desk.rule(json!({"guardrails": guardrails, "actions": [task, {"type": "board.add", "title": "After"}]}));
}

fn go_on(desk: &Desk) {
    let item = desk.item("failed");
    assert_says(&item["title"], "Stopped");
    assert_says(&item["actions"][0], "let it go on");
    desk.answer(&item, "accept", Value::Null);
}

#[test]
fn a_rule_has_two_tasks_at_work_and_the_third_says_why_it_waits() {
    let desk = Desk::with_clock("");
    relay(&desk);
    (0..3).for_each(|_| drop(desk.emit(works_on())));
    assert_says(
        &desk.await_tasks(&["working", "working", "queued"])[2]["message"],
        "max_concurrent_tasks",
    );
    desk.post("/v1/tasks/1/stop", Value::Null);
    desk.await_tasks(&["idle", "working", "working"]);
}

#[test]
fn a_run_past_its_cost_keeps_its_work_and_its_rule_goes_off() {
    let desk = Desk::with_clock("");
    guarded(&desk, json!({"max_cost_usd": 0.01}));
    desk.emit(json!({"prompt": "One reply."}));
    desk.await_outcomes(&["ran"]);
    desk.emit(json!({"prompt": commit(&["a"])}));
    assert_eq!(desk.await_outcomes(&["ran", "failed cost_limit"])[1]["cost_usd"], 0.012);
    let rule = desk.get("/v1/rules/r");
    assert_eq!(rule["enabled"], false);
    assert_says(&rule["off_reason"], "max_cost_usd");
    go_on(&desk);
    desk.await_outcomes(&["ran", "ran"]);
    assert_eq!((desk.prompts().len(), desk.cards().len()), (2, 2));
}

#[test]
fn a_red_command_and_an_outage_leave_the_rule_on_and_their_cost_counts() {
    let desk = Desk::with_clock("");
    let task = json!({"type": "task.create", "prompt": "${prompt}"});
    desk.rule(json!({"guardrails": {"max_cost_usd": 1}, "actions": [task, {"type": "run", "shell": "false"}]}));
    desk.emit(json!({"prompt": "Fine."}));
    desk.emit(json!({"prompt": script(json!([bash("true"), {"status": 500}]))}));
    desk.await_outcomes(&["failed command_failed", "failed agent_failed"]);
    assert_eq!(desk.get("/v1/rules/r")["enabled"], true);
    assert_eq!(
        desk.get("/v1/spend")["rules"],
        json!([{"rule": "r", "cost_usd": 0.012, "unpriced_turns": 0}])
    );
}

#[test]
fn a_yes_covers_only_the_paths_that_were_shown() {
    let desk = Desk::with_clock(
        "[projects.app]\npath = '../app'\nguardrails = { path_denylist = ['infra/**'] }",
    );
    guarded(&desk, json!({"max_files_changed": 2, "path_denylist": ["*.pem"]}));
    let send = |files: &[&str]| desk.emit(json!({"key": "k", "prompt": commit(files)}));
    send(&["a", "b", "c", "infra/ä.tf"]);
    assert_says(&desk.await_outcomes(&["failed denied_path"])[0]["message"], "infra/ä.tf");
    go_on(&desk);
    assert_says(&desk.await_outcomes(&["failed file_limit"])[0]["message"], "3 files");
    assert!(desk.cards().is_empty());
    go_on(&desk);
    desk.await_outcomes(&["ran"]);
    send(&["infra/ä.tf"]);
    desk.await_outcomes(&["ran", "ran"]);
    send(&["key.pem"]);
    assert_says(
        &desk.await_outcomes(&["ran", "ran", "failed denied_path"])[2]["message"],
        "forbids: key.pem",
    );
}

#[test]
fn working_time_runs_out_but_waiting_and_sleeping_are_not_work() {
    let desk = Desk::with_clock("[limits]\npermission_timeout = '2h'");
    guarded(&desk, json!({"max_run_minutes": 5}));
    let marker = desk.path("pid").display().to_string();
    let work = format!("sh -c 'test -e {marker} || {{ echo $$ > {marker}; exec sleep 600; }}'");
    desk.emit(json!({"prompt": script(json!([bash(&work), {"text": "Done."}]))}));
    let request = desk.item("permission");
    desk.advance(Duration::hours(1));
    desk.answer(&request, "accept", json!({"always": true}));
    let pid = desk.await_file("pid");
    desk.clock().jump_to(desk.clock().now() + Duration::hours(8));
    desk.advance(Duration::minutes(4));
    assert!(Desk::is_alive(&pid) && desk.outcomes() == ["waiting agent"]);
    desk.advance(Duration::minutes(1));
    desk.await_outcomes(&["failed time_limit"]);
    assert!(!Desk::is_alive(&pid));
    go_on(&desk);
    desk.await_outcomes(&["ran"]);
    assert!(desk.prompts()[1].starts_with("You were cut off"));
}

#[test]
fn the_daily_budget_holds_new_tasks_and_next_turns_but_not_the_person() {
    let desk = Desk::with_clock("[limits]\ndaily_budget_usd = 0.005");
    relay(&desk);
    desk.emit(json!({"key": "k", "prompt": "First."}));
    desk.await_tasks(&["idle"]);
    desk.emit(json!({"key": "other", "prompt": "New."}));
    desk.emit(json!({"key": "k", "prompt": "Again."}));
    desk.await_outcomes(&["ran", "blocked budget", "failed budget"]);
    desk.post("/v1/tasks/1/messages", json!({"text": "By hand."}));
    desk.await_tasks(&["idle"]);
    desk.advance(Duration::days(1));
    desk.emit(json!({"key": "k", "prompt": "Tomorrow."}));
    desk.await_tasks(&["idle"]);
    assert_eq!(desk.prompts(), ["First.", "By hand.", "Tomorrow."]);
    let spend = desk.get("/v1/spend?days=3");
    assert_eq!(column(spend["days"].as_array().unwrap(), "cost_usd"), [0.006, 0.012, 0.0]);
    assert!(desk.cli(&["spend"]).contains("2027-01-04  $0.01"));
}

#[test]
fn a_repository_lowers_limits_from_its_checkout_and_a_broken_file_allows_least() {
    let desk = Desk::with_clock("[limits]\nautonomy = 'draft'");
    let file = desk.path("app/.nightdesk.toml");
    desk.rule(json!({"actions": [{"type": "run", "shell": "echo 'barred_rules = [\"r\"]' > .nightdesk.toml"}]}));
    desk.go(1);
    desk.await_outcomes(&["ran"]);
    let verdict = || {
        desk.post("/v1/dry-runs", json!({"rule": desk.get("/v1/rules/r")["rule"]}))["items"][0]
            .clone()
    };
    assert_eq!(verdict()["outcome"], "ran");

    std::fs::write(&file, "\u{feff}autonomy = 'merge'\r\nbarred_rules = ['r']\r\n").unwrap();
    eventually("the rule is barred", || {
        verdict()["message"].as_str()?.contains("bars this rule").then_some(())
    });
    std::fs::write(&file, "bared_rules = ['r']").unwrap();
    assert_says(&desk.item("notice")["body"], "barred_rules");
    assert_eq!(verdict()["reason"], "autonomy");
    std::fs::remove_file(&file).unwrap();
    eventually("the notice is withdrawn", || desk.inbox().is_empty().then_some(()));
    assert_eq!(text(&verdict()["outcome"]), "ran");
}

#[test]
fn a_rule_that_went_off_for_its_cost_starts_none_of_its_queued_tasks() {
    let desk = Desk::with_clock("");
    guarded(&desk, json!({"max_cost_usd": 0.001, "max_concurrent_tasks": 1}));
    let event =
        |id| json!({"id": id, "source": "test", "type": "custom.go", "data": {"prompt": "Work."}});
    desk.post("/v1/events", json!(["1", "2", "3"].map(event)));
    desk.await_outcomes(&["failed cost_limit", "failed rule_off", "failed rule_off"]);
    assert_eq!(desk.prompts().len(), 1);
}

#[test]
fn an_old_item_excuses_no_path_that_came_later() {
    let desk = Desk::with_clock("");
    guarded(&desk, json!({"path_denylist": ["*.lock", "*.pem"]}));
    desk.emit(json!({"key": "k", "prompt": commit(&["a.lock"])}));
    let first = desk.item("failed");
    desk.post("/v1/tasks/1/messages", json!({"text": commit(&["key.pem"])}));
    desk.await_tasks(&["idle"]);
    desk.emit(json!({"key": "k", "prompt": "More."}));
    desk.await_outcomes(&["failed denied_path"; 2]);
    desk.answer(&first, "accept", Value::Null);
    eventually("the first run stops at the later path", || {
        desk.runs()[0]["message"].as_str()?.contains("forbids: key.pem").then_some(())
    });
    assert!(desk.cards().is_empty());
}
