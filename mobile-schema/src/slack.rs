use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SlackManifest {
    /// YAML, for Slack's "Create an app from a manifest".
    pub manifest: String,
}

/// Has no `Debug`, since it holds secrets.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectSlack {
    /// The app-level token, `xapp-…`.
    pub app_token: String,
    /// The bot token, `xoxb-…`.
    pub bot_token: String,
    /// By default the one in the settings.
    pub api_url: Option<String>,
    /// Your member id, or your name there. By default the one in the settings, or the workspace's
    /// only person.
    pub me: Option<String>,
}

/// A Slack app that was tried, and works.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SlackConnected {
    pub workspace: String,
    pub bot: SlackMember,
    /// Who `"me"` is in rules, if that is known.
    pub me: Option<SlackMember>,
    /// The channels that the bot is in.
    pub channels: Vec<SlackChannel>,
    pub warnings: Vec<String>,
    /// Where the tokens are kept, in words.
    pub token_kept_in: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SlackMember {
    pub id: String,
    pub name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SlackChannel {
    pub id: String,
    pub name: String,
}
