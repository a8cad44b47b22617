//! What goes into one turn of an agent.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use uuid::Uuid;

use crate::{Confinement, Environment, ProcessTag};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Claude Code's stream-json.
    Claude,
    /// The Agent Client Protocol, version 1.
    Acp,
}

#[derive(Clone, Debug)]
pub struct TurnSpec {
    pub protocol: Protocol,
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
    pub servers: BTreeMap<String, McpServer>,
    pub confinement: Confinement,
    /// If set, the agent has [`Self::tools`], may read in these folders, and can do nothing else.
    pub only_reads: Option<Vec<PathBuf>>,
    /// The runner's standing instructions. A conversation keeps those that it began with.
    pub instructions: Option<String>,
    /// What this conversation has been charged so far, for agents that report a running total.
    pub spent_before_usd: f64,
}

impl TurnSpec {
    /// The project's servers, but for one that has the name of [`Self::tools`].
    pub(crate) fn project_servers(&self) -> impl Iterator<Item = (&String, &McpServer)> {
        let own = self.tools.as_ref().map(|tools| &tools.name);
        self.servers.iter().filter(move |(name, _)| Some(*name) != own)
    }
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

/// An MCP server of the project's. Its tools ask unless they are allowed, and its headers and
/// variables reach the agent through its stdin.
#[derive(Clone, PartialEq, Eq)]
pub enum McpServer {
    Http { url: String, headers: BTreeMap<String, String> },
    Stdio { command: Vec<String>, env: BTreeMap<String, String> },
}

/// Shows the kind only, since the rest may be secret.
impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Http { .. } => "Http",
            Self::Stdio { .. } => "Stdio",
        })
    }
}

/// The conversation that a turn belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Session {
    /// An ACP agent ignores this id, and gives its own in [`crate::TurnEvent::Named`].
    New(SessionId),
    Resume(SessionId),
}

/// Opaque text that is safe to pass as an argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SessionId(String);

impl SessionId {
    /// Claude Code takes an id from its caller, so it can be stored before the agent starts.
    pub fn random() -> Self {
        Self(Uuid::new_v4().to_string())
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a session id is one line of text that does not begin with `-`")]
pub struct BadSessionId;

impl FromStr for SessionId {
    type Err = BadSessionId;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.is_empty() || text.starts_with('-') || text.contains(char::is_control) {
            return Err(BadSessionId);
        }
        Ok(Self(text.to_owned()))
    }
}
