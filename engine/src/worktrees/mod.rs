//! The worktree that a run's tasks and commands share.
//!
//! Its name is settled in the commit that needs it, and the folder is made when it is first used.
//! In a project that is no git repository, the project's own folder stands in for all of them.

mod convert;
mod prepare;
mod record;
mod snapshots;
mod tidy;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use nightdesk_local::{Checkout, Repository, slug};
use nightdesk_rules::{ProjectName, Reason, Why};
use tokio::sync::OwnedMutexGuard;

pub(crate) use self::convert::convert_all;
pub(crate) use self::prepare::Workplace;
pub(crate) use self::record::{
    Changes, Worktree, WorktreeId, forget_unknown_changes, mark_agent_worked,
};
pub(crate) use self::snapshots::{Current, removed, unknown_changes};
pub(crate) use self::tidy::{follow_pulls, recover, release, release_for};
use crate::config::{BranchParts, Project};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::runs::RunRecord;
use crate::store::{Db, Tx};

/// One lock for each worktree. It is held while the worktree is created, read or removed.
#[derive(Default)]
pub(crate) struct WorktreeLocks(Mutex<HashMap<WorktreeId, Arc<tokio::sync::Mutex<()>>>>);

impl WorktreeLocks {
    fn of(&self, id: WorktreeId) -> Arc<tokio::sync::Mutex<()>> {
        let mut locks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        locks.retain(|_, lock| Arc::strong_count(lock) > 1);
        locks.entry(id).or_default().clone()
    }

    async fn lock(&self, id: WorktreeId) -> OwnedMutexGuard<()> {
        self.of(id).lock_owned().await
    }
}

/// Why something could not be done with a worktree.
#[derive(Debug)]
pub(crate) enum WorktreeError {
    /// The step or the turn fails with this.
    Failed(Why),
    Engine(Error),
}

impl WorktreeError {
    fn message(message: impl std::fmt::Display) -> Self {
        Self::Failed(Why::new(Reason::Worktree, message.to_string()))
    }
}

impl From<Error> for WorktreeError {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl From<Why> for WorktreeError {
    fn from(why: Why) -> Self {
        Self::Failed(why)
    }
}

impl From<nightdesk_local::GitError> for WorktreeError {
    fn from(error: nightdesk_local::GitError) -> Self {
        Self::message(error)
    }
}

impl From<nightdesk_workspace::WorkspaceError> for WorktreeError {
    fn from(error: nightdesk_workspace::WorkspaceError) -> Self {
        Self::message(error)
    }
}

/// For a request that has nobody to fail but its caller.
impl From<WorktreeError> for Error {
    fn from(error: WorktreeError) -> Self {
        match error {
            WorktreeError::Failed(why) => Self::Service(why.message),
            WorktreeError::Engine(error) => error,
        }
    }
}

/// Sets the engine's own errors apart from those that fail a step or a turn.
pub(crate) fn split<T>(result: Result<T, WorktreeError>) -> Result<Result<T, Why>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(WorktreeError::Failed(why)) => Ok(Err(why)),
        Err(WorktreeError::Engine(error)) => Err(error),
    }
}

/// Chooses a worktree on `branch`, or on a new branch named after the ticket or `title`.
pub(crate) fn plan(
    tx: &Tx<'_>,
    run: &RunRecord,
    project: &Project,
    title: &str,
    branch: Option<String>,
) -> Result<WorktreeId> {
    let (name, path) = (&run.rule.project, project.path.to_string_lossy().into_owned());
    let add = |folder: &str, branch: Option<&str>, named: bool| {
        let insert = "INSERT INTO worktrees (project, repository, folder, branch, named) VALUES (?, ?, ?, ?, ?)";
        tx.db.insert(insert, &[name, &path, &folder, &branch, &named])
    };
    if is_plain_folder(tx.db, name.as_deref().unwrap_or_default(), &project.path)? {
        let known =
            "SELECT id FROM worktrees WHERE project = ? AND branch IS NULL ORDER BY id DESC";
        let id = tx.db.cell(known, &[name])?.map_or_else(|| add(&path, None, true), Ok)?;
        let update =
            "UPDATE worktrees SET repository = ?1, folder = ?1, stays_plain = 1 WHERE id = ?2";
        tx.db.run(update, &[&path, &id])?;
        return Ok(id);
    }
    // A worktree that nothing uses any more may be far behind its branch, so it is not used again.
    let under_way = "SELECT worktree FROM runs INDEXED BY runs_unfinished CROSS JOIN worktrees ON worktrees.id = worktree
                     WHERE outcome IN ('running', 'waiting') AND project = ? AND branch = ?";
    if branch.is_some()
        && let Some(shared) = tx.db.cell(under_way, &[name, &branch])?
    {
        return Ok(shared);
    }
    let id = &uuid::Uuid::new_v4().simple().to_string()[..6];
    let leaf = format!("{}-{id}", slug(branch.as_deref().unwrap_or(title)));
    let folder = tx.host.home.worktrees().join(name.as_deref().unwrap_or_default()).join(leaf);
    if let Some(branch) = branch {
        return add(&folder.to_string_lossy(), Some(&branch), true);
    }
    let ticket = run.event.ticket();
    let title = ticket.and(run.event.data["issue_title"].as_str()).unwrap_or(title);
    let template = project.branch.clone().or(project.own.branch.clone()).unwrap_or_default();
    let plain = template.render(BranchParts { ticket, title, rule: &run.rule.id, id });
    let is_taken = tx
        .db
        .exists("SELECT 1 FROM worktrees WHERE project = ? AND branch = ?", &[name, &plain])?;
    let branch = if is_taken { format!("{plain}-{id}") } else { plain };
    add(&folder.to_string_lossy(), Some(&branch), false)
}

/// Makes `id` the worktree of the run's later steps.
pub(crate) fn adopt(tx: &mut Tx<'_>, run: &mut RunRecord, id: WorktreeId) -> Result<()> {
    let Worktree { folder, branch, .. } = Worktree::load(tx.db, id)?;
    let branch = branch.as_ref().map_or("", |branch| branch.name());
    run.progress.given.insert("branch".into(), branch.into());
    run.progress.given.insert("worktree".into(), folder.to_string_lossy().into());
    match run.worktree.replace(id) {
        Some(earlier) if earlier != id => release(tx, earlier),
        _ => Ok(()),
    }
}

/// A folder that work has run in stays a plain one. An agent could otherwise make it a repository
/// whose settings the daemon's own git would obey.
fn is_plain_folder(db: Db<'_>, project: &str, path: &Path) -> Result<bool> {
    let stays = "SELECT 1 FROM worktrees WHERE project = ? AND branch IS NULL AND stays_plain AND repository = ?";
    Ok(Checkout::is_plain_folder(path)
        || db.exists(stays, &[&project, &&*path.to_string_lossy()])?)
}

/// For when the user adds the project again, and so vouches for a repository in its folder.
pub(crate) fn trust_folder(tx: &Tx<'_>, project: &ProjectName) -> Result<()> {
    let update = "UPDATE worktrees SET stays_plain = 0 WHERE project = ? AND branch IS NULL";
    tx.db.run(update, &[project]).map(drop)
}

/// Whether git is to reach the remote.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Network {
    Online,
    /// This spares asking the secret store for the remote's token.
    Offline,
}

impl Engine {
    /// The project's own repository, or `None` if its folder is a plain one.
    pub(crate) async fn repository(
        &self,
        name: &ProjectName,
        network: Network,
    ) -> Result<Option<Repository>, WorktreeError> {
        let project = self.live().config.project_to_work_in(Some(name))?.clone();
        let (name, path) = (name.clone(), project.path.clone());
        if self.read(move |db| is_plain_folder(db, &name, &path)).await? {
            return Ok(None);
        }
        let remote = match network {
            Network::Online => self.remote_of(&project).await,
            Network::Offline => None,
        };
        Ok(Some(self.repositories.open(&project.path, remote).await?))
    }

    /// The same for a worktree's project, which must be a repository.
    pub(crate) async fn repository_of(
        &self,
        worktree: &Worktree,
        network: Network,
    ) -> Result<Repository, WorktreeError> {
        let repository = self.repository(&worktree.project, network).await?;
        repository
            .ok_or_else(|| WorktreeError::message("the project's folder is no git repository"))
    }
}
