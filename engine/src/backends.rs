//! The place where work runs, as the settings in force describe it.

use std::path::{Path, PathBuf};

use nightdesk_local::{LocalBackend, LocalProject, LocalRunner, LocalSettings};
use nightdesk_workspace::{Backend, Workspace, WorkspaceError, WorkspaceId};

use crate::engine::Engine;
use crate::worktrees::Worktree;

impl Engine {
    pub(crate) fn backend(&self) -> LocalBackend {
        self.backend_in(self.host.home.worktrees())
    }

    /// A worktree stays in the folder in which it was made, also if the home has moved since.
    pub(crate) fn backend_of(&self, worktree: &Worktree) -> (LocalBackend, WorkspaceId) {
        let project = worktree.project.to_string();
        if worktree.branch.is_none() {
            return (self.backend(), WorkspaceId::ProjectFolder { project });
        }
        let root = worktree.folder.ancestors().nth(2).unwrap_or(Path::new("/"));
        let name = worktree.folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        (self.backend_in(root.to_owned()), WorkspaceId::Worktree { project, name })
    }

    pub(crate) fn workspace_of(
        &self,
        worktree: &Worktree,
    ) -> Result<Box<dyn Workspace>, WorkspaceError> {
        let (backend, id) = self.backend_of(worktree);
        backend.workspace(id)
    }

    fn backend_in(&self, root: PathBuf) -> LocalBackend {
        let (host, config) = (&self.host, self.live().config.clone());
        let projects = config.projects.iter().map(|(name, project)| {
            let (path, readable) = (project.path.clone(), project.readable.clone());
            (name.to_string(), LocalProject { path, readable, servers: project.servers() })
        });
        let runners = config.runners.iter().map(|(name, runner)| {
            let accounts = runner.accounts().into_iter().map(|account| (account.name, account.env));
            let runner = LocalRunner {
                protocol: runner.protocol.into(),
                command: runner.command.clone(),
                writable: runner.writable.clone(),
                environment: host.agent_environment(&config, runner),
                accounts: accounts.collect(),
            };
            (name.clone(), runner)
        });
        LocalBackend::new(LocalSettings {
            worker: host.worker.clone(),
            root,
            hidden: host
                .home
                .worktree_folders()
                .into_iter()
                .chain([host.home.folder().into()])
                .collect(),
            tag: host.tag("workspace"),
            repositories: self.repositories.clone(),
            command_environment: host.command_environment(&config),
            projects: projects.collect(),
            runners: runners.collect(),
        })
    }
}
