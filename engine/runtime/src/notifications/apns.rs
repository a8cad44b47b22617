//! Pushes to native apps on Apple's devices.

use nightdesk_config::{ApnsSettings, Config, expand_home};
use nightdesk_connectors::Secret;
use nightdesk_connectors::push::apns::{Account, Apns, Device, MAX_PAYLOAD_BYTES};
use nightdesk_connectors::push::{PushOutcome, fit_payload};
use nightdesk_core::devices::NewSubscription;
use nightdesk_core::push_delivery::Message;
use nightdesk_core::{Error, Result};
use nightdesk_mobile_schema::{ApnsPayload, ApnsSubscription, Aps, ApsAlert, PushVerb};
use nightdesk_rules::InvalidValue;
use serde_json::json;

use super::channels::{Channel, envelope, parse_address, required_link};
use crate::Engine;

fn settings(config: &Config) -> Result<&ApnsSettings, InvalidValue> {
    let fix = "add [apns] to config.toml, with the key of the team that built the app";
    config.apns.as_ref().ok_or_else(|| InvalidValue::new("APNs is not set up", fix))
}

pub(super) fn check_subscription(
    subscription: &ApnsSubscription,
    config: &Config,
) -> Result<NewSubscription> {
    Device::new(&subscription.token, subscription.sandbox)?;
    settings(config).map_err(Error::Conflict)?;
    let address = json!(subscription).to_string();
    Ok(NewSubscription {
        channel: Channel::Apns.into(),
        address,
        is_address_reusable: true,
        origin: None,
    })
}

pub(super) async fn connect(engine: &Engine) -> Result<Apns, InvalidValue> {
    let ApnsSettings { key_file, key_id, team_id, bundle_id } =
        settings(&engine.live().config)?.clone();
    let path = engine.home().folder().join(expand_home(&key_file));
    let key = tokio::fs::read_to_string(&path).await.map(Secret::new);
    let key = key.map_err(|error| {
        InvalidValue::new(
            format!("cannot read {} ({error})", path.display()),
            "fix `apns.key_file`",
        )
    })?;
    let connecting =
        tokio::task::spawn_blocking(|| Apns::new(Account { key, key_id, team_id, bundle_id }));
    connecting.await.map_err(|error| InvalidValue::new(error.to_string(), "restart the daemon"))?
}

pub(super) async fn send(
    engine: &Engine,
    sender: &Apns,
    message: &Message,
) -> Result<PushOutcome, InvalidValue> {
    let ApnsSubscription { token, sandbox } = parse_address(message)?;
    // An app declares its buttons beforehand, by category.
    let verbs = message.data.actions.iter().map(|action| action.verb);
    let category =
        if verbs.eq([PushVerb::Accept, PushVerb::Dismiss]) { message.kind } else { None };
    let payload = fit_payload(&message.body, MAX_PAYLOAD_BYTES, |body| {
        let alert = ApsAlert { title: message.title.clone(), body };
        let aps = Aps { alert, badge: message.badge, sound: "default".into(), category };
        json!(ApnsPayload { aps, url: required_link(engine, message), data: message.data.clone() })
            .to_string()
    });
    Ok(sender.send(&Device::new(&token, sandbox)?, &payload, &envelope(message)).await)
}
