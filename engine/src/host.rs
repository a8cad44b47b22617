//! What the daemon knows of the machine that it runs on. It does not change while it runs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use nightdesk_local::{Environment, ProcessTag};

use crate::config::{Config, Runner};
use crate::home::Home;

pub(crate) struct Host {
    pub home: Home,
    /// Tells this home's processes and pushes from those of another.
    pub id: String,
    /// The `nightdesk` program, which is also the sandbox's worker.
    pub worker: PathBuf,
    pub variables: BTreeMap<OsString, OsString>,
}

impl Host {
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(&OsString::from(name))?.to_str()
    }

    /// Marks a process as this home's, doing `job`.
    pub fn tag(&self, job: &str) -> ProcessTag {
        ProcessTag::new(format!("{}/{job}", self.id))
    }

    pub fn command_environment(&self, config: &Config) -> Environment {
        Environment::for_commands(&self.variables).without(config.secret_variables())
    }

    pub fn agent_environment(&self, config: &Config, runner: &Runner) -> Environment {
        Environment::for_agent(runner.protocol.into(), &self.variables)
            .without(config.secret_variables())
            .with(&runner.env)
    }
}
