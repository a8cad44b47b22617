//! The Slack app's manifest, and checks that the app is set up correctly.

use nightdesk_rules::{InvalidValue, Time, truncate_chars};
use serde_json::Value;

use super::api::{Account, Client, SlackError};
use super::directory::{Channel, SlackUser};
use super::{list_at, text_at};

/// The manifest to paste into Slack's "Create an app from a manifest".
pub const MANIFEST: &str = include_str!("manifest.yaml");
/// The only optional scope. An app that never replies does not need it.
const POSTING_SCOPE: &str = "chat:write";

pub struct SetupCheck {
    pub account: Account,
    pub channels: Vec<Channel>,
}

impl Account {
    fn lacks(&self, scope: &str) -> bool {
        self.scopes.as_ref().is_some_and(|granted| !granted.iter().any(|name| name == scope))
    }

    /// Fails if a required scope is missing. Events would then lack names, or not arrive at all.
    pub fn check_scopes(&self) -> Result<(), InvalidValue> {
        let wanted = MANIFEST.lines().filter_map(|line| line.trim().strip_prefix("- "));
        let missing: Vec<_> = wanted
            .filter(|scope| scope.contains(':') && *scope != POSTING_SCOPE && self.lacks(scope))
            .collect();
        if !missing.is_empty() {
            return Err(InvalidValue::new(
                format!("the bot token lacks the scopes {}", missing.join(", ")),
                "add them under OAuth & Permissions in the app's settings, and reinstall the app",
            ));
        }
        Ok(())
    }

    pub fn can_post(&self) -> bool {
        !self.lacks(POSTING_SCOPE)
    }
}

impl Client {
    /// Tests both tokens and the scopes, bypassing the cache. It opens no socket, because a second
    /// socket would receive some of the events.
    pub async fn check_setup(&self) -> Result<SetupCheck, InvalidValue> {
        let account = self.fetch_account().await?;
        account.check_scopes()?;
        self.socket_address().await?;
        let channels = self.channels(Time::default()).await?;
        Ok(SetupCheck { account, channels })
    }

    /// Finds a user by member id, or by a name that only one user has.
    pub async fn find_user(&self, input: &str) -> Result<SlackUser, InvalidValue> {
        let account = self.account().await?;
        let wanted = input.trim().trim_start_matches('@');
        let is_id = wanted.starts_with(['U', 'W'])
            && wanted.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
        let users = if is_id {
            match self.call("users.info", &[("user", wanted)]).await {
                Err(SlackError::Refused(_) | SlackError::Gone(_)) => Vec::new(),
                response => vec![response?["user"].clone()],
            }
        } else {
            let mut users = self.list("users.list", &[], "members", Time::default()).await?;
            users.retain(|user| {
                let profile = &user["profile"];
                let names = [(user, "name"), (profile, "display_name"), (profile, "real_name")];
                let mut names = names.into_iter().filter_map(|(object, key)| text_at(object, key));
                names.any(|name| name.to_lowercase() == wanted.to_lowercase())
            });
            users
        };
        only_human(&users, account).ok_or_else(|| {
            InvalidValue::new(
                format!(
                    "`{}` does not match exactly one user in {}",
                    truncate_chars(input, 60),
                    account.team
                ),
                "use your member ID, from the ⋮ menu of your Slack profile",
            )
        })
    }

    /// Returns the workspace's only human user, if it has exactly one.
    pub async fn only_user(&self) -> Option<SlackUser> {
        let page = self.call("users.list", &[("limit", "200")]).await.ok()?;
        if text_at(&page["response_metadata"], "next_cursor").is_some() {
            return None;
        }
        only_human(list_at(&page, "members"), self.account().await.ok()?)
    }
}

fn only_human(users: &[Value], account: &Account) -> Option<SlackUser> {
    let active = users.iter().filter(|user| user["deleted"] != true);
    let mut humans = active
        .filter_map(|user| SlackUser::read(user, account))
        .filter(|user| user.bot_id.is_none());
    match (humans.next(), humans.next()) {
        (Some(user), None) => Some(user),
        _ => None,
    }
}
