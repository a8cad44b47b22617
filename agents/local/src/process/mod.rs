//! Starts child processes so that they can later be stopped with all their descendants.

mod sweep;
mod tail;
#[cfg(test)]
mod tests;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::{fmt, io};

use nightdesk_workspace::{AgentError, WorkspaceError};
use tokio::process::{Child, Command};
use uuid::Uuid;

use crate::Environment;
use sweep::Sweep;
pub(crate) use tail::Tail;

const TAG_VARIABLE: &str = "NIGHTDESK_PROCESS_TAG";

/// Linux's limit on one argument or `NAME=value`, applied everywhere so that rules are portable.
const MAX_STRING_BYTES: usize = 128 * 1024 - 1;

/// Identifies the owner of a process, as a path such as `<home id>/task-7`. Descendants inherit it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProcessTag(String);

impl ProcessTag {
    pub fn new(text: impl AsRef<str>) -> Self {
        Self(text.as_ref().trim_end_matches('/').to_owned())
    }

    pub(crate) fn child_tag(&self, name: &str) -> Self {
        Self(format!("{}/{name}", self.0))
    }

    /// Returns a child tag that no other process has.
    pub(crate) fn unique(&self) -> Self {
        Self(format!("{}/{}", self.0, Uuid::new_v4().simple()))
    }

    /// Whether `tag` is this tag or a descendant of it. `task-7` does not include `task-70`.
    fn includes(&self, tag: &str) -> bool {
        tag.strip_prefix(&self.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl fmt::Display for ProcessTag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Why a program could not be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProcessError {
    #[error("the folder {} does not exist", .0.display())]
    FolderMissing(PathBuf),
    #[error("{0:?} is not a valid environment variable name: use letters, digits and `_`")]
    VariableName(String),
    #[error("{what} contains a NUL byte, which cannot be passed to a program")]
    NulByte { what: String },
    #[error("{what} is too large to pass to a program: {bytes} bytes, and the limit is 128 KiB")]
    TooLarge { what: String, bytes: usize },
    #[error("the environment variables together are too large to pass to a program")]
    EnvironmentTooLarge,
    #[error("the sandbox cannot start ({cause}): {fix}")]
    Sandbox { cause: String, fix: String },
    #[error("the system could not run the program: {0}")]
    System(String),
}

impl From<io::Error> for ProcessError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::ArgumentListTooLong => Self::EnvironmentTooLarge,
            _ => Self::System(error.to_string()),
        }
    }
}

impl From<ProcessError> for WorkspaceError {
    fn from(error: ProcessError) -> Self {
        match error {
            ProcessError::Sandbox { cause, fix } => Self::SandboxUnavailable { cause, fix },
            other => Self::Process(other.to_string()),
        }
    }
}

impl From<ProcessError> for AgentError {
    fn from(error: ProcessError) -> Self {
        Self::CannotStart(error.into())
    }
}

/// Stops every process whose tag is `prefix` or below it, with its descendants: first with SIGTERM,
/// then with SIGKILL. Returns the number of processes found.
///
/// Processes are found by tag and never by a stored id, so an unrelated process that reuses an id
/// is not affected. The calling process is never stopped.
pub async fn stop_tagged(prefix: &ProcessTag) -> usize {
    Sweep::new(prefix.clone(), None).end().await
}

/// A program to start, with its arguments, working folder and environment.
pub(crate) struct Launch<'a, A> {
    pub program: &'a Path,
    pub arguments: &'a [A],
    pub folder: &'a Path,
    pub environment: &'a Environment,
}

impl<A: AsRef<OsStr>> Launch<'_, A> {
    /// Builds a command that runs in a new process group, with stdin closed.
    pub fn command(&self, tag: &ProcessTag) -> Result<Command, ProcessError> {
        self.check()?;
        let mut command = Command::new(self.program);
        command.args(self.arguments).current_dir(self.folder).process_group(0);
        command.env_clear().envs(self.environment.iter()).env(TAG_VARIABLE, &tag.0);
        command.stdin(Stdio::null());
        Ok(command)
    }

    /// Rejects what the system would reject, but with an error that names the invalid value.
    pub fn check(&self) -> Result<(), ProcessError> {
        if !self.folder.is_dir() {
            return Err(ProcessError::FolderMissing(self.folder.to_owned()));
        }
        for argument in self.arguments {
            check_string(argument.as_ref(), 0, || "the command".to_owned())?;
        }
        for (name, value) in self.environment.iter() {
            let name = name.to_string_lossy();
            if name.is_empty() || name.contains(['=', '\0']) {
                return Err(ProcessError::VariableName(name.into_owned()));
            }
            check_string(value, name.len() + 1, || format!("the variable {name}"))?;
        }
        Ok(())
    }
}

fn check_string(
    text: &OsStr,
    overhead: usize,
    what: impl Fn() -> String,
) -> Result<(), ProcessError> {
    let bytes = text.len() + overhead;
    if text.as_encoded_bytes().contains(&0) {
        Err(ProcessError::NulByte { what: what() })
    } else if bytes > MAX_STRING_BYTES {
        Err(ProcessError::TooLarge { what: what(), bytes })
    } else {
        Ok(())
    }
}

/// A child process with all its descendants. Dropping it kills them.
pub(crate) struct ProcessTree {
    pub child: Child,
    /// `None` once all processes have exited.
    sweep: Option<Sweep>,
}

impl ProcessTree {
    /// Starts the child, after `set_up_stdio` has set up its standard streams.
    pub fn spawn(
        launch: &Launch<'_, impl AsRef<OsStr>>,
        tag: &ProcessTag,
        set_up_stdio: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<Self, ProcessError> {
        // A unique tag, so that stopping this tree does not stop others with the caller's tag.
        let tag = tag.unique();
        let child = set_up_stdio(&mut launch.command(&tag)?).spawn()?;
        let sweep = Sweep::new(tag, child.id());
        Ok(Self { child, sweep: Some(sweep) })
    }

    /// Stops all remaining processes, and returns the child's exit status.
    pub async fn end(&mut self) -> io::Result<ExitStatus> {
        if let Some(sweep) = self.sweep.clone() {
            sweep.end().await;
            self.sweep = None;
        }
        // If the sweep missed the child, the wait below would never return.
        let _ = self.child.start_kill();
        self.child.wait().await
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        if let Some(sweep) = &mut self.sweep {
            sweep.kill();
        }
    }
}
