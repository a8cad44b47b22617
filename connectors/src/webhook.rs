//! Who sent a webhook's delivery, and what it says.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use nightdesk_rules::{Duration, Invalid, Time};
pub use reqwest::header::HeaderMap;
use serde_json::Value;
use sha2::Sha256;
use subtle::ConstantTimeEq;

use crate::digest::id_part;
use crate::github::TRUSTED_ASSOCIATIONS;
use crate::secret::Secret;

/// How far a signed time may be from ours. An older delivery may be a recording.
const STANDARD_TOLERANCE: Duration = Duration::minutes(5);
const LINEAR_TOLERANCE: Duration = Duration::minutes(1);
/// Each stays the same when its sender tries again.
const ID_HEADERS: [&str; 5] = [
    "webhook-id",
    "x-github-delivery",
    "linear-delivery",
    "x-atlassian-webhook-identifier",
    "idempotency-key",
];
const EVENT_HEADERS: [&str; 3] = ["x-github-event", "x-gitlab-event", "linear-event"];
const EVENT_KEYS: [&str; 3] = ["webhookEvent", "type", "event"];
/// The parts of a GitHub delivery that have an author. A comment comes before what it is on.
const AUTHORED: [&str; 5] = ["comment", "review", "issue", "pull_request", "discussion"];

/// A way to show that one knows the hook's secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Proof {
    /// Standard Webhooks, which is also GitLab's signing token.
    Standard,
    /// `sha256=` and the body's HMAC, from GitHub or Jira.
    HubSignature,
    Linear,
    GitlabToken,
    Bearer,
}

pub struct Delivery<'a> {
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unproven {
    /// Anybody may knock.
    #[error(
        "the delivery has no signature or secret that this hook takes: give the sender the hook's secret"
    )]
    Anonymous,
    #[error(transparent)]
    Wrong(Invalid),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Content {
    /// The sender's id for the delivery, if it gives one.
    pub id: Option<String>,
    pub event: Option<String>,
    pub body: Value,
    /// `None` unless the sender says how the author stands to the repository, as GitHub does.
    pub author_trusted: Option<bool>,
}

impl Proof {
    /// The strongest first.
    pub const ALL: [Self; 5] =
        [Self::Standard, Self::HubSignature, Self::Linear, Self::GitlabToken, Self::Bearer];

    fn headers(self) -> &'static [&'static str] {
        match self {
            Self::Standard => &["webhook-signature"],
            Self::HubSignature => &["x-hub-signature-256", "x-hub-signature"],
            Self::Linear => &["linear-signature"],
            Self::GitlabToken => &["x-gitlab-token"],
            Self::Bearer => &["authorization"],
        }
    }
}

/// A secret that every kind of sender takes.
pub fn new_secret(random: &[u8; 32]) -> Secret {
    Secret::new(format!("whsec_{}", BASE64_STANDARD.encode(random)))
}

impl Delivery<'_> {
    /// Whether it claims to come from the hook's sender, rightly or not.
    pub fn offers(&self, accepted: &[Proof]) -> bool {
        accepted.iter().any(|proof| self.first(proof.headers()).is_some())
    }

    /// Checks the first of the `accepted` proofs that the delivery offers.
    pub fn verify(&self, accepted: &[Proof], secret: &Secret, now: Time) -> Result<(), Unproven> {
        let offered = accepted.iter().find_map(|proof| Some((proof, self.first(proof.headers())?)));
        let (proof, shown) = offered.ok_or(Unproven::Anonymous)?;
        let secret = secret.expose();
        let is_secret = |text: &str| bool::from(text.trim().as_bytes().ct_eq(secret.as_bytes()));
        let signs_body = |text: &str| {
            hex::decode(text).is_ok_and(|tag| signs(&tag, secret.as_bytes(), &[self.body]))
        };
        let holds = match proof {
            Proof::Standard => self.has_standard_signature(shown, secret),
            Proof::HubSignature => shown.strip_prefix("sha256=").is_some_and(signs_body),
            Proof::Linear => signs_body(shown),
            Proof::GitlabToken => is_secret(shown),
            Proof::Bearer => shown.split_once(' ').is_some_and(|(scheme, text)| {
                scheme.eq_ignore_ascii_case("bearer") && is_secret(text)
            }),
        };
        // Anybody can sign with an empty secret.
        if !holds || secret.is_empty() {
            let message = "the delivery's signature or secret is wrong";
            return Err(Unproven::Wrong(Invalid::new(
                message,
                "give the sender and the hook the same secret",
            )));
        }
        match proof {
            Proof::Standard => {
                let seconds =
                    self.first(&["webhook-timestamp"]).and_then(|text| text.parse::<i64>().ok());
                check_time(
                    seconds.map(|seconds| seconds.saturating_mul(1000)),
                    now,
                    STANDARD_TOLERANCE,
                )
            }
            Proof::Linear => {
                let body: Value = serde_json::from_slice(self.body).unwrap_or_default();
                check_time(body["webhookTimestamp"].as_i64(), now, LINEAR_TOLERANCE)
            }
            _ => Ok(()),
        }
    }

    pub fn content(&self) -> Result<Content, Invalid> {
        // GitHub sends a form unless it is told otherwise.
        let form = self
            .body
            .starts_with(b"payload=")
            .then(|| url::form_urlencoded::parse(self.body).next());
        let json = form.flatten().map(|(_, payload)| payload);
        let json = json.as_ref().map_or(self.body, |payload| payload.as_bytes());
        nightdesk_rules::check_value_count(json)?;
        let body = match json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json).trim_ascii() {
            [] => Value::Null,
            json => serde_json::from_slice(json).map_err(|error| {
                Invalid::new(format!("the body is not JSON ({error})"), "have the sender send JSON")
            })?,
        };
        let named = || EVENT_KEYS.iter().find_map(|key| body.get(key)?.as_str());
        let standing = AUTHORED.iter().find_map(|part| body[part]["author_association"].as_str());
        Ok(Content {
            author_trusted: standing.map(|standing| TRUSTED_ASSOCIATIONS.contains(&standing)),
            id: self.first(&ID_HEADERS).map(|id| id_part(id, 200)),
            event: self.first(&EVENT_HEADERS).or_else(named).map(String::from),
            body,
        })
    }

    /// There are several while the sender changes its key.
    fn has_standard_signature(&self, signatures: &str, secret: &str) -> bool {
        let Ok(key) = BASE64_STANDARD.decode(secret.trim_start_matches("whsec_")) else {
            return false;
        };
        let header = |name| self.first(&[name]).unwrap_or_default().as_bytes();
        let signed = [header("webhook-id"), b".", header("webhook-timestamp"), b".", self.body];
        let mut tags = signatures
            .split(' ')
            .filter_map(|one| BASE64_STANDARD.decode(one.strip_prefix("v1,")?).ok())
            .take(8);
        !key.is_empty() && tags.any(|tag| signs(&tag, &key, &signed))
    }

    fn first(&self, names: &[&str]) -> Option<&str> {
        names
            .iter()
            .find_map(|name| self.headers.get(*name)?.to_str().ok().filter(|text| !text.is_empty()))
    }
}

/// Compares in constant time.
fn signs(tag: &[u8], key: &[u8], parts: &[&[u8]]) -> bool {
    Hmac::<Sha256>::new_from_slice(key)
        .is_ok_and(|mac| parts.iter().fold(mac, Mac::chain_update).verify_slice(tag).is_ok())
}

fn check_time(signed_millis: Option<i64>, now: Time, tolerance: Duration) -> Result<(), Unproven> {
    let signed = signed_millis.map(Time::from_millis);
    if signed.is_some_and(|signed| now.since(signed).max(signed.since(now)) <= tolerance) {
        return Ok(());
    }
    let message =
        format!("the delivery's signed time is missing, or over {tolerance} from this host's");
    Err(Unproven::Wrong(Invalid::new(message, "check both clocks, and have it sent again")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_secret_proves_nothing() {
        let verify = |secret: &str| {
            let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap();
            let tag = hex::encode(mac.chain_update(b"{}").finalize().into_bytes());
            let mut headers = HeaderMap::new();
            headers.insert("x-hub-signature-256", format!("sha256={tag}").parse().unwrap());
            let delivery = Delivery { headers: &headers, body: b"{}" };
            delivery.verify(&Proof::ALL, &Secret::new(secret), Time::default())
        };
        assert_eq!(verify("hunter2"), Ok(()));
        assert!(matches!(verify(""), Err(Unproven::Wrong(_))));
    }
}
