//! `nightdesk task attach`.

use std::io;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use nightdesk_mobile_schema::{Attachment, TaskId};
use nightdesk_rules::InvalidValue;

use crate::daemon::{Daemon, Route};
use crate::failure::Result;
use crate::terminal::Output;

/// How often to renew the attachment. The daemon drops an attachment after a minute without
/// renewal.
const RENEWAL_INTERVAL: Duration = Duration::from_secs(15);

pub(super) fn run(daemon: &Daemon, id: TaskId, out: Output) -> Result {
    // A remote task's folder is not on this host, and a remote daemon must not choose what runs
    // here.
    if !daemon.is_local() {
        let fix = "run this on the daemon's host, without NIGHTDESK_URL";
        return Err(
            InvalidValue::new("the task's conversation is on the daemon's host", fix).into()
        );
    }
    let route: Route<'_> = &[&"tasks", &id, &"attachment"];
    let Attachment { command, folder, env, .. } = daemon.post_empty(route)?;
    let Some((program, arguments)) = command.split_first() else {
        let fix = "set the runner's `command` in the settings";
        return Err(InvalidValue::new("the runner has no command", fix).into());
    };
    let agent = Command::new(program).args(arguments).current_dir(&folder).envs(env).spawn();
    let exit = agent.and_then(|agent| renew_until_exit(agent, daemon, route));
    daemon.delete(route)?;
    match exit {
        Ok(status) if status.success() => {
            out.done(&format!("Detached. Nightdesk manages task {id} again."))
        }
        Ok(status) => {
            let message = format!("`{program}` ended with {status}");
            Err(InvalidValue::new(message, "see its output above").into())
        }
        Err(error) => {
            let message = format!("`{program}` cannot start in {folder} ({error})");
            Err(InvalidValue::new(message, "check that the folder and the program still exist")
                .into())
        }
    }
}

fn renew_until_exit(mut agent: Child, daemon: &Daemon, route: Route<'_>) -> io::Result<ExitStatus> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || sender.send(agent.wait()));
    loop {
        match receiver.recv_timeout(RENEWAL_INTERVAL) {
            Ok(exit) => return exit,
            Err(RecvTimeoutError::Timeout) => {
                // Ignore errors: the daemon may be restarting, and the conversation should
                // continue.
                let _ = daemon.post_empty::<Attachment>(route);
            }
            Err(error) => return Err(io::Error::other(error)),
        }
    }
}
