//! Runs agents and commands on this machine: their protocols, git, the sandbox and its proxy.
//!
//! This crate knows neither rules nor the database. Every process that it starts gets an
//! [`Environment`] built from an allow-list, and one that works gets a [`ProcessTag`] by which it
//! can be found again.

mod acp;
mod awake;
mod backend;
mod claude;
mod command;
mod environment;
mod git;
mod guard;
mod process;
mod programs;
mod proxy;
mod sandbox;
mod turn;
mod untrusted;
mod workspace;

pub use awake::Awake;
pub use backend::{LocalBackend, LocalProject, LocalRunner, LocalSettings};
pub(crate) use command::shell_quote;
pub use command::{CommandSpec, probe, run_command};
pub use environment::Environment;
pub use git::{
    Branch, BranchFacts, Checkout, CiChanges, Commit, FileChange, GitError, Landed, Publication,
    Remote, Repositories, Repository, Start, Work, slug, without_credentials,
};
pub use process::{ProcessError, ProcessTag, end_tagged};
pub use sandbox::{FileAccess, SandboxSpec, WORKER_ARGUMENT, run_worker};
pub use turn::{LocalTurn, McpServer, Protocol, TurnSpec};
