//! What became of an event under a rule, and why.

use serde::{Deserialize, Serialize};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    utoipa::ToSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Skipped,
    Blocked,
    Running,
    Waiting,
    Ran,
    Failed,
    Cancelled,
    DryRun,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    utoipa::ToSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    // Skipped.
    Paused,
    MeUnknown,
    Condition,
    Debounced,
    Duplicate,
    Overlap,
    // Blocked.
    Untrusted,
    Loop,
    QuietHours,
    Throttled,
    Autonomy,
    TasksPerDay,
    ReviewLimit,
    Budget,
    NoProject,
    // Waiting.
    Debounce,
    Answer,
    Agent,
    Checks,
    Service,
    Sandbox,
    // Failed.
    Interrupted,
    CommandFailed,
    Timeout,
    AgentMissing,
    SignedOut,
    AgentFailed,
    NoTask,
    Worktree,
    Settings,
    BadValue,
    ServiceFailed,
    Stalled,
    ChecksFailed,
    NewCommit,
    TurnLimit,
    Unfinished,
    BadToolCall,
    // Failed at a guardrail.
    CostLimit,
    TimeLimit,
    FileLimit,
    DeniedPath,
    ChangesUnknown,
    CiChanged,
    // Cancelled.
    Dismissed,
    Stopped,
    RuleOff,
}

impl Reason {
    /// Whether a run that is blocked for this reason goes to a person, whatever its rule says.
    pub fn always_asks(self) -> bool {
        matches!(self, Self::Untrusted | Self::Loop | Self::NoProject)
    }

    /// Whether a run that fails for this reason was stopped by a limit, and can be let go on.
    pub fn is_limit(self) -> bool {
        matches!(
            self,
            Self::Autonomy
                | Self::Budget
                | Self::CostLimit
                | Self::TimeLimit
                | Self::FileLimit
                | Self::DeniedPath
                | Self::ChangesUnknown
                | Self::CiChanged
                | Self::RuleOff
        )
    }
}

/// A reason, with the sentence that a person reads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Why {
    pub reason: Reason,
    pub message: String,
    /// For `condition`: the first top-level key that failed.
    pub field: Option<String>,
}

impl Why {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), field: None }
    }
}
