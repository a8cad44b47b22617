//! The fake Slack, tested with Slack's official client.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::installed;
use crate::desk::{column, eventually, printed};
use crate::fakes::slack::{APP_TOKEN, FakeSlack, Order, as_mention};

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn slacks_own_client_listens_acknowledges_and_reconnects() {
    let (slack, home) = (FakeSlack::start(), tempfile::tempdir().unwrap());
    installed("node_modules/@slack/socket-mode");
    let client = Command::new("node")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/slack-client.mjs"))
        .arg(installed(""))
        .args([&format!("{}/", slack.api_url()), APP_TOKEN, "4"])
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", home.path())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    eventually("the client pings", || (slack.lock().sockets.pings > 0).then_some(()));
    let post = slack.write(json!({"text": "one"}));
    slack.deliver(&post);
    slack.deliver(&as_mention(&post));
    slack.react("UBOB", "eyes", post["ts"].as_str().unwrap());
    eventually("the client acknowledges", || {
        (slack.lock().sockets.unacknowledged() == 0).then_some(())
    });

    slack.lock().sockets.send_to_all(Order::disconnect("refresh_requested"));
    eventually("the client has a second socket", || {
        (slack.lock().sockets.count() == 2).then_some(())
    });
    slack.say(json!({"text": "during the change"}));

    let lines = printed(client.wait_with_output().unwrap());
    let seen: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(column(&seen, "type"), ["message", "app_mention", "reaction_added", "message"]);
    assert_eq!(seen[3], json!({"type": "message", "text": "during the change", "retry": 0}));
    assert_eq!(slack.lock().sockets.opened, 2);
}
