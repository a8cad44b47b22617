//! An agent's requests, which wait in the Inbox for an allow or a deny, until their deadline.

use nightdesk_mobile_schema::{ItemKind, Resolution, TaskId, TaskState};
use nightdesk_workspace::{Answer, PermissionId, PermissionRequest};

use super::prompts::Prompt;
use super::{TaskRecord, add_note, set_state};
use crate::effects::{Effect, Order, Worker};
use crate::error::Result;
use crate::inbox::{self, Detail, NewItem};
use crate::store::{Db, Json, Tx};

fn key(task: TaskId, request: &PermissionId) -> String {
    format!("permission {task} {}", request.0)
}

pub(super) fn ask(tx: &mut Tx<'_>, prompt: &Prompt, request: &PermissionRequest) -> Result<()> {
    let (id, task) = (prompt.task, prompt.task(tx)?);
    let Some(project) = &task.project else {
        return deny_unanswered(
            tx,
            id,
            request.id.clone(),
            "it was denied, since an adviser only reads",
        );
    };
    let standing = tx.live.config.projects.get(project).map_or(&[][..], |project| &project.allow);
    if request.standing.as_ref().is_some_and(|pattern| standing.contains(pattern)) {
        return pass_on(
            tx,
            id,
            request.id.clone(),
            Answer::Allow { answer: None },
            "it is always allowed in this project",
        );
    }
    // Each further wait would only hold the rule for longer.
    if tx.db.exists("SELECT 1 FROM tasks WHERE id = ? AND unattended", &[&id])? {
        return deny_unanswered(
            tx,
            id,
            request.id.clone(),
            "it was denied, since the last request went unanswered",
        );
    }
    let deadline = tx.now + tx.live.config.limits.permission_timeout;
    tx.wake_at(deadline);
    let (title, options) = match request.questions.as_slice() {
        [] => (format!("Allow {}? {}", request.tool, task.title), Vec::new()),
        [only] => (format!("A question from: {}", task.title), only.options.clone()),
        _ => (format!("Questions from: {}", task.title), Vec::new()),
    };
    let item = NewItem {
        key: Some(key(id, &request.id)),
        body: request.summary.clone(),
        detail: Detail {
            options,
            request: Some(request.id.clone()),
            needs_answer: !request.questions.is_empty(),
            always: request.standing.clone(),
            deadline: Some(deadline),
            ..Detail::default()
        },
        ..NewItem::of_task(ItemKind::Permission, title, &task)
    };
    item.raise(tx, task.setup.notify.into())?;
    set_state(tx, id, TaskState::Waiting)?;
    super::fill_slots(tx)
}

pub(super) fn withdraw(tx: &mut Tx<'_>, task: TaskId, request: &PermissionId) -> Result<()> {
    inbox::withdraw(tx, &key(task, request), "the agent no longer asks")?;
    go_on_if_answered(tx, task)
}

pub(super) fn withdraw_all(tx: &mut Tx<'_>, task: TaskId) -> Result<()> {
    tx.db.run("UPDATE tasks SET answers = NULL WHERE id = ? AND answers NOT NULL", &[&task])?;
    let keys: Vec<String> = tx.db.cells(OPEN_REQUESTS, &[&task])?;
    keys.iter().try_for_each(|key| inbox::withdraw(tx, key, "the agent's turn has ended"))
}

/// Passes on the answer to a request whose item has just been resolved.
pub(crate) fn answer(
    tx: &mut Tx<'_>,
    task: TaskId,
    request: PermissionId,
    answer: Answer,
) -> Result<()> {
    let note = match &answer {
        Answer::Allow { answer: None } => "you allowed it".to_owned(),
        Answer::Allow { answer: Some(text) } => format!("you answered: {text}"),
        Answer::Deny { reason } => format!("you denied it: {reason}"),
    };
    pass_on(tx, task, request, answer, &note)
}

pub(super) fn deny_overdue(tx: &mut Tx<'_>) -> Result<()> {
    let open = "SELECT task, detail FROM items WHERE resolution IS NULL AND kind = 'permission' AND task NOT NULL";
    for (task, Json::<Detail>(detail)) in
        tx.db.rows(open, &[], |row| Ok((row.get(0)?, row.get(1)?)))?
    {
        match detail.request.zip(detail.deadline) {
            Some((request, deadline)) if deadline <= tx.now => {
                let note = "nobody answered in time, so it was denied";
                inbox::resolve_by_key(tx, &key(task, &request), Resolution::Expired, note)?;
                tx.db.run("UPDATE tasks SET unattended = 1 WHERE id = ?", &[&task])?;
                deny_unanswered(tx, task, request, note)?;
            }
            waiting => waiting.into_iter().for_each(|(_, deadline)| tx.wake_at(deadline)),
        }
    }
    Ok(())
}

fn deny_unanswered(tx: &mut Tx<'_>, task: TaskId, request: PermissionId, note: &str) -> Result<()> {
    let reason = "Nobody is there to answer. Do what you can without this, and say in your last message what you needed.";
    pass_on(tx, task, request, Answer::Deny { reason: reason.into() }, note)
}

fn pass_on(
    tx: &mut Tx<'_>,
    task: TaskId,
    request: PermissionId,
    answer: Answer,
    note: &str,
) -> Result<()> {
    add_note(tx, task, note)?;
    let mut answers = held_answers(tx.db, task)?;
    answers.push((request, answer));
    tx.db.run("UPDATE tasks SET answers = ? WHERE id = ?", &[&Json(answers), &task])?;
    // A task that waits has given up its slot, and its agent goes on once it has one again.
    match TaskRecord::load(tx.db, task)?.state {
        TaskState::Waiting => super::fill_slots(tx),
        _ => deliver_answers(tx, task),
    }
}

pub(super) fn held_answers(db: Db<'_>, task: TaskId) -> Result<Vec<(PermissionId, Answer)>> {
    let answers = db.cell("SELECT answers FROM tasks WHERE id = ?", &[&task])?;
    Ok(answers.map(|Json(answers)| answers).unwrap_or_default())
}

pub(super) fn deliver_answers(tx: &mut Tx<'_>, task: TaskId) -> Result<()> {
    for (request, answer) in held_answers(tx.db, task)? {
        tx.after_commit(Effect::Tell(Worker::Turn(task), Order::Answer(request, answer)));
    }
    tx.db.run("UPDATE tasks SET answers = NULL WHERE id = ?", &[&task])?;
    go_on_if_answered(tx, task)
}

const OPEN_REQUESTS: &str = "SELECT key FROM items INDEXED BY items_by_task
    WHERE resolution IS NULL AND task = ? AND kind = 'permission' AND detail ->> 'request' NOT NULL";

fn go_on_if_answered(tx: &mut Tx<'_>, task: TaskId) -> Result<()> {
    let waiting = TaskRecord::load(tx.db, task)?.state == TaskState::Waiting;
    if waiting && !tx.db.exists(OPEN_REQUESTS, &[&task])? && held_answers(tx.db, task)?.is_empty() {
        set_state(tx, task, TaskState::Working)?;
    }
    Ok(())
}
