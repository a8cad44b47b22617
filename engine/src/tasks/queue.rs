//! Which queued task has the next turn, and why each of the others waits.

use nightdesk_mobile_schema::{TaskId, TaskState};
use nightdesk_rules::Time;
use nightdesk_workspace::Sandbox;

use super::{TaskRecord, permissions, prompts, set_state};
use crate::effects::Effect;
use crate::error::Result;
use crate::live::Live;
use crate::runners::accounts;
use crate::store::{Db, Tx};

/// Advisers have slots of their own, so that a plan never waits for the night's tasks.
const MOST_ADVISERS: u32 = 6;

/// While slots are free, lets answered tasks go on, and then starts queued turns, oldest first.
pub(crate) fn fill_slots(tx: &mut Tx<'_>) -> Result<()> {
    let answered =
        "SELECT id FROM tasks WHERE state = 'waiting' AND answers NOT NULL ORDER BY updated, id";
    for task in tx.db.cells::<TaskId>(answered, &[])? {
        let record = TaskRecord::load(tx.db, task)?;
        if !is_full(tx.db, &tx.live, false)? && rule_obstacle(tx.db, &record)?.is_none() {
            permissions::deliver_answers(tx, task)?;
        }
    }
    let queued = "SELECT id FROM tasks WHERE state = 'queued' AND (purpose NOT NULL) = ? ORDER BY updated, id";
    for advisers in [false, true] {
        for task in tx.db.cells::<TaskId>(queued, &[&advisers])? {
            if is_full(tx.db, &tx.live, advisers)? {
                break;
            }
            if obstacle(tx.db, &tx.live, tx.now, &TaskRecord::load(tx.db, task)?)?.is_none() {
                set_state(tx, task, TaskState::Working)?;
                tx.after_commit(Effect::TakeTurn(task));
            }
        }
    }
    Ok(())
}

pub(super) fn why_queued(db: Db<'_>, live: &Live, now: Time, task: TaskId) -> Result<String> {
    let (task, most) = (TaskRecord::load(db, task)?, live.config.limits.max_working_agents);
    let full = || match task.purpose {
        Some(_) => format!("{MOST_ADVISERS} advisers are at work, which is the limit"),
        None => format!("{most} agents are at work, which is `limits.max_working_agents`"),
    };
    Ok(obstacle(db, live, now, &task)?.unwrap_or_else(full))
}

fn is_full(db: Db<'_>, live: &Live, advisers: bool) -> Result<bool> {
    let working = "SELECT count(*) FROM tasks WHERE state = 'working' AND (purpose NOT NULL) = ?";
    let most = if advisers { MOST_ADVISERS } else { live.config.limits.max_working_agents };
    Ok(db.count(working, &[&advisers])? >= most)
}

/// Whether an agent or a command is at work in the task's worktree.
pub(super) fn is_worktree_busy(db: Db<'_>, task: &TaskRecord) -> Result<bool> {
    db.exists(
        "SELECT 1 FROM tasks WHERE state IN ('working', 'waiting') AND worktree = ?1
         UNION ALL SELECT 1 FROM runs INDEXED BY runs_unfinished
         WHERE outcome IN ('running', 'waiting') AND outcome = 'running' AND worktree = ?1",
        &[&task.worktree],
    )
}

fn rule_obstacle(db: Db<'_>, task: &TaskRecord) -> Result<Option<String>> {
    let of_its_rule =
        "SELECT count(*) FROM tasks WHERE state = 'working' AND rule = ? AND purpose IS NULL";
    let working = db.count(of_its_rule, &[&task.rule])?;
    let is_full = task.setup.most_at_once.is_some_and(|most| working >= most);
    Ok(is_full
        .then(|| format!("its rule has {working} at work, which is its `max_concurrent_tasks`")))
}

fn obstacle(db: Db<'_>, live: &Live, now: Time, task: &TaskRecord) -> Result<Option<String>> {
    let (switches, name) = (&live.policy.switches, &task.setup.runner);
    let is_asked_for = db.exists(
        "SELECT 1 FROM prompts WHERE task = ? AND +state = 'queued' AND by_hand",
        &[&task.id],
    )?;
    if switches.paused && !is_asked_for {
        return Ok(Some("the master switch is off".into()));
    }
    if switches.paused_runners.contains(name) && !is_asked_for {
        return Ok(Some(format!("its runner `{name}` is paused")));
    }
    if live.config.sandbox_of(name) == Sandbox::System
        && let Some(problem) = crate::sandbox::problem(db)?
    {
        return Ok(Some(problem));
    }
    if let Some(obstacle) = rule_obstacle(db, task)? {
        return Ok(Some(obstacle));
    }
    if is_worktree_busy(db, task)? {
        return Ok(Some("another agent or a command is at work in its folder".into()));
    }
    if db.exists(
        "SELECT 1 FROM tasks WHERE attached > ? AND worktree = ?",
        &[&now, &task.worktree],
    )? {
        return Ok(Some("you have its conversation in a terminal".into()));
    }
    // Without its runner it starts, and fails with that reason.
    let Some(runner) = live.config.runners.get(name) else { return Ok(None) };
    let takes_the_rest = is_asked_for || prompts::any_delivered(db, task.id)?;
    Ok(accounts::choose(&accounts::standings(db, name, runner, now)?, None, takes_the_rest).err())
}
