//! Tasks and their transcripts, as the API shows them.

use nightdesk_mobile_schema::{
    ChangedFile, Page, Paging, Task, TaskFilter, TaskId, TaskState, TranscriptLine,
};
use nightdesk_rules::Time;

use super::TaskRecord;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::live::Live;
use crate::store::{Db, Listing, Row};

const SELECT: &str = "SELECT tasks.*, branch, folder, setup ->> 'runner' AS runner
     FROM tasks LEFT JOIN worktrees ON worktrees.id = worktree";

impl Engine {
    pub async fn tasks(&self, filter: TaskFilter, paging: Paging) -> Result<Page<Task>> {
        let (live, now) = (self.live(), self.clock.now());
        self.read(move |db| {
            let listing =
                Listing::new(SELECT, "tasks.id").with_any("(state != 'closed') = ?", &filter.open);
            let advisers = filter.advisers.unwrap_or_default();
            listing
                .with("(purpose NOT NULL) = ?", &advisers)
                .with_any("tasks.project = ?", &filter.project)
                .page(db, &paging, |row| explained(db, &live, now, from_row(db, row)?))
        })
        .await
    }

    pub async fn task(&self, id: TaskId) -> Result<Task> {
        let (live, now) = (self.live(), self.clock.now());
        self.read(move |db| explained(db, &live, now, view(db, id)?)).await
    }

    /// The first 500, by path. There are none before its worktree is made, or after it has gone.
    pub async fn changed_files(&self, id: TaskId) -> Result<Page<ChangedFile>> {
        let task = self.read(move |db| TaskRecord::load(db, id)).await?;
        let Some(worktree) = task.worktree else {
            return Ok(Page { items: Vec::new(), next: None });
        };
        let files =
            self.worktree_changes(worktree).await?.into_iter().take(Paging::LARGEST_LIMIT as usize);
        let items = files.map(|file| {
            let (lines_added, lines_removed) = file.lines.unzip();
            ChangedFile { path: file.path, lines_added, lines_removed, untracked: file.untracked }
        });
        Ok(Page { items: items.collect(), next: None })
    }

    /// The paths in the task's worktree that differ from its last commit.
    pub async fn uncommitted_paths(&self, id: TaskId) -> Result<Vec<String>> {
        let task = self.read(move |db| TaskRecord::load(db, id)).await?;
        let Some(worktree) = task.worktree else { return Ok(Vec::new()) };
        let Some(current) = self.last_state(worktree).await? else { return Ok(Vec::new()) };
        let work = crate::worktrees::split(self.work_in(&current).await)?;
        Ok(work.into_iter().flat_map(|work| work.uncommitted).collect())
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
                        id: row.get("id")?,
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

pub(crate) fn view(db: Db<'_>, id: TaskId) -> Result<Task> {
    let task = db.row(&format!("{SELECT} WHERE tasks.id = ?"), &[&id], |row| from_row(db, row))?;
    task.ok_or_else(|| Error::not_found("task", id))
}

fn explained(db: Db<'_>, live: &Live, now: Time, mut task: Task) -> Result<Task> {
    if task.state == TaskState::Queued {
        task.message = Some(super::queue::why_queued(db, live, now, task.id)?);
    } else if task.state == TaskState::Waiting
        && !super::permissions::held_answers(db, task.id)?.is_empty()
    {
        task.message = Some("it has its answer, and goes on when a slot is free".into());
    }
    Ok(task)
}

fn from_row(db: Db<'_>, row: &Row<'_>) -> Result<Task> {
    Ok(Task {
        id: row.get("id")?,
        title: row.get("title")?,
        state: row.get("state")?,
        purpose: row.get("purpose")?,
        project: row.get("project")?,
        rule: row.get("rule")?,
        run: row.get("run")?,
        dedupe_key: row.get("dedupe_key")?,
        runner: row.get("runner")?,
        account: row.get("account")?,
        branch: row.get("branch")?,
        pull_request: row.get("pull")?,
        worktree: row.get("folder")?,
        last_message: row.get("last_message")?,
        message: row.get("message")?,
        turns: row.get("turns")?,
        cost: crate::spend::of_task(db, row.get("id")?)?,
        created: row.get("created")?,
        updated: row.get("updated")?,
    })
}
