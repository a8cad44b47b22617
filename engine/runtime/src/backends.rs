//! The place where work runs, as the current settings describe it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use nightdesk_config::{McpServer, Project};
use nightdesk_core::worktrees::Worktree;
use nightdesk_local::{LocalBackend, LocalProject, LocalRunner, LocalSettings};
use nightdesk_workspace::{Backend, Workspace, WorkspaceError, WorkspaceId};

use crate::Engine;
use crate::machine::local_protocol;

pub(crate) fn local(engine: &Engine) -> LocalBackend {
    with_root(engine, engine.home().worktrees())
}

/// A worktree stays in the folder in which it was made, even if the home has moved since.
pub(crate) fn locate(engine: &Engine, worktree: &Worktree) -> (LocalBackend, WorkspaceId) {
    let project = worktree.project.to_string();
    if worktree.branch.is_none() {
        return (local(engine), WorkspaceId::ProjectFolder { project });
    }
    let root = worktree.folder.ancestors().nth(2).unwrap_or(Path::new("/"));
    let name = worktree.folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    (with_root(engine, root.to_owned()), WorkspaceId::Worktree { project, name })
}

pub(crate) fn workspace_of(
    engine: &Engine,
    worktree: &Worktree,
) -> Result<Box<dyn Workspace>, WorkspaceError> {
    let (backend, id) = locate(engine, worktree);
    backend.workspace(id)
}

fn with_root(engine: &Engine, root: PathBuf) -> LocalBackend {
    let machine = &engine.machine;
    let config = engine.live().config.clone();
    let projects = config.projects.iter().map(|(name, project)| {
        let project = LocalProject {
            path: project.path.clone(),
            readable: project.readable.clone(),
            servers: servers_of(project),
        };
        (name.to_string(), project)
    });
    let runners = config.runners.iter().map(|(name, runner)| {
        let runner = LocalRunner {
            protocol: local_protocol(runner.protocol),
            command: runner.command.clone(),
            writable: runner.writable.clone(),
            environment: machine.agent_environment(&config, runner),
            accounts: runner
                .accounts()
                .into_iter()
                .map(|account| (account.name, account.env))
                .collect(),
        };
        (name.clone(), runner)
    });
    LocalBackend::new(LocalSettings {
        worker: machine.worker.clone(),
        root,
        hidden: machine
            .home
            .worktree_folders()
            .into_iter()
            .chain([machine.home.folder().into()])
            .collect(),
        tag: machine.tag("workspace"),
        repositories: engine.repositories.clone(),
        command_environment: machine.command_environment(&config),
        projects: projects.collect(),
        runners: runners.collect(),
    })
}

fn servers_of(project: &Project) -> BTreeMap<String, nightdesk_local::McpServer> {
    let servers = project.mcp_servers.clone().into_iter().map(
        |(name, McpServer { url, headers, command, env })| match url {
            Some(url) => (name, nightdesk_local::McpServer::Http { url: url.into(), headers }),
            None => (name, nightdesk_local::McpServer::Stdio { command, env }),
        },
    );
    servers.collect()
}
