//! Pushes through an ntfy server.

use nightdesk_rules::{Duration, Invalid};
use reqwest::StatusCode;
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{Sent, cut, fit};
use crate::digest::digest;
use crate::http::{Answer, Server};
use crate::secret::Secret;

/// One byte more, and ntfy takes the message for an attachment.
const MESSAGE_BYTES: usize = 4095;
/// ntfy refuses JSON past 8 KiB, escapes included.
const REQUEST_BYTES: usize = 8000;
const TITLE_BYTES: usize = 250;
const URL_BYTES: usize = 2000;
/// ntfy names no wait when it throttles. By default it admits one message every five seconds.
const THROTTLED_WAIT: Duration = Duration::seconds(10);

/// Texts that are too long are cut.
#[derive(Debug, Clone, Default)]
pub struct Push {
    pub title: String,
    pub body: String,
    /// What a tap opens.
    pub url: Option<String>,
    /// Any text. A later push with the same key replaces this one.
    pub collapse_key: String,
    pub urgent: bool,
    /// ntfy takes three at most.
    pub buttons: Vec<Button>,
}

/// Has the phone post some JSON.
#[derive(Debug, Clone)]
pub struct Button {
    pub label: String,
    pub url: String,
    pub json: Secret,
}

pub struct Ntfy {
    server: Server,
    /// On an open server the topic is the only secret, so no message names it.
    topic: Secret,
}

/// What ntfy answers: the stored message, or an error.
#[derive(Default, Deserialize)]
struct Reply {
    topic: Option<String>,
    error: Option<String>,
}

impl Ntfy {
    /// Checks the form of the settings. It sends nothing.
    pub fn new(url: Url, topic: &str, token: Option<Secret>) -> Result<Self, Invalid> {
        let topic = Secret::new(topic);
        if !is_name(topic.expose()) {
            return Err(Invalid::new(
                "the topic is not a name that ntfy takes",
                "use 1 to 64 letters, digits, `-` and `_`",
            ));
        }
        if url.path().trim_end_matches('/').rsplit('/').next() == Some(topic.expose()) {
            return Err(Invalid::new(
                "the address ends in the topic",
                "give the server alone, like `https://ntfy.sh`",
            ));
        }
        Ok(Self { server: Server::new(url, token)?, topic })
    }

    fn judge(&self, answer: &Answer) -> Sent {
        let reply: Reply = serde_json::from_slice(&answer.body).unwrap_or_default();
        let status = answer.status;
        let said = reply.error.map(|error| format!(" ({})", self.server.quote(&error)));
        let why = |fix: &str| {
            let (server, said) = (self.server.address(), said.unwrap_or_default());
            format!("{server} answered {status}{said}: {fix}")
        };
        match status {
            StatusCode::OK if reply.topic.as_deref() == Some(self.topic.expose()) => Sent::Done,
            StatusCode::TOO_MANY_REQUESTS => Sent::Retry {
                after: answer.retry_after().or(Some(THROTTLED_WAIT)),
                why: why("wait, or send fewer pushes"),
            },
            _ if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => {
                Sent::Retry { after: answer.retry_after(), why: why("wait, or check the server") }
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Sent::Refused {
                why: why("set `[ntfy] token_env` to a token that may write to the topic"),
            },
            _ => Sent::Refused {
                why: why("the push was not stored; check that `[ntfy] url` is the server's root"),
            },
        }
    }

    pub async fn send(&self, push: &Push) -> Sent {
        // JSON goes to the root. Sent to the topic's own URL, it would be shown as text.
        let (root, body) = (self.server.url(&[""]), request(self.topic.expose(), push));
        let sent = self
            .server
            .send(|client| client.post(root).header(CONTENT_TYPE, "application/json").body(body));
        match sent.await {
            Ok(answer) => self.judge(&answer),
            Err(why) => Sent::Retry { after: None, why: why.to_string() },
        }
    }
}

fn request(topic: &str, push: &Push) -> String {
    // ntfy shows an empty message as the word "triggered".
    let (title, message) = match (push.title.trim(), push.body.trim()) {
        ("", "") => ("", "Nightdesk"),
        (title, "") => ("", title),
        both => both,
    };
    let mut request = json!({"topic": topic, "priority": if push.urgent { 4 } else { 3 }});
    if !title.is_empty() {
        request["title"] = json!(cut(title, TITLE_BYTES));
    }
    // Half a link leads nowhere, so a long one is left out.
    if let Some(url) = push.url.as_ref().filter(|url| json!(url).to_string().len() <= URL_BYTES) {
        request["click"] = json!(url);
    }
    match push.collapse_key.as_str() {
        "" => {}
        key if is_name(key) => request["sequence_id"] = json!(key),
        key => request["sequence_id"] = json!(digest(key)),
    }
    if !push.buttons.is_empty() {
        request["actions"] = push.buttons.iter().map(action).collect();
    }
    fit(&cut(message, MESSAGE_BYTES), REQUEST_BYTES, |message| {
        request["message"] = json!(message);
        request.to_string()
    })
}

fn action(button: &Button) -> Value {
    json!({
        "action": "http", "label": button.label, "url": button.url, "method": "POST",
        "headers": {"Content-Type": "application/json"}, "body": button.json.expose(), "clear": true,
    })
}

/// Whether ntfy takes it as a topic or a sequence id.
fn is_name(text: &str) -> bool {
    (1..=64).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(push: Push) -> Value {
        let text = request("desk", &push);
        assert!(text.len() < 8192, "{} bytes", text.len());
        serde_json::from_str(&text).unwrap()
    }

    #[test]
    fn long_texts_fit_both_limits_however_they_are_escaped() {
        for unit in ["a", "é", "🌙", "\"", "a\n", "\u{1}"] {
            for url in [unit.repeat(300), unit.repeat(1990), unit.repeat(9000)] {
                let long = unit.repeat(9000);
                let push =
                    Push { title: long.clone(), body: long, url: Some(url), ..Push::default() };
                let request = sent(push);
                let message = request["message"].as_str().unwrap();
                assert!((500..=4095).contains(&message.len()), "{unit:?}: {}", message.len());
                assert!(message.ends_with('…'));
            }
        }
    }

    #[test]
    fn a_message_at_the_limit_is_left_whole() {
        let body = "a".repeat(4095);
        assert_eq!(sent(Push { body: body.clone(), ..Push::default() })["message"], body);
    }

    #[test]
    fn a_title_alone_becomes_the_message() {
        let request = sent(Push { title: "Done".into(), body: " \n".into(), ..Push::default() });
        assert_eq!(request, json!({"topic": "desk", "priority": 3, "message": "Done"}));
    }

    #[test]
    fn any_collapse_key_gives_a_sequence_id_of_its_own() {
        let id = |key: &str| {
            let request = sent(Push { collapse_key: key.into(), ..Push::default() });
            request["sequence_id"].as_str().unwrap().to_owned()
        };
        assert_eq!(id("item-7"), "item-7");
        assert!(is_name(&id("item:7")) && is_name(&id(&"k".repeat(65))));
        assert_ne!(id("item:7"), id("item/7"));
    }

    #[test]
    fn settings_that_cannot_work_are_refused() {
        let new = |url: &str, topic| Ntfy::new(url.parse().unwrap(), topic, None).map(drop);
        assert_eq!(new("https://box.example/ntfy/", "desk"), Ok(()));
        assert!(new("https://box.example/desk/", "desk").unwrap_err().message.contains("ends in"));
        assert!(new("https://box.example", "my desk").is_err());
        assert!(new("https://box.example", "").is_err());
    }
}
