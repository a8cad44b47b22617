//! A client for Apple's push service (APNs). It can reach only the native apps of the team that
//! owns the key.

use std::error::Error as _;
use std::sync::Mutex;

use apns_h2::request::payload::PayloadLike;
use apns_h2::{
    Client, ClientConfig, CollapseId, Endpoint, Error, ErrorReason, NotificationOptions, Priority,
    PushType, Response,
};
use nightdesk_rules::{Duration, InvalidValue};
use serde::Serialize;

use super::{PushOptions, PushOutcome, TIME_TO_LIVE, seconds};
use crate::digest::digest;
use crate::lock::lock;
use crate::secret::Secret;

pub const MAX_PAYLOAD_BYTES: usize = 4096;
const RESPONSE_TIMEOUT: Duration = Duration::seconds(45);
/// The keep-alive interval during a request. It detects a connection that died while the host was
/// asleep.
const PING_INTERVAL: Duration = Duration::seconds(10);
/// The retry delay that Apple requires after a 5xx response.
const OUTAGE_RETRY_DELAY: Duration = Duration::minutes(15);

pub struct Account {
    /// The text of the `.p8` file.
    pub key: Secret,
    pub key_id: String,
    pub team_id: String,
    pub bundle_id: String,
}

pub struct Apns {
    account: Account,
    /// The production and sandbox clients. They are reused, because Apple throttles senders that
    /// often reconnect or sign a new token.
    clients: Mutex<[Client; 2]>,
}

pub struct Device {
    token: String,
    sandbox: bool,
}

impl Device {
    pub fn new(token: &str, sandbox: bool) -> Result<Self, InvalidValue> {
        if !hex::decode(token).is_ok_and(|bytes| (16..=200).contains(&bytes.len())) {
            let fix = "send the token in hex, with no separators";
            return Err(InvalidValue::new("`token` is not a device token", fix));
        }
        Ok(Self { token: token.into(), sandbox })
    }
}

impl Apns {
    /// Creates the clients. This sends no request, but blocks while it loads the system's
    /// certificates.
    pub fn new(account: Account) -> Result<Self, InvalidValue> {
        let clients = Mutex::new([client(&account, false)?, client(&account, true)?]);
        Ok(Self { account, clients })
    }

    pub async fn send(&self, to: &Device, payload: &str, envelope: &PushOptions) -> PushOutcome {
        let collapse_id = digest(&envelope.collapse_key);
        let options = NotificationOptions {
            apns_topic: Some(&self.account.bundle_id),
            apns_push_type: Some(PushType::Alert),
            apns_priority: Some(Priority::High),
            apns_expiration: seconds(envelope.now + TIME_TO_LIVE).try_into().ok(),
            apns_collapse_id: CollapseId::new(&collapse_id).ok(),
            ..NotificationOptions::default()
        };
        let index = usize::from(to.sandbox);
        let cached = lock(&self.clients)[index].clone();
        match cached.send(Request { token: &to.token, payload, options }).await {
            Ok(_) => PushOutcome::Done,
            Err(Error::ResponseError(response)) => {
                if reason(&response) == Some(&ErrorReason::ExpiredProviderToken)
                    && let Ok(fresh) = client(&self.account, to.sandbox)
                {
                    lock(&self.clients)[index] = fresh;
                }
                classify(&response)
            }
            Err(error) => {
                let root_cause =
                    std::iter::successors(error.source(), |&error| error.source()).last();
                let cause = root_cause.map_or_else(|| error.to_string(), ToString::to_string);
                PushOutcome::Retry {
                    after: None,
                    why: format!("no response from APNs ({cause}): check the network"),
                }
            }
        }
    }
}

fn client(account: &Account, sandbox: bool) -> Result<Client, InvalidValue> {
    let config = ClientConfig {
        request_timeout: Some(RESPONSE_TIMEOUT.into()),
        http2_keep_alive_interval: Some(PING_INTERVAL.into()),
        http2_keep_alive_while_idle: false,
        ..ClientConfig::new(if sandbox { Endpoint::Sandbox } else { Endpoint::Production })
    };
    Client::token(account.key.expose().as_bytes(), &account.key_id, &account.team_id, config)
        .map_err(|error| {
            let fix = "check that `apns.key_file` is the .p8 file from Apple";
            InvalidValue::new(format!("APNs cannot be set up ({error})"), fix)
        })
}

fn reason(response: &Response) -> Option<&ErrorReason> {
    response.error.as_ref().map(|body| &body.reason)
}

/// Classifies an error mainly by its status code, because the library cannot parse reasons that
/// Apple added after its release.
fn classify(response: &Response) -> PushOutcome {
    let detail = reason(response).map(|reason| format!(" ({reason:?})")).unwrap_or_default();
    let message = |fix: &str| format!("APNs returned {}{detail}: {fix}", response.code);
    match (response.code, reason(response)) {
        (410, _) => PushOutcome::Gone {
            why: message("open the app on that device, so that it subscribes again"),
        },
        (500.., _) => PushOutcome::Retry {
            after: Some(OUTAGE_RETRY_DELAY),
            why: message("wait for APNs to recover"),
        },
        (429, _) | (_, Some(ErrorReason::IdleTimeout)) => {
            PushOutcome::Retry { after: None, why: message("try again later") }
        }
        (_, Some(ErrorReason::ExpiredProviderToken)) => {
            PushOutcome::Retry { after: None, why: message("check this host's clock") }
        }
        (403, _) => PushOutcome::Refused { why: message("check the key and the ids under [apns]") },
        _ => PushOutcome::Refused {
            why: message("check `apns.bundle_id`, and that only development builds set `sandbox`"),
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
