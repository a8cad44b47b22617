use nightdesk_rules::Time;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An agent program, as the settings describe it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Runner {
    pub name: String,
    /// `claude` or `acp`.
    pub protocol: String,
    pub paused: bool,
    /// `system` or `none`.
    pub sandbox: String,
    /// What Nightdesk cannot know or hold with this runner, a sentence each.
    pub caveats: Vec<String>,
    /// In the order in which they are used. One that lists none has `default`.
    pub accounts: Vec<Account>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Account {
    pub name: String,
    pub usage: Usage,
    /// When its usage limit resets, unless it is `free`.
    pub until: Option<Time>,
}

words! {
    Usage {
        Free,
        /// No new task starts on it unattended.
        NearLimit,
        AtLimit,
    }
}
