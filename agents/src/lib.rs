//! Agent programs, their processes and their worktrees.
//!
//! This crate knows neither rules nor the database. Every process that it starts gets an
//! [`Environment`] built from an allow-list, and one that works gets a [`ProcessTag`] by which it
//! can be found again.

mod acp;
mod awake;
mod claude;
mod command;
mod confinement;
mod environment;
mod git;
mod guard;
mod process;
mod turn;

pub use awake::Awake;
pub use claude::carry_conversation;
pub use command::{CommandOutput, CommandSpec, Exit, probe, run_command};
pub use confinement::{Confinement, Sandbox, check_sandbox};
pub use environment::Environment;
pub use git::{
    Branch, BranchFacts, Commit, FileChange, GitError, Landed, Remote, Repository, Work, Worktree,
    WorktreeRequest, Worktrees, slug, without_credentials,
};
pub use process::{ProcessError, ProcessTag, end_tagged};
pub use turn::{
    AgentError, Answer, BadSessionId, McpServer, PermissionId, PermissionRequest, Protocol,
    Question, Session, SessionId, ToolServer, TranscriptEntry, Turn, TurnEnd, TurnEvent, TurnSpec,
    interactive_command,
};
