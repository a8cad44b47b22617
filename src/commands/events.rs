use nightdesk_mobile_schema::{EventFilter, Page};
use nightdesk_rules::Event;

use super::arguments::ListLimit;
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::{Output, Table, View, cell, relative_time};

/// List received events
#[derive(clap::Args)]
#[command(after_help = "\
With --json, prints JSON Lines, oldest first, which `replay` and `emit --file` can read.

Examples:
  nightdesk events --type issue.created
  nightdesk events --all --json | nightdesk replay --rules ticket.toml --events -")]
pub struct Command {
    #[command(subcommand)]
    subcommand: Option<Subcommand>,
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
    limit: ListLimit,
}

#[derive(clap::Subcommand)]
enum Subcommand {
    /// List the events, newest first (the default)
    List(List),
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let Subcommand::List(List { kind, source, limit }) =
            self.subcommand.unwrap_or(Subcommand::List(self.list));
        let filter = EventFilter { kind, source };
        let events: Page<Event> = Daemon::find()?.list(&[&"events"], &filter, limit.count(out))?;
        let oldest_first: Vec<&Event> = events.items.iter().rev().collect();
        if out.is_json() && events.next.is_some() {
            // JSON Lines have no place for a cursor.
            eprintln!(
                "Showing only the newest {}. Add `--all` to print every event.",
                oldest_first.len()
            );
        }
        out.show_each(&oldest_first, |view| draw(view, &filter, &events))
    }
}

fn draw(view: &mut View, filter: &EventFilter, events: &Page<Event>) {
    let rows = events.items.iter().map(|event| {
        let when = cell(relative_time(event.received.unwrap_or(event.time)));
        [when, cell(&event.kind), cell(&event.source), cell(&event.id), cell(event.data.json())]
    });
    let empty = match filter {
        EventFilter { kind: None, source: None } => {
            "No events yet. Send one with `nightdesk emit custom.hello`."
        }
        _ => "No events match. `nightdesk events` lists all events.",
    };
    view.list(Table::new(["WHEN", "TYPE", "SOURCE", "ID", "DATA"], rows), empty);
    view.next_page_hint(events.next.as_ref());
}
