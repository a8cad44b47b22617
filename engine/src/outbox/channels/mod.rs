//! The ways to a phone. A new one is a module, and its line in [`CHANNELS`].

mod apns;
mod ntfy;
mod web_push;

use std::sync::Arc;

use nightdesk_connectors::BoxFuture;
use nightdesk_connectors::push::Sent;
use nightdesk_mobile_schema::{Role, Subscribe};
use nightdesk_rules::Invalid;
use serde::de::DeserializeOwned;

pub(crate) use self::apns::ApnsSettings;
pub(crate) use self::ntfy::NtfySettings;
pub(super) use self::web_push::KeyKeeper;
pub(crate) use self::web_push::WebPushSettings;
use super::message::Message;
use super::recipients::Recipient;
use crate::config::Config;
use crate::engine::Engine;
use crate::error::Result;

pub(super) const CHANNELS: &[Channel] = &[web_push::CHANNEL, apns::CHANNEL, ntfy::CHANNEL];

pub(super) struct Channel {
    /// It is stored, and shown.
    pub name: &'static str,
    /// The recipient that the settings name, on a channel that devices do not subscribe to.
    pub in_settings: fn(&Config) -> Option<Recipient>,
    /// The part of the settings that its sender is made from.
    settings: fn(&Config) -> serde_json::Value,
    connect: fn(&Engine) -> Connecting<'_>,
}

/// The making of a sender, which sends nothing.
type Connecting<'a> = BoxFuture<'a, Result<Arc<dyn Sender>, Invalid>>;

/// It tries once. An error is an address that cannot be used.
trait Sender: Send + Sync {
    fn send<'a>(
        &'a self,
        engine: &'a Engine,
        message: &'a Message,
    ) -> BoxFuture<'a, Result<Sent, Invalid>>;
}

/// A sender for each channel, kept for its open connections and signatures.
pub(super) struct Channels(Vec<tokio::sync::Mutex<Option<Kept>>>);

impl Default for Channels {
    fn default() -> Self {
        Self(CHANNELS.iter().map(|_| None.into()).collect())
    }
}

struct Kept {
    /// The settings, and the count of changes to secrets.
    made_from: (serde_json::Value, u64),
    sender: Arc<dyn Sender>,
}

impl Channels {
    pub async fn send(&self, engine: &Engine, message: &Message) -> Sent {
        match self.sender(engine, &message.to.lane.channel).await {
            Ok(sender) => {
                let sent = sender.send(engine, message).await;
                sent.unwrap_or_else(|invalid| Sent::Refused { why: invalid.to_string() })
            }
            Err(invalid) => Sent::Retry { after: None, why: invalid.to_string() },
        }
    }

    pub async fn check(&self, engine: &Engine, name: &str) -> Result<(), Invalid> {
        self.sender(engine, name).await.map(drop)
    }

    async fn sender(&self, engine: &Engine, name: &str) -> Result<Arc<dyn Sender>, Invalid> {
        let unknown = || Invalid::new(format!("there is no channel `{name}`"), "upgrade Nightdesk");
        let at = CHANNELS.iter().position(|channel| channel.name == name).ok_or_else(unknown)?;
        let mut kept = self.0[at].lock().await;
        let made_from =
            ((CHANNELS[at].settings)(&engine.live().config), *engine.secrets_changed.borrow());
        if let Some(kept) = kept.as_ref().filter(|kept| kept.made_from == made_from) {
            return Ok(kept.sender.clone());
        }
        let sender = (CHANNELS[at].connect)(engine).await?;
        Ok(kept.insert(Kept { made_from, sender }).sender.clone())
    }
}

/// A subscription that has been checked.
pub(super) struct Admitted {
    pub channel: &'static str,
    pub address: String,
    /// Whether its service may hand out the same address again, after dropping it.
    pub may_return: bool,
}

pub(super) fn admit(request: &Subscribe, role: Role, config: &Config) -> Result<Admitted> {
    match request {
        Subscribe::WebPush(subscription) => web_push::admit(subscription, role, config),
        Subscribe::Apns(subscription) => apns::admit(subscription, config),
    }
}

/// For a channel whose addresses are JSON.
fn address_of<T: DeserializeOwned>(message: &Message) -> Result<T, Invalid> {
    serde_json::from_str(&message.to.address).map_err(|_| {
        Invalid::new(
            "the stored subscription cannot be read",
            "switch pushes off and on in the app",
        )
    })
}

/// For a payload that must have a link: without a better one, the daemon's on its own host.
fn link_or_local(engine: &Engine, message: &Message) -> String {
    message
        .link()
        .unwrap_or_else(|| message.page_at(engine.door.get().map_or("", |door| &door.url)))
}
