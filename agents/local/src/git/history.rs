//! Lists a repository's recent commits and its branches.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{GitError, Repository};

const MAX_BRANCHES_OPTION: &str = "--count=100";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub hash: String,
    pub time: Timestamp,
    pub author: String,
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BranchInfo {
    pub name: String,
    pub tip: String,
    pub last_commit: Timestamp,
    /// The number of its commits that are not on the default branch.
    pub ahead: u32,
    pub merged: Option<MergeKind>,
    /// The folder in which the branch is checked out, if any.
    pub folder: Option<PathBuf>,
}

/// How a branch's work reached the default branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeKind {
    /// The default branch contains the same commits.
    Ancestry,
    /// The default branch contains equivalent patches, as after a rebase.
    SamePatches,
}

impl Repository {
    /// The commits on local branches and on `origin/HEAD`, newest first. Does not fetch.
    pub async fn commits(
        &self,
        since: Timestamp,
        max_count: usize,
    ) -> Result<Vec<Commit>, GitError> {
        let since = format!("--max-age={}", since.as_second());
        let max_count = format!("--max-count={max_count}");
        let options =
            ["log", "-z", "--no-show-signature", "--no-merges", "--format=%h %ct %aN%n%s"];
        let from = ["--ignore-missing", "--branches", "refs/remotes/origin/HEAD", "--"];
        let listed = self
            .git
            .run_nul_separated(&[&options[..], &[&since, &max_count], &from].concat())
            .await?;
        let commit = |entry: &String| {
            let (head, subject) = entry.split_once('\n')?;
            let [hash, time, author] = head.splitn(3, ' ').collect::<Vec<_>>().try_into().ok()?;
            Some(Commit {
                hash: hash.into(),
                time: parse_unix_time(time)?,
                author: author.into(),
                subject: subject.into(),
            })
        };
        Ok(listed.iter().filter_map(commit).collect())
    }

    /// The 100 oldest local branches, except the default branch. Tries to fetch that branch first.
    pub async fn branches(&self) -> Result<Vec<BranchInfo>, GitError> {
        let defaults = DefaultBranches::of(self).await?;
        let mut branches = Vec::new();
        for branch in self.list_branches("refs/heads").await? {
            if !defaults.names.contains(&branch.name) {
                branches.push(defaults.compare_branch(self, branch).await?);
            }
        }
        Ok(branches)
    }

    /// Compares a branch with the default branch. Returns `None` for a missing or default branch.
    pub async fn branch(&self, name: &str) -> Result<Option<BranchInfo>, GitError> {
        self.check_branch_name(name).await?;
        let defaults = DefaultBranches::of(self).await?;
        let listed = self.list_branches(&format!("refs/heads/{name}")).await?;
        match listed
            .into_iter()
            .find(|branch| branch.name == name && !defaults.names.contains(&branch.name))
        {
            Some(branch) => defaults.compare_branch(self, branch).await.map(Some),
            None => Ok(None),
        }
    }

    /// The paths that are changed or untracked in one of the user's linked worktrees.
    pub async fn uncommitted_in(&self, folder: &Path) -> Result<Vec<String>, GitError> {
        if !folder.exists() {
            return Ok(Vec::new());
        }
        let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
        let entries = self.git.at(folder).run_nul_separated(&status).await?;
        Ok(entries.iter().filter_map(|entry| entry.get("XY ".len()..)).map(String::from).collect())
    }

    /// Removes one of the user's linked worktrees, including its uncommitted changes.
    pub async fn remove_linked_worktree(&self, folder: &Path) -> Result<(), GitError> {
        let folder = folder.to_string_lossy();
        self.git.run(&["worktree", "remove", "--force", "--", &folder]).await?;
        Ok(())
    }

    async fn list_branches(&self, pattern: &str) -> Result<Vec<BranchInfo>, GitError> {
        let format =
            "--format=%(objectname) %(committerdate:unix) %(refname:lstrip=2) %(worktreepath)";
        let listed = self
            .git
            .run(&["for-each-ref", "--sort=committerdate", MAX_BRANCHES_OPTION, format, pattern])
            .await?;
        let branch = |line: &str| {
            let [tip, time, name, folder] =
                line.splitn(4, ' ').collect::<Vec<_>>().try_into().ok()?;
            let folder = if str::is_empty(folder) { None } else { Some(PathBuf::from(folder)) };
            Some(BranchInfo {
                name: name.into(),
                tip: tip.into(),
                last_commit: parse_unix_time(time)?,
                ahead: 0,
                merged: None,
                folder,
            })
        };
        Ok(listed.lines().filter_map(branch).collect())
    }
}

/// The names and tips of the default branch, locally and on the remote.
struct DefaultBranches {
    names: Vec<String>,
    tips: Vec<String>,
}

impl DefaultBranches {
    async fn of(repository: &Repository) -> Result<Self, GitError> {
        let local = repository.local_default().await?;
        let mut names = vec!["main".to_owned(), "master".to_owned(), local.branch];
        let mut tips = vec![local.commit.to_string()];
        let tracking = repository.git.commit("refs/remotes/origin/HEAD").await?;
        tips.extend(tracking.map(|commit| commit.to_string()));
        if let Ok(Some(fetched)) = repository.fetch(None).await {
            names.push(fetched.branch);
            tips.push(fetched.commit.to_string());
        }
        Ok(Self { names, tips })
    }

    async fn compare_branch(
        &self,
        repository: &Repository,
        mut branch: BranchInfo,
    ) -> Result<BranchInfo, GitError> {
        let mut count = vec!["rev-list", "--count", &branch.tip, "--not"];
        count.extend(self.tips.iter().map(String::as_str).chain(["--"]));
        branch.ahead = repository.git.run(&count).await?.parse().unwrap_or(u32::MAX);
        if branch.ahead == 0 {
            branch.merged = Some(MergeKind::Ancestry);
        }
        for tip in &self.tips {
            if branch.merged.is_none() && repository.is_merged_into(&branch.tip, tip).await? {
                branch.merged = Some(MergeKind::SamePatches);
            }
        }
        Ok(branch)
    }
}

fn parse_unix_time(text: &str) -> Option<Timestamp> {
    Timestamp::from_second(text.parse().ok()?).ok()
}
