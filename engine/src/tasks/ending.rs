//! What follows a turn, however it ended: also when the daemon did.

use nightdesk_mobile_schema::{ItemKind, TaskId, TaskState, Usage};
use nightdesk_rules::{Outcome, Reason, Time, Why};

use super::prompts::{self, Prompt, PromptId, PromptState};
use super::{TaskRecord, add_note, advisers, permissions, set_message, set_state};
use crate::error::Result;
use crate::guardrails;
use crate::inbox::{Alert, Detail, NewItem};
use crate::rules::built_in;
use crate::runners::accounts;
use crate::runs::{self, StepEnd, StepRef, Then};
use crate::store::{Db, Tx};

#[derive(Debug, Clone)]
pub(super) enum Ending {
    Finished {
        last_message: String,
    },
    Failed(Why),
    /// Unless its prompt was cancelled, the next turn resumes it.
    CutShort,
    /// The same, on another account or after this one's usage limit resets.
    AtLimit(Option<Time>),
}

/// Frees the task's slot, tells the run and the person how its prompt went, and goes on.
pub(super) fn end_turn(tx: &mut Tx<'_>, id: TaskId, on: Option<(PromptId, Ending)>) -> Result<()> {
    let task = TaskRecord::load(tx.db, id)?;
    permissions::withdraw_all(tx, id)?;
    set_state(tx, id, TaskState::Idle)?;
    if let Some((prompt, ending)) = on {
        let prompt = Prompt::load(tx.db, prompt)?;
        if let Ending::AtLimit(resets) = ending {
            let account = task.account.clone().unwrap_or_default();
            add_note(tx, id, &format!("the account `{account}` is at its usage limit"))?;
            accounts::mark(tx, &task.setup.runner, &account, Usage::AtLimit, resets)?;
        }
        let too_dear = match prompt.step.map(|step| tx.run(step.run)).transpose()? {
            Some(run) => guardrails::cost(tx, &run)?
                .map(|why| guardrails::switch_off(tx, &run, &why).map(|()| why)),
            None => None,
        };
        let too_dear = too_dear.transpose()?;
        match ending {
            _ if prompt.state != PromptState::Sent => {}
            Ending::Finished { last_message } if task.purpose.is_some() => {
                advisers::conclude(tx, &task, &prompt, Ok(last_message))?
            }
            Ending::Failed(why) if task.purpose.is_some() => {
                advisers::conclude(tx, &task, &prompt, Err(why))?
            }
            Ending::Finished { last_message } => finish(tx, &prompt, last_message, too_dear)?,
            Ending::Failed(why) => fail(tx, &prompt, why)?,
            Ending::CutShort | Ending::AtLimit(_) => {
                prompt.set_state(tx, PromptState::Queued)?;
                tx.db.run("UPDATE prompts SET resumes = 1 WHERE id = ?", &[&prompt.id])?;
            }
        }
    }
    if task.state == TaskState::Closed {
        super::control::release_workspace(tx, &task)?;
    }
    crate::holds::try_blocked_again(tx)?;
    prompts::wake(tx, id)
}

impl Prompt {
    pub(super) fn mark_done(&self, tx: &mut Tx<'_>, last_message: &str) -> Result<()> {
        self.set_state(tx, PromptState::Done)?;
        let keep = "UPDATE tasks SET last_message = ? WHERE id = ?";
        tx.db.run(keep, &[&last_message, &self.task]).map(drop)
    }

    pub(super) fn mark_failed(&self, tx: &mut Tx<'_>, why: &Why) -> Result<()> {
        self.set_state(tx, PromptState::Failed)?;
        set_state(tx, self.task, TaskState::Failed)?;
        set_message(tx, self.task, Some(&why.message))
    }
}

fn finish(
    tx: &mut Tx<'_>,
    prompt: &Prompt,
    last_message: String,
    too_dear: Option<Why>,
) -> Result<()> {
    let task = prompt.task(tx)?;
    prompt.mark_done(tx, &last_message)?;
    let is_followed = prompt.step.is_none() && crate::inbox::has_seen_result(tx.db, task.id)?;
    let item = NewItem {
        key: Some(format!("finished {}", task.id)),
        body: last_message.clone(),
        ..NewItem::of_task(ItemKind::Finished, task.title.clone(), &task)
    };
    let item = (task.setup.inbox_on_done && !is_followed)
        .then(|| item.raise(tx, Alert::Silent))
        .transpose()?;
    let Some(step) = prompt.step else { return Ok(()) };
    let halt = match (too_dear, task.worktree) {
        (None, Some(worktree)) => guardrails::changes(tx, &tx.run(step.run)?, worktree)?,
        (too_dear, _) => too_dear,
    };
    let unseen = item.filter(|_| halt.is_none() && !built_in::is_the_persons(&task.rule));
    tell_its_run(tx, &task, step, last_message, halt)?;
    unseen.map_or(Ok(()), |item| tx.live.extension.task_finished(tx, task.id, step, item))
}

fn tell_its_run(
    tx: &mut Tx<'_>,
    task: &TaskRecord,
    step: StepRef,
    last_message: String,
    halt: Option<Why>,
) -> Result<()> {
    let message = Some(format!("task {} finished its turn", task.id));
    halt.iter().try_for_each(|why| set_message(tx, task.id, Some(&why.message)))?;
    let then = halt.clone().map_or(Then::GoOn, Then::Halt);
    if runs::end_step(tx, step, StepEnd { message, then, ..StepEnd::giving(&last_message) })?
        .is_some()
    {
        return Ok(());
    }
    // A run that is at a later step meets the limit before its next step.
    let mut run = tx.run(step.run)?;
    match halt {
        Some(why) if run.outcome == Outcome::Ran => run.end(tx, Outcome::Failed, Some(why)),
        Some(why) => {
            let item =
                NewItem::of_task(ItemKind::Notice, format!("Past a limit: {}", task.title), task);
            NewItem { body: why.message, reason: Some(why.reason), ..item }
                .raise(tx, task.setup.notify.into())
                .map(drop)
        }
        None => crate::notices::went_well(tx, &run, Some(last_message)),
    }
}

fn fail(tx: &mut Tx<'_>, prompt: &Prompt, why: Why) -> Result<()> {
    let task = &prompt.task(tx)?;
    prompt.mark_failed(tx, &why)?;
    if prompt.step.map_or(Ok(false), |step| runs::blame(tx, step, why.clone()))? {
        return Ok(());
    }
    let again = format!("send the task its prompt again: {}", prompt.text);
    let actions = guardrails::offer(why.reason).into_iter().chain([again]).collect();
    let verb = if why.reason.is_limit() { "Stopped" } else { "Failed" };
    let item = NewItem {
        body: why.message,
        reason: Some(why.reason),
        detail: Detail { actions, prompt: Some(prompt.id), ..Detail::default() },
        ..NewItem::of_task(ItemKind::Failed, format!("{verb}: {}", task.title), task)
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

/// Ends the task's turn as failed, also if it had not got as far as taking its prompt.
pub(crate) fn fail_turn(tx: &mut Tx<'_>, task: TaskId, why: Why) -> Result<()> {
    let prompt = prompts::unfinished(tx.db, task)?.into_iter().next();
    prompt.iter().try_for_each(|prompt| prompt.set_state(tx, PromptState::Sent))?;
    end_turn(tx, task, prompt.map(|prompt| (prompt.id, Ending::Failed(why))))
}

/// Fails every prompt that has not had its whole turn. The master switch must be off, so that the
/// end of one starts no other.
pub(crate) fn fail_unfinished(tx: &mut Tx<'_>, why: &Why) -> Result<()> {
    let unfinished =
        "UPDATE prompts SET state = 'sent', by_hand = 0 WHERE state IN ('queued', 'sent')
                      RETURNING task, id";
    for (task, prompt) in tx.db.rows(unfinished, &[], |row| Ok((row.get(0)?, row.get(1)?)))? {
        end_turn(tx, task, Some((prompt, Ending::Failed(why.clone()))))?;
    }
    Ok(())
}

fn after_crash(tx: &Tx<'_>, prompt: &Prompt) -> Result<Ending> {
    let interrupted = |message| Ok(Ending::Failed(Why::new(Reason::Interrupted, message)));
    let follows_up = prompts::any_delivered(tx.db, prompt.task)?;
    if prompt.delivered {
        prompt.charge(tx, None)?;
    }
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
