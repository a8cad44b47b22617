//! An agent's requests, which wait in the Inbox for an allow or a deny.

use nightdesk_agents::{Answer, PermissionId, PermissionRequest};
use nightdesk_mobile_schema::{ItemKind, LineKind, TaskId, TaskState};

use super::prompts::Prompt;
use super::{TaskRecord, set_state, transcribe};
use crate::effects::{Effect, Order, Worker};
use crate::error::Result;
use crate::inbox::{self, Detail, NewItem};
use crate::store::Tx;

fn key(task: TaskId, request: &PermissionId) -> String {
    format!("permission {task} {}", request.0)
}

pub(super) fn ask(tx: &mut Tx<'_>, prompt: &Prompt, request: &PermissionRequest) -> Result<()> {
    let (id, task) = (prompt.task, prompt.task(tx)?);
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
            ..Detail::default()
        },
        ..NewItem::of_task(ItemKind::Permission, title, &task)
    };
    item.raise(tx, task.setup.notify.into())?;
    set_state(tx, id, TaskState::Waiting)
}

pub(super) fn withdraw(tx: &mut Tx<'_>, task: TaskId, request: &PermissionId) -> Result<()> {
    inbox::withdraw(tx, &key(task, request), "the agent no longer asks")?;
    go_on_if_answered(tx, task)
}

pub(super) fn withdraw_all(tx: &mut Tx<'_>, task: TaskId) -> Result<()> {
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
    transcribe(tx, task, LineKind::Note, None, &note)?;
    tx.after_commit(Effect::Tell(Worker::Turn(task), Order::Answer(request, answer)));
    go_on_if_answered(tx, task)
}

const OPEN_REQUESTS: &str = "SELECT key FROM items INDEXED BY items_by_task
                             WHERE resolution IS NULL AND task = ? AND kind = 'permission'";

fn go_on_if_answered(tx: &mut Tx<'_>, task: TaskId) -> Result<()> {
    let waiting = TaskRecord::load(tx.db, task)?.state == TaskState::Waiting;
    if waiting && !tx.db.exists(OPEN_REQUESTS, &[&task])? {
        set_state(tx, task, TaskState::Working)?;
    }
    Ok(())
}
