use nightdesk_rules::{ProjectName, Reason, RuleId, Time};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Proposal, ReportId, ReviewId, RunId, TaskId};

serial_id!(ItemId);

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Item {
    pub id: ItemId,
    pub kind: ItemKind,
    /// Whether it waits for your word, as opposed to being for information.
    pub decision: bool,
    pub title: String,
    /// Plain text, which may come from a ticket or an agent.
    pub body: String,
    /// The ticket or message that it is about. Always http or https.
    pub url: Option<String>,
    pub rule: Option<RuleId>,
    /// For a `rule`: the version that accepting switches on.
    pub version: Option<u32>,
    pub project: Option<ProjectName>,
    /// Why its runs were blocked or failed.
    pub reason: Option<Reason>,
    /// How many runs are folded into it; 1 for any other item.
    pub count: u32,
    /// The oldest 100 of its runs, oldest first.
    pub runs: Vec<RunId>,
    pub task: Option<TaskId>,
    /// What accepting would do, in plain words.
    pub actions: Vec<String>,
    /// The prompt that accepting would start a task with.
    pub brief: Option<String>,
    /// Whether accepting takes an `answer`.
    pub needs_answer: bool,
    /// The answers to choose from.
    pub options: Vec<String>,
    /// What accepting with `always` would allow in the project from now on, if that is offered.
    pub always: Option<String>,
    /// For a connection that the sandbox refused: the host that accepting allows.
    pub host: Option<String>,
    /// When an agent's request is denied, unless you answer first.
    pub deadline: Option<Time>,
    /// If the Steward or a playbook proposed it.
    pub proposal: Option<Proposal>,
    /// The report that it tells of, or that its proposal came with.
    pub report: Option<ReportId>,
    pub review: Option<ReviewId>,
    pub created: Time,
    pub updated: Time,
    pub snoozed_until: Option<Time>,
    /// Null while it is open.
    pub resolution: Option<Resolution>,
    /// The reason for a dismissal or a withdrawal, or the answer to a question.
    pub remark: Option<String>,
}

words! {
    ItemKind {
        /// A version of a rule that an agent or a file wrote. Accepting switches it on.
        Rule,
        /// Accepting runs the prepared actions.
        Proposal,
        /// An `ask` step waits for the answer.
        Question,
        /// An agent waits, the sandbox refused a host, or a repository has commands of its own. Accepting allows, and dismissing denies.
        Permission,
        /// Accepting runs it anyway.
        Blocked,
        /// Accepting tries again from the step that failed, or goes on past the limit that stopped it.
        Failed,
        /// A task's last message.
        Finished,
        /// A panel waits for your ruling. Accepting approves, and dismissing aborts.
        Review,
        /// A playbook's report that you have not opened.
        Report,
        /// Something to know, with nothing to run.
        Notice,
    }
}

impl ItemKind {
    pub fn is_decision(self) -> bool {
        !matches!(self, Self::Failed | Self::Finished | Self::Report | Self::Notice)
    }
}

words! {
    Resolution {
        Accepted,
        Dismissed,
        Done,
        /// Its cause went away.
        Withdrawn,
        /// A proposal or an agent's request that nobody answered in time.
        Expired,
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Accept {
    /// Which of its runs to start. The oldest by default.
    pub runs: Option<Vec<RunId>>,
    /// For a question.
    pub answer: Option<String>,
    /// Replaces the prompt of the task that this starts.
    pub brief: Option<String>,
    /// Is added to that prompt.
    pub note: Option<String>,
    /// For an agent's request: allow the same in this project from now on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub always: bool,
    /// For a proposal that deletes something: you have read its `confirmation`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub confirm: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Dismiss {
    /// Kept with the item. An agent that is denied reads it.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MarkDone {
    /// What you did. It is kept with the item.
    pub note: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Snooze {
    /// 08:00 on the next working day by default.
    pub until: Option<Time>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DismissAll {
    /// Up to 500. Those that have been answered meanwhile are passed over.
    pub items: Vec<ItemId>,
    pub reason: Option<String>,
}

/// An item after it was accepted.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Accepted {
    #[serde(flatten)]
    pub item: Item,
    /// The runs that this started or let go on.
    pub started: Vec<RunId>,
}

words! {
    Shelf {
        Open,
        Snoozed,
        Answered,
        /// The proposals that their playbook withdrew or superseded in the last 24 hours.
        Cleared,
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InboxFilter {
    /// `open` by default.
    pub state: Option<Shelf>,
}
