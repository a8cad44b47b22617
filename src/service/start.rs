//! Starting a daemon away from the terminal, and waiting until it answers.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nightdesk_engine::Home;
use nightdesk_rules::Invalid;

use super::log;
use crate::daemon::Daemon;
use crate::program::lasting_path;

const PATIENCE: Duration = Duration::from_secs(30);
/// A variable and not an option, since completions would offer even a hidden one.
const LEAVE_TERMINAL: &str = "NIGHTDESK_LEAVE_TERMINAL";
const PAUSE: Duration = Duration::from_millis(50);

/// A daemon that outlives this command and its terminal, and that nothing restarts.
pub fn in_background(home: &Home) -> Result<Daemon, Invalid> {
    let mut serve = Command::new(lasting_path()?);
    serve.arg("serve").env("NIGHTDESK_HOME", home.folder()).env(LEAVE_TERMINAL, "1");
    serve.current_dir("/");
    serve.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log::open(home)?);
    let mut child = serve.spawn().map_err(|error| {
        Invalid::new(format!("cannot start the daemon ({error})"), "run `nightdesk serve`")
    })?;
    await_daemon(home, &log::command(home), || match child.try_wait() {
        Ok(Some(status)) => Err(Invalid::new(
            format!("the daemon ended as it started ({status})"),
            format!("`{}` says why", log::command(home)),
        )),
        _ => Ok(()),
    })
}

/// The daemon's half of [`in_background`]: only a process itself can begin a session.
pub fn leave_terminal_if_asked() -> Result<(), Invalid> {
    if std::env::var_os(LEAVE_TERMINAL).is_none() {
        return Ok(());
    }
    nix::unistd::setsid().map(drop).map_err(|error| {
        Invalid::new(
            format!("cannot leave the terminal ({error})"),
            format!("unset {LEAVE_TERMINAL}"),
        )
    })
}

/// Gives up early if `is_alive` fails.
pub(super) fn await_daemon(
    home: &Home,
    log_command: &str,
    mut is_alive: impl FnMut() -> Result<(), Invalid>,
) -> Result<Daemon, Invalid> {
    wait_for(|| is_alive().map(|()| Daemon::answering_on(home)))?.ok_or_else(|| {
        let message = format!("the daemon did not answer within {} seconds", PATIENCE.as_secs());
        Invalid::new(message, format!("`{log_command}` says why"))
    })
}

/// What `look` finds, unless that takes too long.
pub fn wait_for<T, E>(mut look: impl FnMut() -> Result<Option<T>, E>) -> Result<Option<T>, E> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match look()? {
            None if Instant::now() < deadline => std::thread::sleep(PAUSE),
            found => return Ok(found),
        }
    }
}
