//! Tasks and their transcripts, as the API shows them.

use nightdesk_mobile_schema::{Page, Paging, Task, TaskFilter, TaskId, TranscriptLine};

use super::TaskRecord;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::store::{Db, Listing, Row};

const SELECT: &str =
    "SELECT tasks.*, branch, folder FROM tasks CROSS JOIN worktrees ON worktrees.id = worktree";

impl Engine {
    pub async fn tasks(&self, filter: TaskFilter, paging: Paging) -> Result<Page<Task>> {
        self.read(move |db| {
            let listing =
                Listing::new(SELECT, "tasks.id").with_any("(state != 'closed') = ?", &filter.open);
            listing.with_any("tasks.project = ?", &filter.project).page(db, &paging, from_row)
        })
        .await
    }

    pub async fn task(&self, id: TaskId) -> Result<Task> {
        self.read(move |db| view(db, id)).await
    }

    pub async fn transcript(&self, id: TaskId, paging: Paging) -> Result<Page<TranscriptLine>> {
        self.read(move |db| {
            TaskRecord::load(db, id)?;
            Listing::new("SELECT * FROM transcript", "id").with("task = ?", &id).page(
                db,
                &paging,
                |row| {
                    let (time, kind) = (row.get("time")?, row.get("kind")?);
                    Ok(TranscriptLine {
                        time,
                        kind,
                        tool: row.get("tool")?,
                        text: row.get("text")?,
                    })
                },
            )
        })
        .await
    }
}

pub(super) fn view(db: Db<'_>, id: TaskId) -> Result<Task> {
    let task = db.row(&format!("{SELECT} WHERE tasks.id = ?"), &[&id], from_row)?;
    task.ok_or_else(|| Error::not_found("task", id))
}

fn from_row(row: &Row<'_>) -> Result<Task> {
    Ok(Task {
        id: row.get("id")?,
        title: row.get("title")?,
        state: row.get("state")?,
        project: row.get("project")?,
        rule: row.get("rule")?,
        run: row.get("run")?,
        dedupe_key: row.get("dedupe_key")?,
        branch: row.get("branch")?,
        worktree: row.get("folder")?,
        last_message: row.get("last_message")?,
        message: row.get("message")?,
        turns: row.get("turns")?,
        cost_usd: row.get("cost_usd")?,
        created: row.get("created")?,
        updated: row.get("updated")?,
    })
}
