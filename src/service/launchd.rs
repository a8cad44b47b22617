//! A launch agent of macOS.

use std::path::{Path, PathBuf};

use nightdesk_engine::Home;
use nightdesk_rules::Invalid;

use super::start::wait_for;
use super::{Control, Definition, Manager, log};

const LABEL: &str = "local.nightdesk";
const LAUNCHCTL: Control = Control {
    program: "launchctl",
    fix: "log in at this Mac's screen, and run this without `sudo`",
};

pub(super) struct Launchd;

impl Manager for Launchd {
    fn file(&self, user_home: &Path) -> PathBuf {
        user_home.join(format!("Library/LaunchAgents/{LABEL}.plist"))
    }

    fn render(&self, definition: &Definition) -> Result<String, Invalid> {
        let (program, log) = (escaped(&definition.program), escaped(&definition.log));
        let variables: String = (definition.variables.iter())
            .map(|(name, value)| format!("    {}\n", self.variable(name, value)))
            .collect();
        // Standard output is dropped, since the greeting holds a link that signs a browser in.
        // Any other `ProcessType` has macOS throttle the agents' builds, and its default of 256
        // open files is too few for them.
        Ok(format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key><array><string>{program}</string><string>serve</string></array>
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ExitTimeOut</key><integer>20</integer>
  <key>ProcessType</key><string>Interactive</string>
  <key>SoftResourceLimits</key><dict><key>NumberOfFiles</key><integer>10240</integer></dict>
  <key>StandardErrorPath</key><string>{log}</string>
</dict>
</plist>
"#
        ))
    }

    fn variable(&self, name: &str, value: &str) -> String {
        format!("<key>{}</key><string>{}</string>", escaped(name), escaped(value))
    }

    fn pid(&self) -> Result<Option<u32>, Invalid> {
        let printed = loaded()?.unwrap_or_default();
        Ok(printed.lines().find_map(|line| line.trim().strip_prefix("pid = ")?.parse().ok()))
    }

    fn start(&self, file: &Path) -> Result<(), Invalid> {
        self.stop()?;
        LAUNCHCTL.run(&["enable", &target()])?;
        LAUNCHCTL.run(&["bootstrap", &domain(), &file.to_string_lossy()]).map(drop)
    }

    fn stop(&self) -> Result<(), Invalid> {
        if loaded()?.is_none() {
            return Ok(());
        }
        // It may return, even with an error, while the daemon still stops. Only being gone counts.
        let asked = LAUNCHCTL.run(&["bootout", &target()]);
        if wait_for(|| loaded().map(|printed| printed.is_none().then_some(())))?.is_some() {
            return Ok(());
        }
        asked?;
        let fix = format!("see `launchctl print {}`", target());
        Err(Invalid::new("the service has not stopped", fix))
    }

    fn forget(&self) -> Result<(), Invalid> {
        Ok(())
    }

    fn log_command(&self, home: &Home) -> String {
        log::command(home)
    }
}

/// What launchd says of the service, if it has it.
fn loaded() -> Result<Option<String>, Invalid> {
    let output = LAUNCHCTL.try_run(&["print", &target()])?;
    Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned()))
}

/// The login at the screen, which has the keychain.
fn domain() -> String {
    format!("gui/{}", nix::unistd::getuid())
}

fn target() -> String {
    format!("{}/{LABEL}", domain())
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
