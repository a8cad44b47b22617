//! Web Push: RFC 8030, encrypted as in RFC 8291 and signed as in RFC 8292.

mod subscription;
mod vapid;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use nightdesk_rules::{Duration, Invalid, Time};
use reqwest::StatusCode;
use reqwest::header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE};
use serde::Deserialize;

pub use self::subscription::Subscription;
pub use self::vapid::Key;
use super::{Envelope, KEPT_FOR, Sent};
use crate::digest::digest;
use crate::http::{Answer, Server};
use crate::lock::lock;
use crate::secret::Secret;

/// What is left of 4096 bytes once it is encrypted.
pub const PAYLOAD_BYTES: usize = 3993;
/// Apple wants a new signature no more than hourly.
const SIGN_EVERY: Duration = Duration::hours(6);

pub struct WebPush {
    key: Arc<Key>,
    contact: String,
    /// By origin.
    services: Mutex<HashMap<String, Service>>,
}

#[derive(Clone)]
struct Service {
    server: Arc<Server>,
    authorization: Secret,
    signed: Time,
}

/// How Apple and Mozilla explain a refusal.
#[derive(Default, Deserialize)]
struct Reply {
    reason: Option<String>,
    message: Option<String>,
}

impl WebPush {
    /// `contact` is a `mailto:` or `https:` address, which push services ask of every sender.
    pub fn new(key: Arc<Key>, contact: String) -> Self {
        Self { key, contact, services: Mutex::default() }
    }

    pub async fn send(&self, to: &Subscription, payload: &str, envelope: &Envelope) -> Sent {
        let prepared = to
            .encrypt(payload.as_bytes())
            .and_then(|body| Ok((body, self.service(to, envelope.now)?)));
        let (body, Service { server, authorization, .. }) = match prepared {
            Ok(prepared) => prepared,
            Err(invalid) => return Sent::Refused { why: invalid.to_string() },
        };
        let sent = server.send(|client| {
            client
                .post(to.endpoint().clone())
                .header(AUTHORIZATION, authorization.expose())
                .header(CONTENT_ENCODING, "aes128gcm")
                .header(CONTENT_TYPE, "application/octet-stream")
                .header("ttl", KEPT_FOR.millis() / 1000)
                // Anything less waits until a dozing Android phone is picked up.
                .header("urgency", "high")
                .header("topic", digest(&envelope.collapse_key))
                .body(body)
        });
        match sent.await {
            Ok(answer) => judge(&server, to, &answer),
            Err(why) => Sent::Retry { after: None, why: why.to_string() },
        }
    }

    fn service(&self, to: &Subscription, now: Time) -> Result<Service, Invalid> {
        let origin = to.endpoint().origin().ascii_serialization();
        let mut services = lock(&self.services);
        services.retain(|_, known| (known.signed..known.signed + SIGN_EVERY).contains(&now));
        if let Some(known) = services.get(&origin) {
            return Ok(known.clone());
        }
        let service = Service {
            server: Arc::new(Server::wary(nightdesk_rules::web_url(&origin)?)?),
            authorization: self.key.authorize(&origin, &self.contact, now + SIGN_EVERY.times(2))?,
            signed: now,
        };
        services.insert(origin, service.clone());
        Ok(service)
    }
}

fn judge(server: &Server, to: &Subscription, answer: &Answer) -> Sent {
    let (status, reply) = (answer.status, serde_json::from_slice::<Reply>(&answer.body));
    let Reply { reason, message } = reply.unwrap_or_default();
    let said = reason.as_ref().or(message.as_ref());
    let said = said.map(|words| format!(" ({})", server.quote(&to.hidden_in(words))));
    let why = |fix: &str| {
        format!("{} answered {status}{}: {fix}", server.address(), said.unwrap_or_default())
    };
    let is_gone = matches!(status, StatusCode::NOT_FOUND | StatusCode::GONE)
        || reason.as_deref() == Some("VapidPkHashMismatch");
    let may_pass = matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT);
    if status.is_success() {
        Sent::Done
    } else if is_gone {
        Sent::Gone { why: why("open the app on that device, so that it subscribes again") }
    } else if may_pass || status.is_server_error() {
        Sent::Retry { after: answer.retry_after(), why: why("wait for it to recover") }
    } else {
        let fix =
            "check this host's clock and `public_url`, or switch pushes off and on in the app";
        Sent::Refused { why: why(fix) }
    }
}
