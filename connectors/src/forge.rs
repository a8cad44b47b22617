//! The interface for opening, updating and merging pull requests on a forge.

use crate::source::SourceFuture;

/// A tracker that hosts repositories. Each `repository` argument is a path like `acme/app`. Errors
/// that a retry cannot fix are returned as `TrackerError::BadQuery`.
pub trait Forge: Send + Sync {
    /// Returns the pull requests from `branch`, in any state, newest first. Forks are excluded.
    fn pulls<'a>(&'a self, repository: &'a str, branch: &'a str) -> SourceFuture<'a, Vec<Pull>>;

    fn open<'a>(&'a self, repository: &'a str, pull: &'a NewPull) -> SourceFuture<'a, Pull>;

    fn update<'a>(
        &'a self,
        repository: &'a str,
        pull: &'a Pull,
        change: &'a PullChange,
    ) -> SourceFuture<'a, ()>;

    fn ci<'a>(&'a self, repository: &'a str, commit: &'a str) -> SourceFuture<'a, CiResults>;

    /// Merges the pull request. The forge rejects the merge if the branch has moved from
    /// `pull.head`.
    fn merge<'a>(&'a self, repository: &'a str, pull: &'a Pull) -> SourceFuture<'a, ()>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pull {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub state: PullState,
    pub is_draft: bool,
    /// The SHA of the newest commit.
    pub head: String,
    /// The target branch.
    pub base: String,
    /// The pull request's id in GitHub's GraphQL API.
    pub(crate) node_id: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PullState {
    Open,
    Merged,
    Closed,
}

#[derive(Debug, Clone)]
pub struct NewPull {
    pub branch: String,
    pub base: String,
    pub title: String,
    pub body: String,
    pub is_draft: bool,
}

#[derive(Debug, Clone)]
pub struct PullChange {
    pub title: Option<String>,
    pub body: Option<String>,
    /// Whether to mark a draft as ready for review.
    pub ready: bool,
}

/// The names of a commit's checks, grouped by result. Skipped checks are omitted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CiResults {
    pub passed: Vec<String>,
    pub unfinished: Vec<String>,
    /// Includes checks that were cancelled or need manual action.
    pub failed: Vec<String>,
}
