//! No secret shows in the log at its most talkative, in an answer or in the database.

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::night::{self, HOOK_SECRET, NTFY_TOKEN, SOURCES};
use crate::daemon::api::routes;
use crate::desk::{Desk, eventually, text};
use crate::fakes::loopback::Loopback;
use crate::fakes::{agent, github, slack};

const AGENT_KEY: &str = "sk-made-up-agent-key";

/// `said` is what the daemon has answered so far.
fn assert_kept(desk: &Desk, mut said: String, secrets: &[&str]) {
    let reads =
        routes(desk).into_iter().filter(|(method, path)| method == "GET" && path != "/v1/stream");
    said.extend(reads.map(|(_, path)| desk.client().text(&path)));
    let files = ["home/nightdesk.db", "home/nightdesk.db-wal"]
        .map(|name| std::fs::read(desk.path(name)).unwrap());
    let stored = String::from_utf8_lossy(&files.concat()).into_owned();
    for (place, text) in [("the log", desk.log()), ("an answer", said), ("the database", stored)] {
        assert!(text.len() > 1000, "{place} is nearly empty");
        // Libraries dump some payloads as hex.
        for secret in secrets.iter().flat_map(|secret| [secret.to_string(), hex::encode(secret)]) {
            let found = text
                .find(&secret)
                .map(|at| &text[text.floor_char_boundary(at.saturating_sub(300))..at]);
            assert_eq!(found, None, "{place} has {secret}");
        }
    }
}

#[test]
fn a_night_of_work_shows_no_secret() {
    let runner = format!(
        "[runners.claude]\nsandbox = 'none'\ncommand = {}\nenv = {{ KEY = '{AGENT_KEY}' }}",
        json!(agent::command())
    );
    let (desk, senders) = night::prepare(&runner);
    let desk = desk.with_variable("RUST_LOG", "trace").started();
    senders.switch_rules_on(&desk);
    let phone = desk.device("control");
    assert!(SOURCES.into_iter().all(|source| senders.send(&phone, source)));
    senders.await_rest(&desk);

    let task = agent::launches(&desk.path("user"))[0]["env"]["NIGHTDESK_TOKEN"].take();
    let own = [desk.client().token, desk.agent().token, phone.token, text(&task).into()];
    let services = [
        github::TOKEN,
        slack::APP_TOKEN,
        slack::BOT_TOKEN,
        "made-up-pass-",
        NTFY_TOKEN,
        HOOK_SECRET,
        AGENT_KEY,
    ];
    let secrets: Vec<&str> = own.iter().map(String::as_str).chain(services).collect();
    assert_kept(&desk, String::new(), &secrets);
}

#[test]
fn a_service_that_repeats_the_token_in_its_refusal_does_not_spread_it() {
    const TOKEN: &str = "made-up-and-repeated";
    let parrot = |status| {
        async move |headers: HeaderMap| {
            let proofs = ["authorization", "private-token"].map(|name| headers.get(name));
            let said = format!("bad: {:?}", proofs.into_iter().flatten().collect::<Vec<_>>());
            let errors = json!([{"message": said}]);
            let body = json!({"ok": false, "error": said, "message": said, "errors": errors, "errorMessages": [said]});
            (StatusCode::from_u16(status).unwrap(), body.to_string())
        }
    };
    let desk = Desk::prepare("")
        .with_variable("TOKEN", TOKEN)
        .with_variable("RUST_LOG", "trace")
        .started();
    let mut said = String::new();
    for status in [200, 400, 401, 403, 422, 500] {
        let service = Loopback::serve(Router::new().fallback(parrot(status)));
        let url = &service.url;
        let tracker = json!({"api_url": url, "token_env": "TOKEN"});
        desk.set(json!({
            "github": tracker, "gitlab": tracker, "linear": tracker,
            "jira": {"url": url, "email": "me@example.com", "token_env": "TOKEN"},
            "slack": {"api_url": url, "app_token_env": "TOKEN", "bot_token_env": "TOKEN"},
            "ntfy": {"url": url, "topic": "desk", "token_env": "TOKEN"},
        }));
        said += &desk.client().text("/v1/doctor");
        said += &desk.client().send("POST", "/v1/pushes/test", Value::Null).1.to_string();
        for name in ["github", "gitlab", "linear"] {
            let path = format!("/v1/connections/{name}");
            said += &desk
                .client()
                .send("PUT", &path, json!({"token": TOKEN, "api_url": url}))
                .1
                .to_string();
        }
        eventually("the status has the failures", || {
            desk.client().text("/v1/status").contains("failing").then_some(())
        });
        said += &desk.client().text("/v1/status");
    }
    assert!(said.contains("bad: "), "no refusal was passed on: {said}");
    assert_kept(&desk, said, &[TOKEN, &BASE64_STANDARD.encode(format!("me@example.com:{TOKEN}"))]);
}
