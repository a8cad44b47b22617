//! Advisers: tasks whose agent only reads, and speaks through the extension's tools.
//!
//! They queue, resume, cost and are stopped like any task. What they say goes to the extension.

use nightdesk_mobile_schema::{Cost, Purpose, TaskId, TaskState};
use nightdesk_rules::{Autonomy, Duration, ProjectName, Reason, Why, limits, shorten};
use nightdesk_workspace::{Backend, WorkspaceId};
use serde::{Deserialize, Serialize};

use super::control::open_task;
use super::prompts::{Grants, NewPrompt, Prompt, PromptId, PromptState};
use super::{NewTask, Setup, TaskRecord, find};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::runs::{RunRecord, StepRef};
use crate::store::{Db, Tx};
use crate::worktrees::{Workplace, WorktreeError};

pub struct NewAdviser {
    pub purpose: Purpose,
    pub title: String,
    pub prompt: String,
    pub runner: String,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub remit: Remit,
}

/// What an adviser may read, and how much it may do in one turn.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Remit {
    pub projects: Vec<ProjectName>,
    pub time_limit: Duration,
    /// Counted in tool calls, which every runner reports.
    pub most_turns: u32,
}

/// One turn of an adviser. Its token stands for this.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AdviserTurn {
    pub task: TaskId,
    pub purpose: Purpose,
    pub prompt: PromptId,
    /// The step that waits for it. `None` if it answers a person.
    pub step: Option<StepRef>,
}

impl NewAdviser {
    /// Gives why not, if its runner cannot run.
    pub fn start(
        self,
        tx: &mut Tx<'_>,
        run: &mut RunRecord,
        position: u32,
    ) -> Result<Result<TaskId, Why>> {
        let Self { purpose, title, prompt, runner, model, effort, remit } = self;
        if let Err(why) = tx.check_runner(&runner) {
            return Ok(Err(why));
        }
        let setup = Setup {
            runner,
            model,
            effort,
            allow: Vec::new(),
            hosts: Vec::new(),
            rung: Autonomy::Propose,
            most_at_once: None,
            inbox_on_done: false,
            notify: run.rule.notify,
            advice: Some(remit),
        };
        let title = shorten(&title, limits::NAME_CHARS);
        let task =
            NewTask { title, purpose: Some(purpose), dedupe_key: None, worktree: None, setup }
                .insert(tx, run)?;
        if let Some(record) = run.record(position) {
            record.task = Some(task);
        }
        let from = Some((run.rule.id.clone(), StepRef { run: run.id, position }));
        NewPrompt {
            task,
            text: prompt,
            grants: Grants::default(),
            from,
            by_hand: run.is_by_hand(),
        }
        .queue(tx)?;
        Ok(Ok(task))
    }
}

impl Remit {
    pub(super) fn out_of_turns(&self) -> Why {
        let message = format!(
            "the model went past its limit on tool calls ({}), and was stopped",
            self.most_turns
        );
        Why::new(Reason::TurnLimit, message)
    }
}

impl AdviserTurn {
    pub(super) fn of(task: &TaskRecord, prompt: &Prompt) -> Option<Self> {
        Some(Self { task: task.id, purpose: task.purpose?, prompt: prompt.id, step: prompt.step })
    }

    /// An agent is stopped only after its call that passes the limit, so that one must do nothing.
    pub fn check_may_call(&self, db: Db<'_>, nth: u32) -> Result<()> {
        match TaskRecord::load(db, self.task)?.setup.advice {
            Some(remit) if nth > remit.most_turns => {
                Err(Error::forbidden("you have made all the tool calls that you may", "stop"))
            }
            _ => Ok(()),
        }
    }

    /// An agent that has been told to stop may still call a tool before it does.
    pub fn check_is_under_way(&self, db: Db<'_>) -> Result<()> {
        match Prompt::load(db, self.prompt)?.state {
            PromptState::Sent => Ok(()),
            _ => Err(Error::conflict("your turn has been stopped", "do nothing more")),
        }
    }
}

impl Tx<'_> {
    /// Gives an adviser one more turn on a person's word, for `step` if one waits for it.
    pub fn ask_adviser(
        &mut self,
        task: TaskId,
        step: Option<StepRef>,
        text: String,
    ) -> Result<PromptId> {
        let rule = open_task(self.db, task)?.rule;
        NewPrompt {
            task,
            text,
            grants: Grants::default(),
            from: step.map(|step| (rule, step)),
            by_hand: true,
        }
        .queue(self)
    }

    /// For an adviser that nobody will talk to again.
    pub fn close_adviser(&mut self, task: TaskId, why: &str) -> Result<()> {
        match find(self.db, task)? {
            Some(open) if open.state != TaskState::Closed => super::close_because(self, task, why),
            _ => Ok(()),
        }
    }
}

impl Db<'_> {
    /// How many calls to the model these tasks have made, and what those cost.
    pub fn usage_of(self, tasks: &[TaskId]) -> Result<(u32, Cost)> {
        let ids = crate::store::Json(tasks);
        let turns = self.count(
            "SELECT sum(turns) FROM tasks WHERE id IN (SELECT value FROM json_each(?))",
            &[&ids],
        )?;
        Ok((turns, crate::spend::of_tasks(self, tasks)?))
    }
}

pub(super) fn conclude(
    tx: &mut Tx<'_>,
    task: &TaskRecord,
    prompt: &Prompt,
    said: Result<String, Why>,
) -> Result<()> {
    match &said {
        Ok(last_message) => prompt.mark_done(tx, last_message)?,
        Err(why) => prompt.mark_failed(tx, why)?,
    }
    AdviserTurn::of(task, prompt).map_or(Ok(()), |turn| tx.live.extension.advised(tx, turn, said))
}

impl Engine {
    pub(super) fn adviser_workplace(&self, task: TaskId) -> Result<Workplace, WorktreeError> {
        let workspace = self.backend().workspace(WorkspaceId::Empty { name: task.to_string() })?;
        Ok(Workplace { workspace, project: None, notes: Vec::new(), start_note: None })
    }

    pub(crate) async fn remove_adviser_workspace(&self, task: TaskId) -> Result<()> {
        Ok(self.adviser_workplace(task)?.workspace.remove().await.map_err(WorktreeError::from)?)
    }
}
