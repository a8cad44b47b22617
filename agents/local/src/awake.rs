//! Keeping the machine from going to sleep while work runs.

use std::path::Path;
use std::process::Stdio;

use tokio::process::Child;

use crate::process::Launch;
use crate::{Environment, ProcessTag};

/// Each holds for as long as its `cat` runs, and that ends when we close its stdin or die.
const HOLDER: (&str, &[&str]) = if cfg!(target_os = "macos") {
    ("caffeinate", &["-i", "cat"])
} else {
    ("systemd-inhibit", &["--what=idle:sleep", "--who=Nightdesk", "--why=Work is running", "cat"])
};

/// Lets the machine sleep again when it is dropped.
#[derive(Debug)]
pub struct Awake {
    _holder: Child,
}

impl Awake {
    pub const PROGRAM: &str = HOLDER.0;

    /// Gives `None` on a machine that lacks the program. Must be called inside a Tokio runtime.
    pub fn hold(environment: &Environment, tag: &ProcessTag) -> Option<Self> {
        let (name, arguments) = HOLDER;
        let program = &environment.find_program(name)?;
        let launch = Launch { program, arguments, folder: Path::new("/"), environment };
        let mut command = launch.command(&tag.unique()).ok()?;
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().ok().map(|_holder| Self { _holder })
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn the_hold_lasts_until_it_is_dropped() {
        let bin = tempfile::tempdir().unwrap();
        let environment = Environment::for_desktop([("PATH", bin.path())]);
        let tag = ProcessTag::new("awake");
        assert!(Awake::hold(&environment, &tag).is_none());

        // Written by another process, since a file that this one has had open may not run yet.
        let script = r#"printf '#!/bin/sh\ncd "${0%%/*}"; : > held; shift $(($# - 1)); "$1"; : > freed' > "$0"; chmod +x "$0""#;
        let mut writer = std::process::Command::new("sh");
        writer.args(["-c", script]).arg(bin.path().join(HOLDER.0)).status().unwrap();
        symlink("/bin/cat", bin.path().join("cat")).unwrap();
        let appears = async |name: &str| {
            while !bin.path().join(name).exists() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        let awake = Awake::hold(&environment, &tag).unwrap();
        appears("held").await;
        assert!(!bin.path().join("freed").exists());
        drop(awake);
        appears("freed").await;
    }
}
