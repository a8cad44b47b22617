//! Giving each run a worktree and a branch of its own.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{Mutex, OwnedMutexGuard};

use super::checkout::{Checkout, common_folder};
use super::client::Git;
use super::{FileChange, GitError, Remote, changes, remote};
use crate::{Environment, ProcessError, ProcessTag};

const NETWORK_TIME_LIMIT: Duration = Duration::from_secs(90);
const QUESTION_TIME_LIMIT: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
pub struct WorktreeRequest {
    pub repository: PathBuf,
    pub remote: Option<Remote>,
    pub folder: PathBuf,
    pub branch: Branch,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Branch {
    /// A new branch from the freshly fetched default branch, or from the local one if there is
    /// no remote or it cannot be reached.
    Fresh(String),
    /// This branch: the local one, else the remote's, else a new one from the default branch.
    Named(String),
}

impl Branch {
    pub fn name(&self) -> &str {
        let (Self::Fresh(name) | Self::Named(name)) = self;
        name
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Worktree {
    pub folder: PathBuf,
    pub branch: String,
    /// The commit that work here started from.
    pub base: String,
    /// Why `base` may be out of date, if this call tried to fetch and could not.
    pub fetch_problem: Option<String>,
    /// This call made the folder.
    pub is_new: bool,
}

/// Makes and removes worktrees. Calls for one repository take turns, across all clones of this.
#[derive(Clone)]
pub struct Worktrees {
    environment: Environment,
    tag: ProcessTag,
    pub(super) network_time_limit: Duration,
    turns: Arc<std::sync::Mutex<HashMap<PathBuf, RepositoryLock>>>,
}

/// Held for the length of one call.
type RepositoryLock = Arc<Mutex<Option<FailedFetch>>>;

/// Calls that waited in line behind a failing fetch share its result, and so its time limit.
struct FailedFetch {
    url: String,
    ended: Instant,
    problem: String,
}

impl Worktrees {
    /// Git runs with `environment`, which should come from [`Environment::for_git`].
    pub fn new(environment: Environment, tag: ProcessTag) -> Self {
        Self { environment, tag, network_time_limit: NETWORK_TIME_LIMIT, turns: Arc::default() }
    }

    /// Makes the worktree unless it exists. Safe to repeat, also after a crash in the middle.
    pub async fn ensure(&self, request: WorktreeRequest) -> Result<Worktree, GitError> {
        let mut job = self.take_turn(request).await?;
        to_the_end(async move { job.ensure().await }).await
    }

    /// Removes the worktree that `request` made, and its branch if that is `Fresh`, unless there
    /// is a new commit or a modified or untracked file. Gives whether it is gone.
    pub async fn remove_if_untouched(&self, request: WorktreeRequest) -> Result<bool, GitError> {
        let job = self.take_turn(request).await?;
        to_the_end(async move { job.remove_if_untouched().await }).await
    }

    /// How the worktree differs from the commit that it started at. Empty if it is not there.
    pub async fn changes(&self, request: &WorktreeRequest) -> Result<Vec<FileChange>, GitError> {
        let git = self.asking(&request.repository)?;
        match Checkout::new(&git, &request.folder).await?.base().await {
            Some(base) => changes::since(&git.at(&request.folder), &base).await,
            None => Ok(Vec::new()),
        }
    }

    /// Whether `repository` can fetch from `remote`.
    pub async fn reach(&self, repository: &Path, remote: &Remote) -> Result<(), GitError> {
        let git = self.asking(repository)?;
        remote.run(&git, &["ls-remote", "--", &remote.url, "HEAD"]).await.map(drop)
    }

    /// Git for a question that changes nothing, and so needs no turn.
    pub(super) fn asking(&self, repository: &Path) -> Result<Git, GitError> {
        Ok(Git::new(repository, &self.environment, &self.tag)?.within(QUESTION_TIME_LIMIT))
    }

    pub(super) async fn take_turn(&self, request: WorktreeRequest) -> Result<Job, GitError> {
        let asked = Instant::now();
        let git = Git::new(&request.repository, &self.environment, &self.tag)?;
        let repository = common_folder(&git).await.map_err(|error| match error {
            GitError::Failed { message, .. } => {
                GitError::NotARepository { path: request.repository.clone(), reason: message }
            }
            other => other,
        })?;
        check_branch_name(&git, request.branch.name()).await?;

        let turn = {
            let mut turns = self.turns.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(turns.entry(repository).or_default())
        };
        let failed_fetch = turn.lock_owned().await;
        Ok(Job { network: git.within(self.network_time_limit), git, request, asked, failed_fetch })
    }
}

/// Carries on if the caller stops waiting, so that the repository's turn outlasts its git.
pub(super) async fn to_the_end<T: Send + 'static>(
    work: impl Future<Output = Result<T, GitError>> + Send + 'static,
) -> Result<T, GitError> {
    tokio::spawn(work).await.map_err(|error| ProcessError::System(error.to_string()))?
}

async fn check_branch_name(git: &Git, name: &str) -> Result<(), GitError> {
    let plausible = !name.starts_with('-') && !name.contains('\0') && !matches!(name, "HEAD" | "@");
    if plausible && git.ask(&["check-ref-format", &format!("refs/heads/{name}")]).await?.is_some() {
        Ok(())
    } else {
        Err(GitError::InvalidBranch(name.to_owned()))
    }
}

/// One call, during its repository's turn.
pub(super) struct Job {
    pub git: Git,
    pub network: Git,
    pub request: WorktreeRequest,
    asked: Instant,
    failed_fetch: OwnedMutexGuard<Option<FailedFetch>>,
}

impl Job {
    async fn ensure(&mut self) -> Result<Worktree, GitError> {
        let (git, folder) = (self.git.clone(), self.request.folder.clone());
        let branch = self.request.branch.name().to_owned();
        let checkout = Checkout::new(&git, &folder).await?;
        if let Some(base) = checkout.existing_base(&branch).await? {
            return Ok(Worktree { folder, branch, base, fetch_problem: None, is_new: false });
        }
        checkout.clear_remains().await?;
        if let Some(folder) = checkout.holder_of(&branch).await? {
            return Err(GitError::CheckedOutElsewhere { branch, folder });
        }

        if let Some(tip) = git.branch_tip(&branch).await? {
            let base = match self.request.branch {
                Branch::Named(_) => Some(self.catch_up(tip).await?),
                Branch::Fresh(_) => self.fresh_base().await?,
            };
            let base = base.ok_or_else(|| GitError::BranchExists(branch.clone()))?;
            checkout.create(&branch, &base).await?;
            return Ok(Worktree { folder, branch, base, fetch_problem: None, is_new: true });
        }

        let (base, fetch_problem) = self.starting_point().await?;
        if let Err(error) = self.create_branch_in(&checkout, &base).await {
            if let Err(problem) = self.undo_branch_in(&checkout, &base).await {
                tracing::warn!(%branch, %problem, "could not clear away a failed worktree");
            }
            return Err(error);
        }
        Ok(Worktree { folder, branch, base, fetch_problem, is_new: true })
    }

    async fn remove_if_untouched(&self) -> Result<bool, GitError> {
        let branch = self.request.branch.name();
        let checkout = Checkout::new(&self.git, &self.request.folder).await?;
        let tip = self.git.branch_tip(branch).await?;
        match checkout.existing_base(branch).await? {
            Some(base) if tip.as_ref() == Some(&base) && checkout.is_untouched(&base).await? => {
                checkout.remove().await?;
            }
            Some(_) => return Ok(false),
            None => checkout.clear_remains().await?,
        }
        if matches!(self.request.branch, Branch::Fresh(_)) && tip.is_some() {
            if tip != self.fresh_base().await? {
                return Ok(false);
            }
            self.delete_branch().await?;
        }
        Ok(true)
    }

    /// Fast-forwards a branch that is checked out nowhere to the remote's, and gives its tip.
    async fn catch_up(&self, tip: String) -> Result<String, GitError> {
        let (branch, Some(remote)) = (self.request.branch.name(), &self.request.remote) else {
            return Ok(tip);
        };
        let theirs = remote.fetch(&self.network, Some(branch)).await.ok().flatten();
        let Some(theirs) = theirs.filter(|theirs| theirs.branch == branch) else { return Ok(tip) };
        if self.git.ask(&["merge-base", "--is-ancestor", &tip, &theirs.commit]).await?.is_none() {
            return Ok(tip);
        }
        self.git
            .run(&["update-ref", &format!("refs/heads/{branch}"), &theirs.commit, &tip])
            .await?;
        Ok(theirs.commit)
    }

    /// The commit for a branch that does not exist here yet, and why it may be out of date.
    async fn starting_point(&mut self) -> Result<(String, Option<String>), GitError> {
        let problem = match self.fetch().await {
            Ok(Some(commit)) => return Ok((commit, None)),
            Ok(None) => None,
            Err(problem) => Some(problem),
        };
        if let Branch::Named(branch) = &self.request.branch {
            if let Some(last_seen) =
                self.git.commit(&format!("refs/remotes/origin/{branch}")).await?
            {
                return Ok((last_seen, problem));
            }
            // A new branch of that name would hide the remote's, should it have one.
            if let Some(problem) = problem {
                return Err(GitError::BranchUnreachable { branch: branch.clone(), problem });
            }
        }
        Ok((remote::local_default(&self.git).await?, problem))
    }

    async fn fetch(&mut self) -> Result<Option<String>, String> {
        let Some(remote @ Remote { url, .. }) = &self.request.remote else { return Ok(None) };
        if let Some(failed) = &*self.failed_fetch
            && failed.url == *url
            && failed.ended > self.asked
        {
            return Err(failed.problem.clone());
        }
        let named = match &self.request.branch {
            Branch::Named(name) => Some(name.as_str()),
            Branch::Fresh(_) => None,
        };
        let fetched = remote.fetch(&self.network, named).await;
        fetched.map(|fetched| Some(fetched?.commit)).map_err(|error| {
            let problem = error.to_string();
            let ended = Instant::now();
            *self.failed_fetch =
                Some(FailedFetch { url: url.clone(), ended, problem: problem.clone() });
            problem
        })
    }

    async fn create_branch_in(&self, checkout: &Checkout<'_>, base: &str) -> Result<(), GitError> {
        let branch = self.request.branch.name();
        if matches!(self.request.branch, Branch::Fresh(_)) {
            self.git.run(&["config", "--local", &self.fresh_base_key(), base]).await?;
        }
        self.git.run(&["branch", "--no-track", "--", branch, base]).await?;
        checkout.create(branch, base).await
    }

    async fn undo_branch_in(&self, checkout: &Checkout<'_>, base: &str) -> Result<(), GitError> {
        checkout.clear_remains().await?;
        if self.git.branch_tip(self.request.branch.name()).await?.as_deref() == Some(base) {
            self.delete_branch().await?;
        } else if self.fresh_base().await?.is_some() {
            self.git.run(&["config", "--local", "--unset", &self.fresh_base_key()]).await?;
        }
        Ok(())
    }

    /// Git refuses if the branch is checked out somewhere.
    pub async fn delete_branch(&self) -> Result<(), GitError> {
        self.git.run(&["branch", "-D", "--", self.request.branch.name()]).await.map(drop)
    }

    /// Where a `Fresh` branch started. Only our own branches have this.
    async fn fresh_base(&self) -> Result<Option<String>, GitError> {
        self.git.ask(&["config", "--local", "--get", &self.fresh_base_key()]).await
    }

    /// Git drops a branch's settings along with the branch.
    fn fresh_base_key(&self) -> String {
        format!("branch.{}.nightdeskBase", self.request.branch.name())
    }
}
