//! The service as a systemd user unit.

use std::path::{Path, PathBuf};

use nightdesk_config::Home;
use nightdesk_rules::InvalidValue;

use super::{ControlTool, Definition, Manager};

const UNIT: &str = "nightdesk.service";
const SYSTEMCTL: ControlTool = ControlTool {
    program: "systemctl",
    fix: "run this in your own login session, not under `su` or `sudo`; \
          without systemd, have your own supervisor run `nightdesk serve`",
};

pub(super) struct Systemd;

impl Manager for Systemd {
    fn file(&self, user_home: &Path) -> PathBuf {
        let xdg_config = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
        let config = xdg_config.filter(|folder| folder.is_absolute());
        config.unwrap_or_else(|| user_home.join(".config")).join("systemd/user").join(UNIT)
    }

    fn render(
        &self,
        Definition { program, variables, .. }: &Definition,
    ) -> Result<String, InvalidValue> {
        if program.contains(['"', '\'', '\\']) {
            let message = format!("systemd will not start {program}");
            return Err(InvalidValue::new(message, "move it to a path with no quote or backslash"));
        }
        let program = quoted(program);
        let variables: String =
            variables.iter().map(|(name, value)| self.variable(name, value) + "\n").collect();
        Ok(format!(
            "\
# `nightdesk service install` overwrites this file. Extend it with `systemctl --user edit nightdesk`.
[Unit]
Description=Nightdesk

[Service]
ExecStart={program} serve
{variables}\
Restart=on-failure
RestartSec=5
# The daemon stops its agents itself, so that their tasks resume at the next start.
KillMode=mixed
# An agent's build that runs out of memory must not stop the daemon too.
OOMPolicy=continue
# The startup message contains a sign-in link, so keep it out of the journal.
StandardOutput=null
StandardError=journal

[Install]
WantedBy=default.target
"
        ))
    }

    fn variable(&self, name: &str, value: &str) -> String {
        format!("Environment={}", quoted(&format!("{name}={value}")))
    }

    fn pid(&self) -> Result<Option<u32>, InvalidValue> {
        let output = SYSTEMCTL.run(&["--user", "show", "--property=MainPID", UNIT])?;
        let pid = output.trim().strip_prefix("MainPID=").and_then(|pid| pid.parse().ok());
        Ok(pid.filter(|&pid| pid != 0))
    }

    fn start(&self, _: &Path) -> Result<(), InvalidValue> {
        SYSTEMCTL.run(&["--user", "daemon-reload"])?;
        SYSTEMCTL.run(&["--user", "enable", UNIT])?;
        SYSTEMCTL.run(&["--user", "restart", UNIT])?;
        Ok(())
    }

    fn stop(&self) -> Result<(), InvalidValue> {
        SYSTEMCTL.run(&["--user", "disable", "--now", UNIT])?;
        Ok(())
    }

    fn reload_after_removal(&self) -> Result<(), InvalidValue> {
        SYSTEMCTL.run(&["--user", "daemon-reload"])?;
        Ok(())
    }

    fn log_command(&self, _: &Home) -> String {
        "journalctl --user -u nightdesk".into()
    }
}

/// Quotes a value for a unit file. `$` is not escaped:
/// systemd expands it neither in `Environment=` nor in the program's path.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
}
