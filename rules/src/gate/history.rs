//! What the gate needs to know of the past.

use serde_json::Value;

use crate::action::TaskCreate;
use crate::name::{ProjectName, RuleId};
use crate::policy::Policy;
use crate::rule::Rule;
use crate::template::Template;
use crate::time::{Duration, Time};

pub trait History {
    type Error;

    /// When the `nth` newest such mark of `rule` was made, counting from 1.
    fn marked_at(&self, rule: &RuleId, mark: &Mark, nth: u32) -> Result<Option<Time>, Self::Error>;

    /// Whether a run of `rule` has steps to go, or an agent that is not idle.
    fn is_working(&self, rule: &RuleId) -> Result<bool, Self::Error>;

    fn has_open_task(&self, address: &TaskAddress) -> Result<bool, Self::Error>;

    /// Tasks that rules have started since `start`, and those reserved for runs under way.
    fn tasks_since(&self, start: Time) -> Result<u32, Self::Error>;

    /// Finished tasks that are unanswered in the Inbox.
    fn awaiting_review(&self) -> Result<u32, Self::Error>;

    /// What agents have cost since `start`, in US dollars.
    fn spent_since(&self, start: Time) -> Result<f64, Self::Error>;
}

/// A note that something happened under a key, which matters for as long as `window`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mark {
    pub kind: MarkKind,
    pub key: String,
    pub window: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum MarkKind {
    Dedupe,
    Throttle,
    Ticket,
}

impl Mark {
    /// If `most` of these were made within the window: when the oldest of them leaves it.
    pub(super) fn full_until<H: History>(
        &self,
        most: u32,
        rule: &Rule,
        now: Time,
        past: &H,
    ) -> Result<Option<Time>, H::Error> {
        let oldest = past.marked_at(&rule.id, self, most)?;
        Ok(oldest.map(|made| made + self.window).filter(|leaves| *leaves > now))
    }
}

/// How a `task.create` step finds the open task that it follows up: by key, or else by branch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TaskAddress {
    pub project: Option<ProjectName>,
    pub key: Option<String>,
    pub branch: Option<String>,
}

impl TaskAddress {
    /// The address that a step names, once its templates are filled in.
    /// A branch of another repository leads to no task.
    pub(crate) fn of(rendered: &TaskCreate, rule: &Rule, data: &Value, policy: &Policy) -> Self {
        let text = |template: &Option<Template>| {
            template.as_ref().map(ToString::to_string).filter(|text| !text.is_empty())
        };
        let branch =
            text(&rendered.branch).filter(|name| !policy.is_foreign_branch(rule, data, name));
        Self { project: rule.project.clone(), key: text(&rendered.dedupe_key), branch }
    }

    /// Whether a step with this address would follow up the task that `other` started.
    pub(crate) fn reaches(&self, other: &Self) -> bool {
        let same = |ours: &Option<String>, theirs| ours.is_some() && ours == theirs;
        self.project == other.project
            && (same(&self.key, &other.key) || same(&self.branch, &other.branch))
    }
}
