use nightdesk_rules::Time;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Cost, ItemId, RunId, TaskId};

serial_id!(PlanId);

/// How the Steward is doing. Its settings are `steward` in `/v1/settings`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Steward {
    pub state: StewardState,
    /// Null if it plans only when asked to.
    pub schedule: Option<String>,
    pub next_plan: Option<Time>,
    /// The newest, also while it is being made.
    pub last_plan: Option<Plan>,
    /// What keeps it, or would keep it, from planning.
    pub warnings: Vec<String>,
}

words! {
    StewardState { Off, Idle, Planning, Supervising }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    pub id: PlanId,
    pub state: Progress,
    pub cause: PlanCause,
    pub run: RunId,
    /// Its conversation with the model. Null if it never came to one.
    pub task: Option<TaskId>,
    /// The plan itself, as Markdown that a model wrote.
    pub summary: Option<String>,
    /// Why it waits, failed or was cancelled.
    pub message: Option<String>,
    pub proposals: Vec<ItemId>,
    /// How many of them started by themselves.
    pub started: u32,
    /// How many tasks it flagged as needing you.
    pub flagged: u32,
    /// Null until it has ended.
    pub minutes: Option<f64>,
    /// Calls to the model.
    pub turns: u32,
    #[serde(flatten)]
    pub cost: Cost,
    pub created: Time,
    pub ended: Option<Time>,
}

words! {
    /// How far a model has come with something that it was asked for.
    Progress { Working, Done, Failed, Cancelled }
}

words! {
    PlanCause {
        /// "Plan now".
        Person,
        Schedule,
        /// A rule's `steward` step.
        Rule,
    }
}

/// What the Steward reads before it plans.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Briefing {
    pub text: String,
}

/// `STEWARD.md` or `memory.md`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct StewardFile {
    /// On the daemon's host.
    pub path: String,
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewText {
    /// Replaces all of it. It may be empty.
    pub text: String,
}
