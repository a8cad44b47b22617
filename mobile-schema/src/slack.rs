use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SlackManifest {
    /// YAML to paste into Slack's "Create an app from a manifest" form.
    pub manifest: String,
}

/// A request to connect a Slack app.
// Does not derive `Debug`, because it contains a secret.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectSlack {
    /// The app-level token, `xapp-…`.
    pub app_token: String,
    /// The bot token, `xoxb-…`.
    pub bot_token: String,
    /// The URL of Slack's API. Defaults to the URL in the settings.
    pub api_url: Option<String>,
    /// The user's Slack member id or name. Defaults to the value in the settings, or else to the
    /// workspace's only human member.
    pub me: Option<String>,
}

/// A Slack app whose connection test succeeded.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SlackConnected {
    pub workspace: String,
    pub bot: SlackMember,
    /// The member that `"me"` refers to in rules, if known.
    pub me: Option<SlackMember>,
    /// The channels that the bot is a member of.
    pub channels: Vec<SlackChannel>,
    pub warnings: Vec<String>,
    /// A description of where the tokens are stored.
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
