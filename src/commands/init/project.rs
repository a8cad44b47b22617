//! The step that adds a project.

use std::path::Path;

use nightdesk_mobile_schema::{NewProject, Page, Project};
use nightdesk_rules::ProjectName;

use super::dialog::Dialog;
use crate::commands::project::{add, draw_added, offer_commands, path_for};
use crate::daemon::{ALL, Daemon};
use crate::failure::Result;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Options {
    /// Add this repository as a project
    #[arg(long, value_name = "PATH")]
    project: Option<String>,
    /// What rules call the project [default: its folder's name]
    #[arg(long, requires = "project")]
    name: Option<ProjectName>,
    /// Take the `setup` and `test` commands that the project's files point to
    #[arg(long, requires = "project")]
    suggested: bool,
}

pub(super) fn choose(dialog: Dialog, daemon: &Daemon, given: &Options) -> Result<Option<Project>> {
    dialog.heading("Project")?;
    let known: Page<Project> = daemon.list(&[&"projects"], &(), ALL)?;
    let here = std::env::current_dir().ok().filter(|_| daemon.is_local());
    let here = here.as_deref().and_then(repository_around);
    let default = here.or(known.items.first().map(|project| &*project.path));
    let question = "The repository that agents work in";
    let chosen = dialog.settle(given.project.as_deref(), question, default, |typed| {
        let path = path_for(daemon, Path::new(typed))?;
        let is_here = daemon.is_local() && Path::new(&path).is_dir();
        let path = repository_around(Path::new(&path)).filter(|_| is_here).unwrap_or(&path);
        let is_same = |project: &&Project| {
            let real = Path::new(&project.path).canonicalize().ok().filter(|_| is_here);
            (project.path == path || real.as_deref() == Some(Path::new(path)))
                && given.name.as_ref().is_none_or(|name| *name == project.name)
        };
        if let Some(project) = known.items.iter().find(is_same) {
            dialog.say(format!("{} is the project {} already.", project.path, project.name))?;
            let updated =
                offer_commands(daemon, project.clone(), given.suggested, dialog.output())?;
            if updated.setup != project.setup || updated.commands != project.commands {
                dialog.draw(|view| draw_added(view, &updated))?;
            }
            return Ok(updated);
        }
        let new = NewProject { path: path.into(), commands: Default::default(), setup: None };
        let project = add(daemon, given.name.clone(), &new)?;
        let project = offer_commands(daemon, project, given.suggested, dialog.output())?;
        dialog.draw(|view| draw_added(view, &project))?;
        Ok(project)
    })?;
    if chosen.is_none() {
        dialog.left_out("`nightdesk project add PATH` does this later.")?;
    }
    Ok(chosen)
}

fn repository_around(folder: &Path) -> Option<&str> {
    folder.ancestors().find(|above| above.join(".git").exists())?.to_str()
}
