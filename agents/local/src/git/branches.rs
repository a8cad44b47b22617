//! A worktree's branch in the project's repository, which follows the worktree's snapshots.
//!
//! Nightdesk stores its data about a branch in the branch's git config, so git deletes both
//! together.

use std::path::Path;

use nightdesk_workspace::{Branch, CommitId, StartPoint};

use super::{GitError, Repository};

/// The commit that Nightdesk last moved the branch to.
const LAST_MOVED_TO_KEY: &str = "nightdeskTip";
/// The commit that the remote's branch had when a worktree last started from it.
const REMOTE_TIP_KEY: &str = "nightdeskRemote";
/// The key that release 0.1.0 set on the branches that it created.
const LEGACY_BASE_KEY: &str = "nightdeskBase";

// The reasons why a branch is not moved.
pub(super) const IS_DEFAULT: &str = "it is the default branch";
pub(super) const IS_CHECKED_OUT: &str = "you have it checked out";
pub(super) const HAS_OTHER_COMMITS: &str = "it has commits that are not in the worktree";
pub(super) const HISTORY_REWRITTEN: &str =
    "the worktree has rewritten commits that it started with";

impl Repository {
    /// Moves the branch to `head`. If that could lose the user's work, leaves the branch unchanged
    /// and returns the reason.
    pub async fn move_branch(
        &self,
        branch: &Branch,
        start: &StartPoint,
        head: &CommitId,
    ) -> Result<Option<&'static str>, GitError> {
        let _lock = self.lock_branches().await;
        let name = branch.name();
        let reference = format!("refs/heads/{name}");
        let tip = self.git.branch_tip(name).await?;
        if tip.as_ref() == Some(head) {
            return Ok(None);
        }
        if name == start.default_branch || matches!(name, "main" | "master") {
            return Ok(Some(IS_DEFAULT));
        }
        if let Some(tip) = &tip {
            let format = "--format=%(worktreepath)";
            let folder = self.git.run(&["for-each-ref", format, &reference]).await?;
            if Path::new(&folder).exists() {
                return Ok(Some(IS_CHECKED_OUT));
            }
            if !self.is_ancestor(tip, head).await? {
                if self.recorded(name, LAST_MOVED_TO_KEY).await?.as_ref() != Some(tip) {
                    return Ok(Some(HAS_OTHER_COMMITS));
                }
                if matches!(branch, Branch::Named(_))
                    && !self.is_ancestor(&start.base, head).await?
                {
                    return Ok(Some(HISTORY_REWRITTEN));
                }
            }
        }
        let expected = tip.as_deref().unwrap_or_default();
        self.git.run(&["update-ref", "-m", "nightdesk", &reference, head, expected]).await?;
        self.record(name, LAST_MOVED_TO_KEY, head).await?;
        Ok(None)
    }

    /// Deletes a branch if it is still at `tip`. A missing branch is not an error. Fails if the
    /// branch is checked out.
    pub async fn delete_branch(&self, name: &str, tip: &str) -> Result<(), GitError> {
        let _lock = self.lock_branches().await;
        match self.git.branch_tip(name).await? {
            None => Ok(()),
            Some(current) if *current != *tip => Err(GitError::BranchMoved(name.into())),
            Some(_) => {
                self.git.run(&["branch", "-D", "--", name]).await?;
                Ok(())
            }
        }
    }

    /// Lets [`Self::move_branch`] move the branch away from `tip`.
    pub(crate) async fn allow_moving(&self, name: &str, tip: &CommitId) -> Result<(), GitError> {
        let _lock = self.lock_branches().await;
        self.record(name, LAST_MOVED_TO_KEY, tip).await
    }

    pub(super) async fn has_made_branch(&self, name: &str) -> Result<bool, GitError> {
        Ok(self.recorded(name, LAST_MOVED_TO_KEY).await?.is_some()
            || self.recorded(name, LEGACY_BASE_KEY).await?.is_some())
    }

    pub(super) async fn remember_remote_tip(
        &self,
        name: &str,
        tip: &CommitId,
    ) -> Result<(), GitError> {
        let _lock = self.lock_branches().await;
        self.record(name, REMOTE_TIP_KEY, tip).await
    }

    pub(super) async fn last_seen_on_remote(
        &self,
        name: &str,
    ) -> Result<Option<CommitId>, GitError> {
        if let Some(recorded) = self.recorded(name, REMOTE_TIP_KEY).await?
            && let Some(commit) = self.git.commit(&recorded).await?
        {
            return Ok(Some(commit));
        }
        self.git.commit(&format!("refs/remotes/origin/{name}")).await
    }

    async fn recorded(&self, name: &str, key: &str) -> Result<Option<CommitId>, GitError> {
        let value = self.setting(&format!("branch.{name}.{key}")).await?;
        Ok(value.and_then(|value| value.parse().ok()))
    }

    async fn record(&self, name: &str, key: &str, commit: &CommitId) -> Result<(), GitError> {
        self.git.run(&["config", "--local", &format!("branch.{name}.{key}"), commit]).await?;
        Ok(())
    }
}
