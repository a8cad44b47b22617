//! Stopping runs, and picking them up after a restart.

use nightdesk_mobile_schema::{Run, RunId, StepState};
use nightdesk_rules::{Outcome, Reason, Time, Why};

use super::{RunRecord, StepEnd, StepRef, end_step};
use crate::actions::executor;
use crate::effects::{Effect, Order, Worker};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::store::Tx;
use crate::{holds, inbox, tasks};

impl Engine {
    /// Stops a run that is under way or waits to start, along with its command or its agent's turn.
    pub async fn cancel_run(&self, id: RunId) -> Result<Run> {
        self.write(move |tx| {
            if super::view(tx.db, id)?.outcome == Outcome::DryRun {
                return Err(Error::conflict(
                    format!("run {id} was a dry run"),
                    "there is nothing to cancel",
                ));
            }
            let mut run = tx.run(id)?;
            let why = Why::new(Reason::Stopped, "you cancelled it");
            if run.ended.is_none() {
                run.cancel(tx, why)?;
            } else if run.outcome == Outcome::Ran && tasks::drop_prompts_of(tx, id)? {
                run.end(tx, Outcome::Cancelled, Some(why))?;
            } else {
                let message = format!("run {id} has ended, with the outcome `{}`", run.outcome);
                return Err(Error::conflict(message, "there is nothing to cancel"));
            }
            super::view(tx.db, id)
        })
        .await
    }
}

impl RunRecord {
    pub fn cancel(&mut self, tx: &mut Tx<'_>, why: Why) -> Result<()> {
        let mut cancelled = None;
        for (position, record) in (0..).zip(&mut self.progress.steps) {
            if record.is_under_way() {
                (record.state, record.ended) = (StepState::Cancelled, Some(tx.now));
                let worker = Worker::Step(*cancelled.insert(StepRef { run: self.id, position }));
                tx.after_commit(Effect::Tell(worker, Order::Stop));
            }
        }
        let (item, hold) = (self.item, self.hold);
        self.end(tx, Outcome::Cancelled, Some(why.clone()))?;
        tasks::drop_prompts_of(tx, self.id)?;
        if let Some(step) = cancelled
            && let Some(executor) =
                self.action(step.position).and_then(|action| executor(&tx.live, &self.rule, action))
        {
            executor.cancelled(tx, step, &why)?;
        }
        tasks::fill_slots(tx)?;
        hold.map_or(Ok(()), |hold| holds::drop_if_empty(tx, hold))?;
        item.map_or(Ok(()), |item| inbox::run_left(tx, item, "its run was cancelled"))
    }
}

/// The steps that were being performed when the daemon stopped, and whether each is in doubt.
pub(crate) fn cut_short(tx: &Tx<'_>) -> Result<Vec<(StepRef, bool)>> {
    let running = "SELECT id FROM runs INDEXED BY runs_unfinished
                   WHERE outcome IN ('running', 'waiting') AND outcome = 'running' ORDER BY id";
    let mut steps = Vec::new();
    for run in tx.db.cells(running, &[])? {
        let record = tx.run(run)?;
        let planned = record
            .plan(&record.rule)
            .iter()
            .map(|step| executor(&tx.live, &record.rule, &step.action));
        for (position, (step, executor)) in (0..).zip(record.progress.steps.iter().zip(planned)) {
            let is_in_doubt =
                step.state == StepState::Running && !executor.is_some_and(|one| one.can_repeat());
            steps.extend(step.is_under_way().then_some((StepRef { run, position }, is_in_doubt)));
        }
    }
    Ok(steps)
}

pub(crate) fn recover(tx: &mut Tx<'_>, steps: Vec<(StepRef, bool)>) -> Result<()> {
    for (step, is_in_doubt) in steps {
        if is_in_doubt {
            end_step(tx, step, StepEnd::interrupted())?;
        } else {
            tx.after_commit(Effect::Perform(step));
        }
    }
    Ok(())
}

/// Puts a step that waits for something outside aside, to be performed again at `time`.
pub(crate) fn look_again(
    tx: &mut Tx<'_>,
    step: StepRef,
    time: Time,
    why: Why,
    memo: Option<serde_json::Value>,
) -> Result<()> {
    let mut run = tx.run(step.run)?;
    let Some(record) = run.record(step.position).filter(|record| record.is_under_way()) else {
        return Ok(());
    };
    (record.state, record.memo) = (StepState::Waiting, memo);
    run.set(Outcome::Waiting, Some(why));
    run.save(tx)?;
    tx.db.run("UPDATE runs SET resumes = ? WHERE id = ?", &[&time, &step.run])?;
    tx.wake_at(time);
    tasks::fill_slots(tx)
}

pub(crate) fn resume_due(tx: &mut Tx<'_>) -> Result<()> {
    for id in
        tx.db.cells("UPDATE runs SET resumes = NULL WHERE resumes <= ? RETURNING id", &[&tx.now])?
    {
        let mut run = tx.run(id)?;
        let waiting = (0..)
            .zip(&mut run.progress.steps)
            .find(|(_, record)| record.state == StepState::Waiting);
        let Some((position, record)) = waiting else { continue };
        // Queued, since a crash from here on leaves nothing in doubt.
        (record.state, run.outcome) = (StepState::Queued, Outcome::Running);
        run.save(tx)?;
        tx.after_commit(Effect::Perform(StepRef { run: id, position }));
    }
    let next = tx.db.cell("SELECT min(resumes) FROM runs WHERE resumes NOT NULL", &[])?;
    next.into_iter().for_each(|time| tx.wake_at(time));
    Ok(())
}

impl StepEnd {
    pub fn interrupted() -> Self {
        let message = "the daemon stopped while this step ran, so it may or may not have had its \
                       effect: look, and accept to run it again";
        Self::failed(Reason::Interrupted, message)
    }
}
