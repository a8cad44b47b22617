//! Apple's push service, which reaches only the native apps of the team that owns the key.

use std::error::Error as _;
use std::sync::Mutex;

use apns_h2::request::payload::PayloadLike;
use apns_h2::{
    Client, ClientConfig, CollapseId, Endpoint, Error, ErrorReason, NotificationOptions, Priority,
    PushType, Response,
};
use nightdesk_rules::{Duration, Invalid};
use serde::Serialize;

use super::{Envelope, KEPT_FOR, Sent, seconds};
use crate::digest::digest;
use crate::lock::lock;
use crate::secret::Secret;

pub const PAYLOAD_BYTES: usize = 4096;
const ANSWER_TIMEOUT: Duration = Duration::seconds(45);
/// While a request waits. It finds out a connection that died while the host slept.
const PING_AFTER: Duration = Duration::seconds(10);
/// What Apple asks for after a 5xx.
const OUTAGE_WAIT: Duration = Duration::minutes(15);

pub struct Account {
    /// The text of the `.p8` file.
    pub key: Secret,
    pub key_id: String,
    pub team_id: String,
    pub bundle_id: String,
}

pub struct Apns {
    account: Account,
    /// For production and the sandbox. Apple throttles a sender that signs or connects anew often.
    clients: Mutex<[Client; 2]>,
}

pub struct Device {
    token: String,
    sandbox: bool,
}

impl Device {
    pub fn new(token: &str, sandbox: bool) -> Result<Self, Invalid> {
        if !hex::decode(token).is_ok_and(|bytes| (16..=200).contains(&bytes.len())) {
            let fix = "send the token's bytes in hex, with nothing between them";
            return Err(Invalid::new("`token` is not a device token", fix));
        }
        Ok(Self { token: token.into(), sandbox })
    }
}

impl Apns {
    /// It sends nothing, and blocks while it reads the system's certificates.
    pub fn new(account: Account) -> Result<Self, Invalid> {
        let clients = Mutex::new([client(&account, false)?, client(&account, true)?]);
        Ok(Self { account, clients })
    }

    pub async fn send(&self, to: &Device, payload: &str, envelope: &Envelope) -> Sent {
        let collapse_id = digest(&envelope.collapse_key);
        let options = NotificationOptions {
            apns_topic: Some(&self.account.bundle_id),
            apns_push_type: Some(PushType::Alert),
            apns_priority: Some(Priority::High),
            apns_expiration: seconds(envelope.now + KEPT_FOR).try_into().ok(),
            apns_collapse_id: CollapseId::new(&collapse_id).ok(),
            ..NotificationOptions::default()
        };
        let at = usize::from(to.sandbox);
        let kept = lock(&self.clients)[at].clone();
        match kept.send(Request { token: &to.token, payload, options }).await {
            Ok(_) => Sent::Done,
            Err(Error::ResponseError(response)) => {
                if reason(&response) == Some(&ErrorReason::ExpiredProviderToken)
                    && let Ok(fresh) = client(&self.account, to.sandbox)
                {
                    lock(&self.clients)[at] = fresh;
                }
                judge(&response)
            }
            Err(error) => {
                let deepest = std::iter::successors(error.source(), |&error| error.source()).last();
                let cause = deepest.map_or_else(|| error.to_string(), ToString::to_string);
                Sent::Retry {
                    after: None,
                    why: format!("no answer from APNs ({cause}): check the network"),
                }
            }
        }
    }
}

fn client(account: &Account, sandbox: bool) -> Result<Client, Invalid> {
    let config = ClientConfig {
        request_timeout: Some(ANSWER_TIMEOUT.into()),
        http2_keep_alive_interval: Some(PING_AFTER.into()),
        http2_keep_alive_while_idle: false,
        ..ClientConfig::new(if sandbox { Endpoint::Sandbox } else { Endpoint::Production })
    };
    Client::token(account.key.expose().as_bytes(), &account.key_id, &account.team_id, config)
        .map_err(|error| {
            let fix = "check that `apns.key_file` is the .p8 file from Apple";
            Invalid::new(format!("APNs cannot be set up ({error})"), fix)
        })
}

fn reason(response: &Response) -> Option<&ErrorReason> {
    response.error.as_ref().map(|body| &body.reason)
}

/// By the status, since the library knows no reason that is newer than itself.
fn judge(response: &Response) -> Sent {
    let said = reason(response).map(|reason| format!(" ({reason:?})")).unwrap_or_default();
    let why = |fix: &str| format!("APNs answered {}{said}: {fix}", response.code);
    match (response.code, reason(response)) {
        (410, _) => {
            Sent::Gone { why: why("open the app on that device, so that it subscribes again") }
        }
        (500.., _) => Sent::Retry { after: Some(OUTAGE_WAIT), why: why("wait for it to recover") },
        (429, _) | (_, Some(ErrorReason::IdleTimeout)) => {
            Sent::Retry { after: None, why: why("wait") }
        }
        (_, Some(ErrorReason::ExpiredProviderToken)) => {
            Sent::Retry { after: None, why: why("check this host's clock") }
        }
        (403, _) => Sent::Refused { why: why("check the key and the ids under [apns]") },
        _ => Sent::Refused {
            why: why("check `apns.bundle_id`, and that only a development build says `sandbox`"),
        },
    }
}

#[derive(Debug, Serialize)]
struct Request<'a> {
    token: &'a str,
    payload: &'a str,
    #[serde(skip)]
    options: NotificationOptions<'a>,
}

impl PayloadLike for Request<'_> {
    fn to_json_string(&self) -> Result<String, Error> {
        Ok(self.payload.into())
    }

    fn get_device_token(&self) -> &str {
        self.token
    }

    fn get_options(&self) -> &NotificationOptions<'_> {
        &self.options
    }
}
