//! A worktree's branch, and the commit that it starts from.

use serde::{Deserialize, Serialize};

use crate::CommitId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Branch {
    /// A branch that Nightdesk names and creates, and deletes with its worktree.
    Fresh(String),
    /// A branch that a rule names. It may belong to the user or to a colleague.
    Named(String),
}

impl Branch {
    pub fn name(&self) -> &str {
        let (Self::Fresh(name) | Self::Named(name)) = self;
        name
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StartPoint {
    /// The commit that the work starts from.
    pub base: CommitId,
    pub default_branch: String,
    /// The tip of the default branch, on which the project's `setup` runs.
    pub default_commit: CommitId,
    /// Why `base` may not be the commit that the user expects.
    pub note: Option<String>,
}
