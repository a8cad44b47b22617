//! Converting the worktrees of release 0.1.0 to private clones, once each.

use super::record::Stage;
use super::{Worktree, WorktreeError, WorktreeId};
use crate::engine::Engine;
use crate::error::Result;

/// Converts them all now, since git keeps a branch from its user while a linked worktree has it.
pub(crate) async fn convert_all(engine: Engine) -> Result<()> {
    let linked =
        engine.read(|db| db.cells("SELECT id FROM worktrees WHERE is_linked", &[])).await?;
    for id in linked {
        let _lock = engine.worktree_locks.lock(id).await;
        if let Err(why) = super::split(engine.load_worktree(id).await)? {
            tracing::warn!(?id, why.message, "an old worktree is converted when it is next used");
        }
    }
    Ok(())
}

impl Engine {
    /// The worktree's row, once it is a private clone. The caller holds its lock.
    pub(super) async fn load_worktree(&self, id: WorktreeId) -> Result<Worktree, WorktreeError> {
        let mut worktree = self.read(move |db| Worktree::load(db, id)).await?;
        if worktree.is_linked {
            let (backend, name) = self.backend_of(&worktree);
            worktree.start = backend.convert_linked_worktree(name).await?;
            worktree.is_linked = false;
            if worktree.start.is_none() {
                worktree.stage = Stage::New;
            }
            self.save_worktree(&worktree).await?;
        }
        Ok(worktree)
    }

    pub(super) async fn save_worktree(&self, worktree: &Worktree) -> Result<()> {
        let worktree = worktree.clone();
        self.persist(move |tx| worktree.save(tx)).await
    }
}
