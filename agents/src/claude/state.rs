//! What Claude Code keeps in an account's config folder.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use tempfile::NamedTempFile;

use crate::confinement::AgentFolders;
use crate::{Environment, SessionId};

/// What would run, or instruct the model, in the person's own next session.
const SETTINGS: &str = "settings.json settings.local.json CLAUDE.md .claude.json
    agents/ commands/ hooks/ output-styles/ plugins/ rules/ skills/ local/";
/// Shell text that the person's other sessions read.
const PER_SESSION: [&str; 2] = ["session-env", "shell-snapshots"];

fn config_folder(environment: &Environment) -> Option<PathBuf> {
    environment.folder("CLAUDE_CONFIG_DIR", ".claude")
}

pub(super) fn folders(environment: &Environment) -> AgentFolders {
    let Some(config) = config_folder(environment) else { return AgentFolders::default() };
    let private = PER_SESSION.map(|name| config.join(name)).into();
    AgentFolders { private, ..AgentFolders::one(Some(config), SETTINGS) }
}

/// Copies a conversation from one account to another, so that it can be resumed there. Gives
/// whether the first account had it.
pub fn carry_conversation(
    session: &SessionId,
    from: &Environment,
    to: &Environment,
) -> io::Result<bool> {
    let name = format!("{session}.jsonl");
    let (Some(from), Some(to), false) =
        (config_folder(from), config_folder(to), name.contains('/'))
    else {
        return Ok(false);
    };
    let projects = match fs::read_dir(from.join("projects")) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        listing => listing?,
    };
    let mut found = false;
    for project in projects {
        let project = project?;
        let source = project.path().join(&name);
        if source.is_file() {
            let folder = to.join("projects").join(project.file_name());
            fs::create_dir_all(&folder)?;
            // Both accounts may share one folder, where a plain copy would empty the file.
            let copy = NamedTempFile::new_in(&folder)?;
            fs::copy(&source, &copy)?;
            copy.persist(folder.join(&name))?;
            found = true;
        }
    }
    Ok(found)
}
