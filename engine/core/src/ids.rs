//! Ids that the API does not show.

use nightdesk_mobile_schema::{Purpose, RunId, TaskId};
use serde::{Deserialize, Serialize};

use crate::sql::stored_as_number;

/// An event's place in the order in which events were stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct EventSeq(pub(crate) i64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HoldId(i64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PromptId(pub(crate) i64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct WorktreeId(pub(crate) i64);

stored_as_number!(EventSeq, HoldId, PromptId, WorktreeId);

/// One step of one run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct StepRef {
    pub run: RunId,
    pub position: u32,
}

/// One turn of an adviser.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AdviserTurn {
    pub task: TaskId,
    pub purpose: Purpose,
    pub prompt: PromptId,
    /// The step that waits for this turn. `None` if the turn answers the user.
    pub step: Option<StepRef>,
}
