use nightdesk_rules::{Outcome, Reason, RuleId, Time};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{ItemId, TaskId};

serial_id!(RunId);

/// What one rule did with one event.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub id: RunId,
    pub rule: RuleId,
    /// 0 for the dry run of a rule that was not saved like that.
    pub version: u32,
    /// The event's source.
    pub source: String,
    /// The event's id.
    pub event: String,
    /// What the event is about, in a line, if it says.
    pub about: Option<String>,
    /// Its ticket or message. Always http or https.
    pub url: Option<String>,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    pub message: Option<String>,
    pub created: Time,
    pub started: Option<Time>,
    pub ended: Option<Time>,
    /// For the steps of an accepted proposal: the run that proposed them.
    pub parent: Option<RunId>,
    /// The open Inbox item that it waits in.
    pub item: Option<ItemId>,
    #[serde(flatten)]
    pub cost: crate::Cost,
    /// Empty unless it has started.
    pub steps: Vec<RunStep>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RunStep {
    #[serde(rename = "type")]
    pub kind: String,
    pub state: StepState,
    /// What it gave.
    pub value: Option<String>,
    /// What it did, or why it failed.
    pub message: Option<String>,
    pub task: Option<TaskId>,
    #[serde(flatten)]
    pub cost: crate::Cost,
    pub started: Option<Time>,
    pub ended: Option<Time>,
}

words! {
    StepState {
        /// Not reached yet.
        Pending,
        /// Reached, and nothing has been done for it outside the daemon yet.
        Queued,
        Running,
        /// For an agent, an answer, checks or a service.
        Waiting,
        Done,
        PassedOver,
        Failed,
        Cancelled,
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RunFilter {
    pub rule: Option<String>,
    pub outcome: Option<Outcome>,
    /// Only the runs that wait in this Inbox item.
    #[param(value_type = Option<i64>)]
    pub item: Option<ItemId>,
}

/// What the rules did in this hour and the 23 before it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Activity {
    /// When the first hour began.
    pub since: Time,
    /// Those with a run in that time.
    pub rules: Vec<RuleActivity>,
    /// True if there were over 50,000 runs, and only the newest were counted.
    pub partial: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RuleActivity {
    pub rule: RuleId,
    /// 24, oldest first.
    pub hours: Vec<HourOfRuns>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
pub struct HourOfRuns {
    /// Those that are under way too.
    pub ran: u32,
    pub blocked: u32,
    pub failed: u32,
    /// Cancelled ones too. An event that fails a condition makes no run.
    pub skipped: u32,
}
