//! Pushing the branch, and opening or updating its pull request.

use nightdesk_agents::Work;
use nightdesk_connectors::{NewPull, PullChange, PullState};
use nightdesk_rules::{Reason, Why, shorten};

use super::{Look, Setback, quietly};
use crate::error::Result;
use crate::forges::Hosted;
use crate::runs::StepEnd;
use crate::text::first_line;
use crate::worktrees::WorktreeId;

/// Below what either forge takes.
const TITLE_CHARS: usize = 240;
const BODY_CHARS: usize = 60_000;

impl Look<'_> {
    /// Gives how the step ends, unless it goes on to merge.
    pub(super) async fn open(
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
                let new = NewPull {
                    branch,
                    base: base.clone(),
                    title: title.unwrap_or_else(|| self.title(&work)),
                    body: body.unwrap_or_else(|| self.body(&work)),
                    // Checks that pass over drafts would otherwise never run.
                    is_draft: !action.merge,
                };
                (forge.open(repository, &new).await?, "opened")
            }
        };
        let end = self.done(worktree, &pull, did).await?;
        self.memo.opened = Some((pull.number, base, engine.clock.now()));
        Ok((!action.merge).then_some(end))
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
}
