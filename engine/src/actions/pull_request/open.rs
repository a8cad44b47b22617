//! Pushing the branch, and opening or updating its pull request.

use nightdesk_connectors::{NewPull, PullChange, PullState};
use nightdesk_local::{Publication, Repository, Work};
use nightdesk_rules::shorten;

use super::{Look, Setback, quietly};
use crate::error::Result;
use crate::forges::Hosted;
use crate::guardrails;
use crate::runs::StepEnd;
use crate::text::first_line;
use crate::worktrees::{Current, Network, WorktreeId};

/// Below what either forge takes.
const TITLE_CHARS: usize = 240;
const BODY_CHARS: usize = 60_000;

impl Look<'_> {
    /// Gives how the step ends, unless it goes on to merge.
    pub(super) async fn open(
        &mut self,
        host: &Hosted,
        current: &Current,
    ) -> Result<Option<StepEnd>, Setback> {
        let Self { action, engine, run, .. } = *self;
        let (worktree, Current { start, snapshot, .. }) = (current.worktree.id, current);
        let (forge, repository, branch) =
            (host.forge()?, &host.repository, current.branch.name().to_owned());
        let known = forge.pulls(repository, &branch).await?;
        let merged = known
            .iter()
            .filter(|pull| pull.state == PullState::Merged)
            .map(|pull| pull.head.clone());
        let git = engine.repository_of(&current.worktree, Network::Online).await?;
        let publication =
            git.prepare_publication(&branch, &start.base, snapshot, merged.collect()).await?;
        let (work, base) = (&publication.work, publication.default_branch.clone());

        let open = known.iter().find(|pull| pull.state == PullState::Open);
        if let Some(ended) = known.iter().find(|pull| open.is_none() && pull.head == *snapshot.head)
        {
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
        self.check_guardrails(worktree, &publication).await?;
        self.sign_and_push(&git, current, &publication).await?;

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
                    title: title.unwrap_or_else(|| self.title(work)),
                    body: body.unwrap_or_else(|| self.body(work)),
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

    async fn sign_and_push(
        &mut self,
        git: &Repository,
        current: &Current,
        publication: &Publication,
    ) -> Result<(), Setback> {
        let commit = git.sign(publication, &current.snapshot.head).await?;
        if commit != current.snapshot.head {
            self.memo.signed = Some(commit.to_string());
            self.save_memo().await?;
            self.engine.move_to_signed(current, &commit).await?;
            self.memo.commit = Some(commit.to_string());
        }
        Ok(git.push(current.branch.name(), &commit).await?)
    }

    async fn check_guardrails(
        &self,
        worktree: WorktreeId,
        publication: &Publication,
    ) -> Result<(), Setback> {
        let (run, paths) = (self.run.id, publication.work.committed.clone());
        let ci_changes = publication.ci_changes.clone();
        let stop = self.engine.persist(move |tx| {
            let run = tx.run(run)?;
            if let Some(why) = guardrails::cost(tx, &run)? {
                return Ok(Some(why));
            }
            if let Some(why) = guardrails::changed_paths(tx, &run, worktree, &paths)? {
                return Ok(Some(why));
            }
            guardrails::ci_changes(tx, run.id, worktree, &ci_changes)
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
