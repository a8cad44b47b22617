//! Fetching all that a briefing is made of.

use futures_util::future::join_all;
use jiff::tz::TimeZone;
use nightdesk_engine::Engine;
use nightdesk_engine::extension::{Db, ListedTicket, Result, RunRecord, RunTally, StewardSettings};
use nightdesk_mobile_schema::{Card, Column, Item, ItemKind, Task};
use nightdesk_rules::{Duration, Poll, ProjectName, Query, Time, shorten};

use super::files::{File, memory_slot, read_file};
use crate::advice::document::Sourced;
use crate::advice::surroundings::{self, ProjectFacts, sourced, sourced_item};
use crate::supervision;

/// More than a briefing has room for.
const MOST_OF_A_KIND: u32 = 300;

#[derive(Debug, Clone)]
pub(super) struct Facts {
    pub now: Time,
    pub zone: TimeZone,
    /// The last plan, or a day ago if that is earlier.
    pub since: Time,
    pub settings: StewardSettings,
    pub instructions: String,
    pub memory: String,
    pub is_memory_doubted: bool,
    /// What a rule asks for this plan about.
    pub occasion: Option<Sourced<String>>,
    pub projects: Vec<ProjectFacts>,
    pub tickets: Vec<ListedTicket>,
    /// Why a tracker's tickets are missing.
    pub outages: Vec<String>,
    pub stored: Stored,
}

/// What is read from one snapshot of the database.
#[derive(Debug, Clone, Default)]
pub(super) struct Stored {
    pub last_plan: Option<(Time, Sourced<String>)>,
    pub todo: Part<Card>,
    pub doing: Part<Card>,
    pub done: Part<Card>,
    pub inbox: Part<Item>,
    /// With the task that each is about.
    pub feedback: Vec<(Sourced<Item>, Option<Task>)>,
    pub runs: Vec<RunTally>,
}

/// The first of a list, and the length of all of it.
#[derive(Debug, Clone)]
pub(super) struct Part<T> {
    pub first: Vec<Sourced<T>>,
    pub all: usize,
}

impl<T> Default for Part<T> {
    fn default() -> Self {
        Self { first: Vec::new(), all: 0 }
    }
}

/// The events of the runs that ask for one plan, each with its share of `room`.
pub(super) fn occasion(runs: &[RunRecord], room: usize) -> Option<Sourced<String>> {
    let told = runs.iter().map(|run| {
        let text = format!("The rule: {}\nIts event: {}", run.rule.title(), run.event.as_written());
        shorten(&text, room / runs.len())
    });
    let what = told.collect::<Vec<_>>().join("\n");
    (!runs.is_empty())
        .then(|| Sourced { what, is_outside: runs.iter().any(RunRecord::is_from_outside) })
}

pub(super) async fn gather(engine: &Engine, occasion: Option<Sourced<String>>) -> Result<Facts> {
    let (live, now) = (engine.live(), engine.now());
    let (hidden, shown): (Vec<_>, Vec<_>) = live
        .config
        .project_names()
        .cloned()
        .partition(|name| live.config.is_kept_from_steward(name));
    let (since, stored) = engine.read(move |db| read(db, now, &hidden)).await?;
    let listings = engine.connected_trackers().into_iter().map(|tracker| async move {
        let listed =
            engine.list_tickets(&Poll { tracker, query: Query::Mine { repository: None } }).await;
        listed.map_err(|error| format!("{tracker} could not be read: {error}"))
    });
    let (mut tickets, mut outages) = (Vec::new(), Vec::new());
    for listing in join_all(listings).await {
        match listing {
            Ok(listed) => tickets.extend(listed),
            Err(outage) => outages.push(outage),
        }
    }
    tickets.retain(|listed| listed.project.as_ref().is_none_or(|name| shown.contains(name)));
    let memory = read_file(engine, File::Memory).await?.text;
    Ok(Facts {
        now,
        since,
        occasion,
        tickets,
        outages,
        stored,
        zone: live.policy.zone.clone(),
        settings: live.config.steward.clone(),
        instructions: read_file(engine, File::Instructions).await?.text,
        is_memory_doubted: memory_slot().doubts(engine, &memory).await?,
        memory,
        projects: surroundings::projects(engine, shown, since).await?,
    })
}

fn read(db: Db<'_>, now: Time, hidden: &[ProjectName]) -> Result<(Time, Stored)> {
    let newest = "SELECT started, summary, run FROM plans WHERE state = 'done' ORDER BY id DESC";
    let last_plan =
        db.row(newest, &[], |row| Ok((row.get(0)?, sourced(db, row.get(1)?, row.get(2)?)?)))?;
    let since =
        last_plan.iter().map(|(started, _)| *started).fold(now - Duration::days(1), Ord::min);
    let column = |column| -> Result<Part<Card>> {
        let (cards, all) = db.top_cards(column, hidden, MOST_OF_A_KIND)?;
        let first = cards.into_iter().map(|card| sourced(db, card.clone(), card.run));
        Ok(Part { first: first.collect::<Result<_>>()?, all: all as usize })
    };
    let mut done = column(Column::Done)?;
    done.first.retain(|card| card.what.moved >= since);
    done.all = done.first.len();

    let is_shown = |item: &Item| item.project.as_ref().is_none_or(|name| !hidden.contains(name));
    let (open, all) = db.open_items(MOST_OF_A_KIND)?;
    let (mut open, unseen): (Vec<_>, Vec<_>) = open.into_iter().partition(is_shown);
    open.sort_by_key(|item| !item.decision);
    let first = open.into_iter().map(|item| sourced_item(db, item)).collect::<Result<_>>()?;
    let inbox = Part { first, all: all as usize - unseen.len() };

    let (handed_over, mut feedback) = (supervision::handed_over(db)?, Vec::new());
    for item in db.items_answered_since(since)?.into_iter().filter(is_shown) {
        if item.rule.as_deref() == Some(super::RULE)
            || item.kind == ItemKind::Rule
            || handed_over.contains(&item.id)
        {
            let task = item.task.map(|task| db.task(task)).transpose()?.flatten();
            feedback.push((sourced_item(db, item)?, task));
        }
    }
    let (todo, doing, runs) =
        (column(Column::Todo)?, column(Column::Doing)?, db.runs_since(since)?);
    Ok((since, Stored { last_plan, todo, doing, done, inbox, feedback, runs }))
}
