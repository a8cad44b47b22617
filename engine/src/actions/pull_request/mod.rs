//! The `pr.open` action. Each look starts from what the remote and the forge have, so it can be
//! repeated after a crash or an outage.

mod merge;
mod open;

use futures_util::future::BoxFuture;
use nightdesk_connectors::{Failure, Pull, Reset};
use nightdesk_local::GitError;
use nightdesk_rules::action::PrOpen;
use nightdesk_rules::{Action, Duration, Invalid, Problem, Reason, Rule, Time, Why};
use serde::{Deserialize, Serialize};

use super::{Begun, Executor, Performance, project_of};
use crate::config::Config;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::forges;
use crate::runs::{self, RunRecord, StepEnd, StepRef, Then};
use crate::store::Tx;
use crate::worktrees::{self, Current, WorktreeError, WorktreeId};

const LONGEST_OUTAGE: Duration = Duration::hours(1);

/// What is kept from one look to the next.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Memo {
    /// The commit that the steps before left, and the only one that this step publishes.
    commit: Option<String>,
    /// A signed copy of that commit, which is about to take its place.
    signed: Option<String>,
    /// Once it is open: the pull request, the default branch, and when.
    opened: Option<(u64, String, Time)>,
    /// The checks that were green at the last look, if all were.
    green: Vec<String>,
    /// What is said of files that are not committed.
    left_out: String,
    unavailable_since: Option<Time>,
}

/// Why a look did not end with the step done.
enum Setback {
    Failed(Why),
    Waits(String),
    /// With the end of a rate limit.
    Unavailable(String, Option<Reset>),
    Engine(Error),
}

struct Look<'a> {
    action: &'a PrOpen,
    engine: &'a Engine,
    run: &'a RunRecord,
    step: StepRef,
    memo: Memo,
}

impl Executor for PrOpen {
    fn obstacle(&self, _: &Action, rule: &Rule, config: &Config) -> Option<Problem> {
        forges::locate(config, project_of(rule, config).ok()?)
            .err()
            .map(|invalid| invalid.at("type"))
    }

    fn begin(&self, _: &mut Tx<'_>, _: &mut RunRecord, _: u32) -> Result<Begun> {
        Ok(Begun::ToPerform)
    }

    fn can_repeat(&self) -> bool {
        true
    }

    fn perform<'a>(
        &'a self,
        performance: &'a mut Performance,
    ) -> BoxFuture<'a, Result<Option<StepEnd>>> {
        Box::pin(async move {
            performance.commit_to_it().await?;
            let Performance { engine, run, step, orders } = performance;
            let Some(record) = run.record(step.position).filter(|record| record.ended.is_none())
            else {
                return Ok(None);
            };
            let memo = record
                .memo
                .clone()
                .and_then(|memo| serde_json::from_value(memo).ok())
                .unwrap_or_default();
            let mut look = Look { action: self, engine, run, step: *step, memo };
            let seen = tokio::select! {
                seen = look.take() => seen,
                () = orders.stop() => return Ok(None),
            };
            look.conclude(seen).await
        })
    }
}

impl Look<'_> {
    async fn take(&mut self) -> Result<StepEnd, Setback> {
        let (live, rule) = (self.engine.live(), &self.run.rule);
        // The gate has not seen an accepted proposal, and the settings may have changed since it saw any.
        let above = live.policy.above_its_rung(rule, &Action::PrOpen(self.action.clone()));
        above
            .filter(|_| !self.run.progress.excused.contains(&Reason::Autonomy))
            .map_or(Ok(()), |why| Err(Setback::Failed(why)))?;
        let host = self.engine.host_of(project_of(rule, &live.config)?).await?;
        let Some(worktree) = self.run.worktree else {
            return Ok(quietly("no step has made a branch"));
        };
        let current = self.hold_to_its_commit(worktree).await?;
        if self.memo.opened.is_none()
            && let Some(end) = self.open(&host, &current).await?
        {
            return Ok(end);
        }
        self.merge(&host, &current, live.policy.bounds(rule).needs_green_checks).await
    }

    /// While the step waits, another run or a follow-up may work on the branch.
    async fn hold_to_its_commit(&mut self, worktree: WorktreeId) -> Result<Current, Setback> {
        let at_work = "SELECT 1 FROM tasks WHERE state IN ('working', 'waiting') AND worktree = ?";
        if self.engine.read(move |db| db.exists(at_work, &[&worktree])).await? {
            let last = self.engine.last_state(worktree).await?.ok_or_else(worktrees::removed)?;
            self.memo.commit.get_or_insert_with(|| last.snapshot.head.to_string());
            return Err(Setback::Waits(
                "it waits for the agent that is at work on its branch".into(),
            ));
        }
        let current = self.engine.current_state(worktree).await?.ok_or_else(worktrees::removed)?;
        let head = current.snapshot.head.to_string();
        let is_expected = self.memo.commit.as_ref().is_none_or(|commit| *commit == head);
        if !is_expected && Some(&head) != self.memo.signed.as_ref() {
            let message = "the branch has a commit that this run's steps have not seen: accept to go on with it";
            return Err(Why::new(Reason::NewCommit, message).into());
        }
        self.memo.commit = Some(head);
        Ok(current)
    }

    /// For what a crash must not make the next look forget.
    async fn save_memo(&self) -> Result<()> {
        let (step, memo) = (self.step, serde_json::to_value(&self.memo).ok());
        let save = move |tx: &mut Tx<'_>| {
            let mut run = tx.run(step.run)?;
            if let Some(record) = run.record(step.position) {
                record.memo.clone_from(&memo);
            }
            run.save(tx)
        };
        self.engine.persist(save).await
    }

    async fn done(&self, worktree: WorktreeId, pull: &Pull, did: &str) -> Result<StepEnd, Setback> {
        let (run, url) = (self.run.id, nightdesk_rules::web_url(&pull.url)?.to_string());
        let end = StepEnd {
            message: Some(format!("{did} {url}{}", self.memo.left_out)),
            ..StepEnd::giving(&url)
        };
        let remember = move |tx: &mut Tx<'_>| {
            let of_tasks = "UPDATE tasks INDEXED BY tasks_open SET pull = ? WHERE state != 'closed' AND worktree = ?";
            tx.db.run(of_tasks, &[&url, &worktree])?;
            let mut run = tx.run(run)?;
            run.progress.given.insert("pr".into(), url.clone().into());
            run.save(tx)
        };
        self.engine.persist(remember).await?;
        Ok(end)
    }

    /// Ends the step, or has it look again.
    async fn conclude(mut self, seen: Result<StepEnd, Setback>) -> Result<Option<StepEnd>> {
        let (now, config) = (self.engine.clock.now(), self.engine.live().config.clone());
        let unavailable_since = self.memo.unavailable_since.take().unwrap_or(now);
        let earliest = match seen {
            Err(Setback::Unavailable(_, Some(Reset::At(time)))) => time,
            Err(Setback::Unavailable(_, Some(Reset::After(wait)))) => now + wait,
            Err(Setback::Unavailable(_, Some(Reset::Unknown))) => now + Duration::minutes(5),
            _ => now,
        };
        let why = match seen {
            Ok(end) => return Ok(Some(end)),
            Err(Setback::Engine(error)) => return Err(error),
            Err(Setback::Failed(why)) => return Ok(Some(why.into())),
            Err(Setback::Unavailable(message, _))
                if now.since(unavailable_since) >= LONGEST_OUTAGE =>
            {
                return Ok(Some(StepEnd::failed(Reason::ServiceFailed, message)));
            }
            Err(Setback::Unavailable(message, _)) => {
                self.memo.unavailable_since = Some(unavailable_since);
                Why::new(Reason::Service, format!("it will try again, since {message}"))
            }
            Err(Setback::Waits(message)) => Why::new(Reason::Checks, message),
        };
        let tracker = project_of(&self.run.rule, &config)
            .ok()
            .and_then(|project| forges::locate(&config, project).ok());
        let again =
            now + config.poll_interval(tracker.map(|(tracker, _)| tracker).unwrap_or_default());
        let again = again.max(earliest.min(now + LONGEST_OUTAGE));
        let (step, memo) = (self.step, serde_json::to_value(&self.memo).ok());
        self.engine
            .persist(move |tx| runs::look_again(tx, step, again, why.clone(), memo.clone()))
            .await
            .map(|()| None)
    }
}

/// The run ends as `ran`, and its later steps are passed over.
fn quietly(why: &str) -> StepEnd {
    StepEnd { then: Then::End, ..StepEnd::saying(why) }
}

impl From<Why> for Setback {
    fn from(why: Why) -> Self {
        Self::Failed(why)
    }
}

impl From<Invalid> for Setback {
    fn from(invalid: Invalid) -> Self {
        Self::Failed(Why::new(Reason::Settings, invalid.to_string()))
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        match error {
            Error::BadRequest(invalid) => invalid.into(),
            other => Self::Engine(other),
        }
    }
}

impl From<WorktreeError> for Setback {
    fn from(error: WorktreeError) -> Self {
        match error {
            WorktreeError::Failed(why) => why.into(),
            WorktreeError::Engine(error) => error.into(),
        }
    }
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::RateLimited(reset) => Self::Unavailable(failure.to_string(), Some(reset)),
            Failure::Down(_, wait) => {
                Self::Unavailable(failure.to_string(), Some(Reset::After(wait)))
            }
            Failure::Unavailable(_) => Self::Unavailable(failure.to_string(), None),
            _ => Self::Failed(Why::new(Reason::ServiceFailed, failure.to_string())),
        }
    }
}

impl From<GitError> for Setback {
    fn from(error: GitError) -> Self {
        match error {
            _ if error.is_outage() => Self::Unavailable(error.to_string(), None),
            GitError::Failed { .. } => {
                Self::Failed(Why::new(Reason::ServiceFailed, error.to_string()))
            }
            _ => Self::Failed(Why::new(Reason::Worktree, error.to_string())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outage_that_names_its_length_is_waited_out() {
        let wait = Duration::minutes(2);
        let setback = Failure::Down(Invalid::new("it is down", "wait"), wait).into();
        assert!(
            matches!(setback, Setback::Unavailable(_, Some(Reset::After(told))) if told == wait)
        );
    }
}
