//! What ends when a ticket does.

use std::path::Path;

use serde_json::{Value, json};

use super::tasks::bash;
use super::watched::Watched;
use crate::desk::{column, text};
use crate::fakes::github::{Fault, Ticket};
use crate::fakes::model::script;

fn propose() -> Value {
    let task = json!({"type": "task.create", "prompt": "Go"});
    json!({"type": "inbox.propose", "title": "${issue_title}", "actions": [task]})
}

fn created(query: Option<&str>) -> Value {
    let mut trigger = json!({"type": "issue.created"});
    query.into_iter().for_each(|query| trigger["query"] = json!(query));
    trigger
}

fn mine(title: &str) -> Ticket {
    Ticket::issue("acme/app", title).mine()
}

fn withdrawn(watched: &Watched) -> Vec<Value> {
    let answered = watched.desk.list("/v1/inbox?state=answered");
    assert!(answered.iter().all(|item| item["resolution"] == "withdrawn"));
    column(&answered, "remark")
}

#[test]
fn a_proposal_is_withdrawn_when_its_ticket_is_closed_or_no_longer_mine() {
    let watched @ Watched { desk, github } = &Watched::start();
    watched.rule("r", created(None), propose());
    let [closed, taken, lost] = &["closed", "taken", "lost"].map(|title| github.add(mine(title)));
    watched.poll();
    assert_eq!(watched.requests("/issues/1"), 0, "a listed ticket is not asked for");

    github.close(closed);
    github.unassign(taken);
    github.hide(lost);
    watched.poll();
    assert_eq!(withdrawn(watched), ["acme/app#1 is closed"]);
    (0..10).for_each(|_| drop(watched.poll()));
    assert_eq!(watched.requests("/issues/3"), 3);
    github.catch_up();
    watched.poll_after(60);
    assert_eq!(withdrawn(watched), ["acme/app#1 is closed", "acme/app#2 is no longer yours"]);
    assert_eq!(column(&desk.inbox(), "title"), ["lost"]);
}

#[test]
fn leaving_one_query_withdraws_only_that_querys_proposal() {
    let watched @ Watched { desk, github } = &Watched::start();
    watched.rule("mine", created(None), propose());
    watched.rule("bugs", created(Some("is:issue label:bug")), propose());
    let key = &github.add(Ticket { labels: vec!["bug".into()], ..mine("Fix login") });
    watched.poll();
    github.edit(key, |ticket| ticket.labels.clear());
    (0..2).for_each(|_| drop(watched.poll_after(60)));
    assert_eq!(withdrawn(watched), ["acme/app#1 no longer matches the rule's query"]);
    assert_eq!(column(&desk.inbox(), "rule"), ["mine"]);
}

#[test]
fn a_task_outlasts_its_query_and_closes_with_its_ticket_keeping_its_work() {
    let mut watched = Watched::start();
    let steps = script(json!([bash("echo done > work"), {"text": "I did it."}]));
    watched.rule("r", created(None), json!({"type": "task.create", "prompt": steps}));
    let key = &watched.github.add(mine("Fix login"));
    watched.poll();
    watched.desk.await_tasks(&["idle"]);
    watched.github.unassign(key);
    (0..2).for_each(|_| drop(watched.poll_after(60)));
    watched.github.close(key);
    watched.github.inject(Fault::Forbidden("/issues/1"));
    assert_eq!(watched.poll_after(5)["state"], "connected");
    watched.desk.await_tasks(&["idle"]);

    watched.github.recover();
    watched.desk.restart();
    let task = &watched.desk.await_tasks(&["closed"])[0];
    assert_eq!(task["message"], "acme/app#1 is closed");
    assert_eq!(watched.desk.item("finished")["body"], "I did it.");
    watched.desk.restart();
    assert!(Path::new(text(&task["worktree"])).join("work").exists());
}

#[test]
fn an_agent_at_work_is_stopped_when_its_ticket_closes() {
    let watched @ Watched { desk, github } = &Watched::start();
    let task =
        json!({"type": "task.create", "prompt": script(json!([bash("sleep 600")])), "wait": true});
    watched.rule("r", created(Some("is:issue")), task);
    let key = &github.add(mine("Fix login"));
    watched.poll();
    desk.await_tasks(&["working"]);
    github.close(key);
    watched.poll();
    desk.await_tasks(&["closed"]);
    assert_eq!(desk.await_outcomes(&["cancelled stopped"])[0]["message"], "acme/app#1 is closed");
}

#[test]
fn what_a_closed_ticket_starts_and_a_task_of_several_tickets_go_on() {
    let watched @ Watched { desk, github } = &Watched::start();
    let task = json!({"type": "task.create", "prompt": "${issue_title}"});
    watched.rule("notes", created(Some("is:issue is:closed")), task);
    watched.rule("asks", created(Some("is:issue is:closed")), propose());
    let shared = json!({"type": "task.create", "prompt": "${issue_title}", "dedupe_key": "triage"});
    watched.rule("triage", created(None), shared);
    let [first, _] = &["first", "second"].map(|title| github.add(mine(title)));
    watched.poll();
    github.close(first);
    (0..2).for_each(|_| drop(watched.poll_after(10)));
    desk.await_tasks(&["idle", "idle"]);
    assert_eq!(desk.item("proposal")["title"], "first");
}
