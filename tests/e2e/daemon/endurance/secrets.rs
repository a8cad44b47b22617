//! No secret appears in the trace log, in a response or in the database.

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::workload::{self, HOOK_SECRET, NTFY_TOKEN, SOURCES};
use crate::daemon::api::routes;
use crate::desk::{Desk, eventually, text};
use crate::fakes::loopback::Loopback;
use crate::fakes::{agent, github, slack};

const AGENT_KEY: &str = "sk-made-up-agent-key";

/// `responses` is the text of the daemon's responses so far.
fn assert_no_secret_leaked(desk: &Desk, mut responses: String, secrets: &[&str]) {
    let reads =
        routes(desk).into_iter().filter(|(method, path)| method == "GET" && path != "/v1/stream");
    responses.extend(reads.map(|(_, path)| desk.client().text(&path)));
    let files = ["home/nightdesk.db", "home/nightdesk.db-wal"]
        .map(|name| std::fs::read(desk.path(name)).unwrap());
    let stored = String::from_utf8_lossy(&files.concat()).into_owned();
    for (place, text) in
        [("the log", desk.log()), ("a response", responses), ("the database", stored)]
    {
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
fn a_full_workload_leaks_no_secret() {
    let runner = format!(
        "[runners.claude]\nsandbox = 'none'\ncommand = {}\nenv = {{ KEY = '{AGENT_KEY}' }}",
        json!(agent::command())
    );
    let (desk, senders) = workload::prepare(&runner);
    let desk = desk.with_variable("RUST_LOG", "trace").started();
    senders.enable_rules(&desk);
    let phone = desk.device("control");
    assert!(SOURCES.into_iter().all(|source| senders.send(&phone, source)));
    senders.await_idle(&desk);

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
    assert_no_secret_leaked(&desk, String::new(), &secrets);
}

#[test]
fn a_token_echoed_in_a_service_error_is_not_leaked() {
    const TOKEN: &str = "made-up-and-repeated";
    let echo_token = |status| {
        async move |headers: HeaderMap| {
            let proofs = ["authorization", "private-token"].map(|name| headers.get(name));
            let message = format!("bad: {:?}", proofs.into_iter().flatten().collect::<Vec<_>>());
            let errors = json!([{"message": message}]);
            let body = json!({"ok": false, "error": message, "message": message, "errors": errors, "errorMessages": [message]});
            (StatusCode::from_u16(status).unwrap(), body.to_string())
        }
    };
    let desk = Desk::prepare("")
        .with_variable("TOKEN", TOKEN)
        .with_variable("RUST_LOG", "trace")
        .started();
    let mut responses = String::new();
    for status in [200, 400, 401, 403, 422, 500] {
        let service = Loopback::serve(Router::new().fallback(echo_token(status)));
        let url = &service.url;
        let tracker = json!({"api_url": url, "token_env": "TOKEN"});
        desk.set(json!({
            "github": tracker, "gitlab": tracker, "linear": tracker,
            "jira": {"url": url, "email": "me@example.com", "token_env": "TOKEN"},
            "slack": {"api_url": url, "app_token_env": "TOKEN", "bot_token_env": "TOKEN"},
            "ntfy": {"url": url, "topic": "desk", "token_env": "TOKEN"},
        }));
        responses += &desk.client().text("/v1/doctor");
        responses += &desk.client().send("POST", "/v1/pushes/test", Value::Null).1.to_string();
        for name in ["github", "gitlab", "linear"] {
            let path = format!("/v1/connections/{name}");
            responses += &desk
                .client()
                .send("PUT", &path, json!({"token": TOKEN, "api_url": url}))
                .1
                .to_string();
        }
        eventually("the status has the failures", || {
            desk.client().text("/v1/status").contains("failing").then_some(())
        });
        responses += &desk.client().text("/v1/status");
    }
    assert!(responses.contains("bad: "), "no refusal was passed on: {responses}");
    assert_no_secret_leaked(
        &desk,
        responses,
        &[TOKEN, &BASE64_STANDARD.encode(format!("me@example.com:{TOKEN}"))],
    );
}
