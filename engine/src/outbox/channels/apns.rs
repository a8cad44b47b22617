//! Native apps on Apple's devices.

use std::path::PathBuf;
use std::sync::Arc;

use nightdesk_connectors::push::apns::{Account, Apns, Device, PAYLOAD_BYTES};
use nightdesk_connectors::push::{Sent, fit};
use nightdesk_connectors::{BoxFuture, Secret};
use nightdesk_mobile_schema::{ApnsPayload, ApnsSubscription, Aps, ApsAlert, PushVerb};
use nightdesk_rules::Invalid;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Admitted, Channel, Sender, address_of, link_or_local};
use crate::config::{Config, with_home};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::outbox::message::Message;

const NAME: &str = "apns";

pub(super) const CHANNEL: Channel = Channel {
    name: NAME,
    in_settings: |_| None,
    settings: |config| json!(config.apns),
    connect: |engine| Box::pin(connect(engine)),
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ApnsSettings {
    /// The `.p8` file from Apple.
    #[schemars(length(min = 1))]
    key_file: PathBuf,
    #[schemars(length(min = 1))]
    key_id: String,
    #[schemars(length(min = 1))]
    team_id: String,
    /// The app's, like `com.example.desk`.
    #[schemars(length(min = 1))]
    bundle_id: String,
}

fn settings(config: &Config) -> Result<&ApnsSettings, Invalid> {
    let fix = "add [apns] to config.toml, with the key of the team that built the app";
    config.apns.as_ref().ok_or_else(|| Invalid::new("APNs is not set up", fix))
}

pub(super) fn admit(subscription: &ApnsSubscription, config: &Config) -> Result<Admitted> {
    Device::new(&subscription.token, subscription.sandbox)?;
    settings(config).map_err(Error::Conflict)?;
    Ok(Admitted { channel: NAME, address: json!(subscription).to_string(), may_return: true })
}

async fn connect(engine: &Engine) -> Result<Arc<dyn Sender>, Invalid> {
    let ApnsSettings { key_file, key_id, team_id, bundle_id } =
        settings(&engine.live().config)?.clone();
    let path = engine.host.home.config().with_file_name("").join(with_home(&key_file));
    let make = move || {
        let key = std::fs::read_to_string(&path).map(Secret::new).map_err(|error| {
            Invalid::new(
                format!("cannot read {} ({error})", path.display()),
                "mend `apns.key_file`",
            )
        })?;
        Apns::new(Account { key, key_id, team_id, bundle_id })
    };
    let made = tokio::task::spawn_blocking(make).await;
    Ok(Arc::new(made.map_err(|error| Invalid::new(error.to_string(), "restart the daemon"))??))
}

impl Sender for Apns {
    fn send<'a>(
        &'a self,
        engine: &'a Engine,
        message: &'a Message,
    ) -> BoxFuture<'a, Result<Sent, Invalid>> {
        Box::pin(async move {
            let ApnsSubscription { token, sandbox } = address_of(message)?;
            // An app declares its buttons beforehand, by category.
            let verbs = message.data.actions.iter().map(|action| action.verb);
            let is_yes_or_no = verbs.eq([PushVerb::Accept, PushVerb::Dismiss]);
            let payload = fit(&message.body, PAYLOAD_BYTES, |body| {
                let aps = Aps {
                    alert: ApsAlert { title: message.title.clone(), body },
                    badge: message.badge,
                    sound: "default".into(),
                    category: message.kind.filter(|_| is_yes_or_no),
                };
                let (url, data) = (link_or_local(engine, message), message.data.clone());
                json!(ApnsPayload { aps, url, data }).to_string()
            });
            Ok(Apns::send(self, &Device::new(&token, sandbox)?, &payload, &message.envelope).await)
        })
    }
}
