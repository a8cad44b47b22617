//! The work that a worktree holds, and whether all of it is safe elsewhere.

use std::collections::BTreeSet;

use super::checkout::Checkout;
use super::client::Git;
use super::worktrees::{Job, to_the_end};
use super::{Branch, GitError, WorktreeRequest, Worktrees, changes, remote};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Work {
    /// The newest commit of its branch.
    pub tip: String,
    /// Whether its branch has left the commit that it started at.
    pub has_moved: bool,
    /// False if the folder has been switched to another commit.
    pub is_on_its_branch: bool,
    /// Those of the commits that were made here, oldest first.
    pub subjects: Vec<String>,
    /// Every path that one of those commits changes, even if a later one changes it back.
    pub committed: BTreeSet<String>,
    pub uncommitted: BTreeSet<String>,
}

impl Worktrees {
    /// As far as this clone knows. What was merged in from the default branch does not count.
    pub async fn work(&self, request: WorktreeRequest) -> Result<Work, GitError> {
        let job = self.take_turn(request).await?;
        let mut upstream = vec![remote::local_default(&job.git).await?];
        for name in ["HEAD", "main", "master"] {
            upstream.extend(job.git.commit(&format!("refs/remotes/origin/{name}")).await?);
        }
        job.work(&upstream).await
    }

    /// Set against the remote's default branch as it is now, whose name it gives too, and against
    /// the heads of the branch's `merged` pull requests.
    pub async fn work_to_publish(
        &self,
        request: WorktreeRequest,
        merged: Vec<String>,
    ) -> Result<(Work, String), GitError> {
        let job = self.take_turn(request).await?;
        to_the_end(async move {
            let (remote, branch) = (
                job.request.remote.as_ref().ok_or(GitError::EmptyRemote)?,
                job.request.branch.name(),
            );
            let default = remote.fetch(&job.network, None).await?.ok_or(GitError::EmptyRemote)?;
            if default.branch == branch {
                return Err(GitError::DefaultBranch(default.branch));
            }
            let mut published = [merged, vec![default.commit]].concat();
            let work = job.work(&published).await?;
            // The branch may have started from commits that the person never meant to publish.
            let base = job.base().await?;
            let mut private = subjects(&job.git, &base, &published).await?;
            if !private.is_empty() {
                published.extend(
                    remote.fetch(&job.network, Some(branch)).await?.map(|theirs| theirs.commit),
                );
                private = subjects(&job.git, &base, &published).await?;
            }
            match private.pop().filter(|_| !work.subjects.is_empty()) {
                Some(subject) => Err(GitError::Unpublished { branch: branch.to_owned(), subject }),
                None => Ok((work, default.branch)),
            }
        })
        .await
    }

    /// Removes the worktree, and its branch if that is `Fresh`, if it has no modified or untracked
    /// file, and its commits are in the default branch or end at one of the `merged` pull requests'
    /// heads. Gives whether it is gone.
    pub async fn remove_if_merged(
        &self,
        request: WorktreeRequest,
        merged: Vec<String>,
    ) -> Result<bool, GitError> {
        let job = self.take_turn(request).await?;
        to_the_end(async move { job.remove_if_merged(&merged).await }).await
    }
}

impl Job {
    async fn base(&self) -> Result<String, GitError> {
        let folder = &self.request.folder;
        Checkout::new(&self.git, folder)
            .await?
            .base()
            .await
            .ok_or_else(|| GitError::Gone(folder.clone()))
    }

    async fn work(&self, upstream: &[String]) -> Result<Work, GitError> {
        let (git, folder) = (&self.git, &self.request.folder);
        let base = self.base().await?;
        let known = [upstream, std::slice::from_ref(&base)].concat();
        let tip = git
            .branch_tip(self.request.branch.name())
            .await?
            .ok_or_else(|| GitError::Gone(folder.clone()))?;
        let subjects = subjects(git, &tip, &known).await?;
        let committed =
            log(git, &["--format=", "--name-only", "--no-renames", "--cc"], &tip, &known).await?;
        let inside = git.at(folder);
        let uncommitted = changes::uncommitted(&inside).await?;
        Ok(Work {
            has_moved: tip != base,
            is_on_its_branch: inside.commit("HEAD").await?.as_ref() == Some(&tip),
            tip,
            subjects,
            committed: committed.into_iter().collect(),
            uncommitted: uncommitted.into_iter().collect(),
        })
    }

    async fn remove_if_merged(&self, merged: &[String]) -> Result<bool, GitError> {
        let branch = self.request.branch.name();
        let checkout = Checkout::new(&self.git, &self.request.folder).await?;
        let is_there = checkout.existing_base(branch).await?.is_some();
        if !is_there {
            checkout.clear_remains().await?;
        }
        let Some(tip) = self.git.branch_tip(branch).await? else { return Ok(!is_there) };
        if is_there && !checkout.is_untouched(&tip).await?
            || !(merged.contains(&tip) || self.has_landed(&tip).await?)
        {
            return Ok(!is_there);
        }
        if is_there {
            checkout.remove().await?;
        }
        if matches!(self.request.branch, Branch::Fresh(_)) {
            self.delete_branch().await?;
        }
        Ok(true)
    }

    async fn has_landed(&self, tip: &str) -> Result<bool, GitError> {
        let local = remote::local_default(&self.git).await?;
        if is_within(&self.git, tip, &local).await? {
            return Ok(true);
        }
        let Some(remote) = &self.request.remote else { return Ok(false) };
        match remote.fetch(&self.network, None).await? {
            Some(default) => is_within(&self.git, tip, &default.commit).await,
            None => Ok(false),
        }
    }
}

/// Whether `upstream` has every commit up to `tip`, or after a rebase the same patch.
pub(super) async fn is_within(git: &Git, tip: &str, upstream: &str) -> Result<bool, GitError> {
    let range = format!("{upstream}...{tip}");
    Ok(git
        .run(&["rev-list", "--max-count=1", "--right-only", "--cherry-pick", &range, "--"])
        .await?
        .is_empty())
}

/// Oldest first. A commit with no message has its hash, so that it still counts.
async fn subjects(git: &Git, tip: &str, known: &[String]) -> Result<Vec<String>, GitError> {
    let listed = log(git, &["--reverse", "--format=%h %s"], tip, known).await?;
    let subject = |line: &String| {
        let line = line.trim();
        line.split_once(' ').map_or(line, |(_, subject)| subject).to_owned()
    };
    Ok(listed.iter().map(subject).collect())
}

/// The commits up to `tip` that none of `known` has. Those that this clone lacks are passed over.
async fn log(
    git: &Git,
    options: &[&str],
    tip: &str,
    known: &[String],
) -> Result<Vec<String>, GitError> {
    let known: Vec<_> = known.iter().map(|commit| format!("^{commit}")).collect();
    let mut arguments = [
        &["log", "-z", "--no-show-signature", "--ignore-missing"],
        options,
        &["--end-of-options", tip],
    ]
    .concat();
    arguments.extend(known.iter().map(String::as_str).chain(["--"]));
    git.paths(&arguments).await
}
