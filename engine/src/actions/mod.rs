//! What each action does. A new one implements [`Executor`] and gets a line in [`executor`].

mod agent;
mod command;
mod person;
mod pull_request;
mod slack;

use futures_util::future::BoxFuture;
use nightdesk_mobile_schema::StepState;
use nightdesk_rules::{Action, Problem, Rule, Why};

use crate::config::{Config, Project};
use crate::effects::Orders;
use crate::engine::Engine;
use crate::error::Result;
use crate::live::Live;
use crate::runs::{RunRecord, StepEnd, StepRef, end_step};
use crate::store::Tx;

pub(crate) fn executor<'a>(
    live: &Live,
    rule: &Rule,
    action: &'a Action,
) -> Option<&'a dyn Executor> {
    Some(match action {
        Action::TaskCreate(action) => action,
        Action::PaneSend(action) => action,
        Action::Run(action) => action,
        Action::Push(action) => action,
        Action::InboxPropose(action) => action,
        Action::Ask(action) => action,
        Action::BoardAdd(action) => action,
        Action::PrOpen(action) => action,
        Action::SlackReply(action) => action,
        Action::Steward | Action::Playbook(_) | Action::Review(_) => {
            live.extension.executor(rule, action)?
        }
    })
}

pub trait Executor: Sync {
    /// What in the settings keeps the action from running. The place is one of its keys.
    fn obstacle(&self, _action: &Action, _rule: &Rule, _config: &Config) -> Option<Problem> {
        None
    }

    /// Runs in the commit that reaches the step, so it must not wait for anything.
    fn begin(&self, tx: &mut Tx<'_>, run: &mut RunRecord, position: u32) -> Result<Begun>;

    /// Whether performing it twice does no more than once, so that a crash leaves nothing in doubt.
    fn can_repeat(&self) -> bool {
        false
    }

    /// Does the work outside the daemon, after `begin` gave [`Begun::ToPerform`].
    ///
    /// After a crash it is called again, unless it got as far as [`Performance::commit_to_it`].
    /// It gives `None` if it was told to stop before then.
    fn perform<'a>(&'a self, _: &'a mut Performance) -> BoxFuture<'a, Result<Option<StepEnd>>> {
        Box::pin(async { Ok(None) })
    }

    /// Runs in the commit that cancels the step.
    fn cancelled(&self, _: &mut Tx<'_>, _step: StepRef, _why: &Why) -> Result<()> {
        Ok(())
    }
}

pub enum Begun {
    Ended(StepEnd),
    PassedOver(String),
    /// Somebody else calls [`end_step`].
    Waiting(Why),
    ToPerform,
}

impl From<StepEnd> for Begun {
    fn from(end: StepEnd) -> Self {
        Self::Ended(end)
    }
}

impl From<Why> for Begun {
    fn from(failure: Why) -> Self {
        Self::Ended(failure.into())
    }
}

pub struct Performance {
    pub engine: Engine,
    pub run: RunRecord,
    pub step: StepRef,
    pub(crate) orders: Orders,
}

impl Performance {
    /// Records that what cannot be undone is about to happen. Gives false if it is not to.
    pub async fn commit_to_it(&self) -> Result<bool> {
        let step = self.step;
        let stopping = self.engine.stopping.clone();
        self.engine
            .persist(move |tx| {
                let mut run = tx.run(step.run)?;
                match run.record(step.position).filter(|_| !stopping.is_cancelled()) {
                    Some(record) if record.state == StepState::Queued => {
                        record.state = StepState::Running;
                        // A step that looks again keeps the time of its first look.
                        if record.memo.is_none() {
                            record.started = Some(tx.now);
                        }
                        run.save(tx).map(|()| true)
                    }
                    _ => Ok(false),
                }
            })
            .await
    }

    /// Gives `None` if the step is told to stop first.
    pub async fn unless_stopped<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            done = work => Some(done),
            () = self.orders.stop() => None,
        }
    }
}

/// Performs a queued step, and takes its run on.
pub(crate) async fn perform(engine: Engine, step: StepRef, orders: Orders) -> Result<()> {
    let mut run = engine.persist(move |tx| tx.run(step.run)).await?;
    // It may have been cancelled while it waited for its turn.
    if !run.record(step.position).is_some_and(|record| record.is_under_way()) {
        return Ok(());
    }
    let rule = run.rule.clone();
    let planned = run.plan(&rule).get(step.position as usize);
    let Some(executor) = planned.and_then(|step| executor(&engine.live(), &rule, &step.action))
    else {
        return Ok(());
    };
    let mut performance = Performance { engine: engine.clone(), run, step, orders };
    match executor.perform(&mut performance).await? {
        Some(end) => engine.persist(move |tx| end_step(tx, step, end.clone()).map(drop)).await,
        None => Ok(()),
    }
}

/// The rule's project, which may have left the settings since the rule went on.
pub(crate) fn project_of<'a>(rule: &Rule, config: &'a Config) -> Result<&'a Project, Why> {
    config.project_to_work_in(rule.project.as_ref())
}
