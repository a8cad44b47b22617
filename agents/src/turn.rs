//! What goes into one turn of an agent, and what comes out.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Environment, ProcessError, ProcessTag};

#[derive(Clone, Debug)]
pub struct TurnSpec {
    /// The agent program, and any arguments that come before ours.
    pub command: Vec<String>,
    pub environment: Environment,
    pub folder: PathBuf,
    pub tag: ProcessTag,
    pub session: Session,
    pub prompt: String,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// What needs no permission: shell commands with `*` wildcards (`npm test *`), or Claude Code
    /// rules (`WebFetch`, `Bash(npm test *)`, `mcp__x__y`).
    pub allow: Vec<String>,
    /// The project's command lines. They need no permission, with further arguments or without.
    pub commands: Vec<String>,
    pub tools: Option<ToolServer>,
}

/// An MCP server over HTTP whose tools need no permission. It hides one of the person's own that
/// has the same name.
#[derive(Clone, Debug)]
pub struct ToolServer {
    pub name: String,
    pub url: String,
    /// The variable that holds its bearer token, which so stays out of the command line.
    pub token_variable: String,
}

/// The conversation that a turn belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Session {
    New(SessionId),
    Resume(SessionId),
}

/// Chosen by the caller, so that it can be stored before the agent starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SessionId(Uuid);

impl SessionId {
    pub fn random() -> Self {
        Self(Uuid::new_v4())
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for SessionId {
    type Err = uuid::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum TurnEvent {
    /// The agent has taken the prompt.
    Delivered,
    Said(TranscriptEntry),
    /// The agent waits, for as long as it takes, until this is answered.
    Permission(PermissionRequest),
    /// A request needs no answer any more. Every unanswered one gets this before `Ended`.
    PermissionWithdrawn(PermissionId),
    /// Model calls and estimated cost since the last `Spent`.
    Spent {
        turns: u32,
        cost_usd: f64,
    },
    /// Whether the agent has given its answer, and only background work keeps the turn open.
    Lingering(bool),
    /// The last event. The agent and everything it started have exited.
    Ended(TurnEnd),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TurnEnd {
    Finished { last_message: String },
    Stopped,
    Failed(AgentError),
}

/// One line of a transcript. Each text is cut to 16 KiB.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum TranscriptEntry {
    Text { text: String },
    ToolCall { tool: String, summary: String },
    ToolResult { text: String, is_error: bool },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PermissionId(pub String);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PermissionRequest {
    pub id: PermissionId,
    pub tool: String,
    /// What the agent wants to do, in plain words. Shell text is never cut.
    pub summary: String,
    /// Empty unless the agent is asking the person something.
    pub questions: Vec<Question>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    pub options: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// `answer` is the reply to the request's questions, if it has any.
    Allow { answer: Option<String> },
    /// The agent reads the reason and carries on.
    Deny { reason: String },
}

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
    #[error("Claude Code is signed out: run `claude` and sign in with /login. It said: {message}")]
    SignedOut { message: String },
    #[error("Claude Code has reached its usage limit{}", until(*.resets_at))]
    UsageLimit { resets_at: Option<Timestamp> },
    #[error("the agent no longer has this conversation: start a new one")]
    NoSuchConversation,
    #[error("the agent already has a conversation with this id: resume it")]
    SessionInUse,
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
