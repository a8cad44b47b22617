//! The tool by which a playbook proposes, and what keeps a proposal from starting unasked.

use nightdesk_engine::Error;
use nightdesk_engine::extension::{
    AdviserTurn, Deed, Deletion, Doomed, NewProposal, Result, RunRecord, Start, Tx,
};
use nightdesk_mobile_schema::{ButtonKind, ItemId, Proposal, Resolution, Risk};
use nightdesk_rules::{Autonomy, Invalid, ProjectName, suggest, web_url};
use schemars::JsonSchema;
use serde::Deserialize;

use super::open_proposals::check_may_clear;
use super::{Sitting, playbook_at};
use crate::advice::document::one_line;
use crate::advice::{Call, Session};
use crate::proposals::{self, Earlier};
use crate::risk;

const MOST_PER_RUN: usize = 20;
const LEAST_CONFIDENCE: f64 = 0.8;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Button {
    Start,
    Link,
    DeleteBranch,
    RemoveWorktree,
    None,
}

/// Proposes one thing. The answer says whether it started, or why it waits for the person.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Propose {
    /// One line.
    #[schemars(length(min = 1, max = 120))]
    title: String,
    /// What should happen, for the person.
    #[schemars(length(min = 1, max = 4000))]
    summary: String,
    /// Your evidence.
    #[schemars(length(min = 1, max = 2000))]
    rationale: String,
    /// From 0 to 1: how sure you are that the person wants this and that it will work.
    #[schemars(range(min = 0, max = 1))]
    confidence: f64,
    /// What accepting does. start takes project and brief; link takes url; delete_branch and
    /// remove_worktree take project and branch; none is for what only the person can do.
    button: Button,
    project: Option<ProjectName>,
    /// All that the coding agent is told.
    #[schemars(length(min = 1, max = 20_000))]
    brief: Option<String>,
    /// For start: an existing branch to work on. Its open task, if it has one, gets the brief.
    #[schemars(length(min = 1, max = 250))]
    branch: Option<String>,
    #[schemars(length(min = 1, max = 2000))]
    url: Option<String>,
    /// The words on a link's button.
    #[schemars(length(min = 1, max = 40))]
    label: Option<String>,
    /// The key of the ticket or pull request that it is about.
    #[schemars(length(min = 1, max = 300))]
    ticket: Option<String>,
    /// Your open proposals that this one replaces.
    #[serde(default)]
    #[schemars(length(max = 20))]
    supersedes: Vec<i64>,
    /// With supersedes: what has changed.
    #[schemars(length(min = 1, max = 1000))]
    evidence: Option<String>,
}

fn needed<'a, T>(key: &str, value: &'a Option<T>) -> Result<&'a T, Invalid> {
    value.as_ref().ok_or_else(|| Invalid::new(format!("`{key}` is missing"), "add it"))
}

impl Call for Propose {
    const NAME: &str = "propose";

    async fn call(self, session: Session) -> Result<String> {
        let turn = session.turn;
        let projects = session.engine.read(move |db| Sitting::of(db, turn.task)).await?.projects;
        if let Some(name) = self.project.as_ref().filter(|name| !projects.contains(name)) {
            return Err(Error::forbidden(
                format!("`{name}` is not one of your projects"),
                suggest(name, projects.iter().map(|name| &**name)),
            ));
        }
        let (deed, facts) = self.deed(&session).await?;
        session
            .write(move |tx, run| {
                let sitting = Sitting::of(tx.db, turn.task)?;
                let deed = deed.map_or_else(|| self.start(tx, run).map(Deed::Start), Ok)?;
                self.raise(tx, run, turn, &sitting, deed, facts)
            })
            .await
    }
}

impl Propose {
    /// What its button does, unless that is to start a task, and what is said of it.
    async fn deed(&self, session: &Session) -> Result<(Option<Deed>, Proposal)> {
        let (confidence, ticket) = (Some(self.confidence), self.ticket.clone());
        let facts = Proposal {
            confidence,
            ticket,
            can_ask_for_better: true,
            ..proposals::plain_facts(self.rationale.clone())
        };
        let (deed, button, label, confirmation) = match self.button {
            Button::Start => {
                if let Some(branch) = &self.branch {
                    // For its refusal of a name that no branch can have.
                    session.engine.branch_in(needed("project", &self.project)?, branch).await?;
                }
                let mut risks = risk::in_texts(&[&self.title, needed("brief", &self.brief)?]);
                if self.branch.as_deref().is_some_and(risk::is_shared_branch)
                    && !risks.contains(&Risk::SharedBranch)
                {
                    risks.push(Risk::SharedBranch);
                }
                return Ok((None, Proposal { risks, ..facts }));
            }
            Button::Link => {
                let url = web_url(needed("url", &self.url)?)?.into();
                (
                    Deed::Link { url },
                    ButtonKind::Link,
                    self.label.as_deref().unwrap_or("Open"),
                    None,
                )
            }
            Button::None => (Deed::None, ButtonKind::None, "Mark as done", None),
            Button::DeleteBranch => {
                let Deletion { deed, confirmation } =
                    self.deletion(session, Doomed::Branch).await?;
                (deed, ButtonKind::DeleteBranch, "Delete the branch", Some(confirmation))
            }
            Button::RemoveWorktree => {
                let Deletion { deed, confirmation } =
                    self.deletion(session, Doomed::Worktree).await?;
                (deed, ButtonKind::RemoveWorktree, "Remove the worktree", Some(confirmation))
            }
        };
        Ok((Some(deed), Proposal { button, label: one_line(label, 40), confirmation, ..facts }))
    }

    /// The model has no part in the wording of the confirmation.
    async fn deletion(&self, session: &Session, doomed: Doomed) -> Result<Deletion> {
        let (project, name) = (needed("project", &self.project)?, needed("branch", &self.branch)?);
        session.engine.deletion(project, name, doomed).await?.ok_or_else(|| {
            let message = match doomed {
                Doomed::Branch => format!("`{name}` is the default branch, or none"),
                Doomed::Worktree => format!("no worktree that could go holds `{name}`"),
            };
            Error::conflict(message, "name one from your signals")
        })
    }

    fn start(&self, tx: &Tx<'_>, run: &RunRecord) -> Result<Start> {
        let there = run
            .rule
            .for_proposal(needed("project", &self.project)?.clone(), run.rule.playbook_rung());
        Ok(Start {
            title: one_line(&self.title, 120),
            brief: needed("brief", &self.brief)?.clone(),
            branch: self.branch.clone(),
            rule: run.rule.id.clone(),
            version: run.version,
            rung: tx.live.policy.allowed_rung(&there),
        })
    }

    fn raise(
        &self,
        tx: &mut Tx<'_>,
        run: &RunRecord,
        turn: AdviserTurn,
        sitting: &Sitting,
        deed: Deed,
        facts: Proposal,
    ) -> Result<String> {
        if proposals::of_adviser(tx.db, Some(turn.task))?.len() >= MOST_PER_RUN {
            return Err(Error::forbidden(
                format!("a run may make {MOST_PER_RUN} proposals"),
                "put the rest in your report",
            ));
        }
        let (earlier, title) =
            (proposals::of_owner(tx.db, &sitting.owner)?, one_line(&self.title, 120));
        let replaced: Vec<ItemId> = self.supersedes.iter().copied().map(ItemId).collect();
        replaced.iter().try_for_each(|id| check_may_clear(tx.db, turn, sitting, &earlier, *id))?;
        let evidence = replaced.first().map(|_| needed("evidence", &self.evidence)).transpose()?;
        self.check_is_new(earlier.iter().filter(|one| !replaced.contains(&one.item.id)), &facts)?;
        let holds = match &deed {
            Deed::Start(start) => self.holds(tx, run, sitting, start, &facts, &earlier)?,
            _ => Some("only a person presses that button".into()),
        };
        let proposal = NewProposal {
            title: title.clone(),
            summary: self.summary.clone(),
            rule: run.rule.id.clone(),
            run: run.id,
            project: self.project.clone(),
            facts,
            deed,
            report: Some(sitting.report),
        };
        let item = proposals::raise(tx, proposal, &title, &sitting.owner, turn.task)?;
        for (old, evidence) in replaced.into_iter().zip(evidence.iter().cycle()) {
            tx.amend_proposal(old, |facts| facts.superseded_by = Some(item))?;
            tx.resolve_item(
                old,
                Resolution::Withdrawn,
                &format!("item {item} took its place: {evidence}"),
            )?;
        }
        proposals::start_or_wait(tx, item, holds, run.rule.title())
    }

    fn check_is_new<'a>(
        &self,
        earlier: impl Iterator<Item = &'a Earlier>,
        facts: &Proposal,
    ) -> Result<()> {
        for one in earlier {
            let is_like = one.is_like(self.project.as_ref(), &self.title)
                || facts.confirmation.is_some() && one.facts.confirmation == facts.confirmation;
            let repeats = |how, fix| Err(one.refuse_repeat(how, fix));
            if is_like && one.is_open() {
                return repeats("still waits", "leave it, or name it under `supersedes`");
            }
            let starts_anew = facts.button == ButtonKind::Start && self.branch.is_none();
            if starts_anew
                && one.is_under_way()
                && (is_like || one.has_ticket(self.ticket.as_deref()))
            {
                return repeats("has an open task", "leave it, or give that task's `branch`");
            }
        }
        Ok(())
    }

    /// The first reason, beside the gate's, why it does not start unasked.
    fn holds(
        &self,
        tx: &Tx<'_>,
        run: &RunRecord,
        sitting: &Sitting,
        start: &Start,
        facts: &Proposal,
        earlier: &[Earlier],
    ) -> Result<Option<String>> {
        let least =
            playbook_at(run, sitting.step.position)?.min_confidence.unwrap_or(LEAST_CONFIDENCE);
        let dismissed = earlier.iter().find(|one| {
            one.item.resolution == Some(Resolution::Dismissed)
                && (one.is_like(self.project.as_ref(), &self.title)
                    || one.has_ticket(self.ticket.as_deref()))
        });
        let open = tx.db.open_tasks()?;
        let follows_up = open.iter().any(|task| {
            task.project == self.project && start.branch.is_some() && task.branch == start.branch
        });
        let (slots, taken) = (
            tx.live.policy.bounds(&run.rule).concurrent_tasks,
            open.iter().filter(|task| task.rule == run.rule.id).count(),
        );
        let holds = [
            (start.rung == Autonomy::Propose)
                .then(|| "the playbook may only `propose` there".into()),
            proposals::held_by_floor(&facts.risks),
            (self.confidence < least).then(|| format!("its confidence is under {least}")),
            proposals::held_by_outsiders(tx.db, run, &sitting.owner)?,
            dismissed
                .map(|one| format!("item {} was much the same, and was dismissed", one.item.id)),
            (!follows_up && taken >= slots as usize).then(|| {
                format!("its rule has {taken} open tasks, and `max_concurrent_tasks` is {slots}")
            }),
        ];
        Ok(holds.into_iter().flatten().next())
    }
}
