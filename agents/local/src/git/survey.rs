//! A repository's commits and branches as a whole.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{GitError, Repository};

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

impl Repository {
    /// On the local branches and the remote's default one as this clone knows it, newest first.
    pub async fn commits(&self, since: Timestamp, most: usize) -> Result<Vec<Commit>, GitError> {
        let (since, most) =
            (format!("--max-age={}", since.as_second()), format!("--max-count={most}"));
        let options =
            ["log", "-z", "--no-show-signature", "--no-merges", "--format=%h %ct %aN%n%s"];
        let from = ["--ignore-missing", "--branches", "refs/remotes/origin/HEAD", "--"];
        let listed = self.git.paths(&[&options[..], &[&since, &most], &from].concat()).await?;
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

    /// The 100 oldest local branches but the default one, which is fetched if it can be.
    pub async fn branches(&self) -> Result<Vec<BranchFacts>, GitError> {
        let (defaults, mut branches) = (Defaults::of(self).await?, Vec::new());
        for branch in self.list("refs/heads").await? {
            if !defaults.names.contains(&branch.name) {
                branches.push(defaults.weigh(self, branch).await?);
            }
        }
        Ok(branches)
    }

    /// One branch, set against the default branch. `None` for that one.
    pub async fn branch(&self, name: &str) -> Result<Option<BranchFacts>, GitError> {
        self.check_branch_name(name).await?;
        let defaults = Defaults::of(self).await?;
        let listed = self.list(&format!("refs/heads/{name}")).await?;
        match listed.into_iter().find(|one| one.name == name && !defaults.names.contains(&one.name))
        {
            Some(branch) => defaults.weigh(self, branch).await.map(Some),
            None => Ok(None),
        }
    }

    /// The paths that are changed or untracked in a linked worktree of the user's own.
    pub async fn uncommitted_in(&self, folder: &Path) -> Result<Vec<String>, GitError> {
        if !folder.exists() {
            return Ok(Vec::new());
        }
        let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
        let entries = self.git.at(folder).paths(&status).await?;
        Ok(entries.iter().filter_map(|entry| entry.get("XY ".len()..)).map(String::from).collect())
    }

    /// Removes a linked worktree of the user's own, with all that is not committed in it.
    pub async fn remove_linked_worktree(&self, folder: &Path) -> Result<(), GitError> {
        let folder = folder.to_string_lossy();
        self.git.run(&["worktree", "remove", "--force", "--", &folder]).await.map(drop)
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

    async fn weigh(
        &self,
        repository: &Repository,
        mut branch: BranchFacts,
    ) -> Result<BranchFacts, GitError> {
        let mut count = vec!["rev-list", "--count", &branch.tip, "--not"];
        count.extend(self.tips.iter().map(String::as_str).chain(["--"]));
        branch.ahead = repository.git.run(&count).await?.parse().unwrap_or(u32::MAX);
        branch.landed = (branch.ahead == 0).then_some(Landed::Ancestry);
        for tip in &self.tips {
            if branch.landed.is_none() && repository.is_within(&branch.tip, tip).await? {
                branch.landed = Some(Landed::SamePatches);
            }
        }
        Ok(branch)
    }
}

fn seconds(text: &str) -> Option<Timestamp> {
    Timestamp::from_second(text.parse().ok()?).ok()
}
