use nightdesk_rules::{
    Change, Description, Fire, Outcome, Problem, ProjectName, Reason, RuleId, Time, Tracker,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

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
    /// The name of the file in the home's `rules/` that holds it. Then only that file changes it.
    pub file: Option<String>,
    /// Why it was switched off, if that was said.
    pub off_reason: Option<String>,
    /// False if it cannot be switched on here. The first `warnings` then say why.
    pub runnable: bool,
    /// What keeps it, or would keep it, from doing its job.
    pub warnings: Vec<String>,
    pub last_run: Option<LastRun>,
    /// For a schedule: the next five times.
    pub next_fires: Vec<Fire>,
}

words! {
    Author {
        Person,
        Agent,
        /// A file in the home's `rules/`.
        File,
    }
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

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RuleFilter {
    pub project: Option<String>,
    /// List the removed rules instead.
    pub removed: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RuleVersion {
    pub version: u32,
    #[schema(value_type = Object)]
    pub rule: Value,
    pub author: Author,
    pub created: Time,
    /// Whether it has ever been on.
    pub was_on: bool,
    /// From the version before.
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Restore {
    /// It is saved again, as the newest version.
    pub version: u32,
}

/// Why a rule does not fire.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Diagnosis {
    /// The most basic first. There is always one.
    pub findings: Vec<Finding>,
    /// The newest events that it turned away.
    pub turned_away: Vec<TurnedAway>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub kind: FindingKind,
    pub message: String,
}

words! {
    FindingKind {
        Off,
        /// Like a source that fails, or the master switch.
        Hindered,
        NoEvents,
        TurnedAway,
        /// What became of its newest run.
        LastRun,
    }
}

/// A file in the home's `rules/` that is not in force. Its last good version is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct BrokenFile {
    pub file: String,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct StarterChoice {
    /// By default the only project, or if there is not just one, `auto`.
    pub project: Option<String>,
    /// By default the first that is set up.
    #[param(inline)]
    pub tracker: Option<Tracker>,
}

/// What saving a rule would say.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct RuleCheck {
    /// It can be saved if there are none.
    pub problems: Vec<Problem>,
    /// Null if it has problems.
    pub description: Option<Description>,
    pub warnings: Vec<String>,
    pub next_fires: Vec<Fire>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EditRule {
    /// What should change, in your words.
    pub wish: String,
    /// Where the agent works. By default the rule's project, or else the first.
    pub project: Option<ProjectName>,
}
