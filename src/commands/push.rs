use nightdesk_mobile_schema::{DeviceId, Page, Push, PushState, TestPush};
use nightdesk_rules::Invalid;

use super::arguments::Amount;
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::{Output, Table, View, cell, count, maybe, relative, state};

/// List the pushes to your phone, and try whether they get through
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nightdesk push
  nightdesk push test
  nightdesk push test --device 2")]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    amount: Amount,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List them, newest first, with what became of each (the default)
    List(Amount),
    /// Send one now, and say what each device's service answered
    Test {
        /// Only to this device
        #[arg(long, value_name = "ID")]
        device: Option<DeviceId>,
    },
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let daemon = Daemon::find()?;
        match self.verb.unwrap_or(Verb::List(self.amount)) {
            Verb::List(amount) => {
                out.show(&daemon.list(&[&"pushes"], &(), amount.count(out))?, draw)
            }
            Verb::Test { device } => test(&daemon, TestPush { device }, out),
        }
    }
}

fn test(daemon: &Daemon, request: TestPush, out: Output) -> Result {
    let pushes: Page<Push> = daemon.post(&[&"pushes", &"test"], &request)?;
    out.show(&pushes, |view, pushes| {
        let rows = pushes.items.iter().map(|push| {
            let answer = push.message.as_deref().unwrap_or("its service took it");
            [state(push.state), maybe(recipient(push)), cell(answer)]
        });
        view.table(Table::without_header(rows).wrapping());
    })?;
    match pushes.items.iter().filter(|push| push.state != PushState::Sent).count() {
        0 => Ok(()),
        failed => {
            let message = format!("{} did not go through", count(failed, "test"));
            Err(Invalid::new(message, "see the answer beside each").into())
        }
    }
}

fn recipient(push: &Push) -> Option<String> {
    let revoked = || push.device.map(|id| format!("device {id}"));
    push.device_name.clone().or_else(revoked).or_else(|| push.channel.clone())
}

fn draw(view: &mut View, pushes: &Page<Push>) {
    let rows = pushes.items.iter().map(|push| {
        let next = push.next_attempt.filter(|_| push.state == PushState::Pending);
        let cells = [
            cell(push.id),
            cell(relative(push.created)),
            maybe(recipient(push)),
            state(push.state),
            maybe(next.map(relative)),
            cell(&push.title),
        ];
        (cells, push.message.clone().unwrap_or_default())
    });
    let header = ["ID", "WHEN", "TO", "STATE", "NEXT TRY", "TITLE"];
    let empty = "No pushes yet. `nightdesk push test` sends one.";
    view.list(Table::with_previews(header, rows), empty);
    view.more(pushes.next.as_ref());
}
