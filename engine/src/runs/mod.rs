//! A run: what one rule does with one event, step by step and across restarts.

mod activity;
mod control;
mod read;
mod steps;

use std::sync::Arc;

use nightdesk_mobile_schema::{ItemId, RunId, StepState, TaskId};
use nightdesk_rules::{
    Action, Autonomy, Given, HostPattern, Outcome, PreviewedStep, ProjectName, Reason, Rule, Scope,
    Step, Template, Time, Why, preview,
};
use serde::{Deserialize, Serialize};

pub(crate) use self::control::{cut_short, look_again, recover, resume_due};
pub(crate) use self::read::{url_of, view};
pub use self::steps::{StepEnd, StepRef};
pub(crate) use self::steps::{Then, begin_again, blame, end_step};
use crate::error::{Error, Result};
use crate::events::StoredEvent;
use crate::holds::HoldId;
use crate::live::{Live, Versioned};
use crate::store::{Db, Json, Tx};
use crate::worktrees::WorktreeId;

/// A run in memory. Changes reach the database with [`RunRecord::save`].
#[derive(Debug)]
pub struct RunRecord {
    pub id: RunId,
    /// The version that it started with.
    pub rule: Arc<Rule>,
    pub version: u32,
    pub event: Arc<StoredEvent>,
    pub outcome: Outcome,
    pub why: Option<Why>,
    pub started: Option<Time>,
    pub ended: Option<Time>,
    pub(crate) item: Option<ItemId>,
    pub(crate) hold: Option<HoldId>,
    pub(crate) worktree: Option<WorktreeId>,
    pub(crate) reserved: u32,
    pub(crate) progress: Progress,
}

/// Stored as JSON.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Progress {
    /// For an accepted proposal: the step of the rule whose actions these are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal: Option<u32>,
    /// What was chosen for a rule that says `auto`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<ProjectName>,
    /// For the work that a model proposed: how far it may go. Its steps follow from that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rung: Option<Autonomy>,
    /// One of its advisers has read what an outsider wrote.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_read_outsiders: bool,
    pub steps: Vec<StepRecord>,
    #[serde(skip_serializing_if = "Given::is_empty")]
    pub given: Given,
    /// A person's go lets it pass the limit on tasks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub go: Option<Go>,
    /// What held it each time that a person accepted it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub excused: Vec<Reason>,
    /// The hosts that the user has allowed for its commands.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<HostPattern>,
    /// For a dry run: the source and id of the newest event that it tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tried: Option<(String, String)>,
}

/// What a person said on accepting a run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Go {
    pub brief: Option<String>,
    pub note: Option<String>,
    /// The step that they apply to: the first `task.create` that the run then reaches.
    pub step: Option<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StepRecord {
    pub kind: String,
    pub state: StepState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    /// What its executor keeps from one look to the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memo: Option<serde_json::Value>,
    pub started: Option<Time>,
    pub ended: Option<Time>,
}

impl Tx<'_> {
    pub fn run(&self, id: RunId) -> Result<RunRecord> {
        RunRecord::load(self.db, &self.live, id)
    }
}

impl RunRecord {
    /// Inserts a run that has yet to be judged or started.
    pub(crate) fn create(
        tx: &Tx<'_>,
        Versioned { rule, version }: Versioned,
        event: Arc<StoredEvent>,
        parent: Option<RunId>,
    ) -> Result<Self> {
        // Not an unfinished outcome, so the gate does not find the run in its own way.
        let outcome = Outcome::Blocked;
        let id = tx.db.insert(
            "INSERT INTO runs (rule, version, event, parent, outcome, created) VALUES (?, ?, ?, ?, ?, ?)",
            &[&rule.id, &version, &event.seq, &parent, &outcome, &tx.now],
        )?;
        let placed = tx.live.policy.place(&rule, &event.data);
        let project = placed.known_project().filter(|_| rule.is_unplaced()).cloned();
        Ok(Self {
            id,
            rule: placed,
            version,
            event,
            outcome,
            why: None,
            started: None,
            ended: None,
            item: None,
            hold: None,
            worktree: None,
            reserved: 0,
            progress: Progress { project, ..Progress::default() },
        })
    }

    pub(crate) fn load(db: Db<'_>, live: &Live, id: RunId) -> Result<Self> {
        let run = db.row("SELECT * FROM runs WHERE id = ?", &[&id], |row| {
            let Versioned { rule, version } =
                live.version(db, &row.get("rule")?, row.get("version")?)?;
            let message: Option<String> = row.get("message")?;
            let why = row.get::<Option<Reason>>("reason")?.zip(message);
            let Json::<Progress>(progress) = row.get("progress")?;
            Ok(Self {
                id,
                rule: match (progress.project.clone(), progress.rung) {
                    (Some(project), Some(rung)) => rule.for_proposal(project, rung),
                    (Some(project), None) => rule.placed_in(project),
                    (None, _) => rule,
                },
                version,
                event: Arc::new(StoredEvent::load(db, row.get("event")?)?),
                outcome: row.get("outcome")?,
                why: why.map(|(reason, message)| Why::new(reason, message)),
                started: row.get("started")?,
                ended: row.get("ended")?,
                item: row.get("item")?,
                hold: row.get("hold")?,
                worktree: row.get("worktree")?,
                reserved: row.get("reserved")?,
                progress,
            })
        })?;
        run.ok_or_else(|| Error::not_found("run", id))
    }

    pub(crate) fn save(&self, tx: &Tx<'_>) -> Result<()> {
        let Self { id, outcome, started, ended, item, hold, worktree, reserved, .. } = self;
        let (reason, message) = self.why.as_ref().map(|why| (why.reason, &why.message)).unzip();
        let progress = Json(&self.progress);
        tx.db.run(
            "UPDATE runs SET outcome = ?, reason = ?, message = ?, started = ?, ended = ?, item = ?,
                             hold = ?, worktree = ?, reserved = ?, progress = ?
             WHERE id = ?",
            &[outcome, &reason, &message, started, ended, item, hold, worktree, reserved, &progress, id],
        )?;
        Ok(())
    }

    pub(crate) fn place_in(&mut self, project: ProjectName) {
        self.rule = self.rule.placed_in(project.clone());
        self.progress.project = Some(project);
    }

    pub(crate) fn set(&mut self, outcome: Outcome, why: Option<Why>) {
        (self.outcome, self.why) = (outcome, why);
        let reason = self.why.as_ref().map(|why| tracing::field::display(why.reason));
        tracing::debug!(run = %self.id, rule = %self.rule.id, %outcome, reason, "a run changed");
    }

    /// Gives the run its last outcome, saves it, and lets go of what it held.
    pub(crate) fn end(
        &mut self,
        tx: &mut Tx<'_>,
        outcome: Outcome,
        why: Option<Why>,
    ) -> Result<()> {
        self.set(outcome, why);
        // The gate counts those that it blocks, since most of them do not end.
        if outcome != Outcome::Blocked {
            tx.tally.count_run(outcome);
        }
        (self.ended, self.hold, self.item) = (Some(tx.now), None, None);
        if std::mem::take(&mut self.reserved) > 0 {
            crate::holds::try_blocked_again(tx)?;
        }
        match outcome {
            Outcome::Failed => crate::inbox::fold_in(tx, self)?,
            _ => self.save(tx)?,
        }
        crate::notices::went_well(tx, self, None)?;
        self.worktree.map_or(Ok(()), |worktree| crate::worktrees::release(tx, worktree))
    }

    /// The steps that it goes through: the rule's, or those of one of its proposals.
    pub fn plan<'r>(&self, rule: &'r Rule) -> &'r [Step] {
        match self.progress.proposal {
            Some(position) => {
                rule.actions.get(position as usize).map_or(&[], |s| s.action.proposed())
            }
            None => &rule.actions,
        }
    }

    pub fn action(&self, position: u32) -> Option<&Action> {
        Some(&self.plan(&self.rule).get(position as usize)?.action)
    }

    /// Whether a person started or accepted it.
    pub fn is_by_hand(&self) -> bool {
        self.progress.go.is_some() || self.event.event.is_run_now()
    }

    /// Whether an outsider wrote its event, or something that one of its advisers has read.
    pub fn is_from_outside(&self) -> bool {
        self.progress.has_read_outsiders || self.event.data["author_trusted"] == false
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope { data: &self.event.data, given: Some(&self.progress.given) }
    }

    pub fn render(&self, template: &Template) -> String {
        template.render(self.rule.variables(self.scope()))
    }

    /// `None` if there is no template, or it comes out blank.
    pub fn render_any(&self, template: &Option<Template>) -> Option<String> {
        template.as_ref().map(|one| self.render(one)).filter(|text| !text.trim().is_empty())
    }

    /// What `steps` would do now, in plain words, and the prompt of the first task among them.
    pub(crate) fn outlook(&self, live: &Live, steps: &[Step]) -> (Vec<String>, Option<String>) {
        let previewed =
            preview(&self.rule, steps, self.scope(), live.policy.switches.me(&self.rule));
        let taken = previewed.iter().filter(|step| !step.passed_over);
        let brief = taken.clone().find_map(|PreviewedStep { step, .. }| match &step.action {
            Action::TaskCreate(task) => Some(task.prompt.to_string()),
            _ => None,
        });
        (taken.map(|previewed| previewed.step.describe()).collect(), brief)
    }

    /// The rule, and what the event is about.
    pub fn caption(&self) -> String {
        let rule = self.rule.title();
        self.event.caption().map_or_else(|| rule.to_owned(), |about| format!("{rule}: {about}"))
    }
}
