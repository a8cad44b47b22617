//! The board: cards in three columns.

use nightdesk_mobile_schema::{
    Author, BoardFilter, Card, CardChange, CardId, Column, NewCard, Page, Paging, RunId,
};
use nightdesk_rules::{ProjectName, RuleId, limits, shorten};

use crate::callers::Caller;
use crate::engine::Engine;
use crate::error::{Error, Result, check_length, check_text};
use crate::store::{Db, Listing, Row, Tx};

const TITLE_CHARS: usize = 500;

pub(crate) enum Origin {
    Author(Author),
    Run(RuleId, RunId),
}

/// Adds a todo card. Text from an event is cut to the limits rather than refused.
pub(crate) fn add(
    tx: &Tx<'_>,
    title: &str,
    note: &str,
    project: Option<&ProjectName>,
    origin: Origin,
) -> Result<CardId> {
    let (author, rule, run) = match origin {
        Origin::Author(author) => (Some(author), None, None),
        Origin::Run(rule, run) => (None, Some(rule), Some(run)),
    };
    let (title, note) = (shorten(title, TITLE_CHARS), shorten(note, limits::TEXT_CHARS));
    tx.db.insert(
        "INSERT INTO cards (title, note, lane, project, author, rule, run, created, updated)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?8, ?8)",
        &[&title, &note, &Column::Todo, &project, &author, &rule, &run, &tx.now],
    )
}

impl Engine {
    pub async fn board(&self, filter: BoardFilter, paging: Paging) -> Result<Page<Card>> {
        self.read(move |db| {
            let listing =
                Listing::new("SELECT * FROM cards", "id").with_any("lane = ?", &filter.column);
            listing.with_any("project = ?", &filter.project).page(db, &paging, from_row)
        })
        .await
    }

    pub async fn add_card(&self, mut card: NewCard, caller: &Caller) -> Result<Card> {
        if card.project.is_none() {
            card.project = self.project_of(caller).await?;
        }
        caller.check_project(card.project.as_deref())?;
        let author = caller.author();
        check_text("title", &card.title, TITLE_CHARS)?;
        check_length("note", card.note.as_deref(), limits::TEXT_CHARS)?;
        self.write(move |tx| {
            let project = card.project.as_ref();
            project.map_or(Ok(()), |name| tx.live.config.project(name).map(drop))?;
            let note = card.note.unwrap_or_default();
            view(tx.db, add(tx, &card.title, &note, project, Origin::Author(author))?)
        })
        .await
    }

    pub async fn change_card(&self, id: CardId, change: CardChange) -> Result<Card> {
        let CardChange { title, note, column } = change;
        title.as_ref().map_or(Ok(()), |title| check_text("title", title, TITLE_CHARS))?;
        check_length("note", note.as_deref(), limits::TEXT_CHARS)?;
        self.write(move |tx| {
            tx.db.run(
                "UPDATE cards SET title = coalesce(?, title), note = coalesce(?, note),
                                  lane = coalesce(?, lane), updated = ?
                 WHERE id = ?",
                &[&title, &note, &column, &tx.now, &id],
            )?;
            view(tx.db, id)
        })
        .await
    }

    pub async fn remove_card(&self, id: CardId) -> Result<()> {
        self.write(move |tx| {
            view(tx.db, id)?;
            tx.db.run("DELETE FROM cards WHERE id = ?", &[&id]).map(drop)
        })
        .await
    }
}

fn view(db: Db<'_>, id: CardId) -> Result<Card> {
    db.row("SELECT * FROM cards WHERE id = ?", &[&id], from_row)?
        .ok_or_else(|| Error::not_found("card", id))
}

fn from_row(row: &Row<'_>) -> Result<Card> {
    Ok(Card {
        id: row.get("id")?,
        title: row.get("title")?,
        note: row.get("note")?,
        column: row.get("lane")?,
        project: row.get("project")?,
        author: row.get("author")?,
        rule: row.get("rule")?,
        run: row.get("run")?,
        created: row.get("created")?,
        updated: row.get("updated")?,
    })
}
