//! What follows a turn, however it ended: also when the daemon did.

use nightdesk_agents::AgentError;
use nightdesk_mobile_schema::{ItemKind, TaskId, TaskState};
use nightdesk_rules::{Reason, Why};

use super::prompts::{self, Prompt, PromptId, PromptState};
use super::{TaskRecord, permissions, set_message, set_state};
use crate::error::Result;
use crate::inbox::{Alert, Detail, NewItem};
use crate::runs::{self, StepEnd};
use crate::store::{Db, Tx};

#[derive(Debug, Clone)]
pub(super) enum Ending {
    /// With the agent's last message.
    Finished(String),
    Failed(Why),
    /// Unless its prompt was cancelled, the next turn resumes it.
    CutShort,
}

pub(super) fn why(error: &AgentError) -> Why {
    let reason = match error {
        AgentError::ProgramMissing { .. } => Reason::AgentMissing,
        AgentError::SignedOut { .. } => Reason::SignedOut,
        AgentError::UsageLimit { .. } => Reason::UsageLimit,
        _ => Reason::AgentFailed,
    };
    Why::new(reason, error.to_string())
}

/// Frees the task's slot, tells the run and the person how its prompt went, and goes on.
pub(super) fn end_turn(tx: &mut Tx<'_>, id: TaskId, on: Option<(PromptId, Ending)>) -> Result<()> {
    let task = TaskRecord::load(tx.db, id)?;
    permissions::withdraw_all(tx, id)?;
    set_state(tx, id, TaskState::Idle)?;
    if let Some((prompt, ending)) = on {
        let prompt = Prompt::load(tx.db, prompt)?;
        match ending {
            _ if prompt.state != PromptState::Sent => {}
            Ending::Finished(last_message) => finish(tx, &prompt, last_message)?,
            Ending::Failed(why) => fail(tx, &prompt, why)?,
            Ending::CutShort => {
                prompt.set_state(tx, PromptState::Queued)?;
                tx.db.run("UPDATE prompts SET resumes = 1 WHERE id = ?", &[&prompt.id])?;
            }
        }
    }
    if task.state == TaskState::Closed {
        crate::worktrees::release(tx, task.worktree)?;
    }
    crate::holds::try_blocked_again(tx)?;
    prompts::wake(tx, id)
}

fn finish(tx: &mut Tx<'_>, prompt: &Prompt, last_message: String) -> Result<()> {
    let task = prompt.task(tx)?;
    prompt.set_state(tx, PromptState::Done)?;
    tx.db.run("UPDATE tasks SET last_message = ? WHERE id = ?", &[&last_message, &task.id])?;
    let is_followed = prompt.step.is_none() && crate::inbox::has_seen_result(tx.db, task.id)?;
    if task.setup.inbox_on_done && !is_followed {
        let item = NewItem {
            key: Some(format!("finished {}", task.id)),
            body: last_message.clone(),
            ..NewItem::of_task(ItemKind::Finished, task.title.clone(), &task)
        };
        item.raise(tx, Alert::Silent)?;
    }
    let Some(step) = prompt.step else { return Ok(()) };
    let message = Some(format!("task {} finished its turn", task.id));
    if runs::end_step(tx, step, StepEnd { message, ..StepEnd::giving(&last_message) })?.is_none() {
        crate::notices::went_well(tx, &tx.run(step.run)?, Some(last_message))?;
    }
    Ok(())
}

fn fail(tx: &mut Tx<'_>, prompt: &Prompt, why: Why) -> Result<()> {
    let task = &prompt.task(tx)?;
    prompt.set_state(tx, PromptState::Failed)?;
    set_state(tx, task.id, TaskState::Failed)?;
    set_message(tx, task.id, Some(&why.message))?;
    if prompt.step.map_or(Ok(false), |step| runs::blame(tx, step, why.clone()))? {
        return Ok(());
    }
    let actions = vec![format!("send the task its prompt again: {}", prompt.text)];
    let item = NewItem {
        body: why.message,
        reason: Some(why.reason),
        detail: Detail { actions, prompt: Some(prompt.id), ..Detail::default() },
        ..NewItem::of_task(ItemKind::Failed, format!("Failed: {}", task.title), task)
    };
    item.raise(tx, task.setup.notify.into()).map(drop)
}

/// The tasks whose turn was under way when the daemon stopped without ending it.
pub(crate) fn cut_short(db: Db<'_>) -> Result<Vec<TaskId>> {
    db.cells("SELECT id FROM tasks WHERE state IN ('working', 'waiting') ORDER BY id", &[])
}

pub(crate) fn recover(tx: &mut Tx<'_>, tasks: Vec<TaskId>) -> Result<()> {
    for task in tasks {
        let sent =
            prompts::unfinished(tx.db, task)?.into_iter().find(|p| p.state == PromptState::Sent);
        let on = sent.map(|prompt| after_crash(tx, &prompt).map(|ending| (prompt.id, ending)));
        end_turn(tx, task, on.transpose()?)?;
    }
    Ok(())
}

fn after_crash(tx: &Tx<'_>, prompt: &Prompt) -> Result<Ending> {
    let interrupted = |message| Ok(Ending::Failed(Why::new(Reason::Interrupted, message)));
    let follows_up = prompts::any_delivered(tx.db, prompt.task)?;
    if prompt.crashes > 0 {
        return interrupted(
            "the daemon died twice during this turn: accept to send its prompt again",
        );
    }
    if follows_up && !prompt.delivered {
        return interrupted(
            "the daemon died while sending this follow-up, so the agent may or may not have it: \
             accept to send it again",
        );
    }
    tx.db.run("UPDATE prompts SET crashes = crashes + 1 WHERE id = ?", &[&prompt.id])?;
    Ok(Ending::CutShort)
}
