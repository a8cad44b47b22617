use nightdesk_rules::{ProjectName, RuleId, Time};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use crate::{Cost, ItemId, Progress, RunId, TaskId};

serial_id!(ReportId);
serial_id!(DraftId);

/// What one run of a playbook found. A model wrote its title and its blocks.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub id: ReportId,
    /// `working` also while it answers feedback.
    pub state: Progress,
    pub rule: RuleId,
    /// True for a run that was saved as no rule.
    pub quick: bool,
    pub run: RunId,
    /// Its conversation with the model.
    pub task: TaskId,
    pub title: String,
    pub blocks: Vec<Block>,
    /// Why it waits, failed or was cancelled.
    pub message: Option<String>,
    /// The signals that dropped out, each with the reason.
    pub dropped_signals: Vec<String>,
    /// Until it is opened, or a newer one takes its place.
    pub unread: bool,
    pub proposals: Vec<ItemId>,
    pub takes_feedback: bool,
    /// Oldest first.
    pub feedback: Vec<GivenFeedback>,
    /// Calls to the model.
    pub turns: u32,
    #[serde(flatten)]
    pub cost: Cost,
    pub created: Time,
    pub ended: Option<Time>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Markdown { text: String },
    Figures { title: Option<String>, figures: Vec<Figure> },
    Table { title: Option<String>, columns: Vec<String>, rows: Vec<Vec<String>> },
    List { title: Option<String>, items: Vec<String> },
    Tasks { title: Option<String>, tasks: Vec<TaskId> },
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Figure {
    pub label: String,
    pub value: String,
    pub note: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReportFilter {
    pub rule: Option<String>,
    #[param(value_type = Option<i64>)]
    pub run: Option<RunId>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Feedback {
    pub note: String,
    /// Let it withdraw or supersede proposals, for this one turn.
    #[serde(default)]
    pub may_remove: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct GivenFeedback {
    pub note: String,
    pub may_remove: bool,
    pub time: Time,
}

/// A playbook that runs once, and only proposes.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct QuickRun {
    /// Plain text: it is no template.
    pub instructions: String,
    /// All of them by default.
    #[serde(default)]
    pub projects: Vec<ProjectName>,
    /// As in a `playbook` step.
    #[serde(default)]
    #[schema(value_type = Vec<Object>)]
    pub signals: Vec<Value>,
    /// By default `claude`, or if that is not installed, the first that is.
    pub runner: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SaveAsRule {
    /// No rule may have it yet.
    pub id: RuleId,
    pub name: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TemplateChoice {
    /// For the template that runs a project's tests. By default the first.
    pub project: Option<String>,
}

/// One thing that a playbook keeps from run to run.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Memory {
    pub name: String,
    /// Its line in the index.
    pub description: String,
    pub kind: MemoryKind,
    pub text: String,
}

impl Memory {
    /// In any case, since on some disks two names that differ only in that are one file.
    pub fn named<'a>(all: &'a [Self], name: &str) -> Option<&'a Self> {
        let exact = all.iter().find(|one| one.name == name);
        exact.or_else(|| all.iter().find(|one| one.name.eq_ignore_ascii_case(name)))
    }
}

words! {
    MemoryKind {
        /// About you.
        User,
        /// How you want the work done.
        Feedback,
        Project,
        /// Where something is found.
        Reference,
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMemory {
    /// By default what a head in `text` says, or what it was, or else the first line.
    pub description: Option<String>,
    /// Likewise, or else `project`.
    pub kind: Option<MemoryKind>,
    pub text: String,
}

/// What became of a playbook's newest 200 proposals.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct TrackRecord {
    pub open: u32,
    /// Started, and its task is still open.
    pub under_way: u32,
    pub merged: u32,
    /// Started, and its task was closed with nothing merged.
    pub abandoned: u32,
    /// Its link or its deletion was accepted.
    pub accepted: u32,
    pub done_by_hand: u32,
    pub dismissed: u32,
    pub superseded: u32,
    pub withdrawn: u32,
    pub expired: u32,
    /// As its next run reads it.
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDraft {
    /// The rule in a sentence, or what should change in `instructions`.
    pub wish: String,
    /// A playbook's instructions, to have them rewritten instead.
    pub instructions: Option<String>,
    /// By default `claude`, or if that is not installed, the first that is.
    pub runner: Option<String>,
}

/// What a model made of a wish. Nothing has been saved.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Draft {
    pub id: DraftId,
    pub state: Progress,
    pub run: RunId,
    /// A checked rule whose id was free. Saving it leaves it off.
    #[schema(value_type = Option<Object>)]
    pub rule: Option<Value>,
    /// For a rewrite.
    pub instructions: Option<String>,
    /// What the daemon took out of the draft or changed in it, and why.
    pub notes: Vec<String>,
    /// Why it waits, failed or was cancelled.
    pub message: Option<String>,
}
