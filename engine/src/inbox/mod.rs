//! The Inbox: everything that waits for a person, or that they should know.

mod answer;
mod buttons;
mod deletions;
mod expiry;
mod folds;
mod proposals;
mod read;
mod snooze;

use nightdesk_mobile_schema::{
    ItemId, ItemKind, Proposal, ReportId, Resolution, ReviewId, RunId, TaskId,
};
use nightdesk_rules::{Given, Notify, ProjectName, Reason, Rule, RuleId, Time, Why};
use nightdesk_workspace::PermissionId;
use serde::{Deserialize, Serialize};

pub(crate) use self::answer::dismiss_all_of;
pub(crate) use self::buttons::{Button, Shown, offer, press};
pub use self::deletions::{Deletion, Doomed};
pub(crate) use self::expiry::wake_and_expire;
pub(crate) use self::folds::{fold_in, run_left};
pub use self::proposals::{Deed, NewProposal, STARTED_UNASKED, Start};
pub(crate) use self::read::{count_decisions, count_open};
use crate::error::Result;
use crate::outbox::{self, NewPush};
use crate::runs::RunRecord;
use crate::sandbox::HostRequest;
use crate::store::{Db, Json, Tx};
use crate::tasks::{PromptId, TaskRecord};

const TITLE_CHARS: usize = 200;

pub struct NewItem {
    pub kind: ItemKind,
    /// While an item with this key is open, raising another refreshes that one instead.
    pub key: Option<String>,
    pub title: String,
    pub body: String,
    pub rule: Option<RuleId>,
    pub project: Option<ProjectName>,
    pub reason: Option<Reason>,
    pub run: Option<RunId>,
    pub task: Option<TaskId>,
    pub(crate) detail: Detail,
}

/// What answering an item needs. Stored as JSON.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Detail {
    pub actions: Vec<String>,
    pub brief: Option<String>,
    pub options: Vec<String>,
    /// The step of its run that proposes or asks.
    pub step: Option<u32>,
    /// What the run's steps had given when it proposed.
    pub given: Given,
    pub request: Option<PermissionId>,
    /// A bare accept does not do: an agent asks a question, or a run lacks its project.
    pub needs_answer: bool,
    /// The prompt whose turn failed.
    pub prompt: Option<PromptId>,
    /// The version of its rule that waits for approval.
    pub version: Option<u32>,
    /// What would allow its request for good.
    pub always: Option<String>,
    /// The host that the sandbox refused.
    pub host: Option<HostRequest>,
    pub deadline: Option<Time>,
    /// The digest of the repository's commands that it asks about.
    pub commands: Option<String>,
    /// What a model says of its proposal, and what accepting that does.
    pub proposal: Option<Proposal>,
    pub deed: Option<Deed>,
    pub report: Option<ReportId>,
    pub review: Option<ReviewId>,
}

/// Whether a new item is pushed to the phones.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Alert {
    Push,
    Silent,
}

impl From<Notify> for Alert {
    fn from(notify: Notify) -> Self {
        if notify == Notify::Never { Self::Silent } else { Self::Push }
    }
}

impl NewItem {
    fn bare(kind: ItemKind, title: String) -> Self {
        Self {
            kind,
            key: None,
            title,
            body: String::new(),
            rule: None,
            project: None,
            reason: None,
            run: None,
            task: None,
            detail: Detail::default(),
        }
    }

    pub fn notice(key: &str, title: impl Into<String>, body: impl Into<String>) -> Self {
        Self {
            key: Some(key.into()),
            body: body.into(),
            ..Self::bare(ItemKind::Notice, title.into())
        }
    }

    pub(crate) fn of_rule(kind: ItemKind, title: String, rule: &Rule) -> Self {
        Self {
            rule: Some(rule.id.clone()),
            project: rule.known_project().cloned(),
            ..Self::bare(kind, title)
        }
    }

    pub fn of_run(kind: ItemKind, title: String, run: &RunRecord) -> Self {
        Self { run: Some(run.id), ..Self::of_rule(kind, title, &run.rule) }
    }

    pub(crate) fn of_task(kind: ItemKind, title: String, task: &TaskRecord) -> Self {
        let (rule, project) = (Some(task.rule.clone()), task.project.clone());
        Self { rule, project, run: Some(task.run), task: Some(task.id), ..Self::bare(kind, title) }
    }

    pub fn with_report(mut self, report: ReportId) -> Self {
        self.detail.report = Some(report);
        self
    }

    pub fn with_review(mut self, review: ReviewId) -> Self {
        self.detail.review = Some(review);
        self
    }

    /// Only an item that is new is pushed.
    pub fn raise(self, tx: &mut Tx<'_>, alert: Alert) -> Result<ItemId> {
        let Self { kind, key, body, rule, project, reason, run, task, .. } = &self;
        let (title, detail) = (&one_line(&self.title), &Json(&self.detail));
        if let Some(open) = key.as_ref().map(|key| find_open(tx.db, key)).transpose()?.flatten() {
            let refresh =
                "UPDATE items SET title = ?, body = ?, reason = ?, detail = ?, updated = ?,
                                            revision = revision + 1 WHERE id = ?";
            tx.db.run(refresh, &[title, body, reason, detail, &tx.now, &open])?;
            return Ok(open);
        }
        let id = tx.db.insert(
            "INSERT INTO items (kind, key, title, body, rule, project, reason, run, task, detail, created, updated)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?11, ?11)",
            &[kind, key, title, body, rule, project, reason, run, task, detail, &tx.now],
        )?;
        if *kind == ItemKind::Proposal {
            expiry::watch_proposal(tx, tx.now);
        }
        if alert == Alert::Push {
            push(tx, id, *run, title, body)?;
        }
        Ok(id)
    }
}

impl Tx<'_> {
    /// Has an open item say something else, and pushes that.
    pub fn reword_item(&mut self, id: ItemId, title: &str, body: &str) -> Result<()> {
        let reword = "UPDATE items SET title = ?, body = ?, updated = ?, revision = revision + 1 WHERE id = ?";
        self.db.run(reword, &[&one_line(title), &body, &self.now, &id])?;
        push(self, id, None, title, body)
    }

    pub fn resolve_item(&mut self, id: ItemId, how: Resolution, remark: &str) -> Result<()> {
        resolve(self, id, how, Some(remark))
    }
}

impl RunRecord {
    /// Raises the item for whose answer a step of this run waits.
    pub fn ask(&mut self, tx: &mut Tx<'_>, item: NewItem) -> Result<(ItemId, Why)> {
        let item = *self.item.insert(item.raise(tx, self.rule.notify.into())?);
        Ok((item, Why::new(Reason::Answer, format!("it waits for your answer to item {item}"))))
    }
}

fn push(tx: &mut Tx<'_>, item: ItemId, run: Option<RunId>, title: &str, body: &str) -> Result<()> {
    let (collapse_key, title, body) = (format!("item-{item}"), title.into(), body.into());
    outbox::add(
        tx,
        NewPush { collapse_key, title, body, item: Some(item), run, ..NewPush::default() },
    )
    .map(drop)
}

fn one_line(title: &str) -> String {
    crate::text::first_line(title, TITLE_CHARS)
}

fn find_open(db: Db<'_>, key: &str) -> Result<Option<ItemId>> {
    db.cell("SELECT id FROM items WHERE resolution IS NULL AND key = ?", &[&key])
}

/// Takes the open item with this key away, if there is one, because its cause is gone.
pub(crate) fn withdraw(tx: &mut Tx<'_>, key: &str, why: &str) -> Result<()> {
    resolve_by_key(tx, key, Resolution::Withdrawn, why).map(drop)
}

pub(crate) fn withdraw_item(tx: &mut Tx<'_>, id: ItemId, why: &str) -> Result<()> {
    resolve(tx, id, Resolution::Withdrawn, Some(why))
}

/// Gives whether an item with this key was open.
pub(crate) fn resolve_by_key(
    tx: &mut Tx<'_>,
    key: &str,
    how: Resolution,
    why: &str,
) -> Result<bool> {
    find_open(tx.db, key)?.map_or(Ok(false), |id| resolve(tx, id, how, Some(why)).map(|()| true))
}

/// Whether the person has answered an item with this task's result, and so is following it.
pub(crate) fn has_seen_result(db: Db<'_>, task: TaskId) -> Result<bool> {
    let newest = "SELECT resolution NOT NULL FROM items INDEXED BY items_by_task
                  WHERE task = ? AND kind = 'finished' ORDER BY id DESC";
    Ok(db.cell(newest, &[&task])?.unwrap_or_default())
}

/// Whoever closes a task has seen its result.
pub(crate) fn done_with_task(tx: &mut Tx<'_>, task: TaskId) -> Result<()> {
    let open =
        "SELECT id FROM items INDEXED BY items_by_task WHERE resolution IS NULL AND task = ?";
    let items = tx.db.cells(open, &[&task])?;
    items
        .into_iter()
        .try_for_each(|id| resolve(tx, id, Resolution::Done, Some("the task was closed")))
}

fn resolve(
    tx: &mut Tx<'_>,
    id: ItemId,
    resolution: Resolution,
    remark: Option<&str>,
) -> Result<()> {
    let kind = tx.db.cell(
        "UPDATE items SET resolution = ?, remark = ?, updated = ?, snoozed_until = NULL
         WHERE id = ? AND resolution IS NULL RETURNING kind",
        &[&resolution, &remark, &tx.now, &id],
    )?;
    outbox::withdraw_for(tx, id)?;
    match kind {
        Some(ItemKind::Finished) => crate::holds::try_blocked_again(tx),
        Some(ItemKind::Failed | ItemKind::Proposal) => crate::worktrees::release_for(tx, id),
        _ => Ok(()),
    }
}
