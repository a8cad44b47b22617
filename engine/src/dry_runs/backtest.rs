//! Stored events through the gate in simulated time.
//!
//! It reads on a connection of its own and keeps only what it reports, so a long history neither
//! holds up new events nor fills the memory.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Peekable;
use std::sync::Arc;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use nightdesk_mobile_schema::{Backtest, Basis, Day, Tally};
use nightdesk_rules::{Event, Outcome, Replay, Replayed, Rule, Settled, Time};
use serde_json::Value;

use super::comparison::{Comparer, Side};
use super::{Tried, trial};
use crate::engine::Engine;
use crate::error::Result;
use crate::events::{SELECT, from_row};
use crate::live::Live;
use crate::store::{Db, Json};

const NEVER_POLLED: &str = "no rule with this query was on in that time, so how often it would have run \
    cannot be known: test it without `since`, on the tickets that its query finds now";

impl Engine {
    pub(super) async fn backtest(
        &self,
        rule: Arc<Rule>,
        document: Value,
        since: Time,
        most: u32,
    ) -> Result<Tried> {
        let (live, now) = (self.live(), self.clock.now());
        self.read(move |db| {
            let unknowable = was_never_polled(db, &live, &rule, since)?;
            let mut on = live.rules.get(&rule.id).filter(|_| !unknowable);
            if let Some(version) = on.map(|on| on.version) {
                let same = crate::rules::is_saved_as(db, &rule.id, version, &document)?;
                on = on.filter(|_| !same);
            }
            let mut tested = Simulation::new(&live, &rule, since, now);
            let mut current = on.map(|on| Simulation::new(&live, &on.rule, since, now));
            let mut report = Report::new(&live.policy.zone, since, now, most as usize);
            let mut comparer = on.map(|on| Comparer::new(&live.policy, on, &rule));
            let mut note = |side, settled: Vec<Settled>| {
                for decision in settled.into_iter().filter(|decision| decision.line.time >= since) {
                    comparer.iter_mut().for_each(|comparer| comparer.add(side, &decision));
                    if side == Side::After {
                        report.add(decision);
                    }
                }
            };

            let kinds =
                tested.kinds.iter().chain(current.iter().flat_map(|current| &current.kinds));
            // What came just before is not reported, but its duplicates and throttles count.
            let warm_up = on.map(|on| on.rule.memory()).unwrap_or_default().max(rule.memory());
            for_each_event(db, kinds.cloned().collect(), since - warm_up, |event| {
                note(Side::After, tested.feed(&event));
                current.iter_mut().for_each(|current| note(Side::Before, current.feed(&event)));
                true
            })?;
            note(Side::After, tested.finish());
            current.into_iter().for_each(|current| note(Side::Before, current.finish()));

            let Report { total, days, newest, .. } = report;
            let (basis, what) = match &rule.trigger.schedule {
                Some(_) => (Basis::Schedule, "the times of its schedule"),
                None if live.policy.poll(&rule).is_some() => {
                    (Basis::History, "the events that rules with the same query got")
                }
                None => (Basis::History, "the stored events"),
            };
            let days = days
                .into_iter()
                .map(|(date, tally)| Day { date: date.to_string(), tally })
                .collect();
            Ok(Tried {
                basis,
                warning: unknowable.then(|| NEVER_POLLED.into()),
                on: format!("{what} since {since}"),
                items: newest
                    .into_values()
                    .map(|decision| trial(&rule, &live.policy, decision))
                    .collect(),
                backtest: Some(Backtest {
                    since,
                    total,
                    days,
                    against: comparer.map(Comparer::finish),
                }),
            })
        })
        .await
    }
}

fn was_never_polled(db: Db<'_>, live: &Live, rule: &Rule, since: Time) -> Result<bool> {
    let Some(poll) = live.policy.poll(rule).filter(|poll| !live.polls().contains(poll)) else {
        return Ok(false);
    };
    let any = "SELECT 1 FROM events WHERE type = ? AND coalesce(subject = ?, 1) AND received >= ?";
    Ok(!db.exists(any, &[&rule.trigger.kind, &poll.to_string(), &since])?)
}

/// Shows stored events to `each`, oldest first, for as long as it says true.
pub(super) fn for_each_event(
    db: Db<'_>,
    kinds: BTreeSet<String>,
    since: Time,
    mut each: impl FnMut(Arc<Event>) -> bool,
) -> Result<()> {
    let last_before = "SELECT seq FROM events WHERE received < ? ORDER BY seq DESC";
    let last_before: i64 = db.cell(last_before, &[&since])?.unwrap_or_default();
    let select = format!(
        "{SELECT} WHERE seq > ? AND +type IN (SELECT value FROM json_each(?)) ORDER BY seq"
    );
    db.visit(&select, &[&last_before, &Json(kinds)], |row| Ok(each(Arc::new(from_row(row)?))))
}

/// One version of the rule, among the other rules that use up the same limits.
struct Simulation<'a> {
    rule: &'a Rule,
    replay: Replay<'a>,
    kinds: BTreeSet<String>,
    /// A schedule has no history before it is on, but its times are known.
    ticks: Peekable<Box<dyn Iterator<Item = Event> + 'a>>,
}

impl<'a> Simulation<'a> {
    fn new(live: &'a Live, rule: &'a Arc<Rule>, since: Time, now: Time) -> Self {
        let others =
            live.rules.values().map(|on| on.rule.clone()).filter(|other| other.id != rule.id);
        let rivals: Vec<_> =
            others.filter(|other| rule.starts_tasks() && other.starts_tasks()).collect();
        let kinds = rivals.iter().chain([rule]).map(|one| one.trigger.kind.clone()).collect();
        let schedule = rule.trigger.schedule.iter();
        let fires = schedule
            .flat_map(move |schedule| schedule.fires_after(since, live.policy.zone_of(rule)));
        let ticks: Box<dyn Iterator<Item = Event>> = Box::new(
            fires.take_while(move |fire| fire.time <= now).map(|fire| fire.tick(&rule.id, false)),
        );
        Self {
            rule,
            replay: Replay::new(vec![rule.clone()], rivals, &live.policy),
            kinds,
            ticks: ticks.peekable(),
        }
    }

    fn feed(&mut self, event: &Arc<Event>) -> Vec<Settled> {
        let mut settled = self.tick_until(event.received);
        let own_tick = event.kind == "cron.tick"
            && !event.is_run_now()
            && event.subject.as_deref() == Some(&self.rule.id);
        if !own_tick {
            settled.extend(self.replay.feed(event));
        }
        settled
    }

    fn finish(mut self) -> Vec<Settled> {
        let mut settled = self.tick_until(None);
        settled.extend(self.replay.finish());
        settled
    }

    fn tick_until(&mut self, end: Option<Time>) -> Vec<Settled> {
        let mut settled = Vec::new();
        while let Some(tick) = self.ticks.next_if(|tick| end.is_none_or(|end| tick.time <= end)) {
            settled.extend(self.replay.feed(&Arc::new(tick)));
        }
        settled
    }
}

struct Report<'a> {
    zone: &'a TimeZone,
    total: Tally,
    days: BTreeMap<Date, Tally>,
    most: usize,
    newest: BTreeMap<u64, Settled>,
}

impl<'a> Report<'a> {
    fn new(zone: &'a TimeZone, since: Time, now: Time, most: usize) -> Self {
        let date = |time: Time| zone.to_datetime(time.timestamp()).date();
        let days = std::iter::successors(Some(date(since)), |day| day.tomorrow().ok());
        let days =
            days.take_while(|day| *day <= date(now)).map(|day| (day, Tally::default())).collect();
        Self { zone, total: Tally::default(), days, most, newest: BTreeMap::new() }
    }

    fn add(&mut self, decision: Settled) {
        let date = self.zone.to_datetime(decision.line.time.timestamp()).date();
        count(&mut self.total, &decision.line);
        count(self.days.entry(date).or_default(), &decision.line);
        self.newest.insert(decision.order, decision);
        if self.newest.len() > self.most {
            self.newest.pop_first();
        }
    }
}

pub(super) fn count(tally: &mut Tally, line: &Replayed) {
    tally.events += 1;
    match line.outcome {
        Outcome::Ran => tally.ran += 1,
        Outcome::Blocked => {
            tally.blocked += 1;
            tally.started_later += u32::from(line.started.is_some());
        }
        _ => tally.skipped += 1,
    }
    line.reason.into_iter().for_each(|reason| *tally.reasons.entry(reason).or_default() += 1);
}
