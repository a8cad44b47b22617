//! The first step: a daemon to talk to.

use clap::ValueEnum;
use nightdesk_engine::Home;
use nightdesk_mobile_schema::Status;
use nightdesk_rules::{Invalid, suggest};
use serde::Serialize;

use super::dialog::Dialog;
use crate::commands::service;
use crate::daemon::Daemon;
use crate::failure::{Failure, Result};
use crate::service::{Kind, log_path, start};

const WAYS: [&str; 2] = ["service", "background"];

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub(super) enum Start {
    /// Install the service, which starts at each login
    Service,
    /// Start one that runs until it is stopped or the host restarts
    Background,
}

pub(super) fn find_or_start(
    dialog: Dialog,
    given: Option<Start>,
) -> Result<(Daemon, Option<Start>)> {
    if dialog.is_attended() {
        dialog.draw(|view| {
            view.hint("Enter takes what is in brackets, and `skip` leaves a step out.")
        })?;
    }
    dialog.heading("Daemon")?;
    match Daemon::find().and_then(|daemon| daemon.get::<Status>(&[&"status"]).map(|_| daemon)) {
        Ok(daemon) => {
            dialog.say(format!("One is running at {}.", daemon.address()))?;
            return Ok((daemon, None));
        }
        Err(Failure::NoDaemon(_)) => {}
        Err(failure) => return Err(failure),
    }
    let home = Home::locate()?;
    let started = match given {
        Some(way) => Some(way.take(dialog, &home)?),
        None => ask(dialog, &home)?,
    };
    if started.is_none() {
        let message = format!("no daemon is running on {}", home.folder().display());
        let fix = "add `--daemon service` or `--daemon background`, or run `nightdesk serve`";
        return Err(Invalid::new(message, fix).into());
    }
    Ok((Daemon::find()?, started))
}

fn ask(dialog: Dialog, home: &Home) -> Result<Option<Start>> {
    let question = "None is running. Install it as a `service` that starts at each login, \
                    or start one in the `background`?";
    dialog.settle(None, question, Some(WAYS[0]), |answer| {
        let way = Start::from_str(answer, true).map_err(|_| {
            Invalid::new(format!("`{answer}` is not a choice here"), suggest(answer, WAYS))
        })?;
        way.take(dialog, home)
    })
}

impl Start {
    fn take(self, dialog: Dialog, home: &Home) -> Result<Self> {
        match self {
            Self::Service => {
                let installed = service::install(Kind::default(), home, &[])?;
                dialog.draw(|view| service::draw_installed(view, &installed))?;
            }
            Self::Background => {
                let daemon = start::in_background(home)?;
                dialog.draw(|view| {
                    view.line(format!("Started one at {}.", daemon.address()));
                    let stop = daemon.pid().map(|pid| format!("`kill {pid}` stops it. "));
                    let log = log_path(home);
                    view.hint(format!("{}Its log is {}", stop.unwrap_or_default(), log.display()));
                })?;
            }
        }
        Ok(self)
    }
}
