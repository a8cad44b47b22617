//! The ready-made rules.

use nightdesk_rules::Duration;
use serde_json::{Value, json};

use crate::desk::{Desk, assert_says, column, eventually, text};

fn desk_whose_tests(run: &str) -> Desk {
    Desk::with_clock(&format!("[projects.app]\npath = '../app'\ncommands = {{ test = '{run}' }}"))
}

#[test]
fn every_starter_can_be_switched_on_and_keeps_what_you_made_of_it() {
    let desk = desk_whose_tests("true");
    let names = column(desk.get("/v1/starters")["items"].as_array().unwrap(), "name");
    let listed = desk.cli(&["rule", "starters"]);
    assert!(names.len() >= 9 && names.iter().all(|name| listed.contains(text(name))));
    desk.cli(
        &[&["rule", "starters", "--enable"], &names.iter().map(text).collect::<Vec<_>>()[..]]
            .concat(),
    );
    assert_eq!(column(&desk.list("/v1/rules"), "enabled"), vec![true; names.len()]);

    desk.save(json!({"id": "red-check-app"}));
    let refused = desk.try_cli(&["rule", "starters", "red-check", "--add"], "");
    assert!(String::from_utf8_lossy(&refused.stderr).contains("differs from the starter"));
    let elsewhere = desk.get("/v1/starters?project=auto&tracker=jira")["items"][0]["rule"].clone();
    assert_eq!(
        [&elsewhere["id"], &elsewhere["project"], &elsewhere["trigger"]["tracker"]],
        ["propose-ticket", "auto", "jira"]
    );
    desk.refused("GET", "/v1/starters?project=ap", Value::Null, (400, "bad_request"));
}

#[test]
fn the_nightly_command_starts_a_task_only_when_it_fails() {
    let desk = desk_whose_tests("true");
    desk.cli(&["rule", "starters", "nightly-tests", "--enable"]);
    desk.advance_to("2027-01-05T03:00:00Z");
    desk.await_outcomes(&["ran"]);
    assert!(desk.list("/v1/tasks").is_empty());

    desk.set(json!({"projects": {"app": {"commands": {"test": "echo login is broken; false"}}}}));
    desk.advance(Duration::days(1));
    let prompt = eventually("the agent has its prompt", || desk.prompts().pop());
    assert!(prompt.ends_with("login is broken\n"), "{prompt}");
}

#[test]
fn an_urgent_ticket_starts_a_task_and_any_other_is_proposed() {
    let desk = desk_whose_tests("true");
    desk.cli(&["rule", "starters", "propose-ticket", "urgent-ticket", "--enable"]);
    for (key, priority) in [("APP-1", "Low"), ("APP-2", "Highest")] {
        let data = json!({"issue_key": key, "issue_title": "Login", "issue_priority": priority, "issue_url": "https://tracker.example/1"});
        desk.post(
            "/v1/events",
            json!({"id": key, "source": "github", "type": "issue.created", "data": data}),
        );
    }
    assert_eq!(desk.await_tasks(&["idle"])[0]["dedupe_key"], "APP-2");
    assert!(column(&desk.list("/v1/pushes"), "title").contains(&json!("Working on APP-2")));
    let proposals: Vec<_> =
        desk.inbox().into_iter().filter(|item| item["kind"] == "proposal").collect();
    assert_eq!(column(&proposals, "title"), ["APP-1 Login"]);
    assert_says(&proposals[0]["brief"], "Work on APP-1");
}
