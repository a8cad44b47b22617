//! Adding and removing projects.

use std::path::Path;

use nightdesk_local::{Checkout, without_credentials};
use nightdesk_mobile_schema::{NewProject, Page, Project};
use nightdesk_rules::{HostPattern, Invalid, ProjectName};
use serde_json::json;

use super::suggestions;
use crate::config::{self, with_home};
use crate::engine::{Engine, blocking};
use crate::error::{Error, Result};

impl Engine {
    pub fn projects(&self) -> Page<Project> {
        let live = self.live();
        Page {
            items: live.config.projects.iter().map(|(name, one)| view(name, one)).collect(),
            next: None,
        }
    }

    /// Refuses a name that is not a project's.
    pub fn known_project(&self, name: &str) -> Result<ProjectName, Invalid> {
        let name = name.parse()?;
        self.live().config.project(&name)?;
        Ok(name)
    }

    /// Records the repository that holds `path`, and its remote unless the project has one.
    pub async fn add_project(&self, name: ProjectName, project: NewProject) -> Result<Project> {
        let path = with_home(Path::new(&project.path));
        if !path.is_absolute() {
            return Err(
                Invalid::new("`path` is relative", "give it from the root, or from `~`").into()
            );
        }
        let inspect = move || {
            if Checkout::is_plain_folder(&path) {
                return Ok(Checkout { path: path.canonicalize().unwrap_or(path), origin: None });
            }
            let fix = "give the folder that agents are to work in";
            Checkout::inspect(&path).map_err(|error| Invalid::new(error.to_string(), fix).into())
        };
        let Checkout { path, origin } = blocking(inspect).await?;
        let config = self.live().config.clone();
        let known = config.projects.get(&name);
        if let Some(taken) = known
            && taken.path.canonicalize().is_ok_and(|taken| taken != path)
        {
            let message = format!("the project `{name}` is already {}", taken.path.display());
            return Err(Error::conflict(message, "choose another name, or remove that project"));
        }
        let mut keys = json!({"path": path.to_string_lossy()});
        // The person may have set it by hand.
        if known.is_none_or(|known| known.remote.is_none()) {
            keys["remote"] = origin.into();
        }
        if !project.commands.is_empty() {
            keys["commands"] = json!(project.commands);
        }
        if let Some(setup) = project.setup {
            keys["setup"] = setup.into();
        }
        self.edit_config(json!({"projects": {&*name: keys}}), || Ok(())).await?;
        let added = name.clone();
        self.write(move |tx| {
            crate::worktrees::trust_folder(tx, &added)?;
            super::repositories::ask_again(tx, &added)
        })
        .await?;
        Ok(view(&name, self.live().config.project(&name)?))
    }

    /// Lets the project's agents do this unasked from now on.
    pub(crate) async fn allow_always(&self, name: &ProjectName, pattern: String) -> Result<()> {
        let name = name.clone();
        let patch = move |config: &config::Config| {
            let mut allow = config.project(&name)?.allow.clone();
            allow.extend((!allow.contains(&pattern)).then_some(pattern));
            Ok(json!({"projects": {&*name: {"allow": allow}}}))
        };
        self.edit_config_by(patch, || Ok(())).await
    }

    /// Lets the project's agents and commands reach this host from now on.
    pub(crate) async fn allow_host_always(
        &self,
        name: &ProjectName,
        host: HostPattern,
    ) -> Result<()> {
        let name = name.clone();
        let patch = move |config: &config::Config| {
            let mut hosts = config.project(&name)?.hosts.clone();
            if !hosts.contains(&host) {
                hosts.push(host);
            }
            Ok(json!({"projects": {&*name: {"hosts": hosts}}}))
        };
        self.edit_config_by(patch, || Ok(())).await
    }

    /// Its folder, and the worktrees made from it, are left alone.
    pub async fn remove_project(&self, name: ProjectName) -> Result<()> {
        let live = self.live();
        live.config.project(&name).map_err(|_| Error::not_found("project", &name))?;
        if let Some((id, _)) =
            live.rules.iter().find(|(_, on)| on.rule.project.as_ref() == Some(&name))
        {
            return Err(Error::conflict(
                format!("the rule `{id}` works in `{name}`"),
                "switch it off first",
            ));
        }
        self.edit_config(json!({"projects": {&*name: null}}), || Ok(())).await
    }
}

fn view(name: &ProjectName, project: &config::Project) -> Project {
    Project {
        name: name.clone(),
        path: project.path.display().to_string(),
        remote: project.remote.as_deref().map(without_credentials),
        commands: project.commands.clone(),
        setup: project.setup.clone(),
        suggested: suggestions::for_project(project),
    }
}
