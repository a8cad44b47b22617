//! Taking and reading a worktree's snapshots. Guardrails, listings and pushes read nothing else.

use nightdesk_local::{Branch, FileChange, Start, Work};
use nightdesk_rules::{Reason, Why};
use nightdesk_workspace::{CommitId, Snapshot, SnapshotRequest};

use super::prepare::open_request;
use super::record::Stage;
use super::{Changes, Network, Worktree, WorktreeError, WorktreeId};
use crate::engine::Engine;
use crate::error::Result;

/// A git worktree as it is now.
pub(crate) struct Current {
    pub worktree: Worktree,
    pub branch: Branch,
    pub start: Start,
    pub snapshot: Snapshot,
}

impl Current {
    /// As of its newest snapshot. One that has had none is at its start.
    pub(super) fn of(worktree: Worktree) -> Option<Self> {
        let (branch, start) = (worktree.branch.clone()?, worktree.start.clone()?);
        let snapshot = worktree.snapshot.clone().unwrap_or_else(|| Snapshot {
            head: start.base.clone(),
            work: start.base.clone(),
            nested_changes: Vec::new(),
            has_other_commits: false,
        });
        Some(Self { worktree, branch, start, snapshot })
    }

    pub fn has_commits(&self) -> bool {
        self.snapshot.head != self.start.base
    }
}

impl Engine {
    /// Takes the snapshot that follows a turn or a command. If that fails, the guardrails stop the
    /// run. Returns a note for the user, if there is one.
    pub(crate) async fn snapshot_after_work(&self, id: WorktreeId) -> Result<Option<String>> {
        let _lock = self.worktree_locks.lock(id).await;
        let mut worktree = self.read(move |db| Worktree::load(db, id)).await?;
        self.record_snapshot(&mut worktree).await
    }

    /// The same, for a caller that holds the worktree's lock.
    pub(super) async fn record_snapshot(&self, worktree: &mut Worktree) -> Result<Option<String>> {
        if worktree.branch.is_none() || worktree.stage != Stage::Ready {
            return Ok(None);
        }
        let (changes, note) = match super::split(self.take_and_follow(worktree).await)? {
            Ok((work, note)) => (Changes::Known(&work.committed | &work.uncommitted), note),
            Err(why) => {
                let note = format!("its changes cannot be known: {}", why.message);
                (Changes::Unknown(why.message), Some(note))
            }
        };
        let saved = worktree.clone();
        self.persist(move |tx| {
            saved.save(tx)?;
            Changes::save(Some(&changes), tx, saved.id)
        })
        .await?;
        Ok(note)
    }

    async fn take_and_follow(
        &self,
        worktree: &mut Worktree,
    ) -> Result<(Work, Option<String>), WorktreeError> {
        let Current { branch, start, snapshot: last, .. } =
            Current::of(worktree.clone()).ok_or_else(removed)?;
        let snapshot = self.take_snapshot(worktree, &start).await?;
        let repository = self.repository_of(worktree, Network::Offline).await?;
        let work = repository.work(&start, &snapshot).await?;
        let obstacle = match repository.move_branch(&branch, &start, &snapshot.head).await {
            Ok(obstacle) => obstacle.map(String::from),
            Err(error) => Some(error.to_string()),
        };
        let mut note = None;
        if let Some(obstacle) = obstacle
            && snapshot.head != last.head
        {
            note = Some(format!(
                "the work is at commit {}, and `{}` in your repository was not moved there, since {obstacle}",
                snapshot.head.short(),
                branch.name()
            ));
        }
        worktree.snapshot = Some(snapshot);
        Ok((work, note))
    }

    async fn take_snapshot(
        &self,
        worktree: &Worktree,
        start: &Start,
    ) -> Result<Snapshot, WorktreeError> {
        let sandbox = self.live().config.sandbox_of(&worktree.runner);
        let request = SnapshotRequest { base: start.base.clone(), sandbox };
        Ok(self.workspace_of(worktree)?.snapshot(request).await?)
    }

    /// The worktree after a new snapshot. `None` if it was never created or has been removed.
    pub(crate) async fn current_state(
        &self,
        id: WorktreeId,
    ) -> Result<Option<Current>, WorktreeError> {
        let _lock = self.worktree_locks.lock(id).await;
        self.refresh(id).await
    }

    /// The same, for a caller that holds the worktree's lock. If its folder is gone, its last
    /// snapshot is all there is.
    pub(super) async fn refresh(&self, id: WorktreeId) -> Result<Option<Current>, WorktreeError> {
        let mut worktree = self.load_worktree(id).await?;
        let (Some(start), Stage::Ready) = (&worktree.start, worktree.stage) else {
            return Ok(Current::of(worktree));
        };
        let workspace = self.workspace_of(&worktree)?;
        if workspace.exists().await? {
            workspace.open(open_request(start)).await?;
            self.record_snapshot(&mut worktree).await?;
            if let Some(Changes::Unknown(cause)) =
                self.read(move |db| Changes::load(db, id)).await?
            {
                return Err(unknown_changes(&cause).into());
            }
        }
        Ok(Current::of(worktree))
    }

    /// Moves the worktree and its branch from its `HEAD` to a signed copy of that.
    pub(crate) async fn move_to_signed(
        &self,
        current: &Current,
        signed: &CommitId,
    ) -> Result<(), WorktreeError> {
        let id = current.worktree.id;
        let _lock = self.worktree_locks.lock(id).await;
        let sandbox = self.live().config.sandbox_of(&current.worktree.runner);
        let workspace = self.workspace_of(&current.worktree)?;
        workspace.replace_head(current.snapshot.head.clone(), signed.clone(), sandbox).await?;
        self.refresh(id).await.map(drop)
    }

    /// How the worktree differs from its start, also while an agent works. Nothing is recorded.
    pub(crate) async fn worktree_changes(&self, id: WorktreeId) -> Result<Vec<FileChange>> {
        // The lock is held all through `setup`, when there is nothing new to see.
        let lock = self.worktree_locks.of(id).try_lock_owned();
        let Some(mut current) = self.last_state(id).await? else { return Ok(Vec::new()) };
        if lock.is_ok()
            && current.worktree.stage == Stage::Ready
            && let Ok(snapshot) = self.take_snapshot(&current.worktree, &current.start).await
        {
            current.snapshot = snapshot;
        } else if let Some(Changes::Unknown(cause)) =
            self.read(move |db| Changes::load(db, id)).await?
        {
            return Err(WorktreeError::from(unknown_changes(&cause)).into());
        }
        drop(lock);
        let repository = self.repository_of(&current.worktree, Network::Offline).await?;
        let changed = repository.changed_files(&current.start.base, &current.snapshot).await;
        Ok(changed.map_err(WorktreeError::from)?)
    }

    /// The worktree as of its newest snapshot.
    pub(crate) async fn last_state(&self, id: WorktreeId) -> Result<Option<Current>> {
        Ok(Current::of(self.read(move |db| Worktree::load(db, id)).await?))
    }

    pub(crate) async fn work_in(&self, current: &Current) -> Result<Work, WorktreeError> {
        let repository = self.repository_of(&current.worktree, Network::Offline).await?;
        Ok(repository.work(&current.start, &current.snapshot).await?)
    }
}

pub(crate) fn unknown_changes(cause: &str) -> Why {
    let message =
        format!("the worktree's changes cannot be known, so no guardrail can be checked: {cause}");
    Why::new(Reason::ChangesUnknown, message)
}

pub(crate) fn removed() -> WorktreeError {
    WorktreeError::message("the run has no git worktree, or it has been removed")
}
