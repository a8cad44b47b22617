//! `[runners.NAME]`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use nightdesk_rules::{Problem, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const DEFAULT_ACCOUNT: &str = "default";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Runner {
    #[schemars(length(min = 1))]
    pub command: Vec<String>,
    pub protocol: Protocol,
    pub env: BTreeMap<String, String>,
    pub paused: bool,
    /// What each of its agents is told, beside its prompt.
    #[schemars(length(max = limits::TEXT_CHARS))]
    pub instructions: Option<String>,
    pub sandbox: Sandbox,
    /// Further folders that the sandbox lets it write.
    pub writable: Vec<PathBuf>,
    /// Used in turn as they reach their usage limits.
    accounts: Vec<Account>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Account {
    /// What lists and transcripts call it.
    #[schemars(length(min = 1, max = limits::NAME_CHARS))]
    pub name: String,
    /// The variables that sign the agent in to it, like `CLAUDE_CONFIG_DIR`.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Protocol {
    Claude,
    Acp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Sandbox {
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
    /// At least one.
    pub fn accounts(&self) -> Vec<Account> {
        match self.accounts.as_slice() {
            [] => vec![Account { name: DEFAULT_ACCOUNT.into(), env: BTreeMap::new() }],
            listed => listed.to_vec(),
        }
    }

    /// Expands `~` where no shell would.
    pub(super) fn expand_home(&mut self) {
        let tables =
            self.accounts.iter_mut().map(|account| &mut account.env).chain([&mut self.env]);
        let texts = tables.flat_map(BTreeMap::values_mut).chain(self.command.first_mut());
        for text in texts.filter(|text| text.starts_with("~/")) {
            *text = super::with_home(text.as_ref()).to_string_lossy().into_owned();
        }
        self.writable.iter_mut().for_each(|folder| *folder = super::with_home(folder));
    }

    pub(super) fn problems(&self) -> Vec<Problem> {
        let is_repeated = |(at, one): (usize, &Account)| {
            self.accounts[..at].iter().any(|other| other.name == one.name)
        };
        let problems = [
            (
                self.accounts.iter().enumerate().any(is_repeated),
                "accounts",
                "two have the same name",
                "rename one",
            ),
            (
                self.writable.iter().any(|folder| folder.is_relative()),
                "writable",
                "a path is relative",
                "give it from the root, or from `~`",
            ),
            (
                self.protocol == Protocol::Acp && self.command == ["claude"],
                "command",
                "`claude` does not speak ACP",
                "name the program, like `[\"opencode\", \"acp\"]`",
            ),
        ];
        problems
            .into_iter()
            .filter(|(applies, ..)| *applies)
            .map(|(_, at, message, fix)| Problem::new(at, message, fix))
            .collect()
    }
}

impl From<Protocol> for nightdesk_local::Protocol {
    fn from(protocol: Protocol) -> Self {
        match protocol {
            Protocol::Claude => Self::Claude,
            Protocol::Acp => Self::Acp,
        }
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
