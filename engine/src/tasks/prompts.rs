//! What a task is told: its first prompt and its follow-ups, each in a turn of its own.

use nightdesk_mobile_schema::{RunId, TaskId, TaskState};
use nightdesk_rules::{HostPattern, Reason, RuleId};
use serde::{Deserialize, Serialize};

use super::{TaskRecord, fill_slots, set_state};
use crate::error::{Error, Result};
use crate::events::StoredEvent;
use crate::runs::{self, StepEnd, StepRef};
use crate::store::{Db, Json, Row, Tx, stored_as_number, stored_as_text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PromptId(i64);
stored_as_number!(PromptId);

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(super) enum PromptState {
    Queued,
    /// The agent may have it.
    Sent,
    Done,
    Failed,
    Cancelled,
}
stored_as_text!(PromptState);

/// What the step that sends a prompt lets the agent do during that turn.
#[derive(Debug, Clone, Default)]
pub(crate) struct Grants {
    pub allow: Vec<String>,
    pub hosts: Vec<HostPattern>,
}

pub(crate) struct NewPrompt {
    pub task: TaskId,
    pub text: String,
    pub grants: Grants,
    /// The step that sends it, unless a person does.
    pub from: Option<(RuleId, StepRef)>,
    /// A person sent it, or started or accepted its run, so it does not wait out a pause.
    pub by_hand: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Prompt {
    pub id: PromptId,
    pub task: TaskId,
    pub text: String,
    pub state: PromptState,
    pub step: Option<StepRef>,
    pub grants: Grants,
    pub delivered: bool,
    pub by_hand: bool,
    /// An earlier turn on it was cut short.
    pub resumes: bool,
    pub crashes: u32,
}

impl NewPrompt {
    pub fn queue(self, tx: &mut Tx<'_>) -> Result<PromptId> {
        let id = self.insert(tx, None)?;
        wake(tx, self.task).map(|()| id)
    }

    /// The prompt of another rule that brings this task the Slack post of `event`. One post can be
    /// a message and a mention.
    pub fn with_same_post(&self, db: Db<'_>, event: &StoredEvent) -> Result<Option<PromptId>> {
        const POSTS: [&str; 3] = ["slack.message", "slack.mention", "slack.dm"];
        if !POSTS.contains(&&*event.event.kind) || event.event.is_run_now() {
            return Ok(None);
        }
        let (channel, ts) = (event.data["channel"].as_str(), event.data["ts"].as_str());
        db.cell(
            "SELECT prompts.id FROM prompts CROSS JOIN runs ON runs.id = run CROSS JOIN events ON seq = event
             WHERE task = ? AND prompts.rule != ? AND (delivered OR +state IN ('queued', 'sent'))
               AND +type IN (SELECT value FROM json_each(?)) AND data ->> 'channel' = ? AND data ->> 'ts' = ?
             ORDER BY prompts.id",
            &[&self.task, &self.from.as_ref().map(|(rule, _)| rule), &Json(POSTS), &channel, &ts],
        )
    }

    /// If `original` reaches the agent, this prompt does not, and its step shares that turn.
    /// Gives how the step ends, if the turn is over already.
    pub fn queue_unless(
        self,
        tx: &mut Tx<'_>,
        original: Option<PromptId>,
    ) -> Result<Option<StepEnd>> {
        if let Some(original) = original
            && let Some(end) = Prompt::load(tx.db, original)?.shared_end(tx.db)?
        {
            return Ok(Some(end));
        }
        self.insert(tx, original)?;
        wake(tx, self.task).map(|()| None)
    }

    fn insert(&self, tx: &Tx<'_>, original: Option<PromptId>) -> Result<PromptId> {
        let (rule, step) = self.from.clone().unzip();
        let (run, position) = step.map(|step| (step.run, step.position)).unzip();
        tx.db.insert(
            "INSERT INTO prompts (task, text, state, rule, run, step, allow, hosts, by_hand, repeats, resumes)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
                 EXISTS (SELECT 1 FROM prompts WHERE run = ?5 AND step = ?6 AND task = ?1 AND text = ?2 AND delivered))",
            &[
                &self.task,
                &self.text,
                &PromptState::Queued,
                &rule,
                &run,
                &position,
                &Json(&self.grants.allow),
&Json(&self.grants.hosts),
                &self.by_hand,
                &original,
            ],
        )
    }
}

/// Sends a prompt whose turn failed once more.
pub(crate) fn queue_again(tx: &mut Tx<'_>, id: PromptId, failed_for: Option<Reason>) -> Result<()> {
    let prompt = Prompt::load(tx.db, id)?;
    let task = super::control::open_task(tx.db, prompt.task)?;
    if let Some((reason, step)) = failed_for.zip(prompt.step) {
        crate::guardrails::excuse(tx, reason, step.run, task.worktree)?;
    }
    let anew =
        "UPDATE prompts SET resumes = delivered, crashes = 0, worked = 0, by_hand = 1 WHERE id = ?";
    tx.db.run(anew, &[&id])?;
    prompt.set_state(tx, PromptState::Queued)?;
    wake(tx, prompt.task)
}

/// Puts a task at rest into the queue if it has a prompt to take, and fills the free slots.
pub(super) fn wake(tx: &mut Tx<'_>, task: TaskId) -> Result<()> {
    settle_repeats(tx, task)?;
    let at_rest =
        matches!(TaskRecord::load(tx.db, task)?.state, TaskState::Idle | TaskState::Failed);
    if at_rest && !unfinished(tx.db, task)?.is_empty() {
        set_state(tx, task, TaskState::Queued)?;
    }
    fill_slots(tx)
}

/// Ends the prompts whose original has had its turn, as that turn ended.
fn settle_repeats(tx: &mut Tx<'_>, task: TaskId) -> Result<()> {
    let select =
        "SELECT id, repeats FROM prompts WHERE task = ? AND +state = 'queued' AND repeats NOT NULL";
    for (id, original) in tx.db.rows(select, &[&task], |row| Ok((row.get(0)?, row.get(1)?)))? {
        let Some(end) = Prompt::load(tx.db, original)?.shared_end(tx.db)? else { continue };
        let prompt = Prompt::load(tx.db, id)?;
        prompt.set_state(tx, PromptState::Done)?;
        prompt.step.map(|step| runs::end_step(tx, step, end)).transpose()?;
    }
    Ok(())
}

/// Oldest first.
pub(super) fn unfinished(db: Db<'_>, task: TaskId) -> Result<Vec<Prompt>> {
    let select =
        "SELECT * FROM prompts WHERE task = ? AND +state IN ('queued', 'sent') ORDER BY id";
    db.rows(select, &[&task], Prompt::from_row)
}

/// What the task is for: its first prompt that was not taken back before the agent saw it.
pub(super) fn first(db: Db<'_>, task: TaskId) -> Result<Option<Prompt>> {
    let select =
        "SELECT * FROM prompts WHERE task = ? AND (delivered OR state != 'cancelled') ORDER BY id";
    db.row(select, &[&task], Prompt::from_row)
}

pub(super) fn any_delivered(db: Db<'_>, task: TaskId) -> Result<bool> {
    db.exists("SELECT 1 FROM prompts WHERE task = ? AND delivered", &[&task])
}

/// Whether an agent has yet to finish something that `run` told it.
pub(crate) fn has_unfinished_prompts(db: Db<'_>, run: RunId) -> Result<bool> {
    db.exists("SELECT 1 FROM prompts WHERE run = ? AND state IN ('queued', 'sent')", &[&run])
}

impl Prompt {
    pub fn load(db: Db<'_>, id: PromptId) -> Result<Self> {
        let prompt = db.row("SELECT * FROM prompts WHERE id = ?", &[&id], Self::from_row)?;
        prompt.ok_or_else(|| Error::not_found("prompt", id.0))
    }

    pub fn from_row(row: &Row<'_>) -> Result<Self> {
        let step = row.get::<Option<_>>("run")?.zip(row.get::<Option<_>>("step")?);
        Ok(Self {
            id: row.get("id")?,
            task: row.get("task")?,
            text: row.get("text")?,
            state: row.get("state")?,
            step: step.map(|(run, position)| StepRef { run, position }),
            grants: Grants {
                allow: row.get::<Json<_>>("allow")?.0,
                hosts: row.get::<Json<_>>("hosts")?.0,
            },
            delivered: row.get("delivered")?,
            by_hand: row.get("by_hand")?,
            resumes: row.get("resumes")?,
            crashes: row.get("crashes")?,
        })
    }

    /// Its task, speaking for the rule that sent it: that rule's wishes hold for this turn.
    pub fn task(&self, tx: &Tx<'_>) -> Result<TaskRecord> {
        let mut task = TaskRecord::load(tx.db, self.task)?;
        if let Some(step) = self.step {
            let rule = tx.run(step.run)?.rule;
            (task.rule, task.run) = (rule.id.clone(), step.run);
            (task.setup.notify, task.setup.inbox_on_done) = (rule.notify, rule.inbox_on_done);
        }
        Ok(task)
    }

    /// How a step that shares its turn ends, once it has had one.
    fn shared_end(&self, db: Db<'_>) -> Result<Option<StepEnd>> {
        let task = self.task;
        Ok(match self.state {
            PromptState::Done => Some(StepEnd {
                value: db.cell("SELECT last_message FROM tasks WHERE id = ?", &[&task])?,
                ..StepEnd::saying(format!("task {task} got this post from another rule"))
            }),
            PromptState::Failed | PromptState::Cancelled if self.delivered => {
                let message =
                    format!("task {task} got this post from another rule, and did not finish");
                Some(StepEnd::failed(Reason::AgentFailed, message))
            }
            _ => None,
        })
    }

    /// In milliseconds, with the other prompts of its run.
    pub fn worked(&self, db: Db<'_>) -> Result<i64> {
        let run = self.step.map(|step| step.run);
        Ok(db
            .cell("SELECT sum(worked) FROM prompts WHERE id = ? OR run = ?", &[&self.id, &run])?
            .unwrap_or_default())
    }

    pub fn worked_alone(&self, db: Db<'_>) -> Result<i64> {
        Ok(db.cell("SELECT worked FROM prompts WHERE id = ?", &[&self.id])?.unwrap_or_default())
    }

    pub fn charge(&self, tx: &Tx<'_>, cost_usd: Option<f64>) -> Result<()> {
        crate::spend::record(tx, &self.task(tx)?.rule, self.task, self.step, cost_usd)
    }

    pub fn set_state(&self, tx: &Tx<'_>, state: PromptState) -> Result<()> {
        tx.db.run("UPDATE prompts SET state = ? WHERE id = ?", &[&state, &self.id]).map(drop)
    }
}
