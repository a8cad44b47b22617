//! This machine as a place where work runs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use nightdesk_workspace::{
    Backend, BoxFuture, Result, Sandbox, Workspace, WorkspaceError, WorkspaceId,
};

use crate::workspace::LocalWorkspace;
use crate::{Environment, McpServer, ProcessTag, Protocol, Repositories, Start, sandbox};

/// What the names in requests mean on this machine.
pub struct LocalSettings {
    /// The `nightdesk` program, which is also the sandbox's worker.
    pub worker: PathBuf,
    /// The folder that holds all workspaces.
    pub root: PathBuf,
    /// Folders that no sandbox ever sees, such as the daemon's home.
    pub hidden: Vec<PathBuf>,
    /// Marks the processes of this daemon.
    pub tag: ProcessTag,
    pub repositories: Repositories,
    pub command_environment: Environment,
    pub projects: BTreeMap<String, LocalProject>,
    pub runners: BTreeMap<String, LocalRunner>,
}

pub struct LocalProject {
    pub path: PathBuf,
    /// Further paths that its sandboxes can read.
    pub readable: Vec<PathBuf>,
    pub servers: BTreeMap<String, McpServer>,
}

pub struct LocalRunner {
    pub protocol: Protocol,
    pub command: Vec<String>,
    /// Further folders that its sandboxes can write.
    pub writable: Vec<PathBuf>,
    pub environment: Environment,
    /// The variables that each account adds.
    pub accounts: BTreeMap<String, BTreeMap<String, String>>,
}

#[derive(Clone)]
pub struct LocalBackend(Arc<LocalSettings>);

impl LocalSettings {
    pub(crate) fn project(&self, name: &str) -> Result<&LocalProject> {
        self.projects.get(name).ok_or_else(|| not_configured("project", name))
    }

    pub(crate) fn runner(&self, name: &str) -> Result<&LocalRunner> {
        self.runners.get(name).ok_or_else(|| not_configured("runner", name))
    }
}

fn not_configured(kind: &str, name: &str) -> WorkspaceError {
    WorkspaceError::NotConfigured { kind: kind.to_owned(), name: name.to_owned() }
}

impl LocalBackend {
    pub fn new(settings: LocalSettings) -> Self {
        Self(Arc::new(settings))
    }

    /// Tries to get out of a sandbox. Returns the attempts that worked.
    pub async fn try_escapes(&self) -> Result<Vec<String>> {
        let LocalSettings { worker, command_environment, tag, .. } = &*self.0;
        Ok(sandbox::try_escapes(worker, command_environment, &tag.below("self-test")).await?)
    }

    /// Turns a linked git worktree of release 0.1.0 into a private clone, with all its files.
    /// Returns where its work started, or `None` if it is gone. Safe to repeat.
    pub async fn convert_linked_worktree(&self, id: WorkspaceId) -> Result<Option<Start>> {
        LocalWorkspace::new(self.0.clone(), id)?.convert().await
    }
}

impl Backend for LocalBackend {
    fn check(&self, kind: Sandbox) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let LocalSettings { worker, command_environment, tag, .. } = &*self.0;
            if kind == Sandbox::System {
                sandbox::check_start(worker, command_environment, &tag.below("self-test")).await?;
            }
            Ok(())
        })
    }

    fn workspace(&self, id: WorkspaceId) -> Result<Box<dyn Workspace>> {
        Ok(Box::new(LocalWorkspace::new(self.0.clone(), id)?))
    }
}
