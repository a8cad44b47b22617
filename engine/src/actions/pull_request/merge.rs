//! Merging the pull request, once its checks are green and if it is still what the run published.

use nightdesk_connectors::{Ci, Pull, PullState};
use nightdesk_rules::{Duration, Reason, Why};

use super::{Look, Setback, quietly};
use crate::error::Result;
use crate::forges::Hosted;
use crate::runs::StepEnd;
use crate::worktrees::Current;

const LONGEST_CHECKS: Duration = Duration::hours(3);
/// For the first check to appear.
const LONGEST_START: Duration = Duration::minutes(15);

impl Look<'_> {
    pub(super) async fn merge(
        &mut self,
        host: &Hosted,
        current: &Current,
        needs_green: bool,
    ) -> Result<StepEnd, Setback> {
        let (number, base, since) = self.memo.opened.clone().unwrap_or_default();
        let commit = self.memo.commit.clone().unwrap_or_default();
        let (forge, repository) = (host.forge()?, &host.repository);
        let (worktree, waited) = (current.worktree.id, self.engine.clock.now().since(since));
        let pulls = forge.pulls(repository, current.branch.name()).await?;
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
}
