//! Tickets through the whole daemon, against a tracker that lags, fails and limits.

use nightdesk_rules::{Duration, Time};
use serde_json::{Value, json};

use crate::desk::{Desk, assert_says, column, eventually};
use crate::fakes::github::{FakeGitHub, Fault, STRANGER, TOKEN, Ticket};

struct Polling {
    desk: Desk,
    github: FakeGitHub,
}

fn rule(kind: &str) -> Value {
    let card = json!({"type": "board.add", "title": format!("{kind} ${{issue_title}}")});
    json!({"id": kind, "trigger": {"type": format!("issue.{kind}")}, "actions": [card]})
}

fn mine(title: &str) -> Ticket {
    Ticket::issue("acme/app", title).mine()
}

impl Polling {
    /// With a rule on new tickets and one on changes, after `known` tickets are in the baseline.
    fn start(known: usize) -> Self {
        let github = FakeGitHub::start();
        (1..=known).for_each(|number| drop(github.add(mine(&format!("old {number}")))));
        let settings = format!(
            "history_days = 7\n[github]\napi_url = '{}'\ntoken_env = 'GH'",
            github.api_url()
        );
        let desk = Desk::prepare(&settings).clocked().with_variable("GH", TOKEN).started();
        desk.rule(rule("created"));
        desk.rule(rule("updated"));
        let polling = Self { desk, github };
        polling.await_state("connected");
        polling
    }

    fn source(&self) -> Value {
        self.desk.get("/v1/status")["sources"][0].clone()
    }

    fn await_state(&self, state: &str) -> Value {
        eventually(&format!("the source is {state}"), || {
            Some(self.source()).filter(|source| source["state"] == state)
        })
    }

    /// Lets `minutes` pass, and waits for the attempt that is then due.
    fn poll_after(&self, minutes: u32) -> Value {
        self.desk.advance(Duration::minutes(minutes));
        eventually("it has polled", || {
            let source = self.source();
            let next: Time = source["next_attempt"].as_str()?.parse().unwrap();
            (next > self.desk.clock().now()).then_some(source)
        })
    }
}

#[test]
fn a_change_that_search_shows_late_fires_once() {
    let polling @ Polling { desk, github } = &Polling::start(2);
    github.freeze("acme/app#1");
    github.edit("acme/app#1", |ticket| ticket.title = "A".into());
    github.edit("acme/app#2", |ticket| ticket.title = "B".into());
    polling.poll_after(5);
    assert_eq!(desk.cards(), ["updated B"]);
    github.catch_up();
    polling.poll_after(5);
    polling.poll_after(5);
    assert_eq!(desk.cards(), ["updated B", "updated A"]);
}

#[test]
fn a_ticket_that_arrives_while_its_rule_is_edited_fires_once() {
    let polling @ Polling { desk, github } = &Polling::start(1);
    desk.call("DELETE", "/v1/rules/updated", Value::Null);
    github.add(mine("new"));
    let mut edited = rule("created");
    edited["actions"][0]["title"] = "edited ${issue_title}".into();
    desk.save(edited);
    polling.poll_after(1);
    polling.poll_after(1);
    assert_eq!(desk.cards(), ["edited new"]);
}

#[test]
fn a_failed_poll_or_page_moves_nothing() {
    let polling @ Polling { desk, github } = &Polling::start(250);
    github.add(mine("new"));
    github.fail_next(1, 503);
    assert_eq!(polling.poll_after(1)["state"], "failing");
    github.inject(Fault::PageFails(2));
    assert_says(&polling.poll_after(10)["message"], "503");
    assert!(desk.list("/v1/events").is_empty());
    github.recover();
    assert_eq!(polling.poll_after(10)["state"], "connected");
    polling.poll_after(1);
    assert_eq!(desk.cards(), ["created new"]);
}

#[test]
fn nothing_runs_for_what_arrived_while_the_rule_was_off() {
    let polling @ Polling { desk, github } = &Polling::start(1);
    desk.call("DELETE", "/v1/rules/updated", Value::Null);
    let mut replaced = rule("created");
    replaced["name"] = "Replaced".into();
    desk.save(replaced);
    desk.post("/v1/rules/created/disable", Value::Null);
    github.add(mine("while off"));
    desk.advance(Duration::minutes(5));
    desk.post("/v1/rules/created/enable", Value::Null);
    polling.await_state("connected");
    github.add(mine("while on"));
    polling.poll_after(1);
    polling.poll_after(1);
    assert_eq!(desk.cards(), ["created while on"]);
}

#[test]
fn a_backlog_is_a_baseline_and_not_a_flood() {
    let polling @ Polling { desk, github } = &Polling::start(400);
    github.add(mine("new"));
    polling.poll_after(1);
    assert_eq!(desk.outcomes(), ["ran"]);
}

#[test]
fn a_ticket_outlives_the_history_of_its_event() {
    let polling @ Polling { desk, github } = &Polling::start(0);
    github.add(mine("new"));
    polling.poll_after(1);
    (0..30).for_each(|_| drop(polling.poll_after(24 * 60)));
    eventually("the event is pruned", || desk.list("/v1/events").is_empty().then_some(()));
    polling.poll_after(1);
    assert_eq!(desk.cards(), ["created new"]);
}

#[test]
fn a_ticket_that_drops_out_or_slips_to_another_page_is_neither_gone_nor_new() {
    let polling @ Polling { desk, github } = &Polling::start(100);
    github.hide("acme/app#50");
    polling.poll_after(1);
    github.catch_up();
    github.add(mine("pushes one to page 2"));
    polling.poll_after(1);
    polling.poll_after(120);
    assert_eq!(desk.cards(), ["created pushes one to page 2"]);
}

#[test]
fn a_ticket_that_comes_back_after_a_day_is_new_again() {
    let polling @ Polling { desk, github } = &Polling::start(0);
    let key = github.add(mine("twice"));
    polling.poll_after(1);
    github.unassign(&key);
    (0..24).for_each(|_| drop(polling.poll_after(60)));
    github.assign(&key);
    polling.poll_after(1);
    assert_eq!(desk.cards(), ["created twice", "created twice"]);
}

#[test]
fn a_rate_limit_is_shown_and_waited_out() {
    let polling @ Polling { desk, github } = &Polling::start(0);
    github.rate_limit_until(desk.clock().now() + Duration::minutes(21));
    github.add(mine("new"));
    assert_eq!(polling.poll_after(1)["state"], "rate_limited");
    let calls = github.log().len();
    (0..19).for_each(|_| assert_eq!(polling.poll_after(1)["state"], "rate_limited"));
    desk.refused("POST", "/v1/rules/created/run", Value::Null, (424, "service_failed"));
    assert_eq!(github.log().len(), calls);
    github.recover();
    assert_eq!(polling.poll_after(2)["state"], "connected");
    assert_eq!(desk.cards(), ["created new"]);
}

#[test]
fn what_arrives_while_the_daemon_is_down_fires_when_it_is_back() {
    let mut polling = Polling::start(3);
    polling.desk.stop();
    polling.github.add(mine("new"));
    polling.desk.clock().advance(Duration::days(2));
    polling.desk.start();
    polling.await_state("connected");
    assert_eq!(polling.desk.cards(), ["created new"]);
}

#[test]
fn a_revoked_token_is_one_item_until_it_is_replaced() {
    let polling @ Polling { desk, github } = &Polling::start(3);
    github.inject(Fault::TokenRevoked);
    assert_eq!(polling.poll_after(1)["state"], "failing");
    assert_says(&desk.get("/v1/rules/created")["warnings"][0], "connect github");
    let connect = json!({"token": TOKEN});
    desk.refused("PUT", "/v1/connections/github", connect.clone(), (424, "service_failed"));
    (0..3).for_each(|_| drop(polling.poll_after(60)));
    assert_says(&desk.item("notice")["body"], "connect github");
    assert_eq!((desk.inbox().len(), desk.list("/v1/pushes").len()), (1, 1));

    github.recover();
    github.add(mine("meanwhile"));
    assert_eq!(desk.call("PUT", "/v1/connections/github", connect)["login"], "octocat");
    eventually("the item is withdrawn", || desk.inbox().is_empty().then_some(()));
    assert_eq!(desk.cards(), ["created meanwhile"]);
}

#[test]
fn a_rule_on_a_tracker_that_is_not_connected_says_so() {
    let desk = Desk::with_clock("");
    assert_eq!(
        desk.get("/v1/status")["sources"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|s| s["state"] == "failing")
            .count(),
        0
    );
    desk.rule(rule("created"));
    let source = eventually("it fails", || {
        Some(desk.get("/v1/status")["sources"][0].clone()).filter(|s| s["state"] == "failing")
    });
    assert_says(&source["message"], "nightdesk connect github");
    assert_says(&desk.get("/v1/rules/created")["warnings"][0], "nightdesk connect github");
}

#[test]
fn me_comes_from_the_token_and_an_outsider_waits() {
    let polling @ Polling { desk, github } = &Polling::start(0);
    let task = json!({"type": "task.create", "prompt": "${issue_title}"});
    let trigger = json!({"type": "issue.created", "query": "is:issue is:open label:bug"});
    desk.rule(json!({"trigger": trigger, "when": {"issue_assignee_id": "me"}, "actions": [task]}));
    polling.await_state("connected");
    let bug = |ticket: Ticket| github.add(Ticket { labels: vec!["bug".into()], ..ticket });
    bug(Ticket::issue("acme/app", "not mine"));
    bug(Ticket { author: Some(STRANGER), ..mine("from outside") });
    polling.poll_after(1);

    assert_eq!(column(&desk.list("/v1/runs?rule=r"), "reason"), ["untrusted"]);
    assert_eq!(desk.item("blocked")["brief"], "from outside");
    assert_says(&desk.item("blocked")["body"], "outsider wrote: http");
    assert_eq!(column(&desk.list("/v1/rules/r/skipped"), "field"), ["issue_assignee_id"]);
}

#[test]
fn run_now_takes_the_newest_ticket() {
    let Polling { desk, github } = &Polling::start(0);
    desk.refused("POST", "/v1/rules/created/run", Value::Null, (409, "conflict"));
    github.add(mine("older"));
    github.add(mine("newest"));
    assert_eq!(desk.post("/v1/rules/created/run", Value::Null)["outcome"], "ran");
    assert_eq!(desk.cards(), ["created newest"]);
}

#[test]
fn a_ticket_rule_with_no_history_is_tried_on_what_its_query_finds_now() {
    let Polling { desk, github } = &Polling::start(0);
    for (title, label) in [("wanted", "bug"), ("unwanted", "bug"), ("not found", "idea")] {
        github.add(Ticket { labels: vec![label.into()], ..Ticket::issue("acme/app", title) });
    }
    let trigger = json!({"type": "issue.created", "query": "is:issue label:bug"});
    let rule = Desk::whole_rule(json!({"trigger": trigger, "when": {"issue_title": "wanted"}}));
    let tried = desk.post("/v1/dry-runs", json!({"rule": rule}));
    let items = tried["items"].as_array().unwrap();
    assert_eq!(tried["basis"], "query");
    assert_eq!(column(items, "about"), ["acme/app#1 wanted", "acme/app#2 unwanted"]);
    assert_eq!(column(items, "outcome"), ["ran", "skipped"]);
    assert!(desk.list("/v1/events").is_empty() && desk.cards().is_empty());
}
