//! Browsers, and the app on a phone's home screen.

use std::sync::{Arc, Mutex, PoisonError};

use nightdesk_connectors::BoxFuture;
use nightdesk_connectors::push::web::{Key, PAYLOAD_BYTES, Subscription, WebPush};
use nightdesk_connectors::push::{Sent, fit};
use nightdesk_mobile_schema::{Role, WebPushNotification, WebPushPayload, WebPushSubscription};
use nightdesk_rules::Invalid;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Admitted, Channel, Sender, address_of, link_or_local};
use crate::config::Config;
use crate::engine::Engine;
use crate::error::Result;
use crate::outbox::message::Message;
use crate::outbox::{outcomes, recipients};
use crate::secrets::{self, Whereabouts};
use crate::store::Tx;

const NAME: &str = "web_push";

pub(super) const CHANNEL: Channel = Channel {
    name: NAME,
    in_settings: |_| None,
    settings: |config| json!(contact(config)),
    connect: |engine| Box::pin(connect(engine)),
};

/// Marks a payload as a declarative push message.
const DECLARATIVE: u16 = 8030;
/// Apple refuses a sender that names no contact, or one at localhost.
const NO_CONTACT: &str = "mailto:nightdesk@example.com";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct WebPushSettings {
    /// Push services that devices may subscribe at, beside those of the common browsers.
    hosts: Vec<String>,
}

fn contact(config: &Config) -> String {
    config.phone_address().filter(|url| url.starts_with("https:")).unwrap_or(NO_CONTACT.into())
}

fn parse(
    WebPushSubscription { endpoint, keys }: &WebPushSubscription,
) -> Result<Subscription, Invalid> {
    Subscription::new(endpoint, &keys.p256dh, &keys.auth)
}

pub(super) fn admit(given: &WebPushSubscription, role: Role, config: &Config) -> Result<Admitted> {
    let subscription = parse(given)?;
    // A device that may run commands on this host gains nothing by posting to it.
    if !(role == Role::Control && subscription.is_loopback()) {
        subscription.check_host(&config.web_push.hosts)?;
    }
    Ok(Admitted { channel: NAME, address: json!(given).to_string(), may_return: false })
}

async fn connect(engine: &Engine) -> Result<Arc<dyn Sender>, Invalid> {
    Ok(Arc::new(WebPush::new(engine.web_push_key().await?, contact(&engine.live().config))))
}

impl Sender for WebPush {
    fn send<'a>(
        &'a self,
        engine: &'a Engine,
        message: &'a Message,
    ) -> BoxFuture<'a, Result<Sent, Invalid>> {
        Box::pin(async move {
            let payload = fit(&message.body, PAYLOAD_BYTES, |body| {
                let notification = WebPushNotification {
                    title: message.title.clone(),
                    body,
                    navigate: link_or_local(engine, message),
                    tag: message.envelope.collapse_key.clone(),
                    app_badge: message.badge,
                    data: message.data.clone(),
                };
                json!(WebPushPayload {
                    web_push: DECLARATIVE,
                    app_badge: message.badge,
                    notification
                })
                .to_string()
            });
            Ok(WebPush::send(self, &parse(&address_of(message)?)?, &payload, &message.envelope)
                .await)
        })
    }
}

#[derive(Default)]
pub(in crate::outbox) struct KeyKeeper(Mutex<Option<Arc<Key>>>);

impl Engine {
    /// It is made on first use. One that cannot be read is never replaced, since every
    /// subscription is tied to it.
    pub(in crate::outbox) async fn web_push_key(&self) -> Result<Arc<Key>, Invalid> {
        let (engine, runtime) = (self.clone(), tokio::runtime::Handle::current());
        // On a thread, where a keychain may block and a caller that leaves cuts nothing short.
        let read_or_make = move || {
            let mut kept =
                engine.outbox.web_push_key.0.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(key) = kept.clone() {
                return Ok(key);
            }
            let unreadable = || {
                let file = engine.host.home.secrets().join(NAME);
                let fix = format!(
                    "unlock the keychain, or delete {}* and have every device subscribe again",
                    file.display()
                );
                Invalid::new("the key for Web Push cannot be read", fix)
            };
            let anywhere = Whereabouts { url: None, variable: None };
            let stored = match secrets::get(&engine.host, NAME, &anywhere) {
                Ok(Some(stored)) => stored,
                Ok(None) => {
                    let (made, store) = (Key::generate()?, engine.live().config.secret_store);
                    runtime
                        .block_on(engine.write(retire_all))
                        .and_then(|()| secrets::set(&engine.host, store, NAME, None, &made))
                        .map_err(|error| {
                            Invalid::new("no key for Web Push was made", error.to_string())
                        })?;
                    made
                }
                Err(_) => return Err(unreadable()),
            };
            Ok(kept.insert(Arc::new(Key::read(&stored).ok_or_else(unreadable)?)).clone())
        };
        let key = tokio::task::spawn_blocking(read_or_make).await;
        key.map_err(|error| Invalid::new(error.to_string(), "restart the daemon"))?
    }
}

/// There are some only if a home was restored without its secrets.
fn retire_all(tx: &mut Tx<'_>) -> Result<()> {
    let why =
        "the key for Web Push was lost: open the app on that device, so that it subscribes again";
    let recipients = recipients::reachable(tx.db, &tx.live.config)?;
    let mut subscribed = recipients.iter().filter(|one| one.lane.channel == NAME);
    subscribed.try_for_each(|device| outcomes::retire(tx, device, why))
}
