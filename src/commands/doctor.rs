use nightdesk_engine::{Config, Home};
use nightdesk_mobile_schema::{Check, CheckState, Page};
use nightdesk_rules::Invalid;

use crate::daemon::Daemon;
use crate::failure::{Failure, Result};
use crate::terminal::{Output, Table, View, cell, count, state};

/// Try each connection, runner and project and the database, and say how to mend what is wrong
#[derive(clap::Args)]
pub struct Command;

impl Command {
    pub fn run(self, out: Output) -> Result {
        let checks: Page<Check> = match Daemon::find().and_then(|daemon| daemon.get(&[&"doctor"])) {
            Err(Failure::NoDaemon(_)) => Page { items: without_daemon(), next: None },
            answer => answer?,
        };
        out.show(&checks, draw)?;
        match checks.items.iter().filter(|check| check.state == CheckState::Failing).count() {
            0 => Ok(()),
            failed => Err(Invalid::new(
                format!("{} failed", count(failed, "check")),
                "see the fix under each",
            )
            .into()),
        }
    }
}

/// Settings with a problem are the likeliest reason why none runs.
fn without_daemon() -> Vec<Check> {
    let failed = |name: &str, message, fix: &str| Check {
        name: name.into(),
        state: CheckState::Failing,
        message,
        fix: Some(fix.into()),
    };
    let path = Home::locate().ok().map(|home| home.config()).filter(|path| path.exists());
    let broken = path.and_then(|path| Config::read(&path).err());
    let broken = broken.map(|error| failed("settings", error.to_string(), "mend that file"));
    let daemon =
        failed("daemon", "none is running".into(), "run `nightdesk serve`, and then this again");
    broken.into_iter().chain([daemon]).collect()
}

fn draw(view: &mut View, checks: &Page<Check>) {
    let rows = checks.items.iter().map(|check| {
        let fix = check.fix.as_ref().map(|fix| format!("\nFix: {fix}")).unwrap_or_default();
        [state(check.state), cell(&check.name), cell(format!("{}{fix}", check.message))]
    });
    view.table(Table::without_header(rows).wrapping());
}
