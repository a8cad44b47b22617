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
    /// The project's name in rules [default: the folder's name]
    #[arg(long, requires = "project")]
    name: Option<ProjectName>,
    /// Use the `setup` and `test` commands detected from the project's files
    #[arg(long, requires = "project")]
    suggested: bool,
}

pub(super) fn choose(
    dialog: Dialog,
    daemon: &Daemon,
    options: &Options,
) -> Result<Option<Project>> {
    dialog.heading("Project")?;
    let existing: Page<Project> = daemon.list(&[&"projects"], &(), ALL)?;
    let current_dir = if daemon.is_local() { std::env::current_dir().ok() } else { None };
    let current_repository = current_dir.as_deref().and_then(enclosing_repository);
    let default = current_repository.or(existing.items.first().map(|project| &*project.path));
    let question = "Path of the repository that agents should work in";
    let chosen = dialog.apply_answer(options.project.as_deref(), question, default, |answer| {
        let path = path_for(daemon, Path::new(answer))?;
        let is_local_folder = daemon.is_local() && Path::new(&path).is_dir();
        let repository =
            if is_local_folder { enclosing_repository(Path::new(&path)) } else { None };
        let path = repository.unwrap_or(&path);
        let is_same = |project: &&Project| {
            let resolves_to_path = is_local_folder
                && Path::new(&project.path)
                    .canonicalize()
                    .is_ok_and(|real| real == Path::new(path));
            (project.path == path || resolves_to_path)
                && options.name.as_ref().is_none_or(|name| *name == project.name)
        };
        if let Some(project) = existing.items.iter().find(is_same) {
            dialog.print(format!("{} is already the project {}.", project.path, project.name))?;
            let updated =
                offer_commands(daemon, project.clone(), options.suggested, dialog.output())?;
            if updated.setup != project.setup || updated.commands != project.commands {
                dialog.draw(|view| draw_added(view, &updated))?;
            }
            return Ok(updated);
        }
        let new = NewProject { path: path.into(), commands: Default::default(), setup: None };
        let project = add(daemon, options.name.clone(), &new)?;
        let project = offer_commands(daemon, project, options.suggested, dialog.output())?;
        dialog.draw(|view| draw_added(view, &project))?;
        Ok(project)
    })?;
    if chosen.is_none() {
        dialog.print_skipped("Run `nightdesk project add PATH` to do this later.")?;
    }
    Ok(chosen)
}

fn enclosing_repository(folder: &Path) -> Option<&str> {
    folder.ancestors().find(|ancestor| ancestor.join(".git").exists())?.to_str()
}
