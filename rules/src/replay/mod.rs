//! Events through the gate in simulated time, with nothing performed.
//!
//! A run ends at once, a task stays open, and nobody answers the Inbox.

mod past;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::past::Past;
use crate::event::Event;
use crate::gate::{Case, Occasion, Verdict, decide, place};
use crate::name::RuleId;
use crate::outcome::{Outcome, Reason, Why};
use crate::policy::{Policy, trigger_fits};
use crate::preview::{PreviewedStep, preview};
use crate::rule::{Debounce, Rule, WhenBlocked};
use crate::ruleset::RuleSet;
use crate::selector::Scope;
use crate::time::{Duration, Time};

/// What one rule would do with one event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Replayed {
    /// The event's id.
    pub event: String,
    pub source: String,
    pub rule: RuleId,
    /// The gate's clock when the event arrived.
    pub time: Time,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    /// For `condition`: the first top-level key that failed.
    pub field: Option<String>,
    pub message: Option<String>,
    /// When it would start. A blocked run has this too if it waits and the block lifts.
    pub started: Option<Time>,
    /// The steps with their templates filled in, if it would start.
    #[schema(value_type = Option<Vec<Object>>)]
    pub actions: Option<Vec<Value>>,
}

/// A decision that nothing later can change. One that waited comes after those of later events.
#[derive(Debug, Clone)]
pub struct Settled {
    /// Rises with the order of the events, and for one event with the rules' ids.
    pub order: u64,
    pub event: Arc<Event>,
    pub line: Replayed,
}

/// Every decision for `events`, by event and then by rule. A repeated event is ignored.
pub fn replay(rules: Vec<Arc<Rule>>, policy: &Policy, events: Vec<Event>) -> Vec<Replayed> {
    let mut replay = Replay::new(rules, Vec::new(), policy);
    let (mut seen, mut settled) = (HashSet::new(), Vec::new());
    for event in events.into_iter().filter(|new| seen.insert((new.source.clone(), new.id.clone())))
    {
        settled.extend(replay.feed(&Arc::new(event)));
    }
    settled.extend(replay.finish());
    settled.sort_by_key(|decision| decision.order);
    settled.into_iter().map(|decision| decision.line).collect()
}

pub struct Replay<'a> {
    policy: &'a Policy,
    /// In the order of their ids.
    rules: Vec<Entrant>,
    watched: Vec<usize>,
    background: RuleSet,
    now: Option<Time>,
    runs: u64,
    past: Past,
    queues: BTreeMap<QueueId, Queue>,
    timers: BTreeSet<(Time, QueueId)>,
    settled: Vec<Settled>,
}

struct Entrant {
    rule: Arc<Rule>,
    subject: String,
    watched: bool,
}

/// The position of a rule, the occasion on which its runs come back, and their key or lane.
type QueueId = (usize, Occasion, String);

struct Queue {
    first: Time,
    due: Option<Time>,
    runs: VecDeque<Settled>,
}

impl<'a> Replay<'a> {
    /// It reports on the `watched` rules. Those in the `background` only use up shared limits.
    pub fn new(watched: Vec<Arc<Rule>>, background: Vec<Arc<Rule>>, policy: &'a Policy) -> Self {
        let enter = |watched| {
            move |rule: &Arc<Rule>| Entrant {
                subject: policy.subject(rule),
                rule: rule.clone(),
                watched,
            }
        };
        let mut rules: Vec<_> =
            watched.iter().map(enter(true)).chain(background.iter().map(enter(false))).collect();
        rules.sort_by(|left, right| left.rule.id.cmp(&right.rule.id));
        Self {
            policy,
            watched: (0..rules.len()).filter(|&position| rules[position].watched).collect(),
            rules,
            background: RuleSet::new(background, policy),
            now: None,
            runs: 0,
            past: Past::default(),
            queues: BTreeMap::new(),
            timers: BTreeSet::new(),
            settled: Vec::new(),
        }
    }

    /// Decides the next event, and gives the decisions that are final by now.
    pub fn feed(&mut self, event: &Arc<Event>) -> Vec<Settled> {
        let arrived = event.received.unwrap_or(event.time);
        let now = self.now.map_or(arrived, |now| now.max(arrived));
        self.run_timers(now);
        self.now = Some(now);

        let data = LazyCell::new(|| event.data.parse());
        for position in self.fitting(event) {
            let line = Replayed {
                event: event.id.clone(),
                source: event.source.clone(),
                rule: self.rules[position].rule.id.clone(),
                time: now,
                outcome: Outcome::Waiting,
                reason: None,
                field: None,
                message: None,
                started: None,
                actions: None,
            };
            self.runs += 1;
            let run = Settled { order: self.runs, event: event.clone(), line };
            self.judge(position, run, &data, Occasion::Arrived, now);
        }
        std::mem::take(&mut self.settled)
    }

    /// Lets every wait end, and gives the remaining decisions.
    pub fn finish(mut self) -> Vec<Settled> {
        // A block that no day lifts, like more tasks than a day allows, must not loop forever.
        self.run_timers(self.now.unwrap_or_default() + Duration::days(366));
        for ((position, ..), queue) in std::mem::take(&mut self.queues) {
            queue.runs.into_iter().for_each(|run| self.settle(position, run));
        }
        self.settled
    }

    fn fitting(&self, event: &Event) -> Vec<usize> {
        let position_of = |id: &str| self.rules.binary_search_by(|one| (*one.rule.id).cmp(id)).ok();
        let mut positions = self.watched.clone();
        if event.is_run_now() {
            positions = event.subject.as_deref().and_then(position_of).into_iter().collect();
        } else {
            positions
                .extend(self.background.matching(event).filter_map(|rule| position_of(&rule.id)));
        }
        positions.retain(|&at| trigger_fits(&self.rules[at].rule, &self.rules[at].subject, event));
        positions.sort_unstable();
        positions
    }

    fn run_timers(&mut self, until: Time) {
        while self.timers.first().is_some_and(|(due, _)| *due <= until) {
            let Some((now, id)) = self.timers.pop_first() else { return };
            let Some(mut queue) = self.queues.remove(&id) else { continue };
            while let Some(run) = queue.runs.pop_front() {
                let data = run.event.data.parse();
                self.judge(id.0, run, &data, id.1, now);
                if let Some(still_blocked) = self.queues.get_mut(&id) {
                    still_blocked.runs.drain(..).for_each(|run| queue.runs.push_front(run));
                    still_blocked.runs = queue.runs;
                    break;
                }
            }
        }
    }

    fn judge(
        &mut self,
        position: usize,
        mut run: Settled,
        data: &Value,
        occasion: Occasion,
        now: Time,
    ) {
        let Ok(rule) = place(&self.rules[position].rule, data, self.policy, &self.past);
        let case = Case { rule: &rule, event: &run.event, data, occasion, now };
        let Ok(decision) = decide(case, self.policy, &self.past);
        self.past.remember(&rule, decision.marks, now);
        match decision.verdict {
            Verdict::Skip(why) => run.line.set(Outcome::Skipped, why),
            Verdict::Debounce { key } => return self.debounce(position, key, run, now),
            Verdict::Block(block) => {
                let waits =
                    rule.when_blocked == WhenBlocked::Wait && !block.why.reason.always_asks();
                run.line.set(Outcome::Blocked, block.why);
                if waits {
                    let id = (position, Occasion::Lifted, block.lane);
                    let earlier = self.queues.get(&id).and_then(|queue| queue.due);
                    return self.enqueue(
                        id,
                        run,
                        now,
                        earlier.into_iter().chain(block.lifts).min(),
                    );
                }
            }
            Verdict::Start { .. } => {
                let steps =
                    preview(&rule, &rule.actions, Scope::of(data), self.policy.switches.me(&rule));
                self.past.start_tasks(case, &steps, self.policy);
                let line = &mut run.line;
                line.started = Some(now);
                line.actions = Some(steps.iter().map(PreviewedStep::to_json).collect());
                match line.message.as_mut() {
                    Some(blocked) => *blocked += &format!("; it waits, and starts at {now}"),
                    None => line.outcome = Outcome::Ran,
                }
            }
        }
        self.settle(position, run);
    }

    fn debounce(&mut self, position: usize, key: String, run: Settled, now: Time) {
        let id = (position, Occasion::Settled, key);
        let burst = self.queues.get_mut(&id).map(|burst| (burst.first, burst.runs.pop_front()));
        let (first, earlier) = burst.unwrap_or((now, None));
        if let Some(mut earlier) = earlier {
            earlier.line.set(Outcome::Skipped, Debounce::replaced(&run.event));
            self.settle(position, earlier);
        }
        let due = self.rules[position]
            .rule
            .debounce
            .as_ref()
            .map(|debounce| debounce.settles(first, now));
        self.enqueue(id, run, now, due);
    }

    fn enqueue(&mut self, id: QueueId, run: Settled, now: Time, due: Option<Time>) {
        let empty = || Queue { first: now, due: None, runs: VecDeque::new() };
        let queue = self.queues.entry(id.clone()).or_insert_with(empty);
        // By arrival, as the engine has them: a debounce can bring an earlier event here later.
        let place = queue.runs.partition_point(|earlier| earlier.order < run.order);
        queue.runs.insert(place, run);
        if let Some(old) = std::mem::replace(&mut queue.due, due) {
            self.timers.remove(&(old, id.clone()));
        }
        self.timers.extend(due.map(|due| (due, id)));
    }

    fn settle(&mut self, position: usize, run: Settled) {
        if self.rules[position].watched {
            self.settled.push(run);
        }
    }
}

impl Replayed {
    fn set(&mut self, outcome: Outcome, why: Why) {
        self.outcome = outcome;
        self.reason = Some(why.reason);
        self.field = why.field;
        self.message = Some(why.message);
    }
}
