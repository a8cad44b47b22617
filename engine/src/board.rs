//! The board: cards in three columns.

use nightdesk_mobile_schema::{
    Author, BoardFilter, Card, CardChange, CardId, Column, NewCard, Page, Paging, RunId, Task,
    TaskId, TaskState,
};
use nightdesk_rules::{ProjectName, RuleId, limits, shorten};

use crate::callers::Caller;
use crate::engine::Engine;
use crate::error::{Error, Result, check_length, check_text};
use crate::store::{Db, Json, Listing, Row, Tx};

const TITLE_CHARS: usize = 500;
const SELECT: &str = "SELECT cards.*, coalesce(rank, cards.id) AS place, tasks.state AS task_state
                      FROM cards LEFT JOIN tasks ON tasks.id = task";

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
        "INSERT INTO cards (title, note, lane, project, author, rule, run, created, updated, moved)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?8, ?8, ?8)",
        &[&title, &note, &Column::Todo, &project, &author, &rule, &run, &tx.now],
    )
}

impl Engine {
    pub async fn board(&self, filter: BoardFilter, paging: Paging) -> Result<Page<Card>> {
        self.read(move |db| {
            let listing = Listing::new(SELECT, "cards.id").with_any("lane = ?", &filter.column);
            listing.with_any("cards.project = ?", &filter.project).page(db, &paging, from_row)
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
            let id = add(tx, &card.title, &note, project, Origin::Author(author))?;
            if let Some(column) = card.column.filter(|_| author == Author::Person) {
                put(tx, id, column, None)?;
            }
            view(tx.db, id)
        })
        .await
    }

    pub async fn change_card(&self, id: CardId, change: CardChange) -> Result<Card> {
        let CardChange { title, note, project, column, before } = change;
        title.as_ref().map_or(Ok(()), |title| check_text("title", title, TITLE_CHARS))?;
        check_length("note", note.as_deref(), limits::TEXT_CHARS)?;
        self.write(move |tx| {
            let card = view(tx.db, id)?;
            project.iter().flatten().try_for_each(|name| tx.live.config.project(name).map(drop))?;
            tx.db.run(
                "UPDATE cards SET title = ?, note = ?, project = ?, updated = ? WHERE id = ?",
                &[
                    &title.unwrap_or(card.title),
                    &note.unwrap_or(card.note),
                    &project.unwrap_or(card.project),
                    &tx.now,
                    &id,
                ],
            )?;
            let below = before.map(|before| view(tx.db, before)).transpose()?;
            match (below, column) {
                (Some(below), Some(column)) if below.column != column => {
                    let message =
                        format!("card {} is in {}, not in {column}", below.id, below.column);
                    return Err(Error::conflict(message, "look at the board again"));
                }
                (Some(below), _) => put(tx, id, below.column, Some(below.rank))?,
                (None, Some(column)) => put(tx, id, column, None)?,
                (None, None) => {}
            }
            view(tx.db, id)
        })
        .await
    }

    /// Starts an agent on the card, which moves to `doing`.
    pub async fn start_card(&self, id: CardId) -> Result<Task> {
        self.write(move |tx| {
            let Card { title, note, project, task, task_state, .. } = view(tx.db, id)?;
            if let Some(task) =
                task.filter(|_| task_state.is_some_and(|state| state != TaskState::Closed))
            {
                return Err(Error::conflict(
                    format!("task {task} is open for this card"),
                    "follow it up, or close it",
                ));
            }
            let project = project
                .ok_or_else(|| Error::conflict("a task needs a project", "give the card one"))?;
            let prompt = format!("{title}\n\n{note}");
            let task = crate::tasks::start_by_hand(
                tx,
                crate::rules::built_in::TASK,
                project,
                &title,
                prompt.trim(),
            )?;
            follow(tx, id, task)?;
            crate::tasks::view(tx.db, task)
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

/// Ties a card to its task and moves it to `doing`, if it is still there.
pub(crate) fn follow(tx: &Tx<'_>, id: CardId, task: TaskId) -> Result<()> {
    let tie = "UPDATE cards SET task = ?, updated = ? WHERE id = ? RETURNING lane";
    match tx.db.cell(tie, &[&task, &tx.now, &id])? {
        None | Some(Column::Doing) => Ok(()),
        Some(_) => put(tx, id, Column::Doing, None),
    }
}

impl Db<'_> {
    pub fn card(self, id: CardId) -> Result<Card> {
        view(self, id)
    }

    /// The top of a column without the cards of the `hidden` projects, and how many that has.
    pub fn top_cards(
        self,
        column: Column,
        hidden: &[ProjectName],
        most: u32,
    ) -> Result<(Vec<Card>, u32)> {
        let shown =
            "lane = ? AND coalesce(cards.project NOT IN (SELECT value FROM json_each(?)), 1)";
        let order = if column == Column::Done { "moved DESC" } else { "place" };
        let top = format!("{SELECT} WHERE {shown} ORDER BY {order} LIMIT ?");
        let all = self.count(
            &format!("SELECT count(*) FROM cards WHERE {shown}"),
            &[&column, &Json(hidden)],
        )?;
        Ok((self.rows(&top, &[&column, &Json(hidden), &most], from_row)?, all))
    }
}

/// Puts a card just above the one of this rank, or at the bottom. The cards above make room by
/// moving up, so no rank passes the newest id, and a new card is always last.
fn put(tx: &Tx<'_>, id: CardId, column: Column, above: Option<i64>) -> Result<()> {
    let rank: Option<i64> = match above {
        Some(rank) => Some(rank - 1),
        None => tx.db.cell("SELECT max(id) FROM cards", &[])?,
    };
    let make_room =
        "UPDATE cards SET rank = coalesce(rank, id) - 1 WHERE lane = ? AND coalesce(rank, id) <= ?";
    tx.db.run(make_room, &[&column, &rank])?;
    let place =
        "UPDATE cards SET moved = iif(lane = ?1, moved, ?2), lane = ?1, rank = ?3 WHERE id = ?4";
    tx.db.run(place, &[&column, &tx.now, &rank, &id]).map(drop)
}

fn view(db: Db<'_>, id: CardId) -> Result<Card> {
    db.row(&format!("{SELECT} WHERE cards.id = ?"), &[&id], from_row)?
        .ok_or_else(|| Error::not_found("card", id))
}

fn from_row(row: &Row<'_>) -> Result<Card> {
    Ok(Card {
        id: row.get("id")?,
        title: row.get("title")?,
        note: row.get("note")?,
        column: row.get("lane")?,
        rank: row.get("place")?,
        task: row.get("task")?,
        task_state: row.get("task_state")?,
        moved: row.get("moved")?,
        project: row.get("project")?,
        author: row.get("author")?,
        rule: row.get("rule")?,
        run: row.get("run")?,
        created: row.get("created")?,
        updated: row.get("updated")?,
    })
}
