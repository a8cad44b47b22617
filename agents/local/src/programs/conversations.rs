//! Copies a conversation between the folders in which an agent program stores conversations.
//!
//! Each sandbox has its own store, so that an agent sees no other conversation. A conversation that
//! began without a sandbox, or on another account, is copied before its next turn.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use nightdesk_workspace::SessionId;

use super::{Agent, Program, claude, codex, gemini};
use crate::command::capture;
use crate::sandbox::{SandboxHome, SandboxSpec};
use crate::{CommandSpec, Environment, run_command, untrusted};

/// Codex stores a conversation under `sessions/YEAR/MONTH/DAY`.
const MAX_DEPTH: usize = 4;
const MAX_CONVERSATION_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy)]
pub(crate) enum ConversationStore<'a> {
    /// The user's store, for the account that has this environment.
    User(&'a Environment),
    Sandbox(&'a SandboxSpec),
}

/// Does nothing if the conversation is not in `from`, or if the program's file layout is unknown.
pub(crate) async fn copy_conversation(
    agent: Agent<'_>,
    session: &SessionId,
    folder: &Path,
    from: ConversationStore<'_>,
    to: ConversationStore<'_>,
) -> io::Result<()> {
    let id = session.to_string();
    match (agent.program, from, to) {
        (Program::Opencode, ConversationStore::User(user), ConversationStore::Sandbox(sandbox)) => {
            import_into_opencode(Agent { environment: user, ..agent }, &id, folder, sandbox).await
        }
        (Program::Opencode | Program::Other, ..) => Ok(()),
        (program, ..) => match (store_folder(program, from)?, store_folder(program, to)?) {
            (Some(from), Some(to)) => {
                // Gemini CLI names a file after the first part of the id.
                let name =
                    if program == Program::Gemini { id.get(..8).unwrap_or(&id) } else { &id };
                copy_matching(&from, &to, Path::new("."), name, MAX_DEPTH)
            }
            _ => Ok(()),
        },
    }
}

fn store_folder(program: Program, store: ConversationStore<'_>) -> io::Result<Option<Dir>> {
    type Locate = fn(&Environment) -> Option<PathBuf>;
    let (locate, folder, conversations): (Locate, _, _) = match program {
        Program::Claude => (claude::config_folder, claude::FOLDER, "projects"),
        Program::Codex => (codex::config_folder, codex::FOLDER, "sessions"),
        Program::Gemini => (gemini::config_folder, gemini::FOLDER, "tmp"),
        Program::Opencode | Program::Other => return Ok(None),
    };
    let (top, below) = match store {
        ConversationStore::Sandbox(sandbox) => {
            (sandbox.home.clone(), Path::new(folder).join(conversations))
        }
        ConversationStore::User(user) => match locate(user) {
            Some(folder) => (folder.join(conversations), ".".into()),
            None => return Ok(None),
        },
    };
    std::fs::create_dir_all(&top)?;
    let top = untrusted::open_folder(&top)?;
    top.create_dir_all(&below)?;
    top.open_dir(below).map(Some)
}

/// Copies the files at or below `folder` whose names contain `part`.
fn copy_matching(from: &Dir, to: &Dir, folder: &Path, part: &str, depth: usize) -> io::Result<()> {
    for entry in from.read_dir(folder)? {
        let entry = entry?;
        let kind = entry.file_type()?;
        let path = folder.join(entry.file_name());
        if kind.is_dir() && depth > 1 {
            copy_matching(from, to, &path, part, depth - 1)?;
        } else if kind.is_file() && entry.file_name().to_string_lossy().contains(part) {
            to.create_dir_all(folder)?;
            // Two accounts may share one folder, where a copy in place would empty the file.
            let partial = folder.join(uuid::Uuid::new_v4().to_string());
            let mut source = untrusted::open_file(from, &path)?.take(MAX_CONVERSATION_BYTES);
            io::copy(&mut source, &mut to.create(&partial)?)?;
            to.rename(partial, to, path)?;
        }
    }
    Ok(())
}

/// opencode keeps all conversations in one database, so its export and import commands are used.
async fn import_into_opencode(
    agent: Agent<'_>,
    id: &str,
    folder: &Path,
    sandbox: &SandboxSpec,
) -> io::Result<()> {
    const FILE: &str = "conversation.json";
    let command = agent.command_without_acp();
    let export = [&command[..], &["export".to_owned(), id.to_owned()]].concat();
    let Some(conversation) = capture(&export, agent.environment, agent.tag).await else {
        return Ok(());
    };
    SandboxHome::open(&sandbox.home, agent.environment)?.write(FILE, conversation)?;

    let mut sandbox = sandbox.clone();
    sandbox.files.commands.push(command.clone());
    let words: Vec<String> = command.iter().map(|word| crate::shell_quote(word)).collect();
    let spec = CommandSpec {
        shell: format!("{} import ~/{FILE} && rm ~/{FILE}", words.join(" ")),
        folder: folder.to_owned(),
        environment: Environment::for_commands(agent.environment.iter()),
        variables: [("OPENCODE_DISABLE_MODELS_FETCH".into(), "1".into())].into(),
        tag: agent.tag.clone(),
        sandbox: Some(sandbox),
    };
    let timeout = tokio::time::sleep(std::time::Duration::from_secs(60));
    let result = run_command(spec, timeout).await.map_err(io::Error::other)?;
    match result.exit {
        nightdesk_workspace::Exit::Exited(0) => Ok(()),
        _ => Err(io::Error::other(format!("`opencode import` failed: {}", result.output.trim()))),
    }
}
