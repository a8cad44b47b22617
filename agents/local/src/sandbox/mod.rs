//! The sandbox: namespaces on Linux, and Seatbelt on macOS.
//!
//! A sandbox sees the system, the user's toolchains and what its [`SandboxSpec`] names. It has a
//! home folder of its own, and no network but its [`Proxy`].

mod files;
mod home;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod self_test;
mod toolchains;
mod variables;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use nightdesk_workspace::{Host, Refusal};
use tempfile::TempDir;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

pub(crate) use self::files::FilePolicy;
pub(crate) use self::home::SandboxHome;
#[cfg(target_os = "linux")]
use self::linux as system;
#[cfg(not(target_os = "linux"))]
use self::seatbelt as system;
pub(crate) use self::self_test::{check_start, try_escapes};
pub use self::system::run_worker;
use crate::process::Launch;
use crate::proxy::Proxy;
use crate::{Environment, ProcessError};

/// The first argument that makes the `nightdesk` program run [`run_worker`].
pub const WORKER_ARGUMENT: &str = "sandbox-worker";

/// What one sandbox may use on this machine.
#[derive(Clone, Debug)]
pub struct SandboxSpec {
    /// The `nightdesk` program.
    pub worker: PathBuf,
    /// The folder that `HOME` names inside. It is created if it is missing.
    pub home: PathBuf,
    pub files: FileAccess,
    pub hosts: Vec<Host>,
}

/// Paths beyond the system's and the user's toolchains. Those that do not exist are left out.
#[derive(Clone, Debug, Default)]
pub struct FileAccess {
    /// What the work itself needs, such as its worktree.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Commands whose programs and scripts can be read.
    pub commands: Vec<Vec<String>>,
    /// What the user's settings add.
    pub user_readable: Vec<PathBuf>,
    pub user_writable: Vec<PathBuf>,
    /// Hidden even inside a system folder, unless the user's settings add them: other projects.
    pub private: Vec<PathBuf>,
    /// Hidden whatever the user's settings add: the daemon's home, and other worktrees.
    pub secret: Vec<PathBuf>,
}

/// A sandbox that is being set up for one program.
pub(crate) struct Sandbox {
    pub proxy: Proxy,
    pub home: SandboxHome,
    pub files: FilePolicy,
    /// The environment that the program gets.
    pub environment: Environment,
    /// On macOS, whether the program needs the keychain for its login.
    pub uses_keychain: bool,
    /// Whether it runs in the user's terminal.
    pub is_interactive: bool,
    /// Work of the daemon's that lasts as long as the sandbox.
    pub background: JoinSet<()>,
    refusals: mpsc::Receiver<Refusal>,
    user: Environment,
    worker: PathBuf,
    /// Holds the proxy's sockets and the worker's instructions.
    scratch: TempDir,
}

/// A command that starts a program in its sandbox. This must outlive the process.
pub(crate) struct Sandboxed {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    pub environment: Environment,
    pub proxy: Proxy,
    pub refusals: mpsc::Receiver<Refusal>,
    folder: PathBuf,
    background: JoinSet<()>,
    _scratch: TempDir,
}

impl Sandbox {
    /// `user` is the environment that the program would have without a sandbox. Needs a Tokio
    /// runtime.
    pub fn new(spec: SandboxSpec, user: &Environment) -> Result<Self, ProcessError> {
        let SandboxSpec { worker, home, files: access, hosts } = spec;
        let scratch = tempfile::Builder::new().prefix("nightdesk-").tempdir()?;
        let sockets = scratch.path().join("sockets");
        std::fs::create_dir(&sockets)?;
        let (mut proxy, refusals) = Proxy::start(&sockets, user)?;
        for host in hosts {
            proxy.allow(host)?;
        }

        let home = SandboxHome::open(&home, user)?;
        let mut files = FilePolicy::new(&access, user);
        files.write(home.path());
        for path in access.user_readable.iter().chain(&access.user_writable) {
            home.link_to_user_file(path)?;
        }
        toolchains::share(user, &mut files, &home)?;
        let environment = variables::inside(user, home.path(), proxy.port);
        let mut sandbox = Self {
            background: JoinSet::new(),
            user: user.clone(),
            proxy,
            home,
            files,
            environment,
            uses_keychain: false,
            is_interactive: false,
            refusals,
            worker,
            scratch,
        };
        access.commands.iter().for_each(|command| sandbox.read_command(command));
        Ok(sandbox)
    }

    /// Shows each word of `command` that is a program or a file, such as a script for `node`.
    pub fn read_command(&mut self, command: &[String]) {
        for word in command {
            let file = self.user.find_program(word).unwrap_or_else(|| word.into());
            if file.is_absolute() && file.is_file() {
                self.files.read_program(&file);
            }
        }
    }

    pub fn set_variable(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.environment.set(name, value);
    }

    pub fn remove_variables(&mut self, names: &[impl AsRef<str>]) {
        names.iter().for_each(|name| self.environment.remove(name.as_ref()));
    }

    /// Finishes the set-up, for a program that starts in `folder`.
    pub fn wrap(
        mut self,
        program: &Path,
        arguments: &[impl AsRef<std::ffi::OsStr>],
        folder: &Path,
    ) -> Result<Sandboxed, ProcessError> {
        Launch { program, arguments, folder, environment: &self.environment }.check()?;
        self.files.read_program(program);
        let mut command = vec![program.as_os_str().to_owned()];
        command.extend(arguments.iter().map(|argument| argument.as_ref().to_owned()));
        let (program, arguments, environment) = system::command(&self, command, folder)?;
        Ok(Sandboxed {
            program,
            arguments,
            environment,
            proxy: self.proxy,
            refusals: self.refusals,
            folder: folder.to_owned(),
            background: self.background,
            _scratch: self.scratch,
        })
    }
}

impl Sandboxed {
    pub fn launch(&self) -> Launch<'_, OsString> {
        let Self { program, arguments, folder, environment, .. } = self;
        Launch { program, arguments, folder, environment }
    }

    /// The same as words, for a process that has an environment of its own.
    pub fn terminal_command(&self) -> Vec<String> {
        let variables = self
            .environment
            .iter()
            .map(|(name, value)| format!("{}={}", name.to_string_lossy(), value.to_string_lossy()));
        let program = match self.program.strip_prefix("/proc/self") {
            Ok(rest) => Path::new("/proc").join(std::process::id().to_string()).join(rest),
            Err(_) => self.program.clone(),
        };
        let arguments = self.arguments.iter().map(|word| word.to_string_lossy().into_owned());
        let words = ["/usr/bin/env".to_owned(), "-i".to_owned()].into_iter().chain(variables);
        words.chain([program.to_string_lossy().into_owned()]).chain(arguments).collect()
    }

    /// Like dropping it, but returns only once its background work has cleaned up.
    pub async fn close(mut self) {
        self.background.shutdown().await;
    }
}

/// The sandbox's own error, if that is all that a failed process printed.
pub(crate) fn start_failure(output: &str) -> Option<ProcessError> {
    let cause = output.trim().strip_prefix(system::ERROR_PREFIX)?;
    if cause.contains('\n') {
        return None;
    }
    Some(ProcessError::Sandbox { cause: cause.to_owned(), fix: system::fix() })
}
