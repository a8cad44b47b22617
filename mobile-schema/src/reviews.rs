use std::collections::BTreeMap;

use nightdesk_rules::action::ReviewMode;
use nightdesk_rules::{ProjectName, Time};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Cost, ItemId, Progress, RunId, TaskId};

serial_id!(ReviewId);

/// A topic before a panel. Models wrote the reviews, and code worked out all the rest.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Review {
    pub id: ReviewId,
    pub state: ReviewState,
    pub title: String,
    pub topic: String,
    pub mode: ReviewMode,
    pub run: RunId,
    /// The Inbox item in which it waits for you.
    pub item: Option<ItemId>,
    /// 1, or 2 once one more round was asked for.
    pub round: u32,
    /// Of both rounds.
    pub reviewers: Vec<Reviewer>,
    /// Each reviewer's newest word on each decision.
    pub findings: Vec<ReviewFinding>,
    /// The matrix: every decision that a finding names.
    pub decisions: Vec<Decision>,
    /// Why a person must rule. Empty if nobody needs to.
    pub reasons: Vec<String>,
    pub risk: Level,
    /// What the step gives.
    pub recommendation: String,
    pub open_questions: Vec<String>,
    pub next_actions: Vec<String>,
    pub can_take_another_round: bool,
    /// Oldest first.
    pub rulings: Vec<Ruling>,
    /// Why it failed or was cancelled.
    pub message: Option<String>,
    #[serde(flatten)]
    pub cost: Cost,
    pub created: Time,
}

words! {
    ReviewState {
        Reviewing,
        /// For your ruling.
        Waiting,
        Done,
        Failed,
        /// You aborted it, or cancelled its run.
        Cancelled,
    }
}

words! {
    #[derive(PartialOrd, Ord)]
    Level { Low, Medium, High }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Reviewer {
    /// Its runner and role, like `claude-architect`.
    pub name: String,
    pub role: String,
    pub runner: String,
    pub round: u32,
    pub state: Progress,
    /// Its conversation. Null if it could not start.
    pub task: Option<TaskId>,
    /// Why it failed.
    pub message: Option<String>,
    /// True if it failed by handing in nothing that could be read.
    pub unreadable: bool,
    pub summary: Option<String>,
    pub risk: Option<Level>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ReviewFinding {
    /// Like `claude-architect/1.2`: the reviewer, the round and its number.
    pub id: String,
    pub reviewer: String,
    pub round: u32,
    /// What is to be decided, if it is about one such thing.
    pub decision: Option<String>,
    /// What the reviewer would choose.
    pub option: Option<String>,
    pub claim: String,
    pub evidence: String,
    pub severity: Level,
    pub stance: Stance,
    /// From 0 to 1.
    pub confidence: f64,
}

words! {
    Stance {
        Recommend,
        /// The reviewer wants a person to look.
        Ask,
        Block,
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Decision {
    pub name: String,
    pub state: DecisionState,
    pub risk: Level,
    /// The best backed first.
    pub options: Vec<DecisionOption>,
    /// The ids of its findings: the positions.
    pub findings: Vec<String>,
}

words! {
    DecisionState {
        /// There is one option at most.
        Agreed,
        /// Most reviewers want one option, and nobody objects strongly.
        Outvoted,
        /// An open conflict.
        Open,
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DecisionOption {
    pub option: String,
    /// Those who back it. A finding that blocks backs nothing.
    pub reviewers: Vec<String>,
    /// The mean of the findings that name it.
    pub confidence: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRuling {
    pub verdict: Verdict,
    /// For `choose`: the option for each decision that you rule on. It may be one of your own.
    #[serde(default)]
    pub choices: BTreeMap<String, String>,
    pub note: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Ruling {
    pub verdict: Verdict,
    pub choices: BTreeMap<String, String>,
    pub note: Option<String>,
    pub time: Time,
}

words! {
    Verdict {
        /// Takes the recommendation, and lets the run go on.
        Approve,
        /// The same, with your choices.
        Choose,
        /// Records what must change. It goes on waiting.
        Revise,
        /// Snoozes it until the next working morning.
        Defer,
        /// Cancels the run.
        Abort,
        /// Once, for the reviewers in conflict.
        AnotherRound,
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewReview {
    /// Plain text: it is no template.
    pub topic: String,
    /// `architecture` by default.
    pub mode: Option<ReviewMode>,
    /// Names of runners, or `auto` (the default) or `all`.
    #[serde(default)]
    pub runners: Vec<String>,
    /// The project whose files the reviewers may read.
    pub project: Option<ProjectName>,
    /// For each reviewer, like `10m`.
    pub timeout: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ReviewFile {
    /// Relative, with `/`.
    pub path: String,
    pub text: String,
}
