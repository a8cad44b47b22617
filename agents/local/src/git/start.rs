//! Choosing the commit at which a new worktree starts.

use nightdesk_workspace::CommitId;
use serde::{Deserialize, Serialize};

use super::remote::Fetched;
use super::{Branch, GitError, Repository};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Start {
    /// The commit that the work starts from.
    pub base: CommitId,
    pub default_branch: String,
    /// The tip of the default branch, on which the project's `setup` runs.
    pub default_commit: CommitId,
    /// Why `base` may not be the commit that the user expects.
    pub note: Option<String>,
}

impl Repository {
    pub async fn choose_start(&self, branch: &Branch) -> Result<Start, GitError> {
        let name = branch.name();
        self.check_branch_name(name).await?;
        let local = self.git.branch_tip(name).await?;
        let is_new = matches!(branch, Branch::Fresh(_)) && local.is_none();
        if matches!(branch, Branch::Fresh(_)) && !is_new && !self.has_made_branch(name).await? {
            return Err(GitError::BranchExists(name.to_owned()));
        }
        let (default, fetch_error) = match self.fetch(None).await {
            Ok(Some(fetched)) => (fetched, None),
            Ok(None) => (self.local_default().await?, None),
            Err(error) => (self.local_default().await?, Some(error)),
        };
        let Fetched { branch: default_branch, commit: default_commit } = default;
        let (base, note) = match (is_new, fetch_error) {
            (true, None) => (default_commit.clone(), None),
            (true, Some(error)) => {
                let note = stale_note(&default_commit, "the local default branch", &error);
                (default_commit.clone(), Some(note))
            }
            (false, Some(error)) => self.start_offline(name, local, error).await?,
            (false, None) => self.start_of_named(name, local, &default_commit).await?,
        };
        Ok(Start { base, default_branch, default_commit, note })
    }

    async fn start_of_named(
        &self,
        name: &str,
        local: Option<CommitId>,
        default_commit: &CommitId,
    ) -> Result<(CommitId, Option<String>), GitError> {
        let last_seen = self.last_seen_on_remote(name).await?;
        let theirs = match self.fetch(Some(name)).await {
            Ok(Some(fetched)) => fetched.commit,
            Ok(None) => return Ok((local.unwrap_or_else(|| default_commit.clone()), None)),
            Err(error) => return self.start_offline(name, local, error).await,
        };
        self.remember_remote_tip(name, &theirs).await?;
        let Some(local) = local else { return Ok((theirs, None)) };
        if self.is_ancestor(&local, &theirs).await? {
            return Ok((theirs, None));
        }
        if let Some(last_seen) = &last_seen
            && self.is_ancestor(&local, last_seen).await?
        {
            // The local branch is only a copy of what the remote has since replaced.
            self.allow_moving(name, &local).await?;
            return Ok((theirs, None));
        }
        let was_rewritten = match &last_seen {
            Some(last_seen) => !self.is_ancestor(last_seen, &theirs).await?,
            None => false,
        };
        if !was_rewritten && self.is_ancestor(&theirs, &local).await? {
            return Ok((local, None));
        }
        let note = format!(
            "it started at the remote's commit {}; the local `{name}` was at {}, which differs, \
             and whose commits were left out",
            theirs.short(),
            local.short()
        );
        Ok((theirs, Some(note)))
    }

    async fn start_offline(
        &self,
        name: &str,
        local: Option<CommitId>,
        error: GitError,
    ) -> Result<(CommitId, Option<String>), GitError> {
        // A new branch of that name would hide the remote's, should it have one.
        let Some(commit) = local.or(self.last_seen_on_remote(name).await?) else {
            let (branch, problem) = (name.to_owned(), error.to_string());
            return Err(GitError::BranchUnreachable { branch, problem });
        };
        let note = stale_note(&commit, &format!("`{name}` as it is known here"), &error);
        Ok((commit, Some(note)))
    }

    pub(super) async fn check_branch_name(&self, name: &str) -> Result<(), GitError> {
        let is_plausible =
            !name.starts_with('-') && !name.contains('\0') && !matches!(name, "HEAD" | "@");
        let reference = format!("refs/heads/{name}");
        if is_plausible && self.git.ask(&["check-ref-format", &reference]).await?.is_some() {
            Ok(())
        } else {
            Err(GitError::InvalidBranch(name.to_owned()))
        }
    }
}

fn stale_note(commit: &CommitId, source: &str, error: &GitError) -> String {
    format!(
        "it started at commit {} of {source}, which may be out of date, since the fetch failed: \
         {error}",
        commit.short()
    )
}
