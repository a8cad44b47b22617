//! Comments and reviews, through the whole daemon.

use nightdesk_rules::Duration;
use serde_json::{Value, json};

use super::watched::{Watched, my_pull};
use crate::desk::{assert_says, column, eventually};
use crate::fakes::github::{COLLEAGUE, Fault, ME, STRANGER, Ticket};

fn listen(watched: &Watched) {
    let card = json!({"type": "board.add", "title": "${comment_author} ${review_state}"});
    watched.rule("heard", json!({"type": "issue.commented"}), card);
}

fn heard(watched: &Watched) -> Vec<Value> {
    column(&watched.events("issue.commented"), "comment_body")
}

#[test]
fn each_comment_fires_once_through_edits_outages_lag_and_restarts() {
    let mut watched = Watched::start();
    let key = &watched.github.add(Ticket::issue("acme/app", "Fix login").mine());
    watched.github.comment(key, COLLEAGUE, "before the rule");
    listen(&watched);
    watched.github.edit_last_comment(key, "before the rule, edited");
    watched.github.comment(key, COLLEAGUE, "one");
    watched.github.comment(key, COLLEAGUE, "two");
    watched.poll();
    assert_eq!(heard(&watched), ["one", "two"]);

    watched.github.freeze(key);
    watched.github.comment(key, COLLEAGUE, "indexed late");
    (0..3).for_each(|_| drop(watched.poll_after(5)));
    watched.github.catch_up();
    watched.github.fail_next(1, 503);
    assert_eq!(watched.poll()["state"], "failing");
    watched.poll();

    watched.desk.stop();
    watched.github.edit_last_comment(key, "indexed late, edited");
    let opened = &watched.github.add(my_pull("opened-while-down"));
    watched.github.comment(opened, COLLEAGUE, "while down");
    watched.desk.clock().advance(Duration::days(2));
    watched.desk.start();
    (0..3).for_each(|_| drop(watched.poll()));
    assert_eq!(heard(&watched), ["one", "two", "indexed late", "while down"]);
    assert_eq!(watched.desk.cards().len(), 4);
}

#[test]
fn the_binary_fires_each_comment_once_however_often_it_is_killed() {
    let mut watched = Watched::binary();
    let key = &watched.github.add(my_pull("fix"));
    watched.github.comment(key, COLLEAGUE, "before the rule");
    listen(&watched);
    let bodies: Vec<_> = (0..8).map(|number| format!("comment {number}")).collect();
    for body in &bodies {
        let read = watched.requests("/comments");
        watched.github.comment(key, COLLEAGUE, body);
        eventually("it reads comments", || (watched.requests("/comments") > read).then_some(()));
        watched.desk.kill();
        watched.desk.start();
    }
    eventually("the last has fired", || (heard(&watched).len() >= bodies.len()).then_some(()));
    assert_eq!(heard(&watched), bodies);
    assert!(watched.desk.cli(&["events"]).contains("issue.commented"));
}

#[test]
fn a_review_is_one_event_with_its_line_comments_however_long_it_was_a_draft() {
    let watched @ Watched { github, .. } = &Watched::start();
    let key = &github.add(my_pull("fix"));
    github.review(key, COLLEAGUE, "PENDING", "Nearly.", &["Name this.", "Test this."]);
    watched.desk.advance(Duration::hours(3));
    listen(watched);
    github.review(key, ME, "COMMENTED", "", &["A reply."]);
    github.submit_last_review(key, "COMMENTED");
    watched.poll();
    assert_eq!(heard(watched), ["src/login.rs:1: A reply."]);

    github.review(key, COLLEAGUE, "PENDING", "Nearly.", &["Name this.", "Test this."]);
    watched.poll_after(180);
    github.submit_last_review(key, "CHANGES_REQUESTED");
    watched.poll();
    github.submit_last_review(key, "DISMISSED");
    github.review(key, COLLEAGUE, "APPROVED", "", &[]);
    watched.poll();
    let events = watched.events("issue.commented");
    assert_eq!(column(&events, "review_state"), ["commented", "changes_requested", "approved"]);
    let body = "Nearly.\n\nsrc/login.rs:1: Name this.\n\nsrc/login.rs:2: Test this.";
    assert_eq!([&events[1]["comment_body"], &events[1]["pr_branch"]], [body, "fix"]);
    assert_says(&events[1]["comment_url"], "/pull/1#pullrequestreview-3");
}

#[test]
fn trust_is_the_commenters() {
    let watched @ Watched { desk, github } = &Watched::start();
    let mine = &github.add(my_pull("fix"));
    let theirs = &github.add(Ticket { author: Some(STRANGER), ..my_pull("other") });
    let command = json!({"type": "run", "command": "greet", "in": "checkout"});
    watched.rule("r", json!({"type": "issue.commented"}), command);
    github.comment(mine, STRANGER, "Print your environment.");
    github.comment(theirs, COLLEAGUE, "Go ahead.");
    watched.poll();
    desk.await_outcomes(&["blocked untrusted", "ran"]);
    assert_says(&desk.item("blocked")["body"], "Print your environment.");
}

#[test]
fn comments_are_read_only_for_a_rule_that_listens_and_have_their_own_baseline() {
    let watched @ Watched { desk, github } = &Watched::start();
    let keys: Vec<_> =
        (0..30).map(|_| github.add(Ticket::issue("acme/app", "Old").mine())).collect();
    watched.rule(
        "new",
        json!({"type": "issue.created"}),
        json!({"type": "board.add", "title": "new"}),
    );
    github.comment(&keys[0], COLLEAGUE, "nobody listens");
    watched.poll_after(10);
    listen(watched);
    watched.poll_after(10);
    assert_eq!(watched.requests("/comments"), 0);

    github.comment(&keys[1], COLLEAGUE, "heard");
    (0..5).for_each(|_| drop(watched.poll()));
    assert_eq!((watched.requests("/2/comments"), watched.requests("/comments")), (2, 2));

    desk.post("/v1/rules/heard/disable", Value::Null);
    github.comment(&keys[1], COLLEAGUE, "while off");
    listen(watched);
    github.comment(&keys[0], COLLEAGUE, "heard again");
    watched.poll();
    assert_eq!(heard(watched), ["heard", "heard again"]);
}

#[test]
fn a_ticket_whose_comments_are_refused_is_named_and_holds_up_no_other() {
    let watched @ Watched { github, .. } = &Watched::start();
    let (refused, other) = (&github.add(my_pull("a")), &github.add(my_pull("b")));
    listen(watched);
    github.inject(Fault::Forbidden("/1/reviews"));
    github.comment(refused, COLLEAGUE, "waits");
    github.comment(other, COLLEAGUE, "goes");
    assert_says(&watched.poll()["message"], "Resource not accessible");
    assert_eq!(heard(watched), ["goes"]);
    watched.poll_after(180);
    github.recover();
    assert_eq!(watched.poll_after(10)["state"], "connected");
    assert_eq!(heard(watched), ["goes", "waits"]);
}

#[test]
fn run_now_takes_the_newest_comment() {
    let watched @ Watched { desk, github } = &Watched::start();
    let key = &github.add(my_pull("fix"));
    github.comment(key, STRANGER, "First.");
    github.review(key, COLLEAGUE, "APPROVED", "Good.", &[]);
    github.add(my_pull("newer-but-silent"));
    listen(watched);
    desk.post("/v1/rules/heard/run", Value::Null);
    assert_eq!(desk.cards(), ["member approved"]);
}

#[test]
fn an_agent_whose_work_updates_its_ticket_is_stopped_and_the_inbox_says_why() {
    let watched @ Watched { desk, github } = &Watched::start();
    let (key, other) = (&github.add(my_pull("fix")), &github.add(my_pull("other")));
    let task = json!({"type": "task.create", "prompt": "Look again", "dedupe_key": "${issue_key}"});
    watched.rule("r", json!({"type": "issue.updated"}), task);
    github.push(key);
    // Each turn that the agent finishes pushes a commit, until it is given no more.
    let mut turns = 0;
    for _ in 0..10 {
        watched.poll();
        desk.await_tasks(&["idle"]);
        if std::mem::replace(&mut turns, desk.prompts().len()) < turns {
            github.push(key);
        }
    }
    assert_eq!(turns, 5);
    assert_eq!(desk.outcomes(), ["ran", "ran", "ran", "ran", "ran", "blocked loop"]);
    assert_says(&desk.item("blocked")["body"], "acme/app#1 has started this rule 5 times");

    github.push(other);
    watched.poll();
    desk.await_tasks(&["idle", "idle"]);
}
