//! The program through which a service manager is told what to do.

use std::process::{Command, Output, Stdio};

use nightdesk_rules::Invalid;

pub(super) struct Control {
    pub program: &'static str,
    /// What to do when it refuses.
    pub fix: &'static str,
}

impl Control {
    pub fn try_run(&self, arguments: &[&str]) -> Result<Output, Invalid> {
        Command::new(self.program).args(arguments).stdin(Stdio::null()).output().map_err(|error| {
            let fix = "on this host, have your own supervisor run `nightdesk serve`";
            Invalid::new(format!("cannot run `{}` ({error})", self.program), fix)
        })
    }

    /// Gives what it printed.
    pub fn run(&self, arguments: &[&str]) -> Result<String, Invalid> {
        let Output { status, stdout, stderr } = self.try_run(arguments)?;
        if status.success() {
            return Ok(String::from_utf8_lossy(&stdout).into_owned());
        }
        let said = String::from_utf8_lossy(&stderr);
        let cause = if said.trim().is_empty() { status.to_string() } else { said.trim().into() };
        let command = format!("{} {}", self.program, arguments.join(" "));
        Err(Invalid::new(format!("`{command}` failed ({cause})"), self.fix))
    }
}
