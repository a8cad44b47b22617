//! Repositories, and the worktrees in which tasks work.

mod changes;
mod checkout;
mod client;
mod deletion;
mod ignored;
mod publish;
mod remote;
mod repository;
mod slug;
mod survey;
#[cfg(test)]
mod tests;
mod work;
mod worktrees;

use std::io;
use std::path::PathBuf;

pub use self::changes::FileChange;
pub use self::remote::{Remote, without_credentials};
pub use self::repository::Repository;
pub use self::slug::slug;
pub use self::survey::{BranchFacts, Commit, Landed};
pub use self::work::Work;
pub use self::worktrees::{Branch, Worktree, WorktreeRequest, Worktrees};
use crate::ProcessError;

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("git was not found on PATH: install it")]
    GitMissing,
    #[error("git could not start: {0}")]
    CannotStart(#[from] ProcessError),
    #[error("{} is not a usable git repository: {reason}", .path.display())]
    NotARepository { path: PathBuf, reason: String },
    #[error("the repository {} has no commit to start from: commit something first", .0.display())]
    NoCommits(PathBuf),
    #[error("{0:?} is not a valid branch name")]
    InvalidBranch(String),
    #[error("the branch `{0}` already exists and was not made by Nightdesk: rename or delete it")]
    BranchExists(String),
    #[error(
        "the branch `{branch}` is checked out in {}: switch that folder to another branch",
        .folder.display()
    )]
    CheckedOutElsewhere { branch: String, folder: PathBuf },
    #[error("the branch `{branch}` is not here, and the remote could not be asked: {problem}")]
    BranchUnreachable { branch: String, problem: String },
    #[error("{} already holds something other than this worktree: move it away", .0.display())]
    FolderInUse(PathBuf),
    #[error("the remote has no default branch: push one first")]
    EmptyRemote,
    #[error("`{0}` is the default branch, which is never pushed: give the task another `branch`")]
    DefaultBranch(String),
    #[error(
        "`{branch}` starts from commits that the remote lacks and this run did not make, like \"{subject}\": \
         push them yourself if they may be published"
    )]
    Unpublished { branch: String, subject: String },
    #[error(
        "the branch `{0}` has changed since this was proposed: look at it, and delete it yourself"
    )]
    BranchMoved(String),
    #[error("the folder {} is gone", .0.display())]
    Gone(PathBuf),
    #[error("cannot use {}: {source}", .path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("`git {command}` failed: {message}")]
    Failed { command: String, message: String },
    #[error("`git {command}` was stopped after {seconds} seconds")]
    TimedOut { command: String, seconds: u64 },
}

impl GitError {
    /// Whether the remote could not be reached, so that a later try may work.
    pub fn is_outage(&self) -> bool {
        const SIGNS: [&str; 10] = [
            "could not resolve",
            "failed to connect",
            "connection refused",
            "connection reset",
            "timed out",
            "unreachable",
            "returned error: 5",
            "returned error: 429",
            "empty reply",
            "early eof",
        ];
        match self {
            Self::Failed { message, .. } => {
                SIGNS.iter().any(|sign| message.to_lowercase().contains(sign))
            }
            other => matches!(other, Self::TimedOut { .. }),
        }
    }
    fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { path: path.into(), source }
    }
}
