//! Tasks: conversations with an agent, and the queue in which their turns wait for a slot.

mod advisers;
mod attach;
mod brief;
mod by_hand;
mod control;
mod ending;
mod permissions;
mod prompts;
mod queue;
mod read;
mod turn;
mod vigil;

use nightdesk_mobile_schema::{LineKind, Purpose, RunId, TaskId, TaskState};
use nightdesk_rules::gate::TaskAddress;
use nightdesk_rules::{Autonomy, HostPattern, Notify, ProjectName, Rule, RuleId};
use nightdesk_workspace::{AgentChoice, Sandbox, SessionId};
use serde::{Deserialize, Serialize};

pub use self::advisers::{AdviserTurn, NewAdviser, Remit};
pub(crate) use self::attach::Terminals;
pub(crate) use self::by_hand::start as start_by_hand;
pub(crate) use self::control::{allow_host, close_because, drop_prompts_of};
pub(crate) use self::ending::{cut_short, fail_turn, fail_unfinished, recover};
pub(crate) use self::permissions::answer as answer_permission;
pub use self::prompts::PromptId;
pub(crate) use self::prompts::{Grants, NewPrompt, has_unfinished_prompts, queue_again};
pub(crate) use self::queue::fill_slots;
pub(crate) use self::read::view;
pub(crate) use self::turn::take_turn;

use crate::error::{Error, Result};

use crate::runs::RunRecord;
use crate::store::{Db, Json, Row, Tx};
use crate::worktrees::WorktreeId;

#[derive(Debug, Clone)]
pub(crate) struct TaskRecord {
    pub id: TaskId,
    pub title: String,
    pub state: TaskState,
    pub purpose: Option<Purpose>,
    /// `None` for an adviser, like `worktree`.
    pub project: Option<ProjectName>,
    pub rule: RuleId,
    pub run: RunId,
    pub worktree: Option<WorktreeId>,
    pub session: SessionId,
    /// The account that has its conversation.
    pub account: Option<String>,
    /// How the turn that left its conversation was confined.
    pub sandbox: Sandbox,
    pub setup: Setup,
}

/// What the rule said of its agent when the task started. Stored as JSON.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub runner: String,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub allow: Vec<String>,
    #[serde(default)]
    pub hosts: Vec<HostPattern>,
    pub rung: Autonomy,
    /// How many of its rule's tasks may work at once.
    pub most_at_once: Option<u32>,
    pub inbox_on_done: bool,
    pub notify: Notify,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<Remit>,
}

pub(crate) struct NewTask {
    pub title: String,
    pub purpose: Option<Purpose>,
    pub dedupe_key: Option<String>,
    pub worktree: Option<WorktreeId>,
    pub setup: Setup,
}

impl NewTask {
    /// It is idle until it gets a prompt.
    pub fn insert(self, tx: &Tx<'_>, run: &RunRecord) -> Result<TaskId> {
        let Self { title, purpose, dedupe_key, worktree, setup } = &self;
        let (rule, session) = (&run.rule, SessionId::random());
        let (project, ticket) =
            (worktree.and(rule.project.as_ref()), worktree.and(run.event.ticket()));
        tx.db.insert(
            "INSERT INTO tasks (title, dedupe_key, worktree, setup, project, rule, run, ticket,
                                session, purpose, state, created, updated)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'idle', ?11, ?11)",
            &[
                title,
                dedupe_key,
                worktree,
                &Json(setup),
                &project,
                &rule.id,
                &run.id,
                &ticket,
                &session,
                purpose,
                &tx.now,
            ],
        )
    }
}

impl TaskRecord {
    pub fn load(db: Db<'_>, id: TaskId) -> Result<Self> {
        find(db, id)?.ok_or_else(|| Error::not_found("task", id))
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            title: row.get("title")?,
            state: row.get("state")?,
            purpose: row.get("purpose")?,
            project: row.get("project")?,
            rule: row.get("rule")?,
            run: row.get("run")?,
            worktree: row.get("worktree")?,
            session: row.get("session")?,
            account: row.get("account")?,
            sandbox: if row.get("is_sandboxed")? { Sandbox::System } else { Sandbox::None },
            setup: row.get::<Json<_>>("setup")?.0,
        })
    }

    /// The agent program for a turn on `account`.
    fn agent(&self, account: String) -> AgentChoice {
        let (runner, last_account) = (self.setup.runner.clone(), self.account.clone());
        AgentChoice { runner, account, last_account, last_sandbox: self.sandbox }
    }

    /// Whether a turn of it is under way.
    fn has_turn(&self) -> bool {
        matches!(self.state, TaskState::Working | TaskState::Waiting)
    }
}

pub(crate) fn find(db: Db<'_>, id: TaskId) -> Result<Option<TaskRecord>> {
    db.row("SELECT * FROM tasks WHERE id = ?", &[&id], TaskRecord::from_row)
}

/// The open task with this key, or else the one that owns this branch.
pub(crate) fn find_open(db: Db<'_>, address: &TaskAddress) -> Result<Option<TaskId>> {
    db.cell(
        "SELECT id FROM tasks WHERE state != 'closed' AND project = ?1 AND dedupe_key = ?2
         UNION ALL
         SELECT tasks.id FROM worktrees CROSS JOIN tasks INDEXED BY tasks_open
         WHERE worktrees.project = ?1 AND branch = ?3
           AND state != 'closed' AND tasks.project = ?1 AND worktree = worktrees.id",
        &[&address.project, &address.key, &address.branch],
    )
}

/// The task that `pane.send` reaches. One that is about the same ticket comes first.
pub(crate) fn newest_open(
    db: Db<'_>,
    rule: &Rule,
    ticket: Option<&str>,
) -> Result<Option<TaskRecord>> {
    db.row(
        "SELECT * FROM tasks WHERE state != 'closed' AND project = ?1
           AND (NOT ?2 OR EXISTS (SELECT 1 FROM prompts WHERE task = tasks.id AND rule = ?3))
         ORDER BY coalesce(ticket = ?4, 0) DESC, id DESC",
        &[&rule.project, &rule.starts_tasks(), &rule.id, &ticket],
        TaskRecord::from_row,
    )
}

/// Does what is due, and asks to be woken for what comes next.
pub(crate) fn run_due(tx: &mut Tx<'_>) -> Result<()> {
    permissions::deny_overdue(tx)?;
    crate::runners::accounts::forget_past_limits(tx)?;
    attach::end_lapsed(tx)?;
    control::close_idle(tx)?;
    fill_slots(tx)
}

/// A closed task stays closed.
fn set_state(tx: &mut Tx<'_>, task: TaskId, state: TaskState) -> Result<()> {
    let update = "UPDATE tasks SET state = ?, updated = ? WHERE id = ? AND state != 'closed'";
    tx.db.run(update, &[&state, &tx.now, &task])?;
    if matches!(state, TaskState::Idle | TaskState::Failed) {
        tx.wake_at(tx.now + control::IDLE_LIFETIME);
    }
    Ok(())
}

fn set_message(tx: &Tx<'_>, task: TaskId, message: Option<&str>) -> Result<()> {
    let update = "UPDATE tasks SET message = ? WHERE id = ? AND state != 'closed'";
    tx.db.run(update, &[&message, &task])?;
    message.map_or(Ok(()), |message| add_note(tx, task, message))
}

fn set_sandbox(tx: &Tx<'_>, task: TaskId, sandbox: Sandbox) -> Result<()> {
    let update = "UPDATE tasks SET is_sandboxed = ? WHERE id = ?";
    tx.db.run(update, &[&(sandbox == Sandbox::System), &task]).map(drop)
}

pub(crate) fn add_note(tx: &Tx<'_>, task: TaskId, text: &str) -> Result<()> {
    transcribe(tx, task, LineKind::Note, None, text)
}

fn transcribe(
    tx: &Tx<'_>,
    task: TaskId,
    kind: LineKind,
    tool: Option<&str>,
    text: &str,
) -> Result<()> {
    let insert = "INSERT INTO transcript (task, time, kind, tool, text) VALUES (?, ?, ?, ?, ?)";
    tx.db.run(insert, &[&task, &tx.now, &kind, &tool, &text]).map(drop)
}
