//! What a tracker that hosts repositories must offer for pull requests to be opened and merged.

use crate::source::Asking;

/// `repository` is like `acme/app`. A refusal that another try will not mend is `BadQuery`.
pub trait Forge: Send + Sync {
    /// Those from this branch of the repository itself, open or not, newest first.
    fn pulls<'a>(&'a self, repository: &'a str, branch: &'a str) -> Asking<'a, Vec<Pull>>;

    fn open<'a>(&'a self, repository: &'a str, pull: &'a NewPull) -> Asking<'a, Pull>;

    fn update<'a>(
        &'a self,
        repository: &'a str,
        pull: &'a Pull,
        change: &'a PullChange,
    ) -> Asking<'a, ()>;

    fn ci<'a>(&'a self, repository: &'a str, commit: &'a str) -> Asking<'a, Ci>;

    /// The forge refuses unless the branch is still at `pull.head`.
    fn merge<'a>(&'a self, repository: &'a str, pull: &'a Pull) -> Asking<'a, ()>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pull {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub state: PullState,
    pub is_draft: bool,
    /// Its newest commit.
    pub head: String,
    /// The branch that it would be merged into.
    pub base: String,
    /// What GitHub's GraphQL API calls it.
    pub(crate) node: Option<String>,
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
    /// It is to be a draft no longer.
    pub ready: bool,
}

/// A commit's checks, by name. One that was skipped is in no list.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ci {
    pub passed: Vec<String>,
    pub unfinished: Vec<String>,
    /// Also those that were cancelled, or wait for somebody.
    pub failed: Vec<String>,
}
