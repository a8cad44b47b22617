//! `[runners.NAME]`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use nightdesk_rules::{Problem, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::expand_home;

const DEFAULT_ACCOUNT: &str = "default";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Runner {
    #[schemars(length(min = 1))]
    pub command: Vec<String>,
    pub protocol: Protocol,
    pub env: BTreeMap<String, String>,
    pub paused: bool,
    /// What each of its agents is told, besides its prompt.
    #[schemars(length(max = limits::MAX_TEXT_CHARS))]
    pub instructions: Option<String>,
    pub sandbox: Sandbox,
    /// Further folders that the sandbox lets it write.
    pub writable: Vec<PathBuf>,
    /// Used one after another, as they reach their usage limits.
    accounts: Vec<Account>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Account {
    /// Its name in lists and transcripts.
    #[schemars(length(min = 1, max = limits::MAX_NAME_CHARS))]
    pub name: String,
    /// The variables that sign the agent in to it, like `CLAUDE_CONFIG_DIR`.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Protocol {
    Claude,
    Acp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Sandbox {
    System,
    None,
}

impl Default for Runner {
    fn default() -> Self {
        Self {
            command: vec!["claude".to_owned()],
            protocol: Protocol::Claude,
            env: BTreeMap::new(),
            paused: false,
            instructions: None,
            sandbox: Sandbox::System,
            writable: Vec::new(),
            accounts: Vec::new(),
        }
    }
}

impl Runner {
    /// There is always at least one.
    pub fn accounts(&self) -> Vec<Account> {
        match self.accounts.as_slice() {
            [] => vec![Account { name: DEFAULT_ACCOUNT.into(), env: BTreeMap::new() }],
            listed => listed.to_vec(),
        }
    }

    /// Expands `~` in the places where no shell would.
    pub(crate) fn expand_home(&mut self) {
        let tables =
            self.accounts.iter_mut().map(|account| &mut account.env).chain([&mut self.env]);
        for text in tables.flat_map(BTreeMap::values_mut).chain(self.command.first_mut()) {
            if text.starts_with("~/") {
                *text = expand_home(text.as_ref()).to_string_lossy().into_owned();
            }
        }
        for folder in &mut self.writable {
            *folder = expand_home(folder);
        }
    }

    pub(crate) fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        let names: BTreeSet<&str> = self.accounts.iter().map(|account| &*account.name).collect();
        if names.len() < self.accounts.len() {
            problems.push(Problem::new("accounts", "two have the same name", "rename one"));
        }
        if self.writable.iter().any(|folder| folder.is_relative()) {
            problems.push(Problem::new(
                "writable",
                "a path is relative",
                "give it from the root, or from `~`",
            ));
        }
        if self.protocol == Protocol::Acp && self.command == ["claude"] {
            let fix = "name the program, like `[\"opencode\", \"acp\"]`";
            problems.push(Problem::new("command", "`claude` does not speak ACP", fix));
        }
        problems
    }
}

impl From<Sandbox> for nightdesk_workspace::Sandbox {
    fn from(sandbox: Sandbox) -> Self {
        match sandbox {
            Sandbox::None => Self::None,
            Sandbox::System => Self::System,
        }
    }
}
