//! Running one shell command to its end.

use std::path::{Path, PathBuf};

use tokio::net::unix::pipe;

use crate::process::{Launch, ProcessTree, Tail};
use crate::{Environment, ProcessError, ProcessTag};

const OUTPUT_LIMIT: usize = 64 * 1024;

#[derive(Clone, Debug)]
pub struct CommandSpec {
    /// Text for `sh -c`. Outside text belongs in `environment`, never here.
    pub shell: String,
    pub folder: PathBuf,
    pub environment: Environment,
    pub tag: ProcessTag,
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
    let launch = Launch {
        program: Path::new("/bin/sh"),
        arguments: &["-c", "--", &spec.shell],
        folder: &spec.folder,
        environment: &spec.environment,
    };
    let (reader, stdout) = std::io::pipe()?;
    let reader = pipe::Receiver::from_owned_fd(reader.into())?;
    let stderr = stdout.try_clone()?;
    let mut tree =
        ProcessTree::spawn(&launch, &spec.tag, |shell| shell.stdout(stdout).stderr(stderr))?;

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
