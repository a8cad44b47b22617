//! Starting a daemon in the background, and waiting until it responds.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nightdesk_config::Home;
use nightdesk_rules::InvalidValue;

use super::log;
use crate::daemon::Daemon;
use crate::program::stable_path;

const WAIT_TIMEOUT: Duration = Duration::from_secs(30);
/// Tells `serve` to detach from the terminal. It is an environment variable because shell
/// completions would list even a hidden option.
const LEAVE_TERMINAL: &str = "NIGHTDESK_LEAVE_TERMINAL";
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Starts a daemon that outlives this command and its terminal. Nothing restarts it if it exits.
pub fn in_background(home: &Home) -> Result<Daemon, InvalidValue> {
    let mut serve = Command::new(stable_path()?);
    serve.arg("serve").env("NIGHTDESK_HOME", home.folder()).env(LEAVE_TERMINAL, "1");
    serve.current_dir("/");
    serve.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log::open(home)?);
    let mut child = serve.spawn().map_err(|error| {
        InvalidValue::new(format!("cannot start the daemon ({error})"), "run `nightdesk serve`")
    })?;
    wait_for_daemon(home, &log::command(home), || match child.try_wait() {
        Ok(Some(status)) => Err(InvalidValue::new(
            format!("the daemon exited during startup ({status})"),
            format!("see the log with `{}`", log::command(home)),
        )),
        _ => Ok(()),
    })
}

/// The daemon's side of [`in_background`]. Only the process itself can call `setsid`.
pub fn detach_if_requested() -> Result<(), InvalidValue> {
    if std::env::var_os(LEAVE_TERMINAL).is_none() {
        return Ok(());
    }
    if let Err(error) = nix::unistd::setsid() {
        let message = format!("cannot detach from the terminal ({error})");
        return Err(InvalidValue::new(message, format!("unset {LEAVE_TERMINAL}")));
    }
    Ok(())
}

/// Waits until the daemon responds. Stops early if `check_alive` returns an error.
pub(super) fn wait_for_daemon(
    home: &Home,
    log_command: &str,
    mut check_alive: impl FnMut() -> Result<(), InvalidValue>,
) -> Result<Daemon, InvalidValue> {
    wait_for(|| check_alive().map(|()| Daemon::running_on(home)))?.ok_or_else(|| {
        let message =
            format!("the daemon did not respond within {} seconds", WAIT_TIMEOUT.as_secs());
        InvalidValue::new(message, format!("see the log with `{log_command}`"))
    })
}

/// Polls `check` until it returns a value. Returns `None` after `WAIT_TIMEOUT`.
pub fn wait_for<T, E>(mut check: impl FnMut() -> Result<Option<T>, E>) -> Result<Option<T>, E> {
    let deadline = Instant::now() + WAIT_TIMEOUT;
    loop {
        match check()? {
            None if Instant::now() < deadline => std::thread::sleep(POLL_INTERVAL),
            found => return Ok(found),
        }
    }
}
