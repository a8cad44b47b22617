//! Lending a task's conversation to a person in a terminal. The loan lapses unless it is renewed,
//! so a terminal that is closed holds nothing up.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use nightdesk_mobile_schema::{Attachment, TaskId};
use nightdesk_rules::{Duration, Time};
use nightdesk_workspace::{Sandbox, Terminal, TerminalRequest};

use super::control::open_task;
use super::{TaskRecord, add_note, fill_slots, prompts, queue, set_sandbox, view};
use crate::config::Runner;
use crate::effects::Effect;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::sandbox::{self, Requester};
use crate::store::Tx;
use crate::worktrees::{self, WorktreeId};

const LOAN: Duration = Duration::minutes(1);

/// The conversations that are in a terminal now.
#[derive(Default)]
pub(crate) struct Terminals(Mutex<HashMap<TaskId, Box<dyn Terminal>>>);

impl Terminals {
    fn lock(&self) -> MutexGuard<'_, HashMap<TaskId, Box<dyn Terminal>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Loan {
    task: TaskRecord,
    worktree: WorktreeId,
    folder: String,
    until: Time,
    is_renewal: bool,
}

impl Engine {
    pub async fn attach(&self, id: TaskId) -> Result<Attachment> {
        let loan = self.write(move |tx| lend(tx, id)).await?;
        let config = self.live().config.clone();
        let held = self.terminals.lock().get(&id).map(|terminal| terminal.command());
        let command = match held {
            Some(command) if loan.is_renewal => command,
            _ => match self.open_terminal(&loan).await {
                Ok(command) => command,
                Err(error) => return self.detach(id).await.and(Err(error)),
            },
        };
        let name = &loan.task.setup.runner;
        let env = match (config.runners.get(name), config.sandbox_of(name)) {
            (Some(runner), Sandbox::None) => variables_of(runner, &loan.task),
            _ => BTreeMap::new(),
        };
        Ok(Attachment { command, folder: loan.folder, env, until: loan.until })
    }

    /// The agent may have left hooks and settings in its worktree, so its sandbox holds here too.
    async fn open_terminal(
        &self,
        Loan { task, worktree, is_renewal, .. }: &Loan,
    ) -> Result<Vec<String>> {
        let (id, runner, worktree) = (task.id, &task.setup.runner, *worktree);
        let refuse = |message: String| Error::conflict(message, "send it a follow-up instead");
        let place =
            worktrees::split(self.prepare_worktree(worktree, runner, Requester::Task(id)).await)?;
        let place = place.map_err(|why| refuse(why.message))?;
        let granted =
            self.read(move |db| sandbox::granted_hosts(db, worktree, Requester::Task(id))).await?;
        let hosts = place.project.iter().flat_map(|project| &project.hosts);
        let policy = sandbox::policy(
            &self.live().config,
            runner,
            hosts.chain(&task.setup.hosts).chain(&granted),
        );
        let (confinement, is_renewal) = (policy.sandbox, *is_renewal);
        let agent = task.agent(task.account.clone().unwrap_or_default());
        let request = TerminalRequest { agent, policy, session: task.session.clone() };
        let opened = place.workspace.open_terminal(request).await;
        let terminal = opened.map_err(|error| refuse(error.to_string()))?;
        self.write(move |tx| {
            if !is_renewal {
                add_note(
                    tx,
                    id,
                    "you went on in a terminal; what was said and spent there is not recorded",
                )?;
            }
            set_sandbox(tx, id, confinement)
        })
        .await?;
        let command = terminal.command();
        self.terminals.lock().insert(id, terminal);
        Ok(command)
    }

    pub async fn detach(&self, id: TaskId) -> Result<()> {
        self.close_terminal(id).await?;
        self.write(move |tx| {
            tx.db.run("UPDATE tasks SET attached = NULL WHERE id = ?", &[&id])?;
            fill_slots(tx)
        })
        .await
    }

    /// Closes the terminal's way out of its sandbox, and records what was done there.
    pub(crate) async fn close_terminal(&self, id: TaskId) -> Result<()> {
        let was_open = self.terminals.lock().remove(&id).is_some();
        let task = self.read(move |db| TaskRecord::load(db, id)).await?;
        if let Some(worktree) = task.worktree
            && was_open
            && let Some(note) = self.snapshot_after_work(worktree).await?
        {
            self.write(move |tx| add_note(tx, id, &note)).await?;
        }
        Ok(())
    }
}

fn lend(tx: &mut Tx<'_>, id: TaskId) -> Result<Loan> {
    let task = open_task(tx.db, id)?;
    let Some((worktree, folder)) = task.worktree.zip(view(tx.db, id)?.worktree) else {
        let message = format!("task {id} is an adviser, and a terminal would let it act");
        return Err(Error::conflict(message, "send it a follow-up"));
    };
    let is_renewal =
        tx.db.exists("SELECT 1 FROM tasks WHERE id = ? AND attached > ?", &[&id, &tx.now])?;
    if !is_renewal && queue::is_worktree_busy(tx.db, &task)? {
        let message = format!("an agent or a command is at work in the folder of task {id}");
        return Err(Error::conflict(
            message,
            format!("wait, or end its turn with `nightdesk task stop {id}`"),
        ));
    }
    if !prompts::any_delivered(tx.db, id)? {
        return Err(Error::conflict(
            format!("task {id} has no conversation yet"),
            "wait for its first turn",
        ));
    }
    let until = tx.now + LOAN;
    tx.db
        .run("UPDATE tasks SET attached = ?, updated = ? WHERE id = ?", &[&until, &tx.now, &id])?;
    tx.wake_at(until);
    Ok(Loan { task, worktree, folder, until, is_renewal })
}

/// Those of the runner, and of the account that has the task's conversation.
fn variables_of(runner: &Runner, task: &TaskRecord) -> BTreeMap<String, String> {
    let account =
        runner.accounts().into_iter().find(|one| Some(&one.name) == task.account.as_ref());
    runner
        .env
        .clone()
        .into_iter()
        .chain(account.into_iter().flat_map(|account| account.env))
        .collect()
}

pub(super) fn end_lapsed(tx: &mut Tx<'_>) -> Result<()> {
    let lapsed = "UPDATE tasks SET attached = NULL WHERE attached <= ? RETURNING id";
    for task in tx.db.cells(lapsed, &[&tx.now])? {
        tx.after_commit(Effect::CloseTerminal(task));
    }
    let next = tx.db.cell("SELECT min(attached) FROM tasks WHERE attached NOT NULL", &[])?;
    next.into_iter().for_each(|until| tx.wake_at(until));
    Ok(())
}
