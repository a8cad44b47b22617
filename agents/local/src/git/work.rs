//! The work that a snapshot holds, read from the project's repository.

use std::collections::BTreeSet;

use nightdesk_workspace::{CommitId, Snapshot};

use super::{GitError, Repository, Start};

/// Makes a comparison list every path, whatever the user's settings hide.
const EVERY_PATH: [&str; 4] = ["-z", "--no-renames", "--ignore-submodules=none", "--no-ext-diff"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Work {
    /// Those of the commits that were made in the worktree, oldest first.
    pub subjects: Vec<String>,
    /// Every path that one of those commits changes, even if a later one changes it back.
    pub committed: BTreeSet<String>,
    pub uncommitted: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    /// Added and removed, unless it is binary or untracked.
    pub lines: Option<(u32, u32)>,
    pub untracked: bool,
}

impl Repository {
    /// As far as this clone knows. What was merged in from the default branch does not count.
    pub async fn work(&self, start: &Start, snapshot: &Snapshot) -> Result<Work, GitError> {
        let mut upstream = vec![start.default_commit.to_string()];
        if snapshot.head != start.base {
            let branch = &start.default_branch;
            upstream
                .extend([format!("refs/heads/{branch}"), format!("refs/remotes/origin/{branch}")]);
        }
        self.work_beyond(&upstream, &start.base, snapshot).await
    }

    pub(super) async fn work_beyond(
        &self,
        upstream: &[String],
        base: &CommitId,
        snapshot: &Snapshot,
    ) -> Result<Work, GitError> {
        let mut uncommitted = self.differing_paths(&snapshot.head, &snapshot.work).await?;
        uncommitted.extend(snapshot.nested_changes.iter().cloned());
        let head = &snapshot.head;
        if head == base {
            return Ok(Work { subjects: Vec::new(), committed: BTreeSet::new(), uncommitted });
        }
        let known = [upstream, &[base.to_string()]].concat();
        let mut committed = self.paths_changed_by(head, &known).await?;
        if !self.is_ancestor(base, head).await? {
            // Going back behind the base changes files too, with no commit that shows it.
            let dropped = self.paths_changed_by(base, &[head.to_string()]).await?;
            committed.extend(&dropped & &self.differing_paths(base, head).await?);
        }
        Ok(Work { subjects: self.subjects(head, &known).await?, committed, uncommitted })
    }

    /// How a snapshot differs from `base`, by path, committed or not.
    pub async fn changed_files(
        &self,
        base: &CommitId,
        snapshot: &Snapshot,
    ) -> Result<Vec<FileChange>, GitError> {
        let Snapshot { head, work, nested_changes, .. } = snapshot;
        let added = self.compare(&["--name-only", "--diff-filter=A"], head, work).await?;
        let untracked: BTreeSet<String> = added.into_iter().collect();
        let mut changes = Vec::new();
        for line in self.compare(&["--numstat"], base, work).await? {
            let [added, removed, path] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else {
                continue;
            };
            let untracked = untracked.contains(path);
            let lines = if untracked { None } else { added.parse().ok().zip(removed.parse().ok()) };
            changes.push(FileChange { path: path.to_owned(), lines, untracked });
        }
        for path in nested_changes {
            changes.push(FileChange {
                path: path.clone(),
                lines: None,
                untracked: path.ends_with('/'),
            });
        }
        changes.sort_by(|left, right| left.path.cmp(&right.path));
        changes.dedup_by(|later, earlier| later.path == earlier.path);
        Ok(changes)
    }

    /// Whether the default branch, here or on the remote, has all the work up to `tip`.
    pub async fn is_merged(&self, tip: &CommitId) -> Result<bool, GitError> {
        if self.is_within(tip, &self.local_default().await?.commit).await? {
            return Ok(true);
        }
        match self.fetch(None).await? {
            Some(default) => self.is_within(tip, &default.commit).await,
            None => Ok(false),
        }
    }

    /// Whether `upstream` has every commit up to `tip`, or after a rebase the same patch.
    pub(super) async fn is_within(&self, tip: &str, upstream: &str) -> Result<bool, GitError> {
        let range = format!("{upstream}...{tip}");
        let missing = ["rev-list", "--max-count=1", "--right-only", "--cherry-pick", &range, "--"];
        Ok(self.git.run(&missing).await?.is_empty())
    }

    pub(super) async fn differing_paths(
        &self,
        old: &CommitId,
        new: &CommitId,
    ) -> Result<BTreeSet<String>, GitError> {
        Ok(self.compare(&["--name-only"], old, new).await?.into_iter().collect())
    }

    /// The fields of `git diff-tree`.
    pub(super) async fn compare(
        &self,
        options: &[&str],
        old: &CommitId,
        new: &CommitId,
    ) -> Result<Vec<String>, GitError> {
        if old == new {
            return Ok(Vec::new());
        }
        self.git
            .paths(&[&["diff-tree", "-r"], &EVERY_PATH[..], options, &[old, new]].concat())
            .await
    }

    /// Oldest first. A commit with no message has its hash, so that it still counts.
    pub(super) async fn subjects(
        &self,
        tip: &str,
        known: &[String],
    ) -> Result<Vec<String>, GitError> {
        let listed = self.log(&["-z", "--reverse", "--format=%h %s"], tip, known).await?;
        let subject = |line: &String| {
            let line = line.trim();
            line.split_once(' ').map_or(line, |(_, subject)| subject).to_owned()
        };
        Ok(listed.iter().map(subject).collect())
    }

    async fn paths_changed_by(
        &self,
        tip: &str,
        known: &[String],
    ) -> Result<BTreeSet<String>, GitError> {
        let options = [&EVERY_PATH[..], &["--format=", "--name-only", "--cc", "--root"]].concat();
        Ok(self.log(&options, tip, known).await?.into_iter().collect())
    }

    /// The commits up to `tip` that none of `known` has. Those that this clone lacks are passed over.
    pub(super) async fn log(
        &self,
        options: &[&str],
        tip: &str,
        known: &[String],
    ) -> Result<Vec<String>, GitError> {
        // `--ignore-missing` would pass over a missing tip too, and so report no change.
        self.git.run(&["cat-file", "-e", tip]).await?;
        let known: Vec<_> = known.iter().map(|commit| format!("^{commit}")).collect();
        let start = ["log", "--no-show-signature", "--ignore-missing"];
        let mut arguments = [&start[..], options, &["--end-of-options", tip]].concat();
        arguments.extend(known.iter().map(String::as_str).chain(["--"]));
        self.git.paths(&arguments).await
    }
}
