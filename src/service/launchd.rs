//! The service as a macOS launch agent.

use std::path::{Path, PathBuf};

use nightdesk_config::Home;
use nightdesk_rules::InvalidValue;

use super::start::wait_for;
use super::{ControlTool, Definition, Manager, log};

const LABEL: &str = "local.nightdesk";
const LAUNCHCTL: ControlTool = ControlTool {
    program: "launchctl",
    fix: "log in to this Mac's desktop, and run this without `sudo`",
};

pub(super) struct Launchd;

impl Manager for Launchd {
    fn file(&self, user_home: &Path) -> PathBuf {
        user_home.join(format!("Library/LaunchAgents/{LABEL}.plist"))
    }

    fn render(&self, definition: &Definition) -> Result<String, InvalidValue> {
        let program = xml_escape(&definition.program);
        let log = xml_escape(&definition.log);
        let variables: String = (definition.variables.iter())
            .map(|(name, value)| format!("    {}\n", self.variable(name, value)))
            .collect();
        // Standard output is discarded, since the startup message contains a sign-in link.
        // With any other `ProcessType`, macOS throttles the agents' builds. The default limit of
        // 256 open files is too low for those builds.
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
        format!("<key>{}</key><string>{}</string>", xml_escape(name), xml_escape(value))
    }

    fn pid(&self) -> Result<Option<u32>, InvalidValue> {
        let info = service_info()?.unwrap_or_default();
        Ok(info.lines().find_map(|line| line.trim().strip_prefix("pid = ")?.parse().ok()))
    }

    fn start(&self, file: &Path) -> Result<(), InvalidValue> {
        self.stop()?;
        LAUNCHCTL.run(&["enable", &target()])?;
        LAUNCHCTL.run(&["bootstrap", &domain(), &file.to_string_lossy()])?;
        Ok(())
    }

    fn stop(&self) -> Result<(), InvalidValue> {
        if service_info()?.is_none() {
            return Ok(());
        }
        // `bootout` may return, even with an error, while the daemon is still stopping. So wait
        // until the service is unloaded.
        let bootout = LAUNCHCTL.run(&["bootout", &target()]);
        let unloaded = wait_for(|| -> Result<_, InvalidValue> {
            Ok(if service_info()?.is_none() { Some(()) } else { None })
        })?;
        if unloaded.is_some() {
            return Ok(());
        }
        bootout?;
        let fix = format!("see `launchctl print {}`", target());
        Err(InvalidValue::new("the service has not stopped", fix))
    }

    fn reload_after_removal(&self) -> Result<(), InvalidValue> {
        Ok(())
    }

    fn log_command(&self, home: &Home) -> String {
        log::command(home)
    }
}

/// Returns the output of `launchctl print` for the service, or `None` if it is not loaded.
fn service_info() -> Result<Option<String>, InvalidValue> {
    let output = LAUNCHCTL.try_run(&["print", &target()])?;
    if !output.status.success() {
        return Ok(None);
    }
    Ok(Some(String::from_utf8_lossy(&output.stdout).into_owned()))
}

/// The user's GUI login session, which has access to the keychain.
fn domain() -> String {
    format!("gui/{}", nix::unistd::getuid())
}

fn target() -> String {
    format!("{}/{LABEL}", domain())
}

fn xml_escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
