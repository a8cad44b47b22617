//! Agent programs, their processes and their worktrees.
//!
//! This crate knows neither rules nor the database. Every process that it starts gets an
//! [`Environment`] built from an allow-list, and a [`ProcessTag`] by which it can be found again.

mod claude;
mod command;
mod environment;
mod git;
mod process;
mod turn;

pub use claude::Turn;
pub use command::{CommandOutput, CommandSpec, Exit, probe, run_command};
pub use environment::Environment;
pub use git::{
    Branch, FileChange, GitError, Repository, Worktree, WorktreeRequest, Worktrees, slug,
};
pub use process::{ProcessError, ProcessTag, end_tagged};
pub use turn::{
    AgentError, Answer, PermissionId, PermissionRequest, Question, Session, SessionId, ToolServer,
    TranscriptEntry, TurnEnd, TurnEvent, TurnSpec,
};
