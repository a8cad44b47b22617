use std::path::{Path, PathBuf};

use nightdesk_mobile_schema::{NewProject, Page, Project, SuggestedCommands};
use nightdesk_rules::limits::NAME_CHARS;
use nightdesk_rules::{Invalid, ProjectName};

use super::arguments::pair;
use crate::daemon::{ALL, Daemon};
use crate::failure::{Failure, Result};
use crate::terminal::{self, Output, Table, View, cell, maybe, shell_word};

/// Add and list the repositories and folders that agents work in
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nightdesk project add ~/code/app
  nightdesk project add . --name app --setup 'cargo fetch' --command 'test=cargo test'")]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the projects (the default)
    List,
    /// Add a repository, or add commands to one
    Add {
        /// The repository's folder, on the daemon's host
        path: PathBuf,
        /// What rules call it [default: the folder's name]
        #[arg(long)]
        name: Option<ProjectName>,
        /// A command that `run` steps can name, and that agents are told of
        #[arg(long = "command", value_name = "NAME=LINE", value_parser = pair)]
        commands: Vec<(String, String)>,
        /// What runs once in each new worktree, with the network, like `npm ci`
        #[arg(long, value_name = "LINE")]
        setup: Option<String>,
        /// Take the `setup` and `test` commands that its files point to, without asking
        #[arg(long)]
        suggested: bool,
    },
    /// Forget a project; its folder stays
    Remove {
        /// The project's name
        name: ProjectName,
    },
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let daemon = Daemon::find()?;
        match self.verb.unwrap_or(Verb::List) {
            Verb::List => out.show(&daemon.list(&[&"projects"], &(), ALL)?, draw_list),
            Verb::Add { path, name, commands, setup, suggested } => {
                let path = path_for(&daemon, &path)?;
                let project = NewProject { path, commands: commands.into_iter().collect(), setup };
                let project =
                    offer_commands(&daemon, add(&daemon, name, &project)?, suggested, out)?;
                out.show(&project, draw_added)
            }
            Verb::Remove { name } => {
                daemon.delete(&[&"projects", &name])?;
                out.done(&format!("Removed the project {name}. Its folder is untouched."))
            }
        }
    }
}

pub(super) fn add(
    daemon: &Daemon,
    name: Option<ProjectName>,
    project: &NewProject,
) -> Result<Project> {
    let name = name.map_or_else(|| name_for(&project.path), Ok)?;
    daemon.put(&[&"projects", &name], project)
}

/// Saves the suggested commands that the user takes at a terminal, or with `takes_all` all of them.
pub(super) fn offer_commands(
    daemon: &Daemon,
    project: Project,
    takes_all: bool,
    out: Output,
) -> Result<Project> {
    let offer = |line: &Option<String>, purpose: &str| -> Result<Option<String>> {
        let Some(line) = line else { return Ok(None) };
        let question = format!("Use `{line}` {purpose}?");
        let is_taken = takes_all
            || out.is_interactive() && terminal::confirm(&question).map_err(Failure::Output)?;
        Ok(is_taken.then(|| line.clone()))
    };
    let setup = offer(&project.suggested.setup, "to set up each new worktree")?;
    let test = offer(&project.suggested.test, "as its `test` command")?;
    if setup.is_none() && test.is_none() {
        return Ok(project);
    }
    let commands = test.map(|line| ("test".to_owned(), line)).into_iter().collect();
    add(daemon, Some(project.name), &NewProject { path: project.path, commands, setup })
}

/// The path as the daemon must get it. This host's folders and links say nothing of another's.
pub(super) fn path_for(daemon: &Daemon, path: &Path) -> Result<String, Invalid> {
    let whole = if daemon.is_local() {
        let in_home = path.strip_prefix("~").ok().zip(std::env::home_dir());
        let path = in_home.map_or(path.into(), |(rest, home)| home.join(rest));
        path.canonicalize().or_else(|_| std::path::absolute(path))
    } else if path.is_absolute() || path.starts_with("~") {
        Ok(path.into())
    } else {
        let message = format!("{} is relative, and NIGHTDESK_URL is set", path.display());
        return Err(Invalid::new(message, "give the path on the daemon's host, like '~/code/app'"));
    };
    whole.ok().and_then(|whole| whole.into_os_string().into_string().ok()).ok_or_else(|| {
        Invalid::new(format!("cannot use {}", path.display()), "give a whole path, in UTF-8")
    })
}

fn name_for(path: &str) -> Result<ProjectName, Invalid> {
    let folder = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
    let words = folder.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let name: String = name.trim_start_matches(['-', '_', '.']).chars().take(NAME_CHARS).collect();
    name.parse().ok().filter(|name: &ProjectName| !name.is_auto()).ok_or_else(|| {
        Invalid::new(format!("`{folder}` cannot name a project"), "add `--name NAME`")
    })
}

fn draw_list(view: &mut View, projects: &Page<Project>) {
    let rows = projects.items.iter().map(|project| {
        let commands: Vec<&str> = project.commands.keys().map(String::as_str).collect();
        let remote = maybe(project.remote.as_ref());
        [cell(&project.name), cell(&project.path), cell(commands.join(", ")), remote]
    });
    let empty = "No projects yet. Add a git repository with `nightdesk project add PATH`.";
    view.list(Table::new(["NAME", "PATH", "COMMANDS", "REMOTE"], rows), empty);
}

pub(super) fn draw_added(view: &mut View, project: &Project) {
    let commands = project.commands.iter().map(|(name, line)| format!("{name} = {line}\n"));
    view.line(format!("Saved the project {}.", project.name));
    view.facts([
        ("Path", cell(&project.path)),
        ("Remote", cell(project.remote.as_deref().unwrap_or("none"))),
        ("Setup", maybe(project.setup.as_ref())),
        ("Commands", cell(commands.collect::<String>())),
    ]);
    let SuggestedCommands { setup, test } = &project.suggested;
    let suggested = [("setup", setup), ("test", test)].into_iter();
    let suggested: Vec<String> =
        suggested.filter_map(|(name, line)| Some(format!("{name} `{}`", line.as_ref()?))).collect();
    if !suggested.is_empty() {
        view.hint(format!("Its files point to {}. To take that:", suggested.join(" and ")));
        let path = shell_word(&project.path);
        view.line(format!("  nightdesk project add {path} --name {} --suggested", project.name));
    }
    view.hint(format!("A rule works in it with `project = \"{}\"`.", project.name));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folders_name_is_made_valid() {
        for (path, name) in [("/a/app", "app"), ("/My App (2)/", "My-App-2"), ("/.dots", "dots")] {
            assert_eq!(&*name_for(path).unwrap(), name);
        }
        for path in ["/", "/東京", "/auto"] {
            assert!(name_for(path).unwrap_err().fix.contains("--name"), "{path}");
        }
    }
}
