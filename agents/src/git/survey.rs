//! A repository's commits and branches as a whole.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::client::Git;
use super::work::is_within;
use super::worktrees::{Job, to_the_end};
use super::{Branch, GitError, Remote, WorktreeRequest, Worktrees, changes, remote};

const MOST_BRANCHES: &str = "--count=100";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub hash: String,
    pub time: Timestamp,
    pub author: String,
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BranchFacts {
    pub name: String,
    pub tip: String,
    pub last_commit: Timestamp,
    /// How many of its commits the default branch lacks.
    pub ahead: u32,
    pub landed: Option<Landed>,
    /// Where it is checked out.
    pub folder: Option<PathBuf>,
}

/// How it shows that the default branch has all of a branch's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Landed {
    Ancestry,
    /// As after a rebase.
    SamePatches,
}

impl Worktrees {
    /// On the local branches and the remote's default one as this clone knows it, newest first.
    pub async fn commits(
        &self,
        repository: &Path,
        since: Timestamp,
        most: usize,
    ) -> Result<Vec<Commit>, GitError> {
        let (since, most) =
            (format!("--max-age={}", since.as_second()), format!("--max-count={most}"));
        let options =
            ["log", "-z", "--no-show-signature", "--no-merges", "--format=%h %ct %aN%n%s"];
        let from = ["--ignore-missing", "--branches", "refs/remotes/origin/HEAD", "--"];
        let listed = self
            .asking(repository)?
            .paths(&[&options[..], &[&since, &most], &from].concat())
            .await?;
        let commit = |entry: &String| {
            let (head, subject) = entry.split_once('\n')?;
            let [hash, time, author] = head.splitn(3, ' ').collect::<Vec<_>>().try_into().ok()?;
            Some(Commit {
                hash: hash.into(),
                time: seconds(time)?,
                author: author.into(),
                subject: subject.into(),
            })
        };
        Ok(listed.iter().filter_map(commit).collect())
    }

    /// The 100 oldest local branches but the default one, which is fetched from `remote` if it can be.
    pub async fn branches(
        &self,
        repository: &Path,
        remote: Option<Remote>,
    ) -> Result<Vec<BranchFacts>, GitError> {
        let job = self.turn_for(repository, remote, "main").await?;
        to_the_end(async move { job.branches().await }).await
    }

    /// One branch, set against the default branch as this clone knows it. `None` for that one.
    pub async fn branch(
        &self,
        repository: &Path,
        name: &str,
    ) -> Result<Option<BranchFacts>, GitError> {
        let job = self.turn_for(repository, None, name).await?;
        let defaults = Defaults::of(&job).await?;
        let listed = job.list(&format!("refs/heads/{name}")).await?;
        match listed.into_iter().find(|one| one.name == name && !defaults.names.contains(&one.name))
        {
            Some(branch) => defaults.weigh(&job.git, branch).await.map(Some),
            None => Ok(None),
        }
    }

    /// The paths that are changed or untracked in a worktree.
    pub async fn uncommitted_in(&self, folder: &Path) -> Result<Vec<String>, GitError> {
        if !folder.exists() {
            return Ok(Vec::new());
        }
        changes::uncommitted(&self.asking(folder)?).await
    }

    pub(super) async fn turn_for(
        &self,
        repository: &Path,
        remote: Option<Remote>,
        branch: &str,
    ) -> Result<Job, GitError> {
        let (repository, folder) = (repository.to_owned(), repository.to_owned());
        self.take_turn(WorktreeRequest {
            repository,
            remote,
            folder,
            branch: Branch::Named(branch.into()),
        })
        .await
    }
}

impl Job {
    async fn branches(&self) -> Result<Vec<BranchFacts>, GitError> {
        let (defaults, mut branches) = (Defaults::of(self).await?, Vec::new());
        for branch in self.list("refs/heads").await? {
            if !defaults.names.contains(&branch.name) {
                branches.push(defaults.weigh(&self.git, branch).await?);
            }
        }
        Ok(branches)
    }

    async fn list(&self, pattern: &str) -> Result<Vec<BranchFacts>, GitError> {
        let format =
            "--format=%(objectname) %(committerdate:unix) %(refname:lstrip=2) %(worktreepath)";
        let listed = self
            .git
            .run(&["for-each-ref", "--sort=committerdate", MOST_BRANCHES, format, pattern])
            .await?;
        let branch = |line: &str| {
            let [tip, time, name, folder] =
                line.splitn(4, ' ').collect::<Vec<_>>().try_into().ok()?;
            let folder = Some(folder).filter(|folder: &&str| !folder.is_empty()).map(PathBuf::from);
            Some(BranchFacts {
                name: name.into(),
                tip: tip.into(),
                last_commit: seconds(time)?,
                ahead: 0,
                landed: None,
                folder,
            })
        };
        Ok(listed.lines().filter_map(branch).collect())
    }
}

/// The default branch, here and on the remote.
struct Defaults {
    names: Vec<String>,
    tips: Vec<String>,
}

impl Defaults {
    async fn of(job: &Job) -> Result<Self, GitError> {
        let mut names = vec!["main".to_owned(), "master".to_owned()];
        let mut tips = vec![remote::local_default(&job.git).await?];
        let tracking = job.git.ask(&["symbolic-ref", "-q", "refs/remotes/origin/HEAD"]).await?;
        names.extend(tracking.map(|name| name.replacen("refs/remotes/origin/", "", 1)));
        tips.extend(job.git.commit("refs/remotes/origin/HEAD").await?);
        if let Some(remote) = &job.request.remote
            && let Ok(Some(fetched)) = remote.fetch(&job.network, None).await
        {
            names.push(fetched.branch);
            tips.push(fetched.commit);
        }
        Ok(Self { names, tips })
    }

    async fn weigh(&self, git: &Git, mut branch: BranchFacts) -> Result<BranchFacts, GitError> {
        let mut count = vec!["rev-list", "--count", &branch.tip, "--not"];
        count.extend(self.tips.iter().map(String::as_str).chain(["--"]));
        branch.ahead = git.run(&count).await?.parse().unwrap_or(u32::MAX);
        branch.landed = (branch.ahead == 0).then_some(Landed::Ancestry);
        for tip in &self.tips {
            if branch.landed.is_none() && is_within(git, &branch.tip, tip).await? {
                branch.landed = Some(Landed::SamePatches);
            }
        }
        Ok(branch)
    }
}

fn seconds(text: &str) -> Option<Timestamp> {
    Timestamp::from_second(text.parse().ok()?).ok()
}
