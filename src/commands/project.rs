use std::path::{Path, PathBuf};

use nightdesk_mobile_schema::{NewProject, Page, Project};
use nightdesk_rules::limits::NAME_CHARS;
use nightdesk_rules::{Invalid, ProjectName};

use super::arguments::pair;
use crate::daemon::{ALL, Daemon};
use crate::failure::Result;
use crate::terminal::{Output, Table, View, cell, maybe};

/// Add and list the repositories and folders that agents work in
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nightdesk project add ~/code/app
  nightdesk project add . --name app --command 'test=cargo test'")]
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
        /// A command that `run` steps can name, and that agents may run without asking
        #[arg(long = "command", value_name = "NAME=LINE", value_parser = pair)]
        commands: Vec<(String, String)>,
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
            Verb::Add { path, name, commands } => {
                out.show(&add(&daemon, path_for(&daemon, &path)?, name, commands)?, draw_added)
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
    path: String,
    name: Option<ProjectName>,
    commands: Vec<(String, String)>,
) -> Result<Project> {
    let name = name.map_or_else(|| name_for(&path), Ok)?;
    daemon
        .put(&[&"projects", &name], &NewProject { path, commands: commands.into_iter().collect() })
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
        ("Commands", cell(commands.collect::<String>())),
    ]);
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
