//! The worktree that a run's tasks and commands share.
//!
//! Its name is settled in the commit that needs it, and the folder is made when it is first used.
//! In a project that is no git repository, the project's own folder stands in for all of them.

mod prepare;
mod tidy;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use nightdesk_agents::{
    Branch, Environment, FileChange, Repository, Work, WorktreeRequest, Worktrees, slug,
};
use nightdesk_rules::{Invalid, ProjectName};
use tokio::sync::OwnedMutexGuard;

pub(crate) use self::prepare::Workplace;
pub(crate) use self::tidy::{follow_pulls, recover, release, release_for};
use crate::config::{BranchParts, Project};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::runs::RunRecord;
use crate::store::{Db, Tx, stored_as_number};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct WorktreeId(i64);

stored_as_number!(WorktreeId);

struct Stored {
    project: ProjectName,
    folder: PathBuf,
    /// Without its remote. `None` for a project's own folder.
    request: Option<WorktreeRequest>,
    is_set_up: bool,
}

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

/// Chooses a worktree on `branch`, or on a new branch named after the ticket or `title`.
pub(crate) fn plan(
    tx: &Tx<'_>,
    run: &RunRecord,
    project: &Project,
    title: &str,
    branch: Option<String>,
) -> Result<WorktreeId> {
    let (name, repository) = (&run.rule.project, project.path.to_string_lossy().into_owned());
    let known = |branch: Option<&str>| {
        let same = "SELECT id FROM worktrees WHERE project = ? AND branch IS ? AND repository = ?";
        tx.db.cell::<WorktreeId>(same, &[name, &branch, &repository])
    };
    let add = |folder: &str, branch: Option<&str>, named: bool| {
        let insert = "INSERT INTO worktrees (project, repository, folder, branch, named) VALUES (?, ?, ?, ?, ?)";
        tx.db.insert(insert, &[name, &repository, &folder, &branch, &named])
    };
    if Repository::is_absent_from(&project.path) {
        return known(None)?.map_or_else(|| add(&repository, None, true), Ok);
    }
    // Git lets one folder have a branch, so the one that had it before is used again.
    if let Some(known) = branch.as_deref().map(|branch| known(Some(branch))).transpose()?.flatten()
    {
        return Ok(known);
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
    let branch = if known(Some(&plain))?.is_some() { format!("{plain}-{id}") } else { plain };
    add(&folder.to_string_lossy(), Some(&branch), false)
}

/// Makes `id` the worktree of the run's later steps.
pub(crate) fn adopt(tx: &mut Tx<'_>, run: &mut RunRecord, id: WorktreeId) -> Result<()> {
    let Stored { folder, request, .. } = load(tx.db, id)?;
    let branch = request.as_ref().map_or("", |request| request.branch.name());
    run.progress.given.insert("branch".into(), branch.into());
    run.progress.given.insert("worktree".into(), folder.to_string_lossy().into());
    match run.worktree.replace(id) {
        Some(earlier) if earlier != id => release(tx, earlier),
        _ => Ok(()),
    }
}

impl Engine {
    pub(crate) async fn worktree_changes(&self, id: WorktreeId) -> Result<Vec<FileChange>> {
        let Some(request) = self.read(move |db| load(db, id)).await?.request else {
            return Ok(Vec::new());
        };
        self.worktrees
            .git
            .changes(&request)
            .await
            .map_err(|error| Error::Service(error.to_string()))
    }

    /// `None` if git cannot say. `pr.open` looks for itself, and does not go on without an answer.
    pub(crate) async fn work_in(&self, id: Option<WorktreeId>) -> Result<Option<Work>> {
        let Some(id) = id else { return Ok(None) };
        let Some(request) = self.read(move |db| load(db, id)).await?.request else {
            return Ok(None);
        };
        Ok(self
            .worktrees
            .git
            .work(request)
            .await
            .inspect_err(|error| tracing::debug!(%error, "its changes are unknown"))
            .ok())
    }

    /// With its remote.
    pub(crate) async fn git_worktree(&self, id: WorktreeId) -> Result<WorktreeRequest> {
        let Stored { project, request, .. } = self.read(move |db| load(db, id)).await?;
        let request = request
            .ok_or_else(|| Invalid::new("the project is no git repository", "make it one"))?;
        let remote = match self.live().config.projects.get(&project) {
            Some(project) => self.remote_of(project).await,
            None => None,
        };
        Ok(WorktreeRequest { remote, ..request })
    }
}

fn load(db: Db<'_>, id: WorktreeId) -> Result<Stored> {
    let found = db.row("SELECT * FROM worktrees WHERE id = ?", &[&id], |row| {
        let path = |column| row.get::<String>(column).map(PathBuf::from);
        let (repository, folder) = (path("repository")?, path("folder")?);
        let branch = row.get::<Option<String>>("branch")?.map(if row.get("named")? {
            Branch::Named
        } else {
            Branch::Fresh
        });
        let request = branch.map(|branch| WorktreeRequest {
            repository,
            remote: None,
            folder: folder.clone(),
            branch,
        });
        Ok(Stored {
            project: row.get("project")?,
            folder,
            request,
            is_set_up: row.get("is_set_up")?,
        })
    })?;
    found.ok_or_else(|| Error::Corrupt(format!("worktree {} is gone", id.0)))
}
