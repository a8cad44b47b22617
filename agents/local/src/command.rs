//! Running one shell command to its end.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use nightdesk_workspace::{CommandOutput, Exit};
use tokio::net::unix::pipe;

use crate::process::{Launch, ProcessTree, Tail};
use crate::sandbox::{self, Sandbox, SandboxSpec};
use crate::{Environment, ProcessError, ProcessTag};

const MAX_OUTPUT_BYTES: usize = 64 * 1024;
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
pub struct CommandSpec {
    /// Text for `sh -c`. Outside text belongs in `variables`, never here.
    pub shell: String,
    pub folder: PathBuf,
    /// The user's environment, from which a sandbox learns their toolchains and proxy.
    pub environment: Environment,
    /// Added last, and seen only by the command.
    pub variables: BTreeMap<String, String>,
    pub tag: ProcessTag,
    pub sandbox: Option<SandboxSpec>,
}

/// Runs a command until it exits or `stop` completes, then ends whatever it left running.
/// Dropping the future kills it all at once.
pub async fn run_command(
    spec: CommandSpec,
    stop: impl Future<Output = ()>,
) -> Result<CommandOutput, ProcessError> {
    let CommandSpec { shell, folder, environment, variables, tag, sandbox } = spec;
    let (program, arguments) = (Path::new("/bin/sh"), ["-c", "--", shell.as_str()]);
    let Some(sandbox) = sandbox else {
        let environment = environment.with_direct_loopback().with(variables);
        let launch =
            Launch { program, arguments: &arguments, folder: &folder, environment: &environment };
        return run(&launch, &tag, stop).await;
    };
    let mut sandbox = Sandbox::new(sandbox, &environment)?;
    for (name, value) in variables {
        sandbox.set_variable(name, value);
    }
    let mut sandboxed = sandbox.wrap(program, &arguments, &folder)?;
    let mut ran = run(&sandboxed.launch(), &tag, stop).await?;
    if ran.exit != Exit::Exited(0)
        && let Some(error) = sandbox::start_failure(&ran.output)
    {
        return Err(error);
    }
    while let Ok(refusal) = sandboxed.refusals.try_recv() {
        ran.refusals.push(refusal);
    }
    Ok(ran)
}

/// Puts a short question to a program. Returns `None` if it is not installed.
pub async fn probe(
    command: &[&str],
    environment: &Environment,
    tag: &ProcessTag,
) -> Result<Option<CommandOutput>, ProcessError> {
    let Some((name, arguments)) = command.split_first() else { return Ok(None) };
    let Some(program) = &environment.find_program(name) else { return Ok(None) };
    let launch = Launch { program, arguments, folder: Path::new("/"), environment };
    run(&launch, tag, tokio::time::sleep(PROBE_TIMEOUT)).await.map(Some)
}

/// The whole standard output of one of the user's own programs, if it succeeds in time.
pub(crate) async fn capture(
    command: &[impl AsRef<str>],
    environment: &Environment,
    tag: &ProcessTag,
) -> Option<Vec<u8>> {
    let command: Vec<&str> = command.iter().map(AsRef::as_ref).collect();
    let (name, arguments) = command.split_first()?;
    let program = &environment.find_program(name)?;
    let launch = Launch { program, arguments, folder: Path::new("/"), environment };
    // Some programs exit before they have written all their output to a pipe.
    let mut output = tempfile::tempfile().ok()?;
    let mut command = launch.command(tag).ok()?;
    let mut child = command.stdout(output.try_clone().ok()?).stderr(Stdio::null()).spawn().ok()?;
    // If the caller goes away the program still finishes, since it may be storing a new login.
    let Ok(status) = tokio::time::timeout(PROBE_TIMEOUT, child.wait()).await else {
        child.kill().await.ok();
        return None;
    };
    let mut bytes = Vec::new();
    output.rewind().and_then(|()| output.read_to_end(&mut bytes)).ok()?;
    status.ok()?.success().then_some(bytes)
}

async fn run(
    launch: &Launch<'_, impl AsRef<OsStr>>,
    tag: &ProcessTag,
    stop: impl Future<Output = ()>,
) -> Result<CommandOutput, ProcessError> {
    let (reader, stdout) = std::io::pipe()?;
    let reader = pipe::Receiver::from_owned_fd(reader.into())?;
    let stderr = stdout.try_clone()?;
    // An empty pipe, because root in a sandbox could change the mode of an open `/dev/null`.
    let (stdin, _) = std::io::pipe()?;
    let mut tree =
        ProcessTree::spawn(launch, tag, |shell| shell.stdin(stdin).stdout(stdout).stderr(stderr))?;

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
    let mut tail = Tail::new(MAX_OUTPUT_BYTES);
    let exit = tail.record(reader, running).await?;
    Ok(CommandOutput { exit, output: tail.into_text(), refusals: Vec::new() })
}

/// One word of shell text that stands for `text`.
pub(crate) fn shell_quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
