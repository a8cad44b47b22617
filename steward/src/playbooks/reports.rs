//! What a run of a playbook found.

use nightdesk_engine::extension::{
    AdviserTurn, Alert, Db, Json, Listing, NewItem, Result, Row, Tx,
};
use nightdesk_engine::{Engine, Error};
use nightdesk_mobile_schema::{
    Block, GivenFeedback, ItemId, ItemKind, Page, Paging, Progress, Report, ReportFilter, ReportId,
    Resolution, TaskId, TaskState,
};
use nightdesk_rules::{RuleId, Why, shorten};

use super::blocks::{MOST_CHARS, as_text};
use super::{QUICK, Sitting};
use crate::{advice, proposals};

pub async fn list(engine: &Engine, filter: ReportFilter, paging: Paging) -> Result<Page<Report>> {
    engine
        .read(move |db| {
            let listing =
                Listing::new("SELECT * FROM reports", "id").with_any("rule = ?", &filter.rule);
            listing.with_any("run = ?", &filter.run).page(db, &paging, |row| from_row(db, row))
        })
        .await
}

pub async fn report(engine: &Engine, id: ReportId) -> Result<Report> {
    engine.read(move |db| view(db, id)).await
}

pub async fn mark_read(engine: &Engine, id: ReportId) -> Result<Report> {
    engine
        .write(move |tx| {
            let item = tx.db.cell("SELECT item FROM reports WHERE id = ?", &[&id])?;
            item.map_or(Ok(()), |item| tx.resolve_item(item, Resolution::Done, "you opened it"))?;
            view(tx.db, id)
        })
        .await
}

pub(super) fn view(db: Db<'_>, id: ReportId) -> Result<Report> {
    db.row("SELECT * FROM reports WHERE id = ?", &[&id], |row| from_row(db, row))?
        .ok_or_else(|| Error::not_found("report", id))
}

fn from_row(db: Db<'_>, row: &Row<'_>) -> Result<Report> {
    let (id, rule, task): (ReportId, RuleId, TaskId) =
        (row.get("id")?, row.get("rule")?, row.get("task")?);
    let conversation = db.task(task)?.map(|task| task.state);
    let state = match conversation {
        Some(TaskState::Queued | TaskState::Working)
            if row.get::<Progress>("state")? != Progress::Cancelled =>
        {
            Progress::Working
        }
        _ => row.get("state")?,
    };
    let unread = match row.get::<Option<ItemId>>("item")?.map(|item| db.item(item)) {
        None | Some(Err(Error::NotFound(_))) => false,
        Some(item) => item?.resolution.is_none(),
    };
    let feedback =
        db.rows("SELECT * FROM feedback WHERE report = ? ORDER BY id", &[&id], |given| {
            Ok(GivenFeedback {
                note: given.get("note")?,
                may_remove: given.get("may_remove")?,
                time: given.get("time")?,
            })
        })?;
    let (turns, cost) = db.usage_of(&[task])?;
    Ok(Report {
        id,
        state,
        quick: &*rule == QUICK,
        rule,
        task,
        unread,
        feedback,
        turns,
        cost,
        run: row.get("run")?,
        title: row.get("title")?,
        blocks: row.get::<Json<_>>("blocks")?.0,
        message: advice::why_waiting(db, Some(task))?.or(row.get("message")?),
        dropped_signals: row.get::<Json<_>>("dropped")?.0,
        proposals: proposals::of_adviser(db, Some(task))?.iter().map(|item| item.id).collect(),
        takes_feedback: state != Progress::Cancelled
            && matches!(conversation, Some(TaskState::Idle | TaskState::Failed)),
        created: row.get("created")?,
        ended: row.get("ended")?,
    })
}

/// Brings the report up to date after a turn: the run's own, one on feedback, or plain talk.
pub(super) fn conclude(
    tx: &mut Tx<'_>,
    sitting: &Sitting,
    turn: AdviserTurn,
    said: &Result<String, Why>,
) -> Result<()> {
    let id = sitting.report;
    let has_reported = tx
        .db
        .exists("SELECT 1 FROM reports WHERE id = ? AND reported_in = ?", &[&id, &turn.prompt])?;
    let is_feedback = tx
        .db
        .exists("SELECT 1 FROM feedback WHERE report = ? AND prompt = ?", &[&id, &turn.prompt])?;
    if turn.step.is_none() && !is_feedback && !has_reported {
        return Ok(());
    }
    let mut blocks = view(tx.db, id)?.blocks;
    if let Some(text) = said.as_ref().ok().filter(|text| !has_reported && !text.trim().is_empty()) {
        let text = if is_feedback { format!("**On your feedback:** {text}") } else { text.clone() };
        blocks.insert(0, Block::Markdown { text: shorten(&text, MOST_CHARS) });
    }
    let (state, message) = (advice::progress_of(said), said.as_ref().err().map(|why| &why.message));
    let update = "UPDATE reports SET state = ?, message = ?, blocks = ?, ended = ? WHERE id = ?";
    tx.db.run(update, &[&state, &message, &Json(&blocks), &tx.now, &id])?;
    // A failed run has an item of its own. A failed answer to feedback has only this one.
    if blocks.is_empty() || said.is_err() && turn.step.is_some() {
        Ok(())
    } else {
        announce(tx, sitting)
    }
}

/// Only a playbook's newest report asks to be read.
fn announce(tx: &mut Tx<'_>, Sitting { report: id, owner, step, .. }: &Sitting) -> Result<()> {
    let later = "SELECT 1 FROM reports WHERE owner = ? AND id > ? AND item NOT NULL";
    if tx.db.exists(later, &[owner, id])? {
        return Ok(());
    }
    let earlier = "SELECT item FROM reports WHERE owner = ? AND id < ? AND item NOT NULL ORDER BY id DESC LIMIT 20";
    for item in tx.db.cells(earlier, &[owner, id])? {
        tx.resolve_item(item, Resolution::Withdrawn, &format!("report {id} took its place"))?;
    }
    let Report { title, blocks, message, .. } = view(tx.db, *id)?;
    let mut item = NewItem::of_run(ItemKind::Report, title, &tx.run(step.run)?).with_report(*id);
    (item.key, item.body) =
        (Some(format!("report {id}")), message.unwrap_or_else(|| shorten(&as_text(&blocks), 600)));
    let item = item.raise(tx, Alert::Silent)?;
    tx.db.run("UPDATE reports SET item = ? WHERE id = ?", &[&item, id]).map(drop)
}
