use nightdesk_rules::{ProjectName, RuleId, Time};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::RunId;

serial_id!(TaskId);

/// One conversation with an agent: at work in a worktree, or as an adviser that only reads.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    pub state: TaskState,
    /// What an adviser is asked for. Null for a task that works.
    pub purpose: Option<Purpose>,
    /// Null for an adviser.
    pub project: Option<ProjectName>,
    pub rule: RuleId,
    /// The run that started it.
    pub run: RunId,
    pub dedupe_key: Option<String>,
    pub runner: String,
    /// Which of the runner's accounts had its last turn.
    pub account: Option<String>,
    /// Null in a project that is no git repository.
    pub branch: Option<String>,
    /// The address of the pull request that `pr.open` made from that branch.
    pub pull_request: Option<String>,
    /// The folder that it works in. Null for an adviser.
    pub worktree: Option<String>,
    pub last_message: Option<String>,
    /// Why it is queued, or failed, or was stopped or closed.
    pub message: Option<String>,
    /// Calls to the model.
    pub turns: u32,
    #[serde(flatten)]
    pub cost: crate::Cost,
    pub created: Time,
    pub updated: Time,
}

words! {
    Purpose { Plan, Supervision, Playbook, Review, Draft }
}

words! {
    TaskState {
        /// It has a prompt, and waits for a free slot.
        Queued,
        Working,
        /// For an answer in the Inbox. It holds no slot meanwhile.
        Waiting,
        Idle,
        /// Its last turn failed. A follow-up starts it again.
        Failed,
        Closed,
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TranscriptLine {
    /// Rises from line to line.
    pub id: i64,
    pub time: Time,
    pub kind: LineKind,
    /// For a tool call: the tool.
    pub tool: Option<String>,
    pub text: String,
}

words! {
    LineKind {
        Prompt,
        Reply,
        ToolCall,
        ToolResult,
        ToolError,
        /// From the daemon.
        Note,
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FollowUp {
    pub text: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TaskFilter {
    /// Only tasks that are open, or with `false`, only closed ones.
    pub open: Option<bool>,
    pub project: Option<String>,
    /// List the advisers instead.
    pub advisers: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTask {
    pub project: ProjectName,
    pub prompt: String,
    /// The prompt's first line by default.
    pub title: Option<String>,
}

/// A file that differs from the commit at which the task's branch began, committed or not.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ChangedFile {
    pub path: String,
    /// Null for a binary file, and for one that git does not track yet.
    pub lines_added: Option<u32>,
    pub lines_removed: Option<u32>,
    pub untracked: bool,
}

/// How to continue a task's conversation in a terminal on the daemon's host.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Attachment {
    pub command: Vec<String>,
    pub folder: String,
    /// The variables of its runner and account, unless `command` starts a sandbox that has them.
    pub env: std::collections::BTreeMap<String, String>,
    /// No turn starts in its worktree before this. Ask again to hold it for longer.
    pub until: Time,
}
