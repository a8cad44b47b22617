//! Why events did not start a rule.
//!
//! A failed condition is not stored, since most events fail most rules. It is worked out again
//! from the version and the switches that were in force at the event's revision.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use nightdesk_mobile_schema::{Page, Paging, TurnedAway};
use nightdesk_rules::gate::turn_away;
use nightdesk_rules::{Event, Outcome, Reason, Rule, RuleId, Switches, Time, Why, trigger_fits};

use super::head;
use crate::engine::Engine;
use crate::error::Result;
use crate::events;
use crate::live::Live;
use crate::store::{Db, Json, Listing, Row};

/// How many events one page looks at.
const MOST_EVENTS: u32 = 10_000;

impl Engine {
    /// Events of the rule's type since it was first saved that it skipped, or was off for.
    pub async fn turned_away(&self, id: RuleId, paging: Paging) -> Result<Page<TurnedAway>> {
        let live = self.live();
        self.read(move |db| {
            let current = live.version(db, &id, head(db, &id)?.version)?.rule;
            let created: Option<Time> =
                db.cell("SELECT created FROM rules WHERE id = ?", &[&id])?;
            // The clock may have been set back since, which a revision does not heed.
            let first_on: Option<i64> =
                db.cell("SELECT min(begins) FROM rule_spans WHERE rule = ?", &[&id])?;
            let kind = current.trigger.kind.clone();
            let mut judge = Judge { db, live: &live, current, revisions: HashMap::new() };
            let listing = Listing::new(events::SELECT, "seq")
                .with("type = ?", &kind)
                .with_both("(received >= ? OR revision >= ?)", [&created, &first_on]);
            listing.page_of_some(db, &paging, MOST_EVENTS, |row| judge.explain(row))
        })
        .await
    }
}

struct Judge<'a> {
    db: Db<'a>,
    live: &'a Live,
    current: Arc<Rule>,
    revisions: HashMap<i64, Revision>,
}

struct Revision {
    /// `None` if the rule was off.
    version: Option<u32>,
    rule: Arc<Rule>,
    subject: String,
    switches: Switches,
}

impl Judge<'_> {
    fn explain(&mut self, row: &Row<'_>) -> Result<Option<TurnedAway>> {
        let (event, seq): (Event, i64) = (events::from_row(row)?, row.get("seq")?);
        let run = self.db.row(
            "SELECT outcome, version, reason, message FROM runs WHERE event = ? AND rule = ? AND parent IS NULL",
            &[&seq, &self.current.id],
            |run| match run.get(0)? {
                Outcome::Skipped => Ok(Some((run.get(1)?, Why::new(run.get(2)?, run.get::<String>(3)?)))),
                _ => Ok(None),
            },
        )?;
        let skipped = match run {
            Some(stored) => stored,
            None => self.revision(row.get("revision")?)?.judge(&event),
        };
        Ok(skipped.map(|(version, Why { reason, message, field })| TurnedAway {
            received: event.received.unwrap_or(event.time),
            event: event.id,
            source: event.source,
            version,
            outcome: Outcome::Skipped,
            reason,
            field,
            message,
        }))
    }

    fn revision(&mut self, id: i64) -> Result<&Revision> {
        let Self { db, live, current, revisions } = self;
        let vacant = match revisions.entry(id) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        let version = db.cell(
            "SELECT iif(ends <= ?2, NULL, version) FROM rule_spans WHERE rule = ?1 AND begins <= ?2
             ORDER BY begins DESC",
            &[&current.id, &id],
        )?;
        let on = version.map(|version| live.version(*db, &current.id, version)).transpose()?;
        let rule = on.map_or_else(|| current.clone(), |on| on.rule);
        let switches: Option<Json<Switches>> =
            db.cell("SELECT switches FROM revisions WHERE id = ?", &[&id])?;
        let (subject, switches) =
            (live.policy.subject(&rule), switches.map(|s| s.0).unwrap_or_default());
        Ok(vacant.insert(Revision { version, rule, subject, switches }))
    }
}

impl Revision {
    fn judge(&self, event: &Event) -> Option<(Option<u32>, Why)> {
        if !trigger_fits(&self.rule, &self.subject, event) {
            return None;
        }
        let why = match self.version {
            Some(_) => turn_away(&self.rule, event, &event.data.parse(), &self.switches)?,
            None => Why::new(Reason::RuleOff, "the rule was off"),
        };
        Some((self.version, why))
    }
}
