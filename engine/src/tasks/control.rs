//! Following up, stopping and closing tasks.

use nightdesk_mobile_schema::{FollowUp, Purpose, RunId, StepState, Task, TaskId, TaskState};
use nightdesk_rules::{Duration, HostPattern, Outcome, Reason, Time, Why, limits};
use nightdesk_workspace::Host;

use super::prompts::{self, Grants, NewPrompt, Prompt, PromptState};
use super::read::view;
use super::{AdviserTurn, TaskRecord, set_message, set_state};
use crate::effects::{Effect, Order, Worker};
use crate::engine::Engine;
use crate::error::{Error, Result, check_text};
use crate::runs::StepRef;
use crate::store::{Db, Tx};

pub(super) const IDLE_LIFETIME: Duration = Duration::days(7);

impl Engine {
    /// Queues `text` for the task's next turn.
    pub async fn follow_up(&self, id: TaskId, FollowUp { text }: FollowUp) -> Result<Task> {
        check_text("text", &text, limits::TEXT_CHARS)?;
        self.write(move |tx| {
            let task = open_task(tx.db, id)?;
            crate::runners::accounts::try_again(tx, &task.setup.runner)?;
            NewPrompt { task: id, text, grants: Grants::default(), from: None, by_hand: true }
                .queue(tx)?;
            view(tx.db, id)
        })
        .await
    }

    /// Ends the task's turn and drops its queued prompts. It stays open.
    pub async fn stop_task(&self, id: TaskId) -> Result<Task> {
        self.write(move |tx| {
            open_task(tx.db, id)?;
            if !halt(tx, id, "you stopped the task")? {
                return Err(Error::conflict(
                    format!("task {id} is not working"),
                    "there is nothing to stop",
                ));
            }
            view(tx.db, id)
        })
        .await
    }

    /// Stops the task for good. Its worktree stays for `worktree_days` at least.
    pub async fn close_task(&self, id: TaskId) -> Result<Task> {
        self.write(move |tx| {
            let task = open_task(tx.db, id)?;
            close(tx, &task, "you closed the task")?;
            let publishing =
                "SELECT id FROM runs WHERE resumes NOT NULL AND ended IS NULL AND worktree = ?";
            for run in tx.db.cells(publishing, &[&task.worktree])? {
                tx.run(run)?.cancel(tx, Why::new(Reason::Stopped, "you closed the task"))?;
            }
            crate::inbox::done_with_task(tx, id)?;
            view(tx.db, id)
        })
        .await
    }
}

impl Tx<'_> {
    /// Why no follow-up can go to the task unasked, as part of the `step` that it has just finished.
    pub fn follow_up_obstacle(&self, id: TaskId, step: StepRef) -> Result<Option<&'static str>> {
        Ok(if TaskRecord::load(self.db, id)?.state != TaskState::Idle {
            Some("the task is no longer idle")
        } else if self.run(step.run)?.outcome != Outcome::Ran {
            Some("its run has not ended well, or not yet")
        } else {
            None
        })
    }

    /// Sends `text` under the rule and the limits of `step`. The same text again would be
    /// taken for a retry.
    pub fn follow_up_unasked(&mut self, task: TaskId, step: StepRef, text: String) -> Result<()> {
        let from = Some((self.run(step.run)?.rule.id.clone(), step));
        NewPrompt { task, text, grants: Grants::default(), from, by_hand: false }
            .queue(self)
            .map(drop)
    }
}

pub(super) fn open_task(db: Db<'_>, id: TaskId) -> Result<TaskRecord> {
    let task = TaskRecord::load(db, id)?;
    if task.state == TaskState::Closed {
        return Err(Error::conflict(
            format!("task {id} is closed"),
            "run its rule to start another",
        ));
    }
    Ok(task)
}

/// Its result stays in the Inbox, since nobody has said that they saw it.
pub(crate) fn close_because(tx: &mut Tx<'_>, id: TaskId, why: &str) -> Result<()> {
    close(tx, &TaskRecord::load(tx.db, id)?, why)
}

fn close(tx: &mut Tx<'_>, task: &TaskRecord, why: &str) -> Result<()> {
    if !halt(tx, task.id, why)? {
        set_message(tx, task.id, Some(why))?;
    }
    set_state(tx, task.id, TaskState::Closed)?;
    // Otherwise the end of its turn does this.
    if task.has_turn() { Ok(()) } else { release_workspace(tx, task) }
}

/// For a closed task whose agent has ended.
pub(super) fn release_workspace(tx: &mut Tx<'_>, task: &TaskRecord) -> Result<()> {
    match task.worktree {
        Some(worktree) => crate::worktrees::release(tx, worktree),
        None => {
            tx.after_commit(Effect::RemoveAdviser(task.id));
            Ok(())
        }
    }
}

/// Lets the task reach a host from now on, and tells its agent.
pub(crate) fn allow_host(
    tx: &mut Tx<'_>,
    id: TaskId,
    pattern: &HostPattern,
    host: Host,
) -> Result<()> {
    if super::find(tx.db, id)?.is_none_or(|task| task.state == TaskState::Closed) {
        return Ok(());
    }
    let add = "UPDATE tasks SET hosts = json_insert(hosts, '$[#]', ?) WHERE id = ?";
    tx.db.run(add, &[&pattern.to_string(), &id])?;
    tx.after_commit(Effect::Tell(Worker::Turn(id), Order::AllowHost(host)));
    // If it was `setup` that was refused, the agent has yet to get its task.
    if !prompts::any_delivered(tx.db, id)? {
        return Ok(());
    }
    let text = format!(
        "The user has allowed connections to {pattern}. If you left something undone because that \
         host was refused, do it now."
    );
    NewPrompt { task: id, text, grants: Grants::default(), from: None, by_hand: true }
        .queue(tx)
        .map(drop)
}

/// Cancels every unfinished prompt, and the runs that wait for them. Gives whether there was one.
fn halt(tx: &mut Tx<'_>, task: TaskId, why: &str) -> Result<bool> {
    let unfinished = prompts::unfinished(tx.db, task)?;
    unfinished.iter().try_for_each(|prompt| cancel(tx, prompt, why))?;
    // A reviewer is one of several, and its step goes on with the rest.
    let record = TaskRecord::load(tx.db, task)?;
    if record.purpose == Some(Purpose::Review) {
        for turn in unfinished.iter().filter_map(|prompt| AdviserTurn::of(&record, prompt)) {
            tx.live.extension.advised(tx, turn, Err(Why::new(Reason::Stopped, why)))?;
        }
        return Ok(!unfinished.is_empty());
    }
    for step in unfinished.iter().filter_map(|prompt| prompt.step) {
        let mut run = tx.run(step.run)?;
        if run.record(step.position).is_some_and(|record| record.state == StepState::Waiting) {
            run.cancel(tx, Why::new(Reason::Stopped, why))?;
        }
    }
    Ok(!unfinished.is_empty())
}

/// Cancels what `run` has told agents and they have not finished. Gives whether there was any.
pub(crate) fn drop_prompts_of(tx: &mut Tx<'_>, run: RunId) -> Result<bool> {
    let select = "SELECT * FROM prompts WHERE run = ? AND state IN ('queued', 'sent')";
    let unfinished = tx.db.rows(select, &[&run], Prompt::from_row)?;
    let why = format!("run {run} was cancelled");
    unfinished.iter().try_for_each(|prompt| cancel(tx, prompt, &why))?;
    Ok(!unfinished.is_empty())
}

fn cancel(tx: &mut Tx<'_>, prompt: &Prompt, why: &str) -> Result<()> {
    prompt.set_state(tx, PromptState::Cancelled)?;
    if prompt.state == PromptState::Sent {
        tx.after_commit(Effect::Tell(Worker::Turn(prompt.task), Order::Stop));
    }
    if prompts::unfinished(tx.db, prompt.task)?.is_empty() {
        set_message(tx, prompt.task, Some(why))?;
        if TaskRecord::load(tx.db, prompt.task)?.state == TaskState::Queued {
            set_state(tx, prompt.task, TaskState::Idle)?;
            crate::holds::try_blocked_again(tx)?;
        }
    }
    Ok(())
}

pub(super) fn close_idle(tx: &mut Tx<'_>) -> Result<()> {
    let stale = "SELECT * FROM tasks WHERE state IN ('idle', 'failed') AND updated <= ?";
    for task in tx.db.rows(stale, &[&(tx.now - IDLE_LIFETIME)], TaskRecord::from_row)? {
        close(tx, &task, &format!("it was idle for {IDLE_LIFETIME}"))?;
    }
    let oldest = "SELECT min(updated) FROM tasks WHERE state IN ('idle', 'failed')";
    let oldest: Option<Time> = tx.db.cell(oldest, &[])?;
    oldest.into_iter().for_each(|since| tx.wake_at(since + IDLE_LIFETIME));
    Ok(())
}
