//! Deleting a branch or a worktree, whatever it holds, when a person says so.

use std::path::Path;

use super::checkout::Checkout;
use super::worktrees::to_the_end;
use super::{GitError, Worktrees};

impl Worktrees {
    /// Deletes a branch unless it has left `tip`. One that is gone already is no error.
    pub async fn delete_branch(
        &self,
        repository: &Path,
        name: &str,
        tip: &str,
    ) -> Result<(), GitError> {
        let job = self.turn_for(repository, None, name).await?;
        match job.git.branch_tip(name).await? {
            None => Ok(()),
            Some(now) if now != tip => Err(GitError::BranchMoved(name.into())),
            Some(_) => to_the_end(async move { job.delete_branch().await }).await,
        }
    }

    /// Removes the worktree that holds a branch, with all that is not committed in it.
    pub async fn remove_worktree_of(&self, repository: &Path, name: &str) -> Result<(), GitError> {
        let job = self.turn_for(repository, None, name).await?;
        let Some(folder) = Checkout::new(&job.git, repository).await?.holder_of(name).await? else {
            return Ok(());
        };
        let folder = folder.to_string_lossy().into_owned();
        to_the_end(async move {
            job.git.run(&["worktree", "remove", "--force", "--", &folder]).await.map(drop)
        })
        .await
    }
}
