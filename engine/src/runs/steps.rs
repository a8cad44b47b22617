//! Taking a run through its steps.
//!
//! Steps that only change the database happen in the commit that reaches them, and so exactly once.

use nightdesk_mobile_schema::{RunId, StepState};
use nightdesk_rules::{Outcome, Reason, Step, Why};

use super::{Go, Progress, RunRecord, StepRecord};
use crate::actions::{Begun, executor};
use crate::effects::Effect;
use crate::error::{Error, Result};
use crate::store::Tx;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct StepRef {
    pub run: RunId,
    pub position: u32,
}

#[derive(Debug, Clone, Default)]
pub struct StepEnd {
    pub value: Option<String>,
    pub exit_code: Option<i32>,
    /// What it did.
    pub message: Option<String>,
    pub failure: Option<Why>,
    pub(crate) then: Then,
}

/// What the run does after a step that is done.
#[derive(Debug, Clone, Default)]
pub(crate) enum Then {
    #[default]
    GoOn,
    /// It stops at a limit, and goes on with the next step if a person says so.
    Halt(Why),
    /// There is nothing for the later steps to do.
    End,
}

impl StepEnd {
    pub fn giving(value: impl Into<String>) -> Self {
        Self { value: Some(value.into()), ..Self::default() }
    }

    pub fn saying(message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..Self::default() }
    }

    pub fn telling(self, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    pub fn failed(reason: Reason, message: impl Into<String>) -> Self {
        Why::new(reason, message).into()
    }
}

impl From<Why> for StepEnd {
    fn from(why: Why) -> Self {
        Self { failure: Some(why), ..Self::default() }
    }
}

impl StepRecord {
    fn pending(step: &Step) -> Self {
        Self {
            kind: step.action.name().to_owned(),
            state: StepState::Pending,
            value: None,
            message: None,
            reason: None,
            task: None,
            memo: None,
            started: None,
            ended: None,
        }
    }

    pub(crate) fn is_under_way(&self) -> bool {
        matches!(self.state, StepState::Queued | StepState::Running | StepState::Waiting)
    }

    /// Whether the run is past it. `continue_on_failure` is for a step that had its try: one that
    /// could not begin, met a limit, or may or may not have happened, is always for a person.
    fn is_behind(&self, step: &Step) -> bool {
        use Reason::{AgentMissing, Interrupted, Settings, Worktree};
        match (self.state, self.reason) {
            (StepState::Done | StepState::PassedOver, _) => true,
            (StepState::Failed, Some(Interrupted | Worktree | Settings | AgentMissing)) => false,
            (StepState::Failed, Some(reason)) if reason.is_limit() => false,
            (StepState::Failed, _) => step.continue_on_failure,
            _ => false,
        }
    }
}

impl RunRecord {
    pub(crate) fn start(&mut self, tx: &mut Tx<'_>) -> Result<()> {
        self.progress.steps = self.plan(&self.rule).iter().map(StepRecord::pending).collect();
        (self.started, self.ended) = (Some(tx.now), None);
        self.advance(tx)
    }

    /// Runs the step that failed again. Steps that were done stay done.
    pub(crate) fn retry(&mut self, tx: &mut Tx<'_>) -> Result<()> {
        let rule = self.rule.clone();
        for (step, record) in self.plan(&rule).iter().zip(&mut self.progress.steps) {
            if record.state == StepState::Failed && !record.is_behind(step) {
                *record = StepRecord { task: record.task, ..StepRecord::pending(step) };
            }
        }
        (self.item, self.ended) = (None, None);
        self.advance(tx)
    }

    /// Starts a run that takes only this step again, as the rule has it now, with what the steps
    /// before it gave. `None` if the rule has no such step there any more.
    pub fn repeat_step(&self, tx: &mut Tx<'_>, position: u32) -> Result<Option<RunId>> {
        let id = &self.rule.id;
        let number = match crate::rules::find(tx.db, id)? {
            Some(head) => head.version,
            None if crate::rules::built_in::is_one(id) => self.version,
            None => {
                return Err(Error::conflict(
                    format!("the rule `{id}` was removed"),
                    "restore it first",
                ));
            }
        };
        let version = tx.live.version(tx.db, id, number)?;
        let rule = version.rule.clone();
        let kind = self.plan(&rule).get(position as usize).map(|step| step.action.name());
        if kind != self.action(position).map(|action| action.name()) {
            return Ok(None);
        }
        let mut again = Self::create(tx, version, self.event.clone(), Some(self.id))?;
        let Progress { proposal, given, has_read_outsiders, .. } = self.progress.clone();
        let steps = (0..).zip(self.plan(&rule)).map(|(at, step)| StepRecord {
            state: if at == position { StepState::Pending } else { StepState::PassedOver },
            ..StepRecord::pending(step)
        });
        let (steps, go) = (steps.collect(), Some(Go::default()));
        again.progress =
            Progress { proposal, given, has_read_outsiders, steps, go, ..again.progress };
        if let Some(project) = self.progress.project.clone().filter(|_| again.rule.is_unplaced()) {
            again.place_in(project);
        }
        again.started = Some(tx.now);
        again.advance(tx).map(|()| Some(again.id))
    }

    /// The steps that it has yet to get past.
    pub(crate) fn remaining(&self) -> Vec<Step> {
        let records = self.progress.steps.iter().map(Some).chain(std::iter::repeat(None));
        let steps = self.plan(&self.rule).iter().zip(records);
        let ahead = steps.filter(|(step, record)| !record.is_some_and(|r| r.is_behind(step)));
        ahead.map(|(step, _)| step.clone()).collect()
    }

    pub(crate) fn record(&mut self, position: u32) -> Option<&mut StepRecord> {
        self.progress.steps.get_mut(position as usize)
    }

    /// Goes on until a step must wait, or the run ends. No step may be under way.
    fn advance(&mut self, tx: &mut Tx<'_>) -> Result<()> {
        let rule = self.rule.clone();
        for (position, step) in (0..).zip(self.plan(&rule)) {
            if self.record(position).is_some_and(|record| record.state == StepState::Pending) {
                self.begin(tx, position, step)?;
            }
            match self.record(position) {
                Some(record) if record.is_under_way() => return self.save(tx),
                Some(record) if !record.is_behind(step) => {
                    let message = record.message.clone().unwrap_or_default();
                    let why = record.reason.map(|reason| Why::new(reason, message));
                    return self.end(tx, Outcome::Failed, why);
                }
                _ => {}
            }
        }
        self.end(tx, Outcome::Ran, None)
    }

    fn begin(&mut self, tx: &mut Tx<'_>, position: u32, step: &Step) -> Result<()> {
        let begun = if !step.only_if.hold(self.scope(), tx.live.policy.switches.me(&self.rule)) {
            Begun::PassedOver("its `if` does not hold".into())
        } else if let Some(worktree) = self.worktree
            && let Some(why) = crate::guardrails::changes(tx, self, worktree)?
        {
            why.into()
        } else if let Some(executor) = executor(&tx.live, &self.rule, &step.action) {
            executor.begin(tx, self, position)?
        } else {
            let message = format!("this version cannot run `{}`", step.action.name());
            StepEnd::failed(Reason::Settings, message).into()
        };
        self.record_begun(tx, position, begun);
        Ok(())
    }

    fn record_begun(&mut self, tx: &mut Tx<'_>, position: u32, begun: Begun) {
        let (state, message) = match begun {
            Begun::Ended(end) => return self.record_end(tx, position, end),
            Begun::PassedOver(message) => (StepState::PassedOver, Some(message)),
            Begun::Waiting(why) => {
                self.set(Outcome::Waiting, Some(why));
                (StepState::Waiting, None)
            }
            Begun::ToPerform => {
                self.set(Outcome::Running, None);
                tx.tally.steps_queued += 1;
                tx.after_commit(Effect::Perform(StepRef { run: self.id, position }));
                (StepState::Queued, None)
            }
        };
        if let Some(record) = self.record(position) {
            (record.state, record.message) = (state, message);
            record.started = (state != StepState::PassedOver).then_some(tx.now);
        }
    }

    fn record_end(&mut self, tx: &Tx<'_>, position: u32, end: StepEnd) {
        let step = self.plan(&self.rule).get(position as usize);
        if let Some(name) = step.and_then(|step| step.gives.clone()) {
            let given = &mut self.progress.given;
            given.extend(end.exit_code.map(|code| (format!("{name}_exit"), code.into())));
            given.insert(name, end.value.clone().unwrap_or_default().into());
        }
        let Some(record) = self.record(position) else { return };
        record.state = if end.failure.is_some() { StepState::Failed } else { StepState::Done };
        record.reason = end.failure.as_ref().map(|why| why.reason);
        record.message = end.failure.map(|why| why.message).or(end.message);
        record.value = end.value;
        record.started.get_or_insert(tx.now);
        record.ended = Some(tx.now);
    }
}

/// Lets a step that is under way say anew what it does or waits for.
pub(crate) fn begin_again(
    tx: &mut Tx<'_>,
    step: StepRef,
    begin: impl FnOnce(&mut Tx<'_>, &mut RunRecord) -> Result<Begun>,
) -> Result<()> {
    let mut run = tx.run(step.run)?;
    if !run.record(step.position).is_some_and(|record| record.is_under_way()) {
        return Ok(());
    }
    run.item = None;
    let begun = begin(tx, &mut run)?;
    run.record_begun(tx, step.position, begun);
    run.advance(tx)
}

/// Ends a step that is under way, and takes its run on. Gives the run, unless the step was over.
pub(crate) fn end_step(
    tx: &mut Tx<'_>,
    step: StepRef,
    mut end: StepEnd,
) -> Result<Option<RunRecord>> {
    let mut run = tx.run(step.run)?;
    if !run.record(step.position).is_some_and(|record| record.is_under_way()) {
        return Ok(None);
    }
    run.item = None;

    let then = std::mem::take(&mut end.then);
    run.record_end(tx, step.position, end);
    match then {
        Then::GoOn => run.advance(tx)?,
        Then::Halt(why) => run.end(tx, Outcome::Failed, Some(why))?,
        Then::End => {
            let later =
                run.progress.steps.iter_mut().filter(|record| record.state == StepState::Pending);
            later.for_each(|record| record.state = StepState::PassedOver);
            run.advance(tx)?;
        }
    }
    crate::tasks::fill_slots(tx)?;
    Ok(Some(run))
}

/// Fails the step whose agent failed, also if the run did not wait for it and has ended.
/// Gives whether the run has failed for it, so that the person has been told.
pub(crate) fn blame(tx: &mut Tx<'_>, step: StepRef, why: Why) -> Result<bool> {
    if let Some(run) = end_step(tx, step, why.clone().into())? {
        return Ok(run.why == Some(why));
    }
    let mut run = tx.run(step.run)?;
    let planned = run.plan(&run.rule).get(step.position as usize);
    if run.outcome != Outcome::Ran
        || planned.is_none_or(|step| step.continue_on_failure && !why.reason.is_limit())
    {
        return Ok(false);
    }
    run.record_end(tx, step.position, why.clone().into());
    run.end(tx, Outcome::Failed, Some(why))?;
    Ok(true)
}
