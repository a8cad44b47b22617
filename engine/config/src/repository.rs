//! A checkout's `.nightdesk.toml`. It can lower limits, and offer commands for the user to allow.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use nightdesk_rules::{Autonomy, Guardrails, Problems, RuleId, SchemaValidator, Syntax};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::BranchTemplate;

pub const REPOSITORY_FILE: &str = ".nightdesk.toml";
const MAX_BYTES: u64 = 64 << 10;

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
pub struct RepositoryFile {
    pub autonomy: Option<Autonomy>,
    #[serde(default)]
    pub guardrails: Guardrails,
    #[serde(default)]
    pub barred_rules: Vec<RuleId>,
    pub branch: Option<BranchTemplate>,
    #[serde(default)]
    pub commands: BTreeMap<String, String>,
    pub setup: Option<String>,
    #[serde(default)]
    pub copy: Vec<String>,
    /// Why it cannot be read.
    #[serde(skip)]
    pub problem: Option<String>,
}

impl RepositoryFile {
    /// A broken file may have been meant to forbid anything, so it allows only proposals.
    pub fn read(checkout: &Path) -> Self {
        Self::parse(&checkout.join(REPOSITORY_FILE)).unwrap_or_else(|problem| Self {
            autonomy: Some(Autonomy::Propose),
            problem: Some(problem),
            ..Self::default()
        })
    }

    fn parse(path: &Path) -> Result<Self, String> {
        match path.metadata() {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Self::default());
            }
            Ok(file) if !file.is_file() || file.len() > MAX_BYTES => {
                return Err("it is not a file of at most 64 KiB".into());
            }
            _ => {}
        }
        let text =
            std::fs::read_to_string(path).map_err(|error| format!("it cannot be read: {error}"))?;
        let mut document = Syntax::Toml.parse(&text).map_err(|problem| problem.to_string())?;
        let problems = SchemaValidator::of::<Self>().check(&mut document);
        if !problems.is_empty() {
            return Err(Problems(problems).to_string());
        }
        let file = Self::deserialize(&document).map_err(|error| error.to_string())?;
        match file.branch.as_ref().and_then(BranchTemplate::problem) {
            Some(problem) => Err(problem.to_string()),
            None => Ok(file),
        }
    }

    /// Everything in it that the user must allow, in plain words.
    ///
    /// The user's answer is stored under a digest of this text, so changing it asks them again.
    pub fn requests(&self) -> Vec<String> {
        let setup = self.setup.iter().map(|line| format!("run in each new worktree: {line}"));
        let copy =
            self.copy.iter().map(|pattern| format!("copy into each new worktree: {pattern}"));
        let commands = self
            .commands
            .iter()
            .map(|(name, line)| format!("let rules and agents run `{name}`: {line}"));
        setup.chain(copy).chain(commands).collect()
    }
}
