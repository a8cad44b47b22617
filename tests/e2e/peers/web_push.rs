//! Web Push, checked with an independent implementation.

use std::process::Command;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde_json::{Value, json};

use super::installed;
use crate::daemon::pushes::{PUBLIC_URL, public, throttle};
use crate::desk::{Desk, assert_contains, printed, text};
use crate::fakes::push_service::{AUTH, Delivery, FakePushService, PRIVATE_KEY};

/// The JWT's `header` and `claims`, the `sender_key` that signed it, and the decrypted `payload`.
pub fn open(delivery: &Delivery) -> Value {
    let vapid = delivery.header("authorization").strip_prefix("vapid t=").unwrap();
    let (jwt, key) = vapid.split_once(", k=").unwrap();
    let is_unpadded = jwt.split('.').all(|part| BASE64.decode(part).is_ok());
    assert!(is_unpadded, "{jwt}");
    let body = BASE64.encode(&delivery.body);
    let mut opened = open_with_node(
        json!({"jwt": jwt, "senderKey": key, "body": body, "privateKey": PRIVATE_KEY, "auth": AUTH}),
    );
    opened["sender_key"] = json!(key);
    opened
}

/// Without a `body` it only checks the JWT.
pub(super) fn open_with_node(request: Value) -> Value {
    installed("node_modules/http_ece");
    let output = Command::new("node")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/open-push.mjs"))
        .arg(installed(""))
        .arg(request.to_string())
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .output();
    serde_json::from_str(&printed(output.unwrap())).unwrap()
}

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn http_ece_decrypts_the_push_of_a_throttled_run() {
    let (desk, service) = (Desk::binary(&public("")), FakePushService::start());
    let phone = desk.subscribed_phone(&service, "phone");
    throttle(&desk, 1);
    let (opened, item) = (open(&service.delivery("phone", 0)), desk.item("blocked"));

    let (_, setup) = phone.send("GET", "/v1/me/push", Value::Null);
    assert_eq!(opened["sender_key"], setup["web_push_key"]);
    assert_eq!(opened["header"], json!({"typ": "JWT", "alg": "ES256"}));
    assert_eq!([&opened["claims"]["aud"], &opened["claims"]["sub"]], [service.url(), PUBLIC_URL]);
    let lasts = opened["claims"]["exp"].as_i64().unwrap() - jiff::Timestamp::now().as_second();
    assert!((3600..24 * 3600).contains(&lasts), "{lasts}");

    let notification = &opened["payload"]["notification"];
    assert_eq!(notification["title"], item["title"]);
    assert_contains(&notification["body"], text(&item["body"]));
    assert_eq!(notification["navigate"], format!("{PUBLIC_URL}/#/inbox/{}", item["id"]));
    assert_eq!(desk.press(&notification["data"]["actions"][0]).0, 200);
    assert_eq!(desk.cards(), ["0", "1"]);

    desk.rule(json!({"actions": [{"type": "push", "title": "long", "body": "${text}"}]}));
    desk.emit(json!({"text": "🌙\"".repeat(3000)}));
    let longest = open(&service.delivery("phone", 1));
    assert_contains(&longest["payload"]["notification"]["body"], "…");
}
