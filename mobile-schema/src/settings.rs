use std::collections::BTreeMap;

use nightdesk_rules::ProjectName;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Settings {
    /// Where `config.toml` is, on the daemon's host.
    pub path: String,
    /// The settings in force, defaults included. The values of `env` tables are hidden.
    #[schema(value_type = Object)]
    pub settings: Value,
    /// Why the file, as it is now, is not in force.
    pub problem: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Project {
    pub name: ProjectName,
    pub path: String,
    pub remote: Option<String>,
    pub commands: BTreeMap<String, String>,
    /// What runs once in each new worktree.
    pub setup: Option<String>,
    pub suggested: SuggestedCommands,
}

/// The commands that a project's files point to, of those that it has not set.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SuggestedCommands {
    pub setup: Option<String>,
    pub test: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewProject {
    /// A git repository, or any other folder, on the daemon's host.
    pub path: String,
    /// Added to those that the project has.
    #[serde(default)]
    pub commands: BTreeMap<String, String>,
    /// Replaces the project's `setup`, if it is given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
}

/// Has no `Debug`, since it holds a secret.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectTracker {
    pub token: String,
    /// For a server of your own, or on Jira the gateway that a token with scopes needs. By default
    /// the one in the settings.
    pub api_url: Option<String>,
    /// Only for Jira: the site. With it, `api_url` and `email` are not taken from the settings.
    pub url: Option<String>,
    /// Only for Jira Cloud: whose token it is.
    pub email: Option<String>,
}

/// Has no `Debug`, since it holds a secret.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectNtfy {
    pub url: String,
    pub topic: String,
    pub token: Option<String>,
}

/// A service that was tried, and works.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Connected {
    pub name: String,
    /// Who you are there.
    pub login: Option<String>,
    /// Where the token is kept, in words.
    pub token_kept_in: Option<String>,
}
