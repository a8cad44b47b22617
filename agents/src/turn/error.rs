//! Why a turn failed.

use jiff::Timestamp;

use crate::ProcessError;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AgentError {
    #[error(
        "the agent program `{program}` was not found: install it, or give its absolute path as \
         the runner's `command` in config.toml"
    )]
    ProgramMissing { program: String },
    #[error("the agent could not start: {0}")]
    CannotStart(#[from] ProcessError),
    #[error("Claude Code {version} is too old: run `claude update` to get {oldest} or later")]
    TooOld { version: String, oldest: String },
    /// `message` says how to sign in, and what the agent said.
    #[error("the agent is signed out: {message}")]
    SignedOut { message: String },
    #[error("Claude Code has reached its usage limit{}", until(*.resets_at))]
    UsageLimit { resets_at: Option<Timestamp> },
    #[error("the agent no longer has this conversation: start a new one")]
    NoSuchConversation,
    #[error("the agent already has a conversation with this id: resume it")]
    SessionInUse,
    #[error("the agent was not set to work, since its tool calls could not be checked: {why}")]
    Unguarded { why: String },
    #[error("the agent does not offer {what}. It offers: {offered}")]
    NotOffered { what: String, offered: String },
    #[error("the model API failed: {message}")]
    Api { status: Option<u16>, message: String },
    #[error("the agent gave up: {message}")]
    GaveUp { message: String },
    #[error("the agent program ended before it was done ({status}){}", saying(.stderr))]
    Died { status: String, stderr: String },
}

fn until(reset: Option<Timestamp>) -> String {
    reset.map(|time| format!(", which resets at {time}")).unwrap_or_default()
}

fn saying(stderr: &str) -> String {
    if stderr.is_empty() { String::new() } else { format!(": {stderr}") }
}
