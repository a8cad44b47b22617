//! The worktree that a run's tasks and commands share.
//!
//! Its name is settled in the commit that needs it, and the folder is made when it is first used.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use nightdesk_agents::{
    Branch, Environment, FileChange, Worktree, WorktreeRequest, Worktrees, slug,
};
use nightdesk_mobile_schema::ItemId;
use nightdesk_rules::{ProjectName, Reason, Why};
use tokio::sync::OwnedMutexGuard;

use crate::config::Project;
use crate::effects::Effect;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::runs::RunRecord;
use crate::store::{Db, Tx, stored_as_number};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct WorktreeId(i64);
stored_as_number!(WorktreeId);

pub(crate) struct Keeper {
    pub git: Worktrees,
    /// Keeps a removal, with its check that nobody uses the folder, apart from a new use.
    busy: Mutex<HashMap<WorktreeId, Arc<tokio::sync::Mutex<()>>>>,
}

impl Keeper {
    pub fn new(host: &Host) -> Self {
        let git = Worktrees::new(Environment::for_git(&host.variables), host.tag("git"));
        Self { git, busy: Mutex::default() }
    }

    async fn hold(&self, id: WorktreeId) -> OwnedMutexGuard<()> {
        let lock = {
            let mut busy = self.busy.lock().unwrap_or_else(PoisonError::into_inner);
            busy.retain(|_, lock| Arc::strong_count(lock) > 1);
            busy.entry(id).or_default().clone()
        };
        lock.lock_owned().await
    }
}

/// Chooses a worktree on `branch`, or on a new branch named after `title`.
pub(crate) fn plan(
    tx: &Tx<'_>,
    run: &RunRecord,
    project: &Project,
    title: &str,
    branch: Option<String>,
) -> Result<WorktreeId> {
    let (name, repository) = (&run.rule.project, project.path.to_string_lossy().into_owned());
    // Git lets one folder have a branch, so the one that had it before is used again.
    let same = "SELECT id FROM worktrees WHERE project = ? AND branch = ? AND repository = ?";
    if let Some(known) = tx.db.cell(same, &[name, &branch, &repository])? {
        return Ok(known);
    }
    let unique = uuid::Uuid::new_v4().simple().to_string();
    let leaf = format!("{}-{}", slug(branch.as_deref().unwrap_or(title)), &unique[..6]);
    let folder = tx.host.home.worktrees().join(name.as_deref().unwrap_or_default()).join(&leaf);
    let (named, folder) = (branch.is_some(), folder.to_string_lossy().into_owned());
    let branch = branch.unwrap_or_else(|| format!("nightdesk/{leaf}"));
    tx.db.insert(
        "INSERT INTO worktrees (project, repository, folder, branch, named) VALUES (?, ?, ?, ?, ?)",
        &[name, &repository, &folder, &branch, &named],
    )
}

/// Makes `id` the worktree of the run's later steps.
pub(crate) fn adopt(tx: &mut Tx<'_>, run: &mut RunRecord, id: WorktreeId) -> Result<()> {
    let (_, request) = load(tx.db, id)?;
    run.progress.given.insert("branch".into(), request.branch.name().into());
    run.progress.given.insert("worktree".into(), request.folder.to_string_lossy().into());
    match run.worktree.replace(id) {
        Some(earlier) if earlier != id => release(tx, earlier),
        _ => Ok(()),
    }
}

/// Has the worktree removed after the commit, if by then it is unused and untouched.
pub(crate) fn release(tx: &mut Tx<'_>, id: WorktreeId) -> Result<()> {
    tx.db.run("UPDATE worktrees SET tidy_due = 1 WHERE id = ?", &[&id])?;
    tx.after_commit(Effect::Tidy(id));
    Ok(())
}

/// Releases the worktrees that were kept for what `item` could have run.
pub(crate) fn release_for(tx: &mut Tx<'_>, item: ItemId) -> Result<()> {
    let kept = "SELECT DISTINCT worktree FROM runs
                WHERE (item = ?1 OR id = (SELECT run FROM items WHERE id = ?1)) AND worktree NOT NULL";
    tx.db.cells(kept, &[&item])?.into_iter().try_for_each(|id| release(tx, id))
}

pub(crate) fn recover(tx: &mut Tx<'_>) -> Result<()> {
    let due = tx.db.cells("SELECT id FROM worktrees WHERE tidy_due", &[])?;
    due.into_iter().try_for_each(|id| release(tx, id))
}

impl Engine {
    /// Makes the folder unless it is there.
    pub(crate) async fn ensure_worktree(&self, id: WorktreeId) -> Result<Result<Worktree, Why>> {
        let _held = self.worktrees.hold(id).await;
        let made = tokio::select! {
            made = self.worktrees.git.ensure(self.worktree_request(id).await?) => made,
            () = self.stopping.cancelled() => return Err(Error::Stopping),
        };
        Ok(made.map_err(|error| {
            Why::new(Reason::Worktree, format!("no worktree could be made: {error}"))
        }))
    }

    pub(crate) async fn worktree_changes(&self, id: WorktreeId) -> Result<Vec<FileChange>> {
        let changes = self.worktrees.git.changes(&self.worktree_request(id).await?).await;
        changes.map_err(|error| Error::Service(error.to_string()))
    }

    pub(crate) async fn tidy_worktree(&self, id: WorktreeId) -> Result<()> {
        let _held = self.worktrees.hold(id).await;
        let in_use =
            "SELECT 1 FROM tasks INDEXED BY tasks_open WHERE state != 'closed' AND worktree = ?1
                      UNION ALL SELECT 1 FROM runs INDEXED BY runs_unfinished
                      WHERE outcome IN ('running', 'waiting') AND worktree = ?1
                      UNION ALL SELECT 1 FROM runs INDEXED BY runs_by_item WHERE item NOT NULL AND worktree = ?1
                      UNION ALL SELECT 1 FROM items CROSS JOIN runs ON runs.id = run
                      WHERE resolution IS NULL AND kind = 'proposal' AND worktree = ?1";
        if !self.read(move |db| db.exists(in_use, &[&id])).await? {
            let request = self.worktree_request(id).await?;
            if let Err(error) = self.worktrees.git.remove_if_untouched(request).await {
                tracing::warn!(%error, "an unused worktree was left in place");
            }
        }
        self.write(move |tx| tx.db.run("UPDATE worktrees SET tidy_due = 0 WHERE id = ?", &[&id]))
            .await?;
        Ok(())
    }

    async fn worktree_request(&self, id: WorktreeId) -> Result<WorktreeRequest> {
        let (name, request) = self.read(move |db| load(db, id)).await?;
        let remote =
            self.live().config.projects.get(&name).and_then(|project| project.remote.clone());
        Ok(WorktreeRequest { remote, ..request })
    }
}

fn load(db: Db<'_>, id: WorktreeId) -> Result<(ProjectName, WorktreeRequest)> {
    let found = db.row("SELECT * FROM worktrees WHERE id = ?", &[&id], |row| {
        let path = |column| row.get::<String>(column).map(PathBuf::from);
        let branch = if row.get("named")? { Branch::Named } else { Branch::Fresh };
        let (repository, folder, branch) =
            (path("repository")?, path("folder")?, branch(row.get("branch")?));
        Ok((row.get("project")?, WorktreeRequest { repository, remote: None, folder, branch }))
    })?;
    found.ok_or_else(|| Error::Corrupt(format!("worktree {} is gone", id.0)))
}
