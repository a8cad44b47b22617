//! Repositories, and the worktrees in which tasks work.

mod changes;
mod checkout;
mod client;
mod remote;
mod repository;
mod slug;
#[cfg(test)]
mod tests;
mod worktrees;

use std::io;
use std::path::PathBuf;

pub use self::changes::FileChange;
use crate::ProcessError;
pub use repository::Repository;
pub use slug::slug;
pub use worktrees::{Branch, Worktree, WorktreeRequest, Worktrees};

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
    #[error("cannot use {}: {source}", .path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("`git {command}` failed: {message}")]
    Failed { command: String, message: String },
    #[error("`git {command}` was stopped after {seconds} seconds")]
    TimedOut { command: String, seconds: u64 },
}

impl GitError {
    fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { path: path.into(), source }
    }
}
