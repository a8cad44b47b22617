//! A user unit of systemd.

use std::path::{Path, PathBuf};

use nightdesk_engine::Home;
use nightdesk_rules::Invalid;

use super::{Control, Definition, Manager};

const UNIT: &str = "nightdesk.service";
const SYSTEMCTL: Control = Control {
    program: "systemctl",
    fix: "run this in a login of your own, not under `su` or `sudo`; \
          without systemd, have your own supervisor run `nightdesk serve`",
};

pub(super) struct Systemd;

impl Manager for Systemd {
    fn file(&self, user_home: &Path) -> PathBuf {
        let chosen = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
        let config = chosen.filter(|folder| folder.is_absolute());
        config.unwrap_or_else(|| user_home.join(".config")).join("systemd/user").join(UNIT)
    }

    fn render(
        &self,
        Definition { program, variables, .. }: &Definition,
    ) -> Result<String, Invalid> {
        if program.contains(['"', '\'', '\\']) {
            let message = format!("systemd will not start {program}");
            return Err(Invalid::new(message, "move it to a path with no quote or backslash"));
        }
        let program = quoted(program);
        let variables: String =
            variables.iter().map(|(name, value)| self.variable(name, value) + "\n").collect();
        Ok(format!(
            "\
# `nightdesk service install` writes this file anew. Add to it with `systemctl --user edit nightdesk`.
[Unit]
Description=Nightdesk

[Service]
ExecStart={program} serve
{variables}\
Restart=on-failure
RestartSec=5
# The daemon stops its agents itself, so that their tasks go on at the next start.
KillMode=mixed
# An agent's build that runs out of memory must not take the daemon along.
OOMPolicy=continue
# The greeting holds a link that signs a browser in, and is kept out of the journal.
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

    fn pid(&self) -> Result<Option<u32>, Invalid> {
        let shown = SYSTEMCTL.run(&["--user", "show", "--property=MainPID", UNIT])?;
        let pid = shown.trim().strip_prefix("MainPID=").and_then(|pid| pid.parse().ok());
        Ok(pid.filter(|&pid| pid != 0))
    }

    fn start(&self, _: &Path) -> Result<(), Invalid> {
        SYSTEMCTL.run(&["--user", "daemon-reload"])?;
        SYSTEMCTL.run(&["--user", "enable", UNIT])?;
        SYSTEMCTL.run(&["--user", "restart", UNIT]).map(drop)
    }

    fn stop(&self) -> Result<(), Invalid> {
        SYSTEMCTL.run(&["--user", "disable", "--now", UNIT]).map(drop)
    }

    fn forget(&self) -> Result<(), Invalid> {
        SYSTEMCTL.run(&["--user", "daemon-reload"]).map(drop)
    }

    fn log_command(&self, _: &Home) -> String {
        "journalctl --user -u nightdesk".into()
    }
}

/// `$` stays as it is: systemd expands it neither in `Environment=` nor in the program's path.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
}
