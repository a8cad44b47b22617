//! What a backtest's rule does differently from the version that is on.

use std::collections::{BTreeMap, HashMap};

use nightdesk_mobile_schema::{Comparison, Difference, Tally};
use nightdesk_rules::{Policy, Replayed, Rule, Settled, Time, trigger_fits};

use super::backtest::count;
use crate::live::Versioned;

const EXAMPLES: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    /// The version that is on.
    Before,
    After,
}

pub(super) struct Comparer<'a> {
    before: (&'a Rule, String),
    after: (&'a Rule, String),
    /// Decisions on an event that the other side has yet to settle.
    unpaired: HashMap<(String, String), (Side, Replayed)>,
    found: Comparison,
    examples: BTreeMap<(Time, u64), Difference>,
    differences: u64,
}

impl<'a> Comparer<'a> {
    pub fn new(policy: &Policy, on: &'a Versioned, tested: &'a Rule) -> Self {
        let found = Comparison {
            version: on.version,
            total: Tally::default(),
            newly_run: 0,
            no_longer_run: 0,
            run_differently: 0,
            examples: Vec::new(),
        };
        Self {
            before: (&on.rule, policy.subject(&on.rule)),
            after: (tested, policy.subject(tested)),
            unpaired: HashMap::new(),
            found,
            examples: BTreeMap::new(),
            differences: 0,
        }
    }

    pub fn add(&mut self, side: Side, Settled { event, line, .. }: &Settled) {
        if side == Side::Before {
            count(&mut self.found.total, line);
        }
        let (other, subject) = if side == Side::Before { &self.after } else { &self.before };
        if !trigger_fits(other, subject, event) {
            return self.compare(side, line, None);
        }
        let key = (event.source.clone(), event.id.clone());
        match self.unpaired.remove(&key) {
            Some((_, theirs)) => self.compare(side, line, Some(&theirs)),
            None => drop(self.unpaired.insert(key, (side, line.clone()))),
        }
    }

    pub fn finish(mut self) -> Comparison {
        // A time that only one of two schedules has.
        for (side, line) in std::mem::take(&mut self.unpaired).into_values() {
            self.compare(side, &line, None);
        }
        Comparison { examples: self.examples.into_values().collect(), ..self.found }
    }

    fn compare(&mut self, side: Side, ours: &Replayed, theirs: Option<&Replayed>) {
        let (before, after) =
            if side == Side::Before { (Some(ours), theirs) } else { (theirs, Some(ours)) };
        match [before, after].map(|line| line.and_then(|line| line.actions.as_ref())) {
            [None, Some(_)] => self.found.newly_run += 1,
            [Some(_), None] => self.found.no_longer_run += 1,
            [old, new] if old != new => self.found.run_differently += 1,
            _ if before.map(|line| line.reason) != after.map(|line| line.reason) => {}
            _ => return,
        }
        let (event, source, time) = (ours.event.clone(), ours.source.clone(), ours.time);
        self.differences += 1;
        let example =
            Difference { event, source, time, before: before.cloned(), after: after.cloned() };
        self.examples.insert((time, self.differences), example);
        if self.examples.len() > EXAMPLES {
            self.examples.pop_first();
        }
    }
}
