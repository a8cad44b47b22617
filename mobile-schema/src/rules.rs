use nightdesk_rules::{Description, Fire, Outcome, Reason, RuleId, Time};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::RunId;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SavedRule {
    pub id: RuleId,
    pub enabled: bool,
    pub version: u32,
    /// The rule as it was written.
    #[schema(value_type = Object)]
    pub rule: Value,
    pub description: Description,
    /// Who wrote this version.
    pub author: Author,
    pub updated: Time,
    /// Why it was switched off, if that was said.
    pub off_reason: Option<String>,
    /// What keeps it, or would keep it, from doing its job.
    pub warnings: Vec<String>,
    pub last_run: Option<LastRun>,
    /// For a schedule: the next five times.
    pub next_fires: Vec<Fire>,
}

words! {
    Author { Person, Agent }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct LastRun {
    pub id: RunId,
    pub outcome: Outcome,
    pub created: Time,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Enable {
    /// The version that you read. If the rule has changed since, it stays off.
    pub version: Option<u32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Disable {
    /// Shown beside the rule while it is off.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RunNow {
    /// The event's data. By default a ticket rule takes its query's newest ticket.
    #[schema(value_type = Option<Object>)]
    pub data: Option<Map<String, Value>>,
}

/// An event that a rule's trigger fits, and that started no run.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TurnedAway {
    /// The event's id.
    pub event: String,
    pub source: String,
    pub received: Time,
    /// The version that judged it. Null if the rule was off.
    pub version: Option<u32>,
    pub outcome: Outcome,
    pub reason: Reason,
    /// For `condition`: the first top-level key that failed.
    pub field: Option<String>,
    pub message: String,
}
