//! Leasing a task's conversation to the user's terminal.
//!
//! The lease ends unless it is renewed, so a terminal that was closed blocks nothing for long.

use nightdesk_mobile_schema::TaskId;
use nightdesk_rules::{Duration, Time};
use nightdesk_workspace::Sandbox;

use super::{TaskRecord, add_note, is_worktree_busy, load_open, prompts, set_sandbox};
use crate::context::{Effect, Tx};
use crate::error::{Error, Result};
use crate::worktrees::Worktree;

const LEASE: Duration = Duration::minutes(1);

pub struct Lease {
    pub task: TaskRecord,
    pub worktree: Worktree,
    pub until: Time,
    pub is_renewal: bool,
}

pub fn lease(tx: &mut Tx<'_>, id: TaskId) -> Result<Lease> {
    let task = load_open(tx.db, id)?;
    let Some(worktree) = task.worktree() else {
        let message = format!("task {id} is an adviser, and a terminal would let it change things");
        return Err(Error::conflict(message, "send it a follow-up"));
    };
    let is_renewal =
        tx.db.exists("SELECT 1 FROM tasks WHERE id = ? AND attached > ?", &[&id, &tx.now])?;
    if !is_renewal && is_worktree_busy(tx.db, worktree)? {
        return Err(Error::conflict(
            format!("an agent or a command is working in the folder of task {id}"),
            format!("wait, or end its turn with `nightdesk task stop {id}`"),
        ));
    }
    if !prompts::any_delivered(tx.db, id)? {
        let message = format!("task {id} has no conversation yet");
        return Err(Error::conflict(message, "wait for its first turn"));
    }
    let until = tx.now + LEASE;
    tx.db.execute(
        "UPDATE tasks SET attached = ?, updated = ? WHERE id = ?",
        &[&until, &tx.now, &id],
    )?;
    tx.wake_at(until);
    Ok(Lease { task, worktree: Worktree::load(tx.db, worktree)?, until, is_renewal })
}

pub fn record_opened(
    tx: &mut Tx<'_>,
    id: TaskId,
    sandbox: Sandbox,
    is_renewal: bool,
) -> Result<()> {
    if !is_renewal {
        add_note(
            tx,
            id,
            "you continued in a terminal; what was said and spent there is not recorded",
        )?;
    }
    set_sandbox(tx, id, sandbox)
}

pub fn end_lease(tx: &Tx<'_>, id: TaskId) -> Result<()> {
    tx.db.execute("UPDATE tasks SET attached = NULL WHERE id = ?", &[&id])
}

pub(crate) fn end_expired_leases(tx: &mut Tx<'_>) -> Result<()> {
    let expired = "UPDATE tasks SET attached = NULL WHERE attached <= ? RETURNING id";
    for task in tx.db.values(expired, &[&tx.now])? {
        tx.after_commit(Effect::CloseTerminal(task));
    }
    tx.wake_at(
        tx.db.value::<Time>("SELECT min(attached) FROM tasks WHERE attached NOT NULL", &[])?,
    );
    Ok(())
}
