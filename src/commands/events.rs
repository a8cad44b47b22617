use nightdesk_mobile_schema::{EventFilter, Page};
use nightdesk_rules::Event;

use super::arguments::Amount;
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::{Output, Table, View, cell, relative};

/// List the events that have arrived
#[derive(clap::Args)]
#[command(after_help = "\
With --json it prints JSON Lines, oldest first, which `replay` and `emit --file` read.

Examples:
  nightdesk events --type issue.created
  nightdesk events --all --json | nightdesk replay --rules ticket.toml --events -")]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    list: List,
}

#[derive(clap::Args)]
struct List {
    /// Only events of this type
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// Only events from this source
    #[arg(long)]
    source: Option<String>,
    #[command(flatten)]
    amount: Amount,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the events, newest first (the default)
    List(List),
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let Verb::List(List { kind, source, amount }) = self.verb.unwrap_or(Verb::List(self.list));
        let filter = EventFilter { kind, source };
        let events: Page<Event> = Daemon::find()?.list(&[&"events"], &filter, amount.count(out))?;
        let oldest_first: Vec<&Event> = events.items.iter().rev().collect();
        if out.is_json() && events.next.is_some() {
            // JSON Lines have no place for a cursor.
            eprintln!(
                "These are only the newest {}: `--all` prints every event.",
                oldest_first.len()
            );
        }
        out.show_each(&oldest_first, |view| draw(view, &filter, &events))
    }
}

fn draw(view: &mut View, filter: &EventFilter, events: &Page<Event>) {
    let rows = events.items.iter().map(|event| {
        let when = cell(relative(event.received.unwrap_or(event.time)));
        [when, cell(&event.kind), cell(&event.source), cell(&event.id), cell(event.data.json())]
    });
    let empty = match filter {
        EventFilter { kind: None, source: None } => {
            "No events yet. Send one with `nightdesk emit custom.hello`."
        }
        _ => "No event fits. `nightdesk events` lists all.",
    };
    view.list(Table::new(["WHEN", "TYPE", "SOURCE", "ID", "DATA"], rows), empty);
    view.more(events.next.as_ref());
}
