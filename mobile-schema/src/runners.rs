use nightdesk_rules::Time;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An agent program that is configured in the settings.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Runner {
    pub name: String,
    /// `claude` or `acp`.
    pub protocol: String,
    pub paused: bool,
    /// `system` or `none`.
    pub sandbox: String,
    /// What Nightdesk cannot measure or enforce with this runner, one sentence per entry.
    pub caveats: Vec<String>,
    /// The accounts, in the order in which they are used. A runner with no configured accounts has
    /// one named `default`.
    pub accounts: Vec<Account>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Account {
    pub name: String,
    pub usage: Usage,
    /// When the account's usage limit resets. Null if `usage` is `free`.
    pub until: Option<Time>,
}

string_enum! {
    /// How close an account is to its usage limit.
    Usage {
        Free,
        /// New unattended tasks do not start on this account.
        NearLimit,
        AtLimit,
    }
}
