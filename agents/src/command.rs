//! Running one shell command to its end.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::net::unix::pipe;

use crate::process::{Launch, ProcessTree, Tail};
use crate::{Confinement, Environment, ProcessError, ProcessTag};

const OUTPUT_LIMIT: usize = 64 * 1024;
const LONGEST_PROBE: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
pub struct CommandSpec {
    /// Text for `sh -c`. Outside text belongs in `environment`, never here.
    pub shell: String,
    pub folder: PathBuf,
    pub environment: Environment,
    pub tag: ProcessTag,
    /// Any sandbox means the system's, since a command has none of its own.
    pub confinement: Confinement,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandOutput {
    pub exit: Exit,
    /// The last 64 KiB of stdout and stderr, in the order written.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Exited(i32),
    /// A signal that did not come from the caller ended it.
    Signalled,
    /// The caller's `stop` came first.
    Stopped,
}

/// Runs a command until it exits or `stop` completes, then ends whatever it left running.
/// Dropping the future kills it all at once.
pub async fn run_command(
    spec: CommandSpec,
    stop: impl Future<Output = ()>,
) -> Result<CommandOutput, ProcessError> {
    let CommandSpec { shell, folder, environment, tag, confinement } = &spec;
    let launch = Launch {
        program: Path::new("/bin/sh"),
        arguments: &["-c", "--", shell.as_str()],
        folder,
        environment,
    };
    let confined = confinement.for_command(&launch)?;
    let ran = run(&confined.launch(), tag, stop).await?;
    match confined.failure_to_start(&ran.output) {
        Some(error) if ran.exit != Exit::Exited(0) => Err(error),
        _ => Ok(ran),
    }
}

/// Puts a short question to a program. Gives `None` if it is not installed.
pub async fn probe(
    command: &[&str],
    environment: &Environment,
    tag: &ProcessTag,
) -> Result<Option<CommandOutput>, ProcessError> {
    let Some((name, arguments)) = command.split_first() else { return Ok(None) };
    let Some(program) = &environment.find_program(name) else { return Ok(None) };
    let launch = Launch { program, arguments, folder: Path::new("/"), environment };
    run(&launch, tag, tokio::time::sleep(LONGEST_PROBE)).await.map(Some)
}

async fn run(
    launch: &Launch<'_, impl AsRef<OsStr>>,
    tag: &ProcessTag,
    stop: impl Future<Output = ()>,
) -> Result<CommandOutput, ProcessError> {
    let (reader, stdout) = std::io::pipe()?;
    let reader = pipe::Receiver::from_owned_fd(reader.into())?;
    let stderr = stdout.try_clone()?;
    let mut tree = ProcessTree::spawn(launch, tag, |shell| shell.stdout(stdout).stderr(stderr))?;

    let running = async {
        let stopped = tokio::select! {
            biased;
            _ = tree.child.wait() => false,
            () = stop => true,
        };
        tree.end().await.map(|status| match status.code() {
            _ if stopped => Exit::Stopped,
            Some(code) => Exit::Exited(code),
            None => Exit::Signalled,
        })
    };
    let mut tail = Tail::new(OUTPUT_LIMIT);
    let exit = tail.record(reader, running).await?;
    Ok(CommandOutput { exit, output: tail.into_text() })
}
