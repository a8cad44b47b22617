//! The tool by which a plan proposes, and what keeps a proposal from starting unasked.

use nightdesk_engine::Error;
use nightdesk_engine::extension::{Deed, NewProposal, Result, RunRecord, Start, Tx};
use nightdesk_mobile_schema::{CardId, Column, ItemId, Proposal, Resolution, TaskId, TaskState};
use nightdesk_rules::{Autonomy, ProjectName};
use schemars::JsonSchema;
use serde::Deserialize;

use super::tools::{plan_of, planned_project};
use super::{NEEDS_YOU, RULE, TASK_RULE, task_rule};
use crate::advice::document::one_line;
use crate::advice::{Call, Session};
use crate::proposals::{self, Earlier};
use crate::risk;

/// Proposes one task for a coding agent. The answer says whether it started or waits.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Propose {
    /// One of the projects in your briefing.
    project: ProjectName,
    /// What the task achieves, in one line.
    #[schemars(length(min = 1, max = 120))]
    title: String,
    /// All that its agent is told.
    #[schemars(length(min = 1, max = 20_000))]
    brief: String,
    /// Why this, and why today. The person reads it.
    #[schemars(length(min = 1, max = 2000))]
    rationale: String,
    /// Whether it could start with nobody looking.
    safe: bool,
    /// True if it would publish, spend money, message people, or change what nobody asked to have changed.
    #[serde(default)]
    needs_you: bool,
    /// The card that it comes from, which then moves to doing.
    card: Option<i64>,
    /// The key of the ticket that it comes from.
    #[schemars(length(min = 1, max = 300))]
    ticket: Option<String>,
    /// For work that you proposed before, and that expired: what speaks for it now.
    #[schemars(length(min = 1, max = 1000))]
    whats_new: Option<String>,
}

impl Call for Propose {
    const NAME: &str = "propose";

    async fn call(self, session: Session) -> Result<String> {
        let (adviser, risks) = (session.turn.task, risk::in_texts(&[&self.title, &self.brief]));
        session
            .write(move |tx, run| {
                let repeats = self.check(tx, adviser)?;
                let (card, ticket) = (self.card.map(CardId), self.ticket.clone());
                let plain = proposals::plain_facts(self.rationale.clone());
                self.raise(tx, run, adviser, Proposal { risks, card, ticket, repeats, ..plain })
            })
            .await
    }
}

impl Propose {
    /// Gives the expired proposal that this repeats, if it does.
    fn check(&self, tx: &Tx<'_>, adviser: TaskId) -> Result<Option<ItemId>> {
        plan_of(tx, adviser)?;
        let most = tx.live.config.steward.max_proposals;
        if proposals::of_adviser(tx.db, Some(adviser))?.len() >= most as usize {
            return Err(Error::forbidden(
                format!("a plan may make {most} proposals, and this one has"),
                "call `finish`",
            ));
        }
        planned_project(tx, &self.project)?;
        if let Some(card) = self.card.map(|card| tx.db.card(CardId(card))).transpose()? {
            if let Some(its) = card.project.filter(|its| *its != self.project) {
                return Err(Error::conflict(
                    format!("card {} is in the project `{its}`", card.id),
                    "leave it out",
                ));
            }
            if card.column == Column::Done
                || card.task_state.is_some_and(|state| state != TaskState::Closed)
            {
                return Err(Error::conflict(
                    format!("card {} is done, or has an open task", card.id),
                    "leave it",
                ));
            }
        }
        let is_same = |earlier: &Earlier| {
            earlier.is_like(Some(&self.project), &self.title)
                || earlier.has_ticket(self.ticket.as_deref())
                || self.card.is_some_and(|card| earlier.facts.card == Some(CardId(card)))
        };
        let mut repeats = None;
        for earlier in proposals::of_owner(tx.db, RULE)?.into_iter().filter(is_same) {
            let refuse = |how, fix| Err(earlier.refuse_repeat(how, fix));
            match earlier.item.resolution {
                None => return refuse("still waits", "leave it"),
                Some(Resolution::Dismissed) => return refuse("the person dismissed", "leave it"),
                _ if earlier.is_under_way() => return refuse("has an open task", "leave it"),
                Some(Resolution::Expired) if self.whats_new.is_none() => {
                    return refuse("expired", "leave it, or say `whats_new`");
                }
                Some(Resolution::Expired) => repeats = repeats.or(Some(earlier.item.id)),
                Some(_) => {}
            }
        }
        Ok(repeats)
    }

    fn raise(
        &self,
        tx: &mut Tx<'_>,
        run: &RunRecord,
        adviser: TaskId,
        facts: Proposal,
    ) -> Result<String> {
        let (settings, title) = (tx.live.config.steward.clone(), one_line(&self.title, 120));
        let holds = [
            proposals::held_by_floor(&facts.risks),
            (settings.autonomy < 2).then(|| "the Steward only proposes".into()),
            (!self.safe || self.needs_you).then(|| "it is not marked safe".into()),
            proposals::held_by_outsiders(tx.db, run, RULE)?,
            facts.repeats.map(|_| "it went unanswered before".into()),
        ];
        let mark = match (facts.risks.as_slice(), self.needs_you) {
            ([], false) => String::new(),
            ([], true) => NEEDS_YOU.into(),
            (risks, _) => format!("{NEEDS_YOU} ({})", risk::named(risks)),
        };
        let again = facts.repeats.zip(self.whats_new.as_ref()).map(|(earlier, news)| {
            format!("This repeats item {earlier}, which expired. What is new: {news}")
        });
        let version = tx.keep_built_in(&task_rule(&settings))?;
        let start = Start {
            title: title.clone(),
            brief: self.brief.clone(),
            branch: None,
            rule: TASK_RULE.parse()?,
            version,
            rung: Autonomy::Draft,
        };
        let proposal = NewProposal {
            title: format!("{title}{mark}"),
            summary: again.unwrap_or_default(),
            rule: RULE.parse()?,
            run: run.id,
            project: Some(self.project.clone()),
            facts,
            deed: Deed::Start(start),
            report: None,
        };
        let item = proposals::raise(tx, proposal, &title, RULE, adviser)?;
        proposals::start_or_wait(tx, item, holds.into_iter().flatten().next(), "the Steward")
    }
}
