//! What holds an agent or a command from the outside: git's settings, and a sandbox.

mod bubblewrap;
mod places;
mod pushes;
mod repository;
mod seatbelt;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use crate::process::Launch;
use crate::{AgentError, CommandSpec, Environment, Exit, ProcessError, ProcessTag, run_command};
pub(crate) use places::AgentFolders;

const ON_MACOS: bool = cfg!(target_os = "macos");
const LONGEST_CHECK: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sandbox {
    #[default]
    None,
    /// bubblewrap on Linux, Seatbelt on macOS.
    System,
    /// Claude Code's own.
    Agent,
}

/// Pushes are made to fail whatever this says.
#[derive(Clone, Debug, Default)]
pub struct Confinement {
    pub sandbox: Sandbox,
    /// Never read or written: the daemon's home.
    pub closed: Vec<PathBuf>,
    /// Further folders that the person lets a sandbox write.
    pub writable: Vec<PathBuf>,
    /// The project's remote.
    pub remote: Option<String>,
    /// The project's checkout, if the folder is a worktree of it.
    pub repository: Option<PathBuf>,
}

/// A launch with its confinement applied. It must outlive the process.
pub(crate) struct Confined {
    program: PathBuf,
    arguments: Vec<OsString>,
    folder: PathBuf,
    environment: Environment,
    sandboxed: bool,
    _scratch: TempDir,
}

impl Confinement {
    pub(crate) fn for_agent(
        &self,
        launch: &Launch<'_, impl AsRef<OsStr>>,
        folders: &AgentFolders,
    ) -> Result<Confined, ProcessError> {
        self.apply(launch, self.sandbox == Sandbox::System, folders)
    }

    pub(crate) fn for_command(
        &self,
        launch: &Launch<'_, impl AsRef<OsStr>>,
    ) -> Result<Confined, ProcessError> {
        self.apply(launch, self.sandbox != Sandbox::None, &AgentFolders::default())
    }

    fn apply(
        &self,
        launch: &Launch<'_, impl AsRef<OsStr>>,
        sandboxed: bool,
        folders: &AgentFolders,
    ) -> Result<Confined, ProcessError> {
        launch.check()?;
        let scratch = tempfile::Builder::new().prefix("nightdesk-").tempdir()?;
        let scratch_folder = scratch.path().canonicalize()?;
        let mut confined = Confined {
            program: launch.program.to_owned(),
            arguments: launch.arguments.iter().map(OsString::from).collect(),
            folder: launch.folder.to_owned(),
            environment: pushes::block(self, launch.folder, launch.environment, &scratch_folder)?,
            sandboxed,
            _scratch: scratch,
        };
        if sandboxed {
            confined.enclose(self, folders, &scratch_folder)?;
        }
        Ok(confined)
    }
}

impl Confined {
    pub fn launch(&self) -> Launch<'_, OsString> {
        let Self { program, arguments, folder, environment, .. } = self;
        Launch { program, arguments, folder, environment }
    }

    /// Whether all that a failed process printed is the sandbox's own complaint.
    pub fn failure_to_start(&self, output: &str) -> Option<ProcessError> {
        let (prefix, advice) = if ON_MACOS { seatbelt::COMPLAINT } else { bubblewrap::COMPLAINT };
        let said = output.trim().strip_prefix(prefix).filter(|said| !said.contains('\n'))?;
        self.sandboxed.then(|| ProcessError::Sandbox(format!("{said}. {advice}")))
    }

    fn enclose(
        &mut self,
        confinement: &Confinement,
        folders: &AgentFolders,
        scratch: &Path,
    ) -> Result<(), ProcessError> {
        let unusable = |error: std::io::Error| ProcessError::Sandbox(error.to_string());
        let mut places = places::plan(confinement, &self.launch(), folders).map_err(unusable)?;
        let (program, mut arguments, temporary) = if ON_MACOS {
            let temporary = scratch.join("tmp");
            std::fs::create_dir(&temporary)?;
            places.push((temporary.clone(), places::Access::Write));
            (seatbelt::PROGRAM.into(), seatbelt::arguments(&places), temporary)
        } else {
            places.push((scratch.to_owned(), places::Access::Read));
            let arguments = bubblewrap::arguments(places, &self.launch()).map_err(unusable)?;
            (bubblewrap::program(&self.environment)?, arguments, "/tmp".into())
        };
        arguments.push(std::mem::replace(&mut self.program, program).into());
        self.arguments.splice(..0, arguments);
        let variables = ["TMPDIR", "CLAUDE_CODE_TMPDIR"].map(|name| (name, &temporary));
        self.environment =
            pushes::configure(self.environment.clone(), places::GIT_SETTINGS).with(variables);
        Ok(())
    }
}

/// Tries whether a sandbox can start on this machine.
pub async fn check_sandbox(
    sandbox: Sandbox,
    environment: &Environment,
    tag: &ProcessTag,
) -> Result<(), AgentError> {
    let unusable = |why: String| Err(ProcessError::Sandbox(why).into());
    match sandbox {
        Sandbox::None => return Ok(()),
        Sandbox::Agent if !ON_MACOS && environment.find_program("socat").is_none() => {
            return unusable("Claude Code's own needs `socat`: install the package socat".into());
        }
        Sandbox::System | Sandbox::Agent => {}
    }
    let folder = tempfile::tempdir().map_err(ProcessError::from)?;
    let spec = CommandSpec {
        shell: "true".into(),
        folder: folder.path().to_owned(),
        environment: environment.clone(),
        tag: tag.clone(),
        confinement: Confinement { sandbox, ..Confinement::default() },
    };
    let ran = run_command(spec, tokio::time::sleep(LONGEST_CHECK)).await?;
    if ran.exit == Exit::Exited(0) {
        return Ok(());
    }
    unusable(format!("a shell failed in it: {}", ran.output.trim()))
}
