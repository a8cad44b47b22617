//! `[projects.NAME]`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use nightdesk_rules::{Autonomy, Conditions, Guardrails, HostPattern, Problem};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{BranchTemplate, RepositoryFile};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Project {
    /// Its git checkout, or any other folder.
    #[schemars(length(min = 1))]
    pub path: PathBuf,
    /// What worktrees are fetched from and pushed to. By default the checkout's `origin`.
    pub remote: Option<String>,
    #[serde(default)]
    pub commands: BTreeMap<String, String>,
    /// Runs once in each new worktree.
    pub setup: Option<String>,
    /// Ignored files that each new worktree gets.
    #[serde(default)]
    pub copy: Vec<String>,
    pub branch: Option<BranchTemplate>,
    /// What its agents and commands may connect to.
    #[serde(default)]
    pub hosts: Vec<HostPattern>,
    /// Further files and folders that its sandbox can read.
    #[serde(default)]
    pub readable: Vec<PathBuf>,
    /// What its agents may do unasked, where they have no sandbox.
    #[serde(default)]
    pub allow: Vec<String>,
    #[serde(default)]
    pub mcp_servers: BTreeMap<String, McpServer>,
    pub autonomy: Option<Autonomy>,
    #[serde(default)]
    pub guardrails: Guardrails,
    /// The events that `"project":"auto"` brings here, beside those about its remote.
    #[serde(rename = "match", default)]
    pub conditions: Conditions,
    /// `false` has the Steward ignore it.
    pub steward: Option<bool>,
    /// What its checkout says for itself.
    #[serde(skip)]
    pub own: RepositoryFile,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct McpServer {
    #[schemars(with = "Option<String>", url)]
    url: Option<Url>,
    headers: BTreeMap<String, String>,
    command: Vec<String>,
    env: BTreeMap<String, String>,
}

impl Project {
    /// With the repository's own commands where the settings have none of that name.
    pub fn with_own_commands(&self) -> Self {
        let mut project = self.clone();
        project.commands = self.own.commands.clone().into_iter().chain(project.commands).collect();
        project.setup = project.setup.or(self.own.setup.clone());
        project.copy.extend(self.own.copy.clone());
        project
    }

    pub fn servers(&self) -> BTreeMap<String, nightdesk_local::McpServer> {
        let servers = self.mcp_servers.clone().into_iter();
        let servers = servers.map(|(name, McpServer { url, headers, command, env })| match url {
            Some(url) => (name, nightdesk_local::McpServer::Http { url: url.into(), headers }),
            None => (name, nightdesk_local::McpServer::Stdio { command, env }),
        });
        servers.collect()
    }

    pub(super) fn problems(&self) -> Vec<Problem> {
        let of_servers = self.mcp_servers.iter().filter_map(|(name, server)| {
            let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
            let (message, fix) = if name.is_empty() || name == "nightdesk" || !is_plain {
                (
                    "that cannot be a server's name",
                    "use letters, digits, `-` and `_`, and not `nightdesk`",
                )
            } else if server.url.is_some() != server.command.is_empty() {
                ("a server has a `url` or a `command`", "give one of them")
            } else {
                return None;
            };
            Some(Problem::new(format!("mcp_servers.{name}"), message, fix))
        });
        let mut problems: Vec<_> = of_servers.collect();
        problems.extend(self.branch.as_ref().and_then(BranchTemplate::problem));
        if self.readable.iter().any(|path| super::with_home(path).is_relative()) {
            problems.push(Problem::new(
                "readable",
                "a path is relative",
                "give it from the root, or from `~`",
            ));
        }
        problems
    }
}
