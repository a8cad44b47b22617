//! What a model proposes: a task to start, a link, or something to delete.
//!
//! Its task starts as a run of its own, so the gate, the guardrails and the history are any rule's.

use std::sync::Arc;

use nightdesk_mobile_schema::{
    Card, CardId, ItemId, ItemKind, Proposal, ReportId, Resolution, RunId, TaskState,
};
use nightdesk_rules::gate::{Case, Occasion, Verdict, decide};
use nightdesk_rules::{Autonomy, Event, Invalid, ProjectName, RuleId};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::answer::open;
use super::read::{Stored, load};
use super::{Alert, Detail, NewItem, resolve};
use crate::error::{Error, Result};
use crate::events;
use crate::live::Versioned;
use crate::runs::{Go, RunRecord};
use crate::store::{Json, Tx};

/// The remark on a proposal that nobody had to accept.
pub const STARTED_UNASKED: &str = "it started by itself";

pub struct NewProposal {
    pub title: String,
    pub summary: String,
    pub rule: RuleId,
    /// The run whose adviser proposes it.
    pub run: RunId,
    pub project: Option<ProjectName>,
    pub facts: Proposal,
    pub deed: Deed,
    pub report: Option<ReportId>,
}

/// What accepting does. Stored as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Deed {
    Start(Start),
    Link {
        url: String,
    },
    /// Only while it is still at `tip`.
    DeleteBranch {
        branch: String,
        tip: String,
    },
    RemoveWorktree {
        branch: String,
    },
    None,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub title: String,
    pub brief: String,
    pub branch: Option<String>,
    /// The rule whose runner and guardrails the task gets.
    pub rule: RuleId,
    pub version: u32,
    /// How far it may go. What a person accepts gets at least `draft`.
    pub rung: Autonomy,
}

impl NewProposal {
    pub fn raise(self, tx: &mut Tx<'_>) -> Result<ItemId> {
        let Self { title, summary, rule, run, project, facts, deed, report } = self;
        let (actions, brief) = match (&deed, &project) {
            (Deed::Start(start), Some(project)) => {
                (start.describe(project), Some(start.brief.clone()))
            }
            (Deed::Link { url }, _) => (vec![format!("open {url}")], None),
            _ => (Vec::from_iter(facts.confirmation.clone()), None),
        };
        let detail = Detail {
            actions,
            brief,
            proposal: Some(facts),
            deed: Some(deed),
            report,
            ..Detail::default()
        };
        let item = NewItem::bare(ItemKind::Proposal, title);
        NewItem { body: summary, rule: Some(rule), run: Some(run), project, detail, ..item }
            .raise(tx, Alert::Silent)
    }
}

impl Start {
    fn describe(&self, project: &ProjectName) -> Vec<String> {
        let branch = self.branch.as_ref().map(|branch| format!(", on the branch `{branch}`"));
        let publish = match self.rung {
            Autonomy::Propose | Autonomy::Draft => None,
            Autonomy::Pr => Some("open a draft pull request"),
            Autonomy::Merge => Some("open a pull request, and merge it"),
        };
        let start = format!("start a task in `{project}`{}", branch.unwrap_or_default());
        [start].into_iter().chain(publish.map(String::from)).collect()
    }
}

/// The run that a proposal would start, before anything of it is stored.
struct Work {
    item: ItemId,
    card: Option<CardId>,
    parent: RunId,
    version: Versioned,
    event: Event,
}

impl Work {
    fn of(tx: &Tx<'_>, Stored { item, detail, run }: &Stored) -> Result<Option<Self>> {
        let (Some(Deed::Start(start)), Some(facts), Some(project), Some(parent)) =
            (&detail.deed, &detail.proposal, &item.project, *run)
        else {
            return Ok(None);
        };
        let rule = tx.live.version(tx.db, &start.rule, start.version)?.rule;
        let rule = rule.for_proposal(project.clone(), start.rung.max(Autonomy::Draft));
        let data = json!({
            "title": start.title, "prompt": start.brief, "ticket": facts.ticket, "on_branch": start.branch,
            "author_trusted": !tx.run(parent)?.is_from_outside(),
        });
        let event = events::made_for(&rule, events::OWN_SOURCE, (&data).into(), tx.now);
        let version = Versioned { rule, version: start.version };
        Ok(Some(Self { item: item.id, card: facts.card, parent, version, event }))
    }

    fn start(self, tx: &mut Tx<'_>, go: Option<Go>, reserved: u32) -> Result<RunId> {
        let event = Arc::new(events::store_new(tx, self.event)?);
        let mut run = RunRecord::create(tx, self.version, event, Some(self.parent))?;
        (run.progress.project, run.progress.rung) = (run.rule.project.clone(), run.rule.autonomy);
        (run.progress.go, run.reserved) = (go, reserved);
        run.start(tx)?;
        if let Some(task) = run.record(0).and_then(|step| step.task) {
            tx.db.run("UPDATE items SET task = ? WHERE id = ?", &[&task, &self.item])?;
            self.card.map_or(Ok(()), |card| crate::board::follow(tx, card, task))?;
        }
        Ok(run.id)
    }
}

impl Tx<'_> {
    /// Starts a proposal's task if the gate lets it, or gives why not.
    pub fn start_unasked(&mut self, id: ItemId) -> Result<Result<RunId, String>> {
        let Some(work) = Work::of(self, &open(self, id)?)? else {
            return Ok(Err("it starts no task".into()));
        };
        let (rule, event, now) = (&*work.version.rule, &work.event, self.gate_clock());
        match self.live.rules.get(&rule.id) {
            None => return Ok(Err("its rule is off".into())),
            Some(on) if on.version != work.version.version => {
                return Ok(Err("its rule has changed since this run began".into()));
            }
            Some(_) => {}
        }
        let case =
            Case { rule, event, data: &event.data.parse(), occasion: Occasion::Arrived, now };
        Ok(match decide(case, &self.live.policy, &self.db)?.verdict {
            Verdict::Start { new_tasks } => {
                resolve(self, id, Resolution::Accepted, Some(STARTED_UNASKED))?;
                Ok(work.start(self, None, new_tasks)?)
            }
            Verdict::Skip(why) => Err(why.message),
            Verdict::Block(block) => Err(block.why.message),
            Verdict::Debounce { .. } => Err("it waits for its debounce".into()),
        })
    }

    /// Changes what is said of a model's proposal.
    pub fn amend_proposal(&mut self, id: ItemId, amend: impl FnOnce(&mut Proposal)) -> Result<()> {
        let mut detail = load(self.db, id)?.detail;
        detail.proposal.as_mut().map(amend);
        self.db.run("UPDATE items SET detail = ? WHERE id = ?", &[&Json(detail), &id]).map(drop)
    }
}

/// A deletion has happened by now, if it was confirmed.
pub(super) fn accept(
    tx: &mut Tx<'_>,
    stored: Stored,
    mut go: Go,
    confirm: bool,
) -> Result<Vec<RunId>> {
    let id = stored.item.id;
    if stored.detail.deed == Some(Deed::None) {
        return Err(Error::conflict(
            format!("item {id} has nothing to run"),
            "mark it as done, or dismiss it",
        ));
    }
    if let Some(what) = stored
        .item
        .proposal
        .as_ref()
        .and_then(|facts| facts.confirmation.as_ref())
        .filter(|_| !confirm)
    {
        return Err(Invalid::new(
            format!("accepting would {what}"),
            "if you are sure, accept with `confirm`",
        )
        .into());
    }
    if let Some(card) = stored.item.proposal.as_ref().and_then(|facts| facts.card)
        && let Ok(Card { task: Some(task), task_state: Some(state), .. }) = tx.db.card(card)
        && state != TaskState::Closed
    {
        let message = format!("task {task} is open for card {card} by now");
        return Err(Error::conflict(message, "mark this as done, or close that task first"));
    }
    resolve(tx, id, Resolution::Accepted, go.note.as_deref())?;
    go.note = go.note.map(|note| {
        format!("The person adds this note. Where it differs from the brief, it wins:\n{note}")
    });
    Work::of(tx, &stored)?.into_iter().map(|work| work.start(tx, Some(go.clone()), 0)).collect()
}
