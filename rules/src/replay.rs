//! Events through the gate in simulated time, with nothing performed.
//!
//! A run ends at once, a task stays open, and nobody answers the Inbox.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::convert::Infallible;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::action::Action;
use crate::event::Event;
use crate::gate::{Case, History, Mark, MarkKind, Occasion, TaskAddress, Verdict, decide};
use crate::name::{ProjectName, RuleId};
use crate::outcome::{Outcome, Reason, Why};
use crate::policy::{Policy, trigger_fits};
use crate::preview::{PreviewedStep, preview};
use crate::rule::{Debounce, Rule, WhenBlocked};
use crate::selector::Scope;
use crate::time::Time;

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

pub struct Replay<'a> {
    policy: &'a Policy,
    /// Each with its subject, in the order of their ids.
    rules: Vec<(Arc<Rule>, String)>,
    now: Option<Time>,
    seen: HashSet<(String, String)>,
    past: Past,
    queues: BTreeMap<QueueId, Queue>,
    timers: BTreeSet<(Time, QueueId)>,
    lines: Vec<Replayed>,
}

/// The position of a rule, the occasion on which its runs come back, and their key or lane.
type QueueId = (usize, Occasion, String);

struct Queue {
    first: Time,
    due: Option<Time>,
    runs: VecDeque<Pending>,
}

#[derive(Clone)]
struct Pending {
    line: usize,
    event: Arc<Event>,
}

impl<'a> Replay<'a> {
    pub fn new(rules: impl IntoIterator<Item = Arc<Rule>>, policy: &'a Policy) -> Self {
        let with_subject = |rule: Arc<Rule>| (rule.clone(), policy.subject(&rule));
        let mut rules: Vec<_> = rules.into_iter().map(with_subject).collect();
        rules.sort_by(|left, right| left.0.id.cmp(&right.0.id));
        Self {
            policy,
            rules,
            now: None,
            seen: HashSet::new(),
            past: Past::default(),
            queues: BTreeMap::new(),
            timers: BTreeSet::new(),
            lines: Vec::new(),
        }
    }

    /// Decides the next event. A repeat is ignored.
    pub fn feed(&mut self, event: Event) {
        if !self.seen.insert((event.source.clone(), event.id.clone())) {
            return;
        }
        let arrived = event.received.unwrap_or(event.time);
        let now = self.now.map_or(arrived, |now| now.max(arrived));
        self.run_timers(now);
        self.now = Some(now);

        let event = Arc::new(event);
        let data = std::cell::LazyCell::new(|| event.data.parse());
        for position in 0..self.rules.len() {
            let (rule, subject) = &self.rules[position];
            if !trigger_fits(rule, subject, &event) {
                continue;
            }
            self.lines.push(Replayed {
                event: event.id.clone(),
                source: event.source.clone(),
                rule: rule.id.clone(),
                time: now,
                outcome: Outcome::Waiting,
                reason: None,
                field: None,
                message: None,
                started: None,
                actions: None,
            });
            let run = Pending { line: self.lines.len() - 1, event: event.clone() };
            self.judge(position, run, &data, Occasion::Arrived, now);
        }
    }

    /// Lets every wait end, and gives the decisions by event and then by rule.
    pub fn finish(mut self) -> Vec<Replayed> {
        // A block that no day lifts, like more tasks than a day allows, must not loop forever.
        self.run_timers(self.now.unwrap_or_default() + crate::time::Duration::days(366));
        self.lines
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
        run: Pending,
        data: &Value,
        occasion: Occasion,
        now: Time,
    ) {
        let rule = self.rules[position].0.clone();
        let case = Case { rule: &rule, event: &run.event, data, occasion, now };
        let Ok(decision) = decide(case, self.policy, &self.past);
        for Mark { kind, key, .. } in decision.marks {
            self.past.marks.entry((rule.id.clone(), kind, key)).or_default().push(now);
        }
        match decision.verdict {
            Verdict::Skip(why) => self.lines[run.line].end(Outcome::Skipped, why),
            Verdict::Debounce { key } => {
                let id = (position, Occasion::Settled, key);
                let mut first = now;
                if let Some(burst) = self.queues.get_mut(&id) {
                    first = burst.first;
                    for earlier in burst.runs.drain(..) {
                        self.lines[earlier.line]
                            .end(Outcome::Skipped, Debounce::replaced(&run.event));
                    }
                }
                let due = rule.debounce.as_ref().map(|debounce| debounce.settles(first, now));
                self.enqueue(id, run, now, due);
            }
            Verdict::Block(block) => {
                let waits =
                    rule.when_blocked == WhenBlocked::Wait && !block.why.reason.always_asks();
                self.lines[run.line].end(Outcome::Blocked, block.why);
                if waits {
                    let id = (position, Occasion::Lifted, block.lane);
                    let earlier = self.queues.get(&id).and_then(|queue| queue.due);
                    self.enqueue(id, run, now, earlier.into_iter().chain(block.lifts).min());
                }
            }
            Verdict::Start { .. } => {
                let me = self.policy.switches.me(&rule);
                let steps = preview(&rule, &rule.actions, Scope::of(data), me);
                self.past.start_tasks(&rule, &steps, now);
                let line = &mut self.lines[run.line];
                line.started = Some(now);
                line.actions = Some(steps.iter().map(PreviewedStep::to_json).collect());
                match line.message.as_mut() {
                    Some(blocked) => *blocked += &format!("; it waits, and starts at {now}"),
                    None => line.outcome = Outcome::Ran,
                }
            }
        }
    }

    fn enqueue(&mut self, id: QueueId, run: Pending, now: Time, due: Option<Time>) {
        let empty = || Queue { first: now, due: None, runs: VecDeque::new() };
        let queue = self.queues.entry(id.clone()).or_insert_with(empty);
        queue.runs.push_back(run);
        if let Some(old) = std::mem::replace(&mut queue.due, due) {
            self.timers.remove(&(old, id.clone()));
        }
        self.timers.extend(due.map(|due| (due, id)));
    }
}

impl Replayed {
    fn end(&mut self, outcome: Outcome, why: Why) {
        self.outcome = outcome;
        self.reason = Some(why.reason);
        self.field = why.field;
        self.message = Some(why.message);
    }
}

#[derive(Default)]
struct Past {
    /// Oldest first.
    marks: BTreeMap<(RuleId, MarkKind, String), Vec<Time>>,
    task_starts: Vec<Time>,
    open_keys: HashSet<(Option<ProjectName>, String)>,
    open_branches: HashSet<(Option<ProjectName>, String)>,
}

impl Past {
    fn start_tasks(&mut self, rule: &Rule, steps: &[PreviewedStep], now: Time) {
        for previewed in steps.iter().filter(|step| !step.passed_over) {
            let Action::TaskCreate(task) = &previewed.step.action else { continue };
            let address = TaskAddress::of(task, rule);
            if !task.only_follow_up && self.has_open_task(&address) == Ok(false) {
                let TaskAddress { project, key, branch } = address;
                self.task_starts.push(now);
                self.open_keys.extend(key.map(|key| (project.clone(), key)));
                self.open_branches.extend(branch.map(|branch| (project, branch)));
            }
        }
    }
}

impl History for Past {
    type Error = Infallible;

    fn marked_at(&self, rule: &RuleId, mark: &Mark, nth: u32) -> Result<Option<Time>, Infallible> {
        let made = self.marks.get(&(rule.clone(), mark.kind, mark.key.clone()));
        Ok(made.and_then(|times| times.iter().rev().nth(nth.saturating_sub(1) as usize)).copied())
    }

    fn is_working(&self, _: &RuleId) -> Result<bool, Infallible> {
        Ok(false)
    }

    fn has_open_task(&self, address: &TaskAddress) -> Result<bool, Infallible> {
        let among = |open: &HashSet<_>, name: &Option<String>| {
            name.clone().is_some_and(|name| open.contains(&(address.project.clone(), name)))
        };
        Ok(among(&self.open_keys, &address.key) || among(&self.open_branches, &address.branch))
    }

    fn tasks_since(&self, start: Time) -> Result<u32, Infallible> {
        let earlier = self.task_starts.partition_point(|started| *started < start);
        Ok(u32::try_from(self.task_starts.len() - earlier).unwrap_or(u32::MAX))
    }

    fn awaiting_review(&self) -> Result<u32, Infallible> {
        Ok(0)
    }
}
