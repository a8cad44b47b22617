//! `nightdesk init`, for a person and for a script.

use serde_json::{Value, json};

use super::newcomer::Newcomer;
use super::terminal::Terminal;
use super::{Ran, read};
use crate::desk::{assert_says, column, eventually};
use crate::fakes::github::{FakeGitHub, TOKEN, Ticket};

fn github_with_a_ticket() -> FakeGitHub {
    let github = FakeGitHub::start();
    github.add(Ticket::issue("acme/app", "Login fails").mine());
    github
}

fn init(newcomer: &Newcomer, options: &str, input: &str) -> Ran {
    let words = format!("init --daemon background --json {options}");
    newcomer.desk.try_cli(&words.split_whitespace().collect::<Vec<_>>(), input).into()
}

fn whole_set_up(github: &FakeGitHub) -> String {
    let tracker = format!("--tracker github --api-url {} --token-stdin", github.api_url());
    format!("--project . {tracker} --starter propose-ticket")
}

fn rules(newcomer: &Newcomer, key: &str) -> Vec<Value> {
    column(newcomer.json(&["rule"])["items"].as_array().unwrap(), key)
}

#[test]
fn a_person_gets_from_nothing_to_a_rule_that_only_a_yes_switches_on() {
    let (newcomer, github) = (Newcomer::new(), github_with_a_ticket());
    std::fs::write(newcomer.own("gh-token"), TOKEN).unwrap();
    Terminal::run(newcomer.desk.command(&["init"]))
        .answers("[service]", "")
        .sees("The service is running")
        .answers("app] ", "")
        .answers("[github]", "githb")
        .sees("did you mean `github`")
        .answers("[github]", "")
        .answers("The address of its API", &github.api_url())
        .answers("Use the token that `gh` has", "")
        .sees("as octocat")
        .answers("[propose-ticket]", "")
        .answers("Register with Claude Code", "")
        .sees("Login fails")
        .answers("on? [y/N]", "")
        .sees("This link opens the app")
        .ends_well();
    assert_eq!(rules(&newcomer, "enabled"), [false]);
    assert!(newcomer.calls().contains("claude mcp add-json nightdesk"), "{}", newcomer.calls());

    Terminal::run(newcomer.desk.command(&["init"]))
        .sees("One is running")
        .answers("app] ", "")
        .answers("[github]", "")
        .sees("connected to github already")
        .answers("[propose-ticket]", "")
        .sees("is saved already")
        .answers("Register with Claude Code", "n")
        .answers("on? [y/N]", "y")
        .ends_well();
    assert_eq!(rules(&newcomer, "enabled"), [true]);
    assert_eq!(rules(&newcomer, "version"), [1]);
}

#[test]
fn a_person_may_skip_every_step() {
    let newcomer = Newcomer::new();
    Terminal::run(newcomer.desk.command(&["init"]))
        .answers("[service]", "background")
        .answers("app] ", "/no/such/folder")
        .sees("error")
        .answers("app] ", "skip")
        .answers("[github]", "skip")
        .answers("[skip]", "")
        .answers("Register with Claude Code", "n")
        .ends_well();
    let status = newcomer.json(&["status"]);
    assert_eq!((&status["projects"], &status["rules"]), (&json!(0), &json!(0)));
    assert_eq!(newcomer.calls(), "");
}

#[test]
fn a_script_gets_only_what_its_options_say() {
    let (newcomer, github) = (Newcomer::new(), github_with_a_ticket());
    assert!(newcomer.run(&["init", "--json"]).failure(1).contains("--daemon background"));

    let report = init(&newcomer, &whole_set_up(&github), TOKEN).json();
    assert_eq!(
        (&report["started"], &report["project"]["name"]),
        (&json!("background"), &json!("app"))
    );
    assert_eq!(report["dry_run"]["basis"], "query");
    assert_says(&report["dry_run"]["items"][0]["about"], "Login fails");
    assert_eq!(rules(&newcomer, "enabled"), [false]);
    assert_eq!(newcomer.calls(), "");
    assert!(!(report.to_string() + &read(newcomer.home.join("daemon.log"))).contains(TOKEN));

    let settings = read(newcomer.home.join("config.toml"));
    let again = "--project . --tracker github --starter propose-ticket --mcp --enable";
    let report = init(&newcomer, again, "").json();
    assert_eq!((&report["started"], &report["mcp_registered"]), (&Value::Null, &json!(true)));
    assert_eq!(read(newcomer.home.join("config.toml")), settings);
    assert_eq!(rules(&newcomer, "enabled"), [true]);
    assert_eq!(rules(&newcomer, "version"), [1]);

    newcomer.json(&["rule", "run", report["rules"][0]["id"].as_str().unwrap()]);
    eventually("the ticket is proposed", || {
        newcomer.run(&["inbox"]).text().contains("Login fails").then_some(())
    });
}

#[test]
fn a_script_stops_at_a_bad_token_and_can_run_again() {
    let (newcomer, github) = (Newcomer::new(), github_with_a_ticket());
    let options = whole_set_up(&github) + " --enable";
    assert!(init(&newcomer, &options, "wrong").failure(1).contains("can run again"));
    assert!(rules(&newcomer, "id").is_empty());
    init(&newcomer, &options, TOKEN).json();
    assert_eq!(rules(&newcomer, "enabled"), [true]);
}

#[test]
fn a_starter_that_somebody_changed_is_neither_replaced_nor_switched_on() {
    let newcomer = Newcomer::new();
    let mut rule = init(&newcomer, "--starter desk-walk", "").json()["rules"][0]["rule"].take();
    rule["name"] = "Changed".into();
    std::fs::write(newcomer.desk.path("app/changed.json"), rule.to_string()).unwrap();
    newcomer.json(&["rule", "add", "changed.json"]);

    assert!(init(&newcomer, "--starter desk-walk --enable", "").failure(1).contains("stays off"));
    assert_eq!(rules(&newcomer, "enabled"), [false]);
    assert_eq!(rules(&newcomer, "version"), [2]);
}

#[test]
fn a_daemon_that_cannot_start_is_told_with_its_log() {
    let newcomer = Newcomer::new();
    std::fs::write(newcomer.home.join("config.toml"), "lisen = 1").unwrap();
    assert!(init(&newcomer, "", "").failure(1).contains("daemon.log"));
    assert!(read(newcomer.home.join("daemon.log")).contains("lisen"));
}

#[test]
fn rust_log_reaches_the_daemon_and_sigterm_stops_it_cleanly() {
    for (filter, told) in [
        ("error", &[][..]),
        ("nightdesk=info", &["started", "stopping"]),
        ("nightdesk=dbg,[[", &["RUST_LOG is ignored", "started", "stopping"]),
        ("nightdesk=debug", &["started", "an event arrived", "stopping"]),
    ] {
        let mut newcomer = Newcomer::new();
        newcomer.desk.variables.push(("RUST_LOG".into(), filter.into()));
        init(&newcomer, "", "").json();
        newcomer.json(&["emit", "custom.go"]);
        newcomer.stop_daemon();
        assert_eq!(newcomer.daemon_pid(), None);
        let log = read(newcomer.home.join("daemon.log"));
        let lines = ["RUST_LOG is ignored", "started", "an event arrived", "stopping"];
        assert_eq!(lines.into_iter().filter(|line| log.contains(line)).collect::<Vec<_>>(), told);
    }
}
