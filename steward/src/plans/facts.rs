//! Fetching everything that goes into a plan's briefing.

use futures_util::future::join_all;
use jiff::tz::TimeZone;
use nightdesk_core::runs::RunRecord;
use nightdesk_core::{Db, Result, board, inbox};
use nightdesk_mobile_schema::{Card, Column, Item, ItemKind, Task};
use nightdesk_rules::{
    Duration, Outcome, Poll, ProjectName, Query, Reason, RuleId, Time, truncate_chars,
};
use nightdesk_runtime::{Engine, trackers};

use super::files::{self, File, read_file};
use crate::advice::projects::{ProjectFacts, gather_projects};
use crate::advice::trust::WithTrust;
use crate::listings::{self, ListedTicket};
use crate::settings::{self, StewardSettings};
use crate::{Advisers, advice, supervision};

/// For each column and for the Inbox. It is more than fits in a briefing.
const MAX_FETCHED: u32 = 300;

#[derive(Debug, Clone)]
pub(super) struct Facts {
    pub now: Time,
    pub zone: TimeZone,
    /// The start of the last plan, or a day ago if that is earlier.
    pub since: Time,
    pub settings: StewardSettings,
    pub instructions: String,
    pub memory: String,
    pub is_memory_untrusted: bool,
    /// The rules and events that asked for this plan.
    pub triggers: Option<WithTrust<String>>,
    pub projects: Vec<ProjectFacts>,
    pub tickets: Vec<ListedTicket>,
    /// Why the tickets of some trackers are missing.
    pub tracker_errors: Vec<String>,
    pub stored: StoredFacts,
}

/// The facts that are read from one snapshot of the database.
#[derive(Debug, Clone, Default)]
pub(super) struct StoredFacts {
    /// When the last plan started, and its summary.
    pub last_plan: Option<(Time, WithTrust<String>)>,
    pub todo: PartialList<Card>,
    pub doing: PartialList<Card>,
    pub done: PartialList<Card>,
    pub inbox: PartialList<Item>,
    /// The items that the user has answered, each with its task.
    pub feedback: Vec<(WithTrust<Item>, Option<Task>)>,
    pub runs: Vec<RunCount>,
}

/// The first entries of a list, and its full length.
#[derive(Debug, Clone)]
pub(super) struct PartialList<T> {
    pub items: Vec<WithTrust<T>>,
    pub total: usize,
}

impl<T> Default for PartialList<T> {
    fn default() -> Self {
        Self { items: Vec::new(), total: 0 }
    }
}

/// How many runs of one rule ended in one way.
#[derive(Debug, Clone)]
pub(super) struct RunCount {
    pub rule: RuleId,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    pub count: u32,
}

/// Describes the events of the runs that asked for a plan. Each gets an equal share of `max_chars`.
pub(super) fn describe_triggers(runs: &[RunRecord], max_chars: usize) -> Option<WithTrust<String>> {
    if runs.is_empty() {
        return None;
    }
    let mut texts = Vec::new();
    for run in runs {
        let text = format!("The rule: {}\nIts event: {}", run.rule.title(), run.event.quote());
        texts.push(truncate_chars(&text, max_chars / runs.len()));
    }
    Some(WithTrust {
        value: texts.join("\n"),
        is_untrusted: runs.iter().any(RunRecord::is_untrusted),
    })
}

pub(super) async fn gather(engine: &Engine, triggers: Option<WithTrust<String>>) -> Result<Facts> {
    let live = engine.live();
    let now = engine.now();
    let (hidden, shown): (Vec<_>, Vec<_>) = live
        .config
        .projects
        .keys()
        .cloned()
        .partition(|name| settings::is_project_hidden(&live.config, name));
    let (since, stored) = engine.read(move |db| read_stored(db, now, &hidden)).await?;
    let (mut tickets, tracker_errors) = assigned_tickets(engine).await;
    tickets.retain(|listed| listed.project.as_ref().is_none_or(|name| shown.contains(name)));
    let memory = read_file(engine, File::Memory).await?.text;
    Ok(Facts {
        now,
        since,
        triggers,
        tickets,
        tracker_errors,
        stored,
        zone: live.policy.zone.clone(),
        settings: StewardSettings::of(&live.config),
        instructions: read_file(engine, File::Instructions).await?.text,
        is_memory_untrusted: files::memory_key().is_untrusted(engine, &memory).await?,
        memory,
        projects: gather_projects(engine, shown, since).await?,
    })
}

/// The user's tickets on all connected trackers, and an error for each tracker that failed.
async fn assigned_tickets(engine: &Engine) -> (Vec<ListedTicket>, Vec<String>) {
    let requests = trackers::connected(engine).into_iter().map(|tracker| async move {
        let poll = Poll { tracker, query: Query::Mine { repository: None } };
        (tracker, listings::tickets(engine, &poll).await)
    });
    let mut tickets = Vec::new();
    let mut errors = Vec::new();
    for (tracker, response) in join_all(requests).await {
        match response {
            Ok(listed) => tickets.extend(listed),
            Err(error) => errors.push(format!("{tracker} could not be read: {error}")),
        }
    }
    (tickets, errors)
}

/// Returns [`Facts::since`] with the stored facts. Those of `hidden` projects are left out.
fn read_stored(db: Db<'_>, now: Time, hidden: &[ProjectName]) -> Result<(Time, StoredFacts)> {
    let newest = "SELECT started, summary, run FROM plans WHERE state = 'done' ORDER BY id DESC";
    let last_plan = db.row(newest, &[], |row| {
        Ok((row.get(0)?, WithTrust::from_run(db, row.get(1)?, row.get(2)?)?))
    })?;
    let mut since = now - Duration::days(1);
    if let Some((started, _)) = &last_plan {
        since = since.min(*started);
    }
    let mut done = read_column(db, Column::Done, hidden)?;
    done.items.retain(|card| card.value.moved >= since);
    done.total = done.items.len();
    let stored = StoredFacts {
        last_plan,
        todo: read_column(db, Column::Todo, hidden)?,
        doing: read_column(db, Column::Doing, hidden)?,
        done,
        inbox: read_inbox(db, hidden)?,
        feedback: read_feedback(db, since, hidden)?,
        runs: count_runs(db, since)?,
    };
    Ok((since, stored))
}

fn read_column(db: Db<'_>, column: Column, hidden: &[ProjectName]) -> Result<PartialList<Card>> {
    let (cards, total) = board::top_cards(db, column, hidden, MAX_FETCHED)?;
    let mut items = Vec::new();
    for card in cards {
        let run = card.run;
        items.push(WithTrust::from_run(db, card, run)?);
    }
    Ok(PartialList { items, total: total as usize })
}

fn is_hidden(item: &Item, hidden: &[ProjectName]) -> bool {
    item.project.as_ref().is_some_and(|name| hidden.contains(name))
}

/// Decisions come first.
fn read_inbox(db: Db<'_>, hidden: &[ProjectName]) -> Result<PartialList<Item>> {
    let (open, total) = inbox::newest_open(db, &Advisers, MAX_FETCHED)?;
    let (left_out, mut shown): (Vec<_>, Vec<_>) =
        open.into_iter().partition(|item| is_hidden(item, hidden));
    shown.sort_by_key(|item| !item.decision);
    let items =
        shown.into_iter().map(|item| WithTrust::from_item(db, item)).collect::<Result<_>>()?;
    Ok(PartialList { items, total: total as usize - left_out.len() })
}

/// The user's answers to the Steward's items, to rules that needed approval, and to hand-overs.
fn read_feedback(
    db: Db<'_>,
    since: Time,
    hidden: &[ProjectName],
) -> Result<Vec<(WithTrust<Item>, Option<Task>)>> {
    let handed_over = supervision::handed_over_items(db)?;
    let mut feedback = Vec::new();
    for item in inbox::answered_since(db, &Advisers, since)? {
        let is_feedback = item.rule.as_deref() == Some(super::RULE)
            || item.kind == ItemKind::Rule
            || handed_over.contains(&item.id);
        if is_feedback && !is_hidden(&item, hidden) {
            let task = advice::find_task(db, item.task)?;
            feedback.push((WithTrust::from_item(db, item)?, task));
        }
    }
    Ok(feedback)
}

/// Counts among the newest 50,000 runs. Failed and blocked runs come first.
fn count_runs(db: Db<'_>, since: Time) -> Result<Vec<RunCount>> {
    let select = "SELECT rule, outcome, reason, count(*)
                  FROM (SELECT rule, outcome, reason, created FROM runs ORDER BY id DESC LIMIT 50000)
                  WHERE created >= ? AND outcome != 'dry_run'
                  GROUP BY 1, 2, 3 ORDER BY outcome NOT IN ('failed', 'blocked'), 1, 2, 3";
    db.rows(select, &[&since], |row| {
        Ok(RunCount {
            rule: row.get(0)?,
            outcome: row.get(1)?,
            reason: row.get(2)?,
            count: row.get(3)?,
        })
    })
}
