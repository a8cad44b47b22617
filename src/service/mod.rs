//! The daemon as a user service, which the system starts and restarts.

mod control;
mod definition;
mod launchd;
mod log;
pub mod start;
mod systemd;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use nightdesk_config::{Home, write_private};
use nightdesk_rules::InvalidValue;
use serde::Serialize;

use self::control::ControlTool;
pub use self::definition::Definition;
use self::launchd::Launchd;
pub use self::log::path as log_path;
use self::systemd::Systemd;
use crate::daemon::Daemon;
use crate::failure::Result;

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Systemd,
    Launchd,
}

impl Default for Kind {
    fn default() -> Self {
        if cfg!(target_os = "macos") { Self::Launchd } else { Self::Systemd }
    }
}

/// The operations that differ between systemd and launchd.
trait Manager {
    fn file(&self, user_home: &Path) -> PathBuf;
    fn render(&self, definition: &Definition) -> Result<String, InvalidValue>;
    /// The line of the file that sets a variable.
    fn variable(&self, name: &str, value: &str) -> String;
    /// The service's process id, if it is running.
    fn pid(&self) -> Result<Option<u32>, InvalidValue>;
    /// Starts or restarts the service from `file`, and enables it at login.
    fn start(&self, file: &Path) -> Result<(), InvalidValue>;
    /// Stops the service and disables it at login.
    fn stop(&self) -> Result<(), InvalidValue>;
    /// Tells the manager that the service file was removed.
    fn reload_after_removal(&self) -> Result<(), InvalidValue>;
    /// A command that shows the log.
    fn log_command(&self, home: &Home) -> String;
}

#[derive(Serialize)]
pub struct State {
    pub manager: Kind,
    pub file: String,
    pub installed: bool,
    /// Whether the file is for the home that this command uses.
    pub for_this_home: bool,
    pub pid: Option<u32>,
    /// The URL of the home's running daemon, even if the service did not start it.
    pub url: Option<String>,
    pub log_command: String,
}

pub struct Service {
    kind: Kind,
    manager: &'static dyn Manager,
    file: PathBuf,
    home: Home,
}

impl Service {
    pub fn new(kind: Kind, home: Home) -> Result<Self, InvalidValue> {
        let manager: &dyn Manager = match kind {
            Kind::Systemd => &Systemd,
            Kind::Launchd => &Launchd,
        };
        let user_home = std::env::home_dir()
            .ok_or_else(|| InvalidValue::new("this user has no home folder", "set HOME"))?;
        Ok(Self { kind, manager, file: manager.file(&user_home), home })
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    pub fn render(&self, definition: &Definition) -> Result<String, InvalidValue> {
        self.manager.render(definition)
    }

    pub fn state(&self) -> Result<State> {
        let text = self.read()?;
        Ok(State {
            manager: self.kind,
            file: self.file.display().to_string(),
            installed: text.is_some(),
            for_this_home: text.as_ref().is_some_and(|text| self.is_for_this_home(text)),
            pid: if text.is_some() { self.manager.pid()? } else { None },
            url: Daemon::running_on(&self.home).map(|daemon| daemon.address()),
            log_command: self.manager.log_command(&self.home),
        })
    }

    /// Writes the file, starts or restarts the service, and waits until the daemon responds.
    pub fn install(&self, definition: &Definition) -> Result<State> {
        let text = self.render(definition)?;
        if self.read()?.is_some_and(|old| !self.is_for_this_home(&old)) {
            let message = format!("{} is for another home", self.file.display());
            let fix = "set NIGHTDESK_HOME to that home, or run `nightdesk service uninstall` first";
            return Err(InvalidValue::new(message, fix).into());
        }
        // Query the manager before writing anything, so that a host without one is left unchanged.
        if self.manager.pid()?.is_none()
            && let Some(pid) = Daemon::running_on(&self.home).and_then(|daemon| daemon.pid())
        {
            let fix = format!("stop it with Ctrl-C or `kill {pid}`, and run this again");
            return Err(InvalidValue::new(
                "a daemon that the service did not start is already running",
                fix,
            )
            .into());
        }
        log::create_folder(&self.home)?;
        if let Some(folder) = self.file.parent() {
            std::fs::create_dir_all(folder).map_err(|error| path_error(folder, &error))?;
        }
        write_private(&self.file, &text)?;
        self.manager.start(&self.file)?;
        start::wait_for_daemon(&self.home, &self.manager.log_command(&self.home), || Ok(()))?;
        self.state()
    }

    /// Returns whether a service was installed.
    pub fn uninstall(&self) -> Result<bool> {
        if self.read()?.is_none() {
            return Ok(false);
        }
        self.manager.stop()?;
        std::fs::remove_file(&self.file).map_err(|error| path_error(&self.file, &error))?;
        self.manager.reload_after_removal()?;
        Ok(true)
    }

    fn is_for_this_home(&self, text: &str) -> bool {
        let line = self.manager.variable("NIGHTDESK_HOME", &self.home.folder().to_string_lossy());
        text.lines().any(|written| written.trim() == line)
    }

    fn read(&self) -> Result<Option<String>, InvalidValue> {
        match std::fs::read(&self.file) {
            Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(path_error(&self.file, &error)),
        }
    }
}

fn path_error(path: &Path, error: &std::io::Error) -> InvalidValue {
    InvalidValue::new(
        format!("cannot use {} ({error})", path.display()),
        "check that you own it and can write to it",
    )
}
