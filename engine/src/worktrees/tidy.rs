//! The end of a worktree.
//!
//! One that no agent has worked in, and in which nothing has changed, goes at once. Any other goes
//! after `worktree_days` if all its work is merged, and otherwise stays.

use nightdesk_connectors::{Pull, PullState};
use nightdesk_local::{Branch, GitError};
use nightdesk_mobile_schema::{ItemId, TaskId};
use nightdesk_rules::{Duration, ProjectName};

use super::record::Stage;
use super::{Changes, Current, Network, Worktree, WorktreeError, WorktreeId};
use crate::effects::Effect;
use crate::engine::Engine;
use crate::error::Result;
use crate::store::{Db, Tx};

const EVERY: Duration = Duration::minutes(5);
/// For one that was kept, in case its work is merged later.
const NEXT_SWEEP: Duration = Duration::days(1);

/// Has the worktree removed after the commit, if by then it is unused and untouched.
pub(crate) fn release(tx: &mut Tx<'_>, id: WorktreeId) -> Result<()> {
    if tx.db.run("UPDATE worktrees SET tidy_due = 1 WHERE id = ? AND branch NOT NULL", &[&id])? > 0
    {
        tx.after_commit(Effect::Tidy(id));
    }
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

fn is_in_use(db: Db<'_>, id: WorktreeId) -> Result<bool> {
    db.exists(
        "SELECT 1 FROM tasks INDEXED BY tasks_open WHERE state != 'closed' AND worktree = ?1
         UNION ALL SELECT 1 FROM runs INDEXED BY runs_unfinished
             WHERE outcome IN ('running', 'waiting') AND worktree = ?1
         UNION ALL SELECT 1 FROM runs INDEXED BY runs_by_item WHERE item NOT NULL AND worktree = ?1
         UNION ALL SELECT 1 FROM items CROSS JOIN runs ON runs.id = run
             WHERE resolution IS NULL AND kind = 'proposal' AND worktree = ?1",
        &[&id],
    )
}

/// Closes the tasks whose pull request has ended, and removes the worktrees whose work is merged.
pub(crate) async fn follow_pulls(engine: Engine) -> Result<()> {
    loop {
        let now = engine.clock.now();
        let at_rest = "SELECT id, worktree, pull FROM tasks WHERE state IN ('idle', 'failed') AND pull NOT NULL";
        let tasks = engine.read(move |db| {
            db.rows(at_rest, &[], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))
        });
        for (task, worktree, url) in tasks.await? {
            engine.close_if_ended(task, worktree, url).await?;
        }
        for id in engine
            .read(move |db| db.cells("SELECT id FROM worktrees WHERE sweep_due <= ?", &[&now]))
            .await?
        {
            engine.sweep_worktree(id).await?;
        }
        engine.clock.sleep_until(now + EVERY).await;
    }
}

/// A worktree that cannot be checked stays.
fn is_gone(removal: Result<bool, WorktreeError>) -> Result<bool> {
    Ok(super::split(removal)?.unwrap_or_else(|why| {
        tracing::warn!(why.message, "an unused worktree was left in place");
        false
    }))
}

impl Engine {
    pub(crate) async fn tidy_worktree(&self, id: WorktreeId) -> Result<()> {
        let _lock = self.worktree_locks.lock(id).await;
        let is_in_use = self.read(move |db| is_in_use(db, id)).await?;
        let is_kept = !is_in_use && !is_gone(self.remove_if_untouched(id).await)?;
        self.write(move |tx| {
            let sweep = is_kept.then(|| tx.now + Duration::days(tx.live.config.worktree_days));
            let update = "UPDATE worktrees SET tidy_due = 0, sweep_due = ? WHERE id = ?";
            tx.db.run(update, &[&sweep, &id]).map(drop)
        })
        .await
    }

    async fn sweep_worktree(&self, id: WorktreeId) -> Result<()> {
        let _lock = self.worktree_locks.lock(id).await;
        let is_in_use = self.read(move |db| is_in_use(db, id)).await?;
        let is_kept = !is_in_use && !is_gone(self.remove_if_merged(id).await)?;
        self.write(move |tx| {
            let again = is_kept.then(|| tx.now + NEXT_SWEEP);
            tx.db.run("UPDATE worktrees SET sweep_due = ? WHERE id = ?", &[&again, &id]).map(drop)
        })
        .await
    }

    /// Returns whether it is gone. An agent's work may be in files that git does not see.
    async fn remove_if_untouched(&self, id: WorktreeId) -> Result<bool, WorktreeError> {
        let Some(current) = self.refresh(id).await? else { return Ok(true) };
        if current.worktree.has_had_agent || current.has_commits() || !current.snapshot.is_clean() {
            return Ok(false);
        }
        self.remove_with_branch(current).await?;
        Ok(true)
    }

    /// Returns whether it is gone.
    async fn remove_if_merged(&self, id: WorktreeId) -> Result<bool, WorktreeError> {
        let Some(current) = self.refresh(id).await? else { return Ok(true) };
        if !current.snapshot.is_clean() {
            return Ok(false);
        }
        if current.has_commits() {
            // After a squash, only the forge knows that the commits were merged.
            let head = &current.snapshot.head;
            let is_merged = |pull: &Pull| pull.state == PullState::Merged && pull.head == **head;
            if !self.pulls_from(id).await?.iter().any(is_merged) {
                let repository = self.repository_of(&current.worktree, Network::Online).await?;
                if !repository.is_merged(head).await? {
                    return Ok(false);
                }
            }
            self.mark_as_landed(id).await?;
        }
        self.remove_with_branch(current).await?;
        Ok(true)
    }

    async fn remove_with_branch(&self, current: Current) -> Result<(), WorktreeError> {
        let repository = self.repository_of(&current.worktree, Network::Offline).await?;
        if let Branch::Fresh(name) = &current.branch {
            match repository.delete_branch(name, &current.snapshot.head).await {
                // The user has committed to it, or has it checked out.
                Ok(()) | Err(GitError::BranchMoved(_) | GitError::Failed { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        self.remove(current.worktree).await
    }

    async fn remove(&self, mut worktree: Worktree) -> Result<(), WorktreeError> {
        self.workspace_of(&worktree)?.remove().await?;
        (worktree.stage, worktree.start, worktree.snapshot) = (Stage::New, None, None);
        let forget = move |tx: &mut Tx<'_>| {
            worktree.save(tx)?;
            Changes::save(None, tx, worktree.id)
        };
        Ok(self.persist(forget).await?)
    }

    /// Removes a worktree with all that it holds, on the user's word. Its branch stays.
    pub(crate) async fn remove_worktree(&self, id: WorktreeId) -> Result<(), WorktreeError> {
        let _lock = self.worktree_locks.lock(id).await;
        self.remove(self.load_worktree(id).await?).await
    }

    /// The newest worktree that exists on this branch.
    pub(crate) async fn worktree_on(
        &self,
        project: &ProjectName,
        branch: &str,
    ) -> Result<Option<Worktree>> {
        let (project, branch) = (project.clone(), branch.to_owned());
        let newest = "SELECT id FROM worktrees WHERE project = ? AND branch = ? AND start NOT NULL ORDER BY id DESC";
        self.read(move |db| {
            db.cell(newest, &[&project, &branch])?.map(|id| Worktree::load(db, id)).transpose()
        })
        .await
    }

    /// Whether the task's commits have been merged, as far as git or the forge can tell.
    pub async fn has_landed(&self, task: TaskId) -> Result<bool> {
        let known = "SELECT worktree, has_landed FROM tasks JOIN worktrees ON worktrees.id = worktree WHERE tasks.id = ?";
        let known = self
            .read(move |db| db.row(known, &[&task], |row| Ok((row.get(0)?, row.get::<bool>(1)?))));
        let Some((id, is_known_to)) = known.await? else { return Ok(false) };
        if is_known_to {
            return Ok(true);
        }
        // The snapshot that follows a task's end finds what was committed by hand.
        let is_due = "SELECT 1 FROM worktrees WHERE id = ? AND tidy_due";
        if self.read(move |db| db.exists(is_due, &[&id])).await? {
            self.tidy_worktree(id).await?;
        }
        let mut has_landed = false;
        if let Some(current) = self.last_state(id).await?.filter(Current::has_commits)
            && let Ok(repository) = self.repository_of(&current.worktree, Network::Offline).await
            && let Ok(Some(facts)) = repository.branch(current.branch.name()).await
        {
            has_landed = facts.landed.is_some() && facts.tip == *current.snapshot.head;
        }
        if !has_landed {
            has_landed =
                self.pulls_from(id).await?.iter().any(|pull| pull.state == PullState::Merged);
        }
        if has_landed {
            self.mark_as_landed(id).await?;
        }
        Ok(has_landed)
    }

    async fn mark_as_landed(&self, id: WorktreeId) -> Result<()> {
        let update = "UPDATE worktrees SET has_landed = 1 WHERE id = ?";
        self.write(move |tx| tx.db.run(update, &[&id]).map(drop)).await
    }

    async fn close_if_ended(&self, task: TaskId, worktree: WorktreeId, url: String) -> Result<()> {
        let pulls = self.pulls_from(worktree).await?;
        let how = match pulls.iter().find(|pull| pull.url == url).map(|pull| pull.state) {
            Some(PullState::Merged) => "merged",
            Some(PullState::Closed) => "closed",
            Some(PullState::Open) | None => return Ok(()),
        };
        self.write(move |tx| crate::tasks::close_because(tx, task, &format!("{url} is {how}")))
            .await
    }

    /// None if the forge cannot be asked.
    async fn pulls_from(&self, id: WorktreeId) -> Result<Vec<Pull>> {
        let (stored, config) =
            (self.read(move |db| Worktree::load(db, id)).await?, self.live().config.clone());
        let pulls = async {
            let host = self.host_of(config.projects.get(&stored.project)?).await.ok()?;
            host.forge().ok()?.pulls(&host.repository, stored.branch?.name()).await.ok()
        };
        Ok(pulls.await.unwrap_or_default())
    }
}
