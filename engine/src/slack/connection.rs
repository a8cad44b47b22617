//! Connecting Slack, finding its tokens again, and checking them.

use std::sync::Arc;

use nightdesk_connectors::Secret;
use nightdesk_connectors::slack::{Client, DEFAULT_API_URL, Inspection, MANIFEST, Tokens};
use nightdesk_mobile_schema::{
    ConnectSlack, SlackChannel, SlackConnected, SlackManifest, SlackMember,
};
use nightdesk_rules::{Invalid, web_url};
use serde_json::{Value, json};
use url::Url;

use super::standing::{Setup, cannot_post, not_connected};
use super::{NAME, is_needed, me, service_failed};
use crate::config::Config;
use crate::engine::Engine;
use crate::error::Result;
use crate::secrets::Whereabouts;

/// The settings that say where Slack and its tokens are.
#[derive(Default, PartialEq)]
pub(super) struct Access {
    api_url: Option<Url>,
    app_token_env: Option<String>,
    bot_token_env: Option<String>,
}

impl Access {
    pub fn of(config: &Config) -> Self {
        config.slack.clone().map_or_else(Self::default, |slack| Self {
            api_url: slack.api_url,
            app_token_env: slack.app_token_env,
            bot_token_env: slack.bot_token_env,
        })
    }

    fn api_url(&self) -> Result<Url, Invalid> {
        self.api_url.clone().map_or_else(|| web_url(DEFAULT_API_URL), Ok)
    }
}

impl Engine {
    pub fn slack_manifest(&self) -> SlackManifest {
        SlackManifest { manifest: MANIFEST.into() }
    }

    /// Nothing is stored until Slack has taken both tokens, and they have the scopes.
    pub async fn connect_slack(&self, request: ConnectSlack) -> Result<SlackConnected> {
        let (live, ConnectSlack { app_token, bot_token, api_url, me: typed }) =
            (self.live(), request);
        let api_url =
            api_url.as_deref().map_or_else(|| Access::of(&live.config).api_url(), web_url)?;
        let app = of_kind(app_token, "app_token", "xapp-")?;
        let bot = of_kind(bot_token, "bot_token", "xoxb-")?;
        // As one secret, so that a crash cannot leave half of a pair.
        let pair = Secret::new(format!("{} {}", app.expose(), bot.expose()));
        let client =
            Client::new(api_url.clone(), Tokens { app, bot }, Arc::new(self.clock.clone()))?;
        let Inspection { account, channels } = client.inspect().await.map_err(service_failed)?;
        let person = match (typed, me(&live)) {
            (Some(typed), _) => Some(client.find_person(&typed).await?),
            (None, Some(known)) => client.find_person(known).await.ok(),
            (None, None) => client.sole_person().await,
        };

        let address = api_url.as_str().trim_end_matches('/');
        let mut section = json!({"api_url": address, "app_token_env": null, "bot_token_env": null});
        if let Some(person) = &person {
            section["me"] = person.id.clone().into();
        }
        let token_kept_in = self.keep(NAME, section, Some((api_url, pair))).await?;
        let channels = channels.into_iter().filter(|channel| !channel.is_direct());
        let channels =
            channels.filter_map(|one| Some(SlackChannel { name: one.name?, id: one.id }));
        Ok(SlackConnected {
            warnings: Vec::from_iter((!account.can_post()).then(cannot_post)),
            workspace: account.team,
            bot: SlackMember { id: account.user_id, name: account.user },
            me: person.map(|person| SlackMember { id: person.id, name: person.name }),
            channels: channels.collect(),
            token_kept_in,
        })
    }

    /// Forgets Slack's settings and its tokens.
    pub async fn disconnect_slack(&self) -> Result<()> {
        self.keep(NAME, Value::Null, None).await.map(drop)
    }

    /// Tries Slack afresh. Gives what works, or what is wrong and its fix; or `None` if Slack is
    /// neither set up nor listened to.
    pub(crate) async fn check_slack(&self) -> Option<Result<String, Invalid>> {
        let client = match set_up(self).await.1 {
            Setup::Ready(client) => client,
            Setup::Unusable(why) => return Some(Err(why)),
            Setup::Absent | Setup::Unread => {
                return is_needed(&self.live()).then(|| Err(not_connected()));
            }
        };
        Some(client.inspect().await.and_then(|Inspection { account, channels }| {
            self.slack.send_modify(|standing| standing.channels = Some(channels));
            self.slack.borrow().finding(&account)
        }))
    }
}

/// A client with the tokens in force, and the settings that it was made from.
pub(super) async fn set_up(engine: &Engine) -> (Access, Setup) {
    let section = |config: &Config| {
        let access = Access::of(config);
        let at = Whereabouts { url: access.api_url().ok(), variable: None };
        (access, at)
    };
    let (access, kept) = engine.with_token(NAME, section).await;
    let token = |key: &str, variable: &Option<String>, position: usize| match variable {
        Some(name) => {
            let token = engine.host.variable(name).filter(|token| !token.trim().is_empty());
            token.map(|token| Some(Secret::new(token))).ok_or_else(|| {
                Invalid::new(
                    format!("the variable that `{key}` names under [slack] is not set"),
                    "set it and restart the daemon, or run `nightdesk connect slack`",
                )
            })
        }
        None => Ok(kept
            .clone()?
            .and_then(|pair| pair.expose().split(' ').nth(position).map(Secret::new))),
    };
    let setup = || {
        let app = token("app_token_env", &access.app_token_env, 0)?;
        let tokens = match (app, token("bot_token_env", &access.bot_token_env, 1)?) {
            (Some(app), Some(bot)) => Tokens { app, bot },
            (None, None) => return Ok(Setup::Absent),
            _ => {
                let fix = "set both `app_token_env` and `bot_token_env`, or run `nightdesk connect slack`";
                return Err(Invalid::new("Slack has only one of its two tokens", fix));
            }
        };
        let client = Client::new(access.api_url()?, tokens, Arc::new(engine.clock.clone()))?;
        Ok(Setup::Ready(Arc::new(client)))
    };
    let setup = setup().unwrap_or_else(Setup::Unusable);
    (access, setup)
}

fn of_kind(token: String, key: &str, prefix: &str) -> Result<Secret, Invalid> {
    Some(Secret::new(token)).filter(|token| token.expose().starts_with(prefix)).ok_or_else(|| {
        let fix =
            "the app-level token is under Basic Information, and the bot token under Install App";
        Invalid::new(format!("`{key}` does not start with `{prefix}`"), fix)
    })
}
