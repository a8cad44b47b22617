use nightdesk_mobile_schema::{BoardFilter, Card, CardChange, CardId, Column, NewCard, Page};
use nightdesk_rules::ProjectName;

use super::arguments::one_of;
use crate::daemon::{ALL, Daemon};
use crate::failure::Result;
use crate::terminal::{Output, Table, View, cell, maybe, relative};

const COLUMNS: &[&str] = &["todo", "doing", "done"];

/// Keep cards for later, yours and those that rules add
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nightdesk board --column todo
  nightdesk board add 'Drop the old importer' --project app
  nightdesk board move 4 done")]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    list: List,
}

#[derive(clap::Args)]
struct List {
    /// Only the cards in this column
    #[arg(long, value_parser = one_of::<Column>(COLUMNS))]
    column: Option<Column>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the cards by column (the default)
    List(List),
    /// Add a card to `todo`
    Add {
        /// The card's title
        title: String,
        /// The card's text
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        /// The project that it is about
        #[arg(long, value_name = "NAME")]
        project: Option<ProjectName>,
    },
    /// Move a card; its place in the column is its priority
    Move {
        /// The card's number
        id: CardId,
        /// Where it goes
        #[arg(value_parser = one_of::<Column>(COLUMNS))]
        column: Column,
        /// Put it just above this card [default: at the bottom]
        #[arg(long, value_name = "ID")]
        before: Option<CardId>,
    },
    /// Change a card's title, text or project
    Edit {
        /// The card's number
        id: CardId,
        /// Its new title
        #[arg(long, value_name = "TEXT")]
        title: Option<String>,
        /// Its new text
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        /// Its new project
        #[arg(long, value_name = "NAME")]
        project: Option<ProjectName>,
    },
    /// Start an agent on a card, which moves to `doing`
    Start {
        /// The card's number
        id: CardId,
    },
    /// Remove a card
    Remove {
        /// The card's number
        id: CardId,
    },
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let daemon = Daemon::find()?;
        let card: Card = match self.verb.unwrap_or(Verb::List(self.list)) {
            Verb::List(List { column }) => {
                let cards =
                    daemon.list(&[&"board"], &BoardFilter { column, project: None }, ALL)?;
                return out.show(&cards, |view, cards| draw_list(view, column, cards));
            }
            Verb::Add { title, note, project } => {
                daemon.post(&[&"board"], &NewCard { title, note, project, column: None })?
            }
            Verb::Edit { id, title, note, project } => {
                let change =
                    CardChange { title, note, project: project.map(Some), ..CardChange::default() };
                daemon.patch(&[&"board", &id], &change)?
            }
            Verb::Start { id } => {
                return out
                    .show(&daemon.order(&[&"board", &id, &"start"])?, super::task::draw_started);
            }
            Verb::Move { id, column, before } => {
                let change = CardChange { column: Some(column), before, ..CardChange::default() };
                daemon.patch(&[&"board", &id], &change)?
            }
            Verb::Remove { id } => {
                daemon.delete(&[&"board", &id])?;
                return out.done(&format!("Removed card {id}."));
            }
        };
        out.show(&card, |view, card| {
            view.line(format!("Card {} is in {}: {}", card.id, card.column, card.title));
        })
    }
}

fn draw_list(view: &mut View, only: Option<Column>, page: &Page<Card>) {
    let mut cards: Vec<&Card> = page.items.iter().collect();
    cards.sort_by_key(|card| (card.column as u8, card.rank));
    let rows = cards.iter().map(|card| {
        let (project, added) = (maybe(card.project.as_ref()), cell(relative(card.created)));
        let task = card.task.zip(card.task_state).map(|(task, state)| format!("{task} {state}"));
        (
            [cell(card.id), cell(card.column), project, added, maybe(task), cell(&card.title)],
            card.note.clone(),
        )
    });
    let empty = match only {
        Some(column) => format!("No card is in {column}. `nightdesk board` lists all."),
        None => "The board is empty. Add a card with `nightdesk board add TITLE`.".into(),
    };
    view.list(
        Table::with_previews(["ID", "COLUMN", "PROJECT", "ADDED", "TASK", "TITLE"], rows),
        &empty,
    );
}
