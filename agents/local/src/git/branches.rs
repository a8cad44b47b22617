//! A worktree's branch in the project's repository, which follows the worktree's snapshots.
//!
//! What Nightdesk knows of a branch is in that branch's git settings, and so goes with it.

use std::path::Path;

use nightdesk_workspace::CommitId;

use super::{GitError, Repository, Start};

/// The commit that Nightdesk last moved the branch to.
const OWN_TIP: &str = "nightdeskTip";
/// The commit that the remote's branch had when a worktree last started from it.
const REMOTE_TIP: &str = "nightdeskRemote";
/// What release 0.1.0 stored for a branch that it made.
const OLD_MARK: &str = "nightdeskBase";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Branch {
    /// A branch that Nightdesk names and creates, and deletes with its worktree.
    Fresh(String),
    /// A branch that a rule names. It may be the user's or a colleague's.
    Named(String),
}

impl Branch {
    pub fn name(&self) -> &str {
        let (Self::Fresh(name) | Self::Named(name)) = self;
        name
    }
}

impl Repository {
    /// Moves the branch to `head`, unless that could harm the user's own work. Then returns why
    /// it stays.
    pub async fn move_branch(
        &self,
        branch: &Branch,
        start: &Start,
        head: &CommitId,
    ) -> Result<Option<&'static str>, GitError> {
        let _lock = self.lock_branches().await;
        let (name, reference) = (branch.name(), format!("refs/heads/{}", branch.name()));
        let tip = self.git.branch_tip(name).await?;
        if tip.as_ref() == Some(head) {
            return Ok(None);
        }
        if name == start.default_branch || matches!(name, "main" | "master") {
            return Ok(Some("it is the default branch"));
        }
        if let Some(tip) = &tip {
            let format = "--format=%(worktreepath)";
            let folder = self.git.run(&["for-each-ref", format, &reference]).await?;
            if Path::new(&folder).exists() {
                return Ok(Some("you have it checked out"));
            }
            if !self.is_ancestor(tip, head).await? {
                if self.recorded(name, OWN_TIP).await?.as_ref() != Some(tip) {
                    return Ok(Some("it has commits that the worktree lacks"));
                }
                if matches!(branch, Branch::Named(_))
                    && !self.is_ancestor(&start.base, head).await?
                {
                    return Ok(Some("the worktree has rewritten commits that it started with"));
                }
            }
        }
        let expected = tip.as_deref().unwrap_or_default();
        self.git.run(&["update-ref", "-m", "nightdesk", &reference, head, expected]).await?;
        self.record(name, OWN_TIP, head).await?;
        Ok(None)
    }

    /// Deletes a branch unless it has left `tip`. One that is gone already is no error. Git
    /// refuses if the branch is checked out.
    pub async fn delete_branch(&self, name: &str, tip: &str) -> Result<(), GitError> {
        let _lock = self.lock_branches().await;
        match self.git.branch_tip(name).await? {
            None => Ok(()),
            Some(now) if *now != *tip => Err(GitError::BranchMoved(name.into())),
            Some(_) => self.git.run(&["branch", "-D", "--", name]).await.map(drop),
        }
    }

    /// Lets [`Self::move_branch`] move the branch away from `tip`.
    pub(crate) async fn allow_moving(&self, name: &str, tip: &CommitId) -> Result<(), GitError> {
        let _lock = self.lock_branches().await;
        self.record(name, OWN_TIP, tip).await
    }

    pub(super) async fn has_made_branch(&self, name: &str) -> Result<bool, GitError> {
        Ok(self.recorded(name, OWN_TIP).await?.is_some()
            || self.recorded(name, OLD_MARK).await?.is_some())
    }

    pub(super) async fn remember_remote_tip(
        &self,
        name: &str,
        tip: &CommitId,
    ) -> Result<(), GitError> {
        let _lock = self.lock_branches().await;
        self.record(name, REMOTE_TIP, tip).await
    }

    pub(super) async fn last_seen_on_remote(
        &self,
        name: &str,
    ) -> Result<Option<CommitId>, GitError> {
        if let Some(recorded) = self.recorded(name, REMOTE_TIP).await?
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
        self.git
            .run(&["config", "--local", &format!("branch.{name}.{key}"), commit])
            .await
            .map(drop)
    }
}
