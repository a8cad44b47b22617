//! Runs a service manager's command-line tool: `systemctl` or `launchctl`.

use std::process::{Command, Output, Stdio};

use nightdesk_rules::InvalidValue;

pub(super) struct ControlTool {
    pub program: &'static str,
    /// The advice to show when the program fails.
    pub fix: &'static str,
}

impl ControlTool {
    pub fn try_run(&self, arguments: &[&str]) -> Result<Output, InvalidValue> {
        Command::new(self.program).args(arguments).stdin(Stdio::null()).output().map_err(|error| {
            let fix = "on this host, have your own supervisor run `nightdesk serve`";
            InvalidValue::new(format!("cannot run `{}` ({error})", self.program), fix)
        })
    }

    /// Returns the program's standard output, or an error if its exit status is not zero.
    pub fn run(&self, arguments: &[&str]) -> Result<String, InvalidValue> {
        let Output { status, stdout, stderr } = self.try_run(arguments)?;
        if status.success() {
            return Ok(String::from_utf8_lossy(&stdout).into_owned());
        }
        let stderr = String::from_utf8_lossy(&stderr);
        let cause =
            if stderr.trim().is_empty() { status.to_string() } else { stderr.trim().into() };
        let command = format!("{} {}", self.program, arguments.join(" "));
        Err(InvalidValue::new(format!("`{command}` failed ({cause})"), self.fix))
    }
}
