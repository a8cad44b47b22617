use nightdesk_mobile_schema::{Page, Push, PushState};

use super::arguments::Amount;
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::{Output, Table, View, cell, maybe, relative, state};

/// List notifications, and whether each was delivered
#[derive(clap::Args)]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    amount: Amount,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the notifications, newest first (the default)
    List(Amount),
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let Verb::List(amount) = self.verb.unwrap_or(Verb::List(self.amount));
        out.show(&Daemon::find()?.list(&[&"pushes"], &(), amount.count(out))?, draw)
    }
}

fn draw(view: &mut View, pushes: &Page<Push>) {
    let rows = pushes.items.iter().map(|push| {
        let next = push.next_attempt.filter(|_| push.state == PushState::Pending);
        let cells = [
            cell(push.id),
            cell(relative(push.created)),
            maybe(push.channel.as_ref()),
            state(push.state),
            maybe(next.map(relative)),
            cell(&push.title),
        ];
        (cells, push.message.clone().unwrap_or_default())
    });
    let header = ["ID", "WHEN", "CHANNEL", "STATE", "NEXT TRY", "TITLE"];
    let empty = "No pushes yet. `nightdesk connect ntfy` sets up the way to your phone.";
    view.list(Table::with_previews(header, rows), empty);
    view.more(pushes.next.as_ref());
}
