//! An ntfy topic, which any number of phones may follow.

use std::sync::Arc;

use nightdesk_connectors::push::Sent;
use nightdesk_connectors::push::ntfy::{Button, Ntfy, Push};
use nightdesk_connectors::{BoxFuture, Secret};
use nightdesk_mobile_schema::{PushAction, PushAnswer};
use nightdesk_rules::Invalid;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::{Channel, Sender};
use crate::config::Config;
use crate::engine::Engine;
use crate::outbox::message::Message;
use crate::outbox::recipients::{Lane, Recipient};
use crate::secrets::Whereabouts;

const NAME: &str = "ntfy";

pub(super) const CHANNEL: Channel = Channel {
    name: NAME,
    in_settings,
    settings: |config| json!(config.ntfy),
    connect: |engine| Box::pin(connect(engine)),
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct NtfySettings {
    /// The server, like `https://ntfy.sh`.
    #[schemars(with = "String", url)]
    pub url: Url,
    /// What your phone subscribes to.
    pub topic: String,
    pub token_env: Option<String>,
    /// Whether pushes have buttons, which whoever reads the topic can press. True by default.
    pub buttons: Option<bool>,
}

fn in_settings(config: &Config) -> Option<Recipient> {
    let (settings, app_url) = (config.ntfy.as_ref()?, config.phone_address());
    Some(Recipient {
        lane: Lane::of(NAME, None),
        name: NAME.into(),
        address: format!("{} {}", settings.url, settings.topic),
        gets_buttons: app_url.is_some() && settings.buttons.unwrap_or(true),
        app_url,
        expired: None,
    })
}

async fn connect(engine: &Engine) -> Result<Arc<dyn Sender>, Invalid> {
    let section = |config: &Config| {
        let (url, variable) = config.ntfy.clone().map(|ntfy| (ntfy.url, ntfy.token_env)).unzip();
        (config.ntfy.clone(), Whereabouts { url, variable: variable.flatten() })
    };
    let (Some(settings), token) = engine.with_token(NAME, section).await else {
        return Err(Invalid::new("ntfy is not connected", "run `nightdesk connect ntfy`"));
    };
    Ok(Arc::new(Ntfy::new(settings.url, &settings.topic, token?)?))
}

impl Sender for Ntfy {
    fn send<'a>(
        &'a self,
        _: &'a Engine,
        message: &'a Message,
    ) -> BoxFuture<'a, Result<Sent, Invalid>> {
        let button = |action: &PushAction| {
            Some(Button {
                label: action.title.clone(),
                url: format!("{}{}", message.to.app_url.as_ref()?, PushAnswer::ROUTE),
                json: Secret::new(json!(PushAnswer { token: action.token.clone() }).to_string()),
            })
        };
        let push = Push {
            title: message.title.clone(),
            body: message.body.clone(),
            url: message.link(),
            collapse_key: message.envelope.collapse_key.clone(),
            urgent: message.data.item.is_some(),
            buttons: message.data.actions.iter().filter_map(button).collect(),
        };
        Box::pin(async move { Ok(Ntfy::send(self, &push).await) })
    }
}
