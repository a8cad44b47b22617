//! What the daemon knows of the machine that it runs on. It does not change while it runs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use nightdesk_agents::{Confinement, Environment, ProcessTag};

use crate::config::{Config, Project, Runner};
use crate::home::Home;

pub(crate) struct Host {
    pub home: Home,
    /// Tells this home's processes and pushes from those of another.
    pub id: String,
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

    /// What holds a process that works for `runner` in `folder`, which is or is made from `project`'s.
    pub fn confinement(
        &self,
        project: Option<&Project>,
        runner: Option<&Runner>,
        folder: &Path,
    ) -> Confinement {
        Confinement {
            sandbox: runner.map(|runner| runner.sandbox.into()).unwrap_or_default(),
            closed: vec![self.home.folder().to_owned()],
            writable: runner.map(|runner| runner.writable.clone()).unwrap_or_default(),
            remote: project.and_then(|project| project.remote.clone()),
            repository: project.map(|project| project.path.clone()).filter(|path| path != folder),
        }
    }
}
