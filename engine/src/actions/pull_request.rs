//! The `pr.open` action. Each look starts from what the remote and the forge have, so it can be
//! repeated after a crash or an outage.

use futures_util::future::BoxFuture;
use nightdesk_agents::{GitError, Work};
use nightdesk_connectors::{Ci, Failure, NewPull, Pull, PullChange, PullState, Reset};
use nightdesk_rules::action::PrOpen;
use nightdesk_rules::{Action, Duration, Invalid, Problem, Reason, Rule, Time, Why, shorten};
use serde::{Deserialize, Serialize};

use super::{Begun, Executor, Performance, project_of};
use crate::config::Config;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::forges::{self, Hosted};
use crate::runs::{self, RunRecord, StepEnd, StepRef, Then};
use crate::store::Tx;
use crate::text::first_line;
use crate::worktrees::WorktreeId;

const LONGEST_OUTAGE: Duration = Duration::hours(1);
const LONGEST_CHECKS: Duration = Duration::hours(3);
/// For the first check to appear.
const LONGEST_START: Duration = Duration::minutes(15);
/// Below what either forge takes.
const TITLE_CHARS: usize = 240;
const BODY_CHARS: usize = 60_000;

/// What is kept from one look to the next.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Memo {
    /// The commit that the steps before left, and the only one that this step publishes.
    commit: Option<String>,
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
        self.hold_to_its_commit(worktree).await?;
        if self.memo.opened.is_none()
            && let Some(end) = self.open(&host, worktree).await?
        {
            return Ok(end);
        }
        self.merge(&host, worktree, live.policy.bounds(rule).needs_green_checks).await
    }

    /// While the step waits, another run or a follow-up may work on the branch.
    async fn hold_to_its_commit(&mut self, worktree: WorktreeId) -> Result<(), Setback> {
        let work =
            self.engine.worktrees.git.work(self.engine.git_worktree(worktree).await?).await?;
        if *self.memo.commit.get_or_insert_with(|| work.tip.clone()) != work.tip {
            let message = "the branch has a commit that this run's steps have not seen: accept to go on with it";
            return Err(Why::new(Reason::NewCommit, message).into());
        }
        let at_work = "SELECT 1 FROM tasks WHERE state IN ('working', 'waiting') AND worktree = ?";
        match self.engine.read(move |db| db.exists(at_work, &[&worktree])).await? {
            true => {
                Err(Setback::Waits("it waits for the agent that is at work on its branch".into()))
            }
            false => Ok(()),
        }
    }

    /// Gives how the step ends, unless it goes on to merge.
    async fn open(
        &mut self,
        host: &Hosted,
        worktree: WorktreeId,
    ) -> Result<Option<StepEnd>, Setback> {
        let Self { action, engine, run, .. } = *self;
        let request = engine.git_worktree(worktree).await?;
        let (forge, repository, branch) =
            (host.forge()?, &host.repository, request.branch.name().to_owned());
        let known = forge.pulls(repository, &branch).await?;
        let merged = known
            .iter()
            .filter(|pull| pull.state == PullState::Merged)
            .map(|pull| pull.head.clone());
        let (work, base) =
            engine.worktrees.git.work_to_publish(request.clone(), merged.collect()).await?;
        if !work.is_on_its_branch {
            let message = format!(
                "the worktree has left its branch `{branch}`: put the work there, and accept"
            );
            return Err(Why::new(Reason::Worktree, message).into());
        }

        let open = known.iter().find(|pull| pull.state == PullState::Open);
        if let Some(ended) = known.iter().find(|pull| open.is_none() && pull.head == work.tip) {
            return Ok(Some(match ended.state {
                PullState::Merged => self.done(worktree, ended, "found it merged:").await?,
                _ => quietly(&format!("{} was closed, and there is no commit since", ended.url)),
            }));
        }
        let loose: Vec<_> = work.uncommitted.iter().map(String::as_str).collect();
        let left_out = (!loose.is_empty()).then(|| {
            format!("; not committed, and so left out: {}", shorten(&loose.join(", "), 500))
        });
        self.memo.left_out = left_out.unwrap_or_default();
        if work.subjects.is_empty() {
            return Ok(Some(quietly(&format!(
                "there is no commit to propose{}",
                self.memo.left_out
            ))));
        }
        self.check_guardrails(worktree, &work).await?;
        engine.worktrees.git.push(request, work.tip.clone()).await?;

        let title = run.render_any(&action.title).map(|title| first_line(&title, TITLE_CHARS));
        let body = run.render_any(&action.body).map(|body| shorten(&body, BODY_CHARS));
        let (pull, did) = match open {
            Some(pull) => {
                forge
                    .update(repository, pull, &PullChange { title, body, ready: action.merge })
                    .await?;
                (pull.clone(), "updated")
            }
            None => {
                let (title, body) = (
                    title.unwrap_or_else(|| self.title(&work)),
                    body.unwrap_or_else(|| self.body(&work)),
                );
                // Checks that pass over drafts would otherwise never run.
                (
                    forge
                        .open(
                            repository,
                            &NewPull {
                                branch,
                                base: base.clone(),
                                title,
                                body,
                                is_draft: !action.merge,
                            },
                        )
                        .await?,
                    "opened",
                )
            }
        };
        let end = self.done(worktree, &pull, did).await?;
        self.memo.opened = Some((pull.number, base, engine.clock.now()));
        Ok((!action.merge).then_some(end))
    }

    async fn merge(
        &mut self,
        host: &Hosted,
        worktree: WorktreeId,
        needs_green: bool,
    ) -> Result<StepEnd, Setback> {
        let (number, base, since) = self.memo.opened.clone().unwrap_or_default();
        let commit = self.memo.commit.clone().unwrap_or_default();
        let (forge, repository) = (host.forge()?, &host.repository);
        let (request, waited) =
            (self.engine.git_worktree(worktree).await?, self.engine.clock.now().since(since));
        let pulls = forge.pulls(repository, request.branch.name()).await?;
        let Some(pull) = pulls.iter().find(|pull| pull.number == number) else {
            return Err(Setback::Unavailable(
                format!("{} does not list pull request {number}", host.tracker),
                None,
            ));
        };
        let Pull { url, state, head, .. } = pull;
        match state {
            PullState::Merged => return self.done(worktree, pull, "merged").await,
            PullState::Closed => {
                return Ok(quietly(&format!("{url} was closed before it could be merged")));
            }
            PullState::Open => {}
        }
        // Right after a push the forge may still show the commit before.
        if *head != commit && waited < Duration::minutes(1) {
            return Err(Setback::Waits(format!("it waits for {url} to show the push")));
        }
        if pull.base != base {
            let message = format!(
                "{url} is now for `{}` and not for `{base}`, so it was not merged",
                pull.base
            );
            return Err(Why::new(Reason::NewCommit, message).into());
        }
        if *head != commit {
            return Err(Why::new(
                Reason::NewCommit,
                format!("the branch of {url} has a newer commit, so it was not merged"),
            )
            .into());
        }
        if needs_green {
            self.judge(url, forge.ci(repository, &commit).await?, waited)?;
        }
        let live = self.engine.live();
        if let Some(why) = crate::guardrails::rule_off(&live, self.run)
            .filter(|why| !self.run.progress.excused.contains(&why.reason))
        {
            return Err(why.into());
        }
        if live.policy.switches.paused {
            return Err(Setback::Waits(format!(
                "{url} is not merged while the master switch is off"
            )));
        }
        forge.merge(repository, pull).await?;
        self.done(worktree, pull, "merged").await
    }

    /// Checks appear one by one, so the same ones must be green at two looks in a row.
    fn judge(
        &mut self,
        url: &str,
        Ci { mut passed, unfinished, failed }: Ci,
        waited: Duration,
    ) -> Result<(), Setback> {
        let red = |what: String| {
            Err(Why::new(Reason::ChecksFailed, format!("{url} was not merged, since {what}"))
                .into())
        };
        passed.sort();
        let was_green = std::mem::take(&mut self.memo.green);
        if !failed.is_empty() {
            return red(format!("these checks did not pass: {}", failed.join(", ")));
        }
        if passed.is_empty() && unfinished.is_empty() && waited >= LONGEST_START {
            return red(format!(
                "no check has passed or begun in {LONGEST_START}; `require_clean_ci = false` merges without"
            ));
        }
        if unfinished.is_empty() && !passed.is_empty() {
            self.memo.green = passed;
        } else if waited >= LONGEST_CHECKS {
            return red(format!(
                "these checks have not ended in {LONGEST_CHECKS}: {}",
                unfinished.join(", ")
            ));
        }
        match !was_green.is_empty() && was_green == self.memo.green {
            true => Ok(()),
            false => Err(Setback::Waits(format!("it waits for the checks of {url}"))),
        }
    }

    async fn check_guardrails(&self, worktree: WorktreeId, work: &Work) -> Result<(), Setback> {
        let (run, work) = (self.run.id, Work { uncommitted: Default::default(), ..work.clone() });
        let stop = self.engine.persist(move |tx| {
            let run = tx.run(run)?;
            crate::guardrails::cost(tx, &run)?.map_or_else(
                || crate::guardrails::changes(tx, &run, worktree, &work),
                |why| Ok(Some(why)),
            )
        });
        stop.await?.map_or(Ok(()), |why| Err(why.into()))
    }

    fn title(&self, work: &Work) -> String {
        let title = match work.subjects.as_slice() {
            [only] => only,
            _ => self.run.event.data["issue_title"].as_str().unwrap_or(self.run.rule.title()),
        };
        first_line(title, TITLE_CHARS)
    }

    fn body(&self, work: &Work) -> String {
        let ticket = self.run.event.data["issue_url"].as_str().map(|url| format!("For {url}\n\n"));
        let commits: String =
            work.subjects.iter().map(|subject| format!("- {subject}\n")).collect();
        shorten(&(ticket.unwrap_or_default() + &commits), BODY_CHARS)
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

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::RateLimited(reset) => Self::Unavailable(failure.to_string(), Some(reset)),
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
