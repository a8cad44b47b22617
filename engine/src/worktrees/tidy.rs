//! The end of a worktree. One that is untouched goes at once, one whose work is merged goes after
//! `worktree_days`, and any other stays.

use nightdesk_connectors::{Pull, PullState};
use nightdesk_mobile_schema::{ItemId, TaskId};
use nightdesk_rules::Duration;

use super::{WorktreeId, load};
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

impl Engine {
    pub(crate) async fn tidy_worktree(&self, id: WorktreeId) -> Result<()> {
        let _held = self.worktrees.hold(id).await;
        let is_kept = !self.read(move |db| is_in_use(db, id)).await? && {
            let request = self.read(move |db| load(db, id)).await?.request;
            let Some(request) = request else { return Ok(()) };
            let removed = self.worktrees.git.remove_if_untouched(request).await;
            !removed
                .inspect_err(|error| tracing::warn!(%error, "an unused worktree was left in place"))
                .unwrap_or(false)
        };
        self.write(move |tx| {
            let sweep = is_kept.then(|| tx.now + Duration::days(tx.live.config.worktree_days));
            tx.db
                .run(
                    "UPDATE worktrees SET tidy_due = 0, sweep_due = ? WHERE id = ?",
                    &[&sweep, &id],
                )
                .map(drop)
        })
        .await
    }

    async fn sweep_worktree(&self, id: WorktreeId) -> Result<()> {
        let _held = self.worktrees.hold(id).await;
        let is_unused = !self.read(move |db| is_in_use(db, id)).await?;
        let is_kept = is_unused && {
            // After a squash, only the forge knows that the commits were merged.
            let merged = self
                .pulls_from(id)
                .await?
                .into_iter()
                .filter(|pull| pull.state == PullState::Merged);
            let removed = self.worktrees.git.remove_if_merged(
                self.git_worktree(id).await?,
                merged.map(|pull| pull.head).collect(),
            );
            !removed
                .await
                .inspect_err(|error| tracing::warn!(%error, "an old worktree was left in place"))
                .unwrap_or(false)
        };
        let again = "UPDATE worktrees SET sweep_due = ?, has_landed = has_landed OR ? WHERE id = ?";
        self.write(move |tx| {
            tx.db
                .run(again, &[&is_kept.then(|| tx.now + NEXT_SWEEP), &(is_unused && !is_kept), &id])
                .map(drop)
        })
        .await
    }

    /// Whether the task's commits have been merged, as far as git or the forge can tell.
    pub async fn has_landed(&self, task: TaskId) -> Result<bool> {
        let known = "SELECT worktree, has_landed FROM tasks JOIN worktrees ON worktrees.id = worktree WHERE tasks.id = ?";
        let known = self
            .read(move |db| db.row(known, &[&task], |row| Ok((row.get(0)?, row.get::<bool>(1)?))));
        let Some((id, is_known_to)) = known.await? else { return Ok(false) };
        let request = self.read(move |db| load(db, id)).await?.request;
        let Some(request) = request.filter(|_| !is_known_to) else { return Ok(is_known_to) };
        let has_commits = self.work_in(Some(id)).await?.is_some_and(|work| work.has_moved);
        let facts = self
            .worktrees
            .git
            .branch(&request.repository, request.branch.name())
            .await
            .ok()
            .flatten();
        let has_landed = has_commits && facts.is_some_and(|facts| facts.landed.is_some())
            || self.pulls_from(id).await?.iter().any(|pull| pull.state == PullState::Merged);
        if has_landed {
            self.write(move |tx| {
                tx.db.run("UPDATE worktrees SET has_landed = 1 WHERE id = ?", &[&id])
            })
            .await?;
        }
        Ok(has_landed)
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
            (self.read(move |db| load(db, id)).await?, self.live().config.clone());
        let pulls = async {
            let host = self.host_of(config.projects.get(&stored.project)?).await.ok()?;
            host.forge().ok()?.pulls(&host.repository, stored.request?.branch.name()).await.ok()
        };
        Ok(pulls.await.unwrap_or_default())
    }
}
