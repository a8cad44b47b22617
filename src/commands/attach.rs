//! `nightdesk task attach`.

use std::process::Command;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use nightdesk_mobile_schema::{Attachment, TaskId};
use nightdesk_rules::Invalid;

use crate::daemon::{Daemon, Route};
use crate::failure::Result;
use crate::terminal::Output;

/// Well within the minute for which the daemon holds the task.
const RENEWAL: Duration = Duration::from_secs(15);

pub(super) fn run(daemon: &Daemon, id: TaskId, out: Output) -> Result {
    // Whatever has that folder here is not the task's, and a command from afar is not run unasked.
    if !daemon.is_local() {
        let fix = "run this on the daemon's host, without NIGHTDESK_URL";
        return Err(Invalid::new("the task's conversation is on the daemon's host", fix).into());
    }
    let route: Route<'_> = &[&"tasks", &id, &"attachment"];
    let Attachment { command, folder, env, .. } = daemon.order(route)?;
    let (program, arguments) = command
        .split_first()
        .ok_or_else(|| Invalid::new("the runner has no command", "give it one"))?;
    let ended =
        Command::new(program).args(arguments).current_dir(&folder).envs(env).spawn().and_then(
            |mut agent| {
                let (done, ended) = channel();
                std::thread::spawn(move || done.send(agent.wait()));
                loop {
                    match ended.recv_timeout(RENEWAL) {
                        // The daemon may be restarting, and that is no reason to end the conversation.
                        Err(RecvTimeoutError::Timeout) => drop(daemon.order::<Attachment>(route)),
                        ended => return ended.map_err(std::io::Error::other)?,
                    }
                }
            },
        );
    daemon.delete(route)?;
    match ended {
        Ok(status) if status.success() => out.done(&format!("Task {id} takes turns again.")),
        Ok(status) => {
            Err(Invalid::new(format!("`{program}` ended with {status}"), "see what it printed")
                .into())
        }
        Err(error) => Err(Invalid::new(
            format!("`{program}` cannot start in {folder} ({error})"),
            "check that the folder and the program are still there",
        )
        .into()),
    }
}
