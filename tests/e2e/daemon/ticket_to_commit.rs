//! The README's main flow: a ticket starts an agent once, and the result is in the Inbox.

use serde_json::{Value, json};

use crate::desk::{Desk, eventually, printed, text};
use crate::fakes::github::{FakeGitHub, TOKEN, Ticket};
use crate::fakes::model::script;

/// `runner` is the TOML of `[runners.claude]`, or empty for the fake agent.
pub fn a_ticket_becomes_a_commit(runner: &str) -> FakeGitHub {
    let github = FakeGitHub::start();
    let settings = format!("poll_interval = '200ms'\n[projects]\n{runner}");
    let mut desk = Desk::binary(&settings);
    eventually("the log suggests `nightdesk init`", || {
        desk.log().contains("nightdesk init").then_some(())
    });

    // The remote is ahead of the checkout, which the task must not start from.
    let origin = desk.path("origin.git");
    desk.git(&["commit", "--allow-empty", "-m", "Only on the remote"]);
    desk.git(&["clone", "--bare", ".", origin.to_str().unwrap()]);
    desk.git(&["reset", "--hard", "HEAD~"]);
    desk.git(&["remote", "add", "origin", origin.to_str().unwrap()]);
    github.add(Ticket::issue("acme/app", "From before the rule").mine());

    desk.cli(&["project", "add", desk.path("app").to_str().unwrap()]);
    let connected =
        printed(desk.try_cli(&["connect", "github", "--api-url", &github.api_url()], TOKEN));
    assert!(connected.contains("octocat"), "{connected}");
    desk.cli(&[
        "rule",
        "add",
        concat!(env!("CARGO_MANIFEST_DIR"), "/examples/ticket.toml"),
        "--enable",
    ]);
    let source = |desk: &Desk| desk.get("/v1/status")["sources"][0].clone();
    eventually("the baseline is taken", || (source(&desk)["state"] == "connected").then_some(()));

    let work = script(json!([
        {"tool": "Bash", "input": {"command": "echo fixed > login.txt"}},
        {"tool": "Bash", "input": {"command": "git add login.txt && git commit -m 'Fix the login'"}},
        {"text": "The login works again."},
    ]));
    let key = github.add(Ticket { body: Some(work), ..Ticket::issue("acme/app", "Login fails") });
    github.assign(&key);

    let item = desk.item("finished");
    assert!(desk.cli(&["inbox"]).contains("The login works again."));
    let task: Value =
        serde_json::from_str(&desk.cli(&["task", "show", &item["task"].to_string(), "--json"]))
            .unwrap();
    assert_eq!(
        desk.git(&["log", "--format=%s", text(&task["branch"])]),
        "Fix the login\nOnly on the remote\nStart"
    );
    assert_eq!(desk.git(&["log", "--format=%s"]), "Start");
    assert_eq!(desk.git(&["status", "--porcelain"]), "");
    assert_eq!(task["turns"], 3);
    assert!(task["cost_usd"].as_f64().unwrap() > 0.0);

    desk.kill();
    desk.start();
    let polled = github.log().len();
    eventually("the daemon has polled again", || (github.log().len() > polled + 6).then_some(()));
    assert_eq!(desk.outcomes(), ["ran"]);
    assert_eq!(desk.await_tasks(&["idle"])[0]["turns"], 3);
    assert_eq!(desk.inbox().len(), 1);
    assert!(!desk.log().contains(TOKEN));
    github
}

#[test]
fn a_ticket_becomes_a_commit_with_the_fake_agent() {
    a_ticket_becomes_a_commit("");
}
