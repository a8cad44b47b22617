//! All that a plan can do, and the limits on it.

use nightdesk_engine::Error;
use nightdesk_engine::extension::{
    Alert, Deed, NewItem, NewProposal, Result, RunRecord, Start, Tx,
};
use nightdesk_mobile_schema::{
    CardId, Column, ItemId, PlanId, Proposal, Resolution, TaskId, TaskState,
};
use nightdesk_rules::{Autonomy, ProjectName};
use schemars::JsonSchema;
use serde::Deserialize;

use super::files::{self, FILE_CHARS, File};
use super::{NEEDS_YOU, RULE, TASK_RULE, task_rule};
use crate::advice::document::one_line;
use crate::advice::reading::ReadTicket;
use crate::advice::{Call, Session, Tool};
use crate::proposals::{self, Earlier, are_alike};
use crate::risk;

const MOST_CARDS: u32 = 5;
const MOST_FLAGS: u32 = 20;

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        Tool::of::<Propose>(),
        Tool::of::<FlagTask>(),
        Tool::of::<AddCard>(),
        Tool::of::<ReadTicket>(),
        Tool::of::<KeepMemory>(),
        Tool::of::<Finish>(),
    ]
}

fn plan_of(tx: &Tx<'_>, adviser: TaskId) -> Result<PlanId> {
    let plan =
        tx.db.cell("SELECT id FROM plans WHERE state = 'working' AND task = ?", &[&adviser])?;
    plan.ok_or_else(|| Error::conflict("the plan has ended", "do nothing more"))
}

fn planned_project(tx: &Tx<'_>, name: &ProjectName) -> Result<()> {
    let config = &tx.live.config;
    if config.check_project(name).is_ok() && !config.is_kept_from_steward(name) {
        return Ok(());
    }
    Err(Error::forbidden(
        format!("`{name}` is not one of your projects"),
        "name one from your briefing",
    ))
}

/// Proposes one task for a coding agent. The answer says whether it started or waits.
#[derive(Deserialize, JsonSchema)]
struct Propose {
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

/// Tells the person that an open task needs them: it asks something, has failed or gone stale, or
/// has left work uncommitted.
#[derive(Deserialize, JsonSchema)]
struct FlagTask {
    task: i64,
    /// What they should do, in one line.
    #[schemars(length(min = 1, max = 500))]
    what_to_do: String,
}

impl Call for FlagTask {
    const NAME: &str = "flag_task";

    async fn call(self, session: Session) -> Result<String> {
        let adviser = session.turn.task;
        session.write(move |tx, run| self.flag(tx, run, plan_of(tx, adviser)?)).await
    }
}

impl FlagTask {
    fn flag(self, tx: &mut Tx<'_>, run: &RunRecord, plan: PlanId) -> Result<String> {
        let id = TaskId(self.task);
        let open = tx.db.task(id)?.filter(|task| task.state != TaskState::Closed);
        let Some((Some(project), task)) = open.map(|task| (task.project.clone(), task)) else {
            return Err(Error::not_found("open task", id));
        };
        planned_project(tx, &project)?;
        if tx.db.count("SELECT count(*) FROM flags WHERE plan = ?", &[&plan])? >= MOST_FLAGS {
            let message = format!("a plan may flag {MOST_FLAGS} tasks");
            return Err(Error::forbidden(message, "name the rest in your summary"));
        }
        let earlier = tx.db.cell("SELECT max(item) FROM flags WHERE task = ?", &[&id])?;
        if let Some(earlier) = earlier.map(|item| tx.db.item(item)).transpose()?
            && earlier.resolution.is_some()
            && earlier.updated >= task.updated
        {
            let message = format!(
                "the person has answered item {}, and the task has not moved since",
                earlier.id
            );
            return Err(Error::conflict(message, "leave it"));
        }
        let title = format!("Needs you: {}", task.title);
        let mut notice = NewItem::notice(&format!("needs you {id}"), title, self.what_to_do);
        (notice.rule, notice.project) = (Some(RULE.parse()?), Some(project));
        (notice.run, notice.task) = (Some(run.id), Some(id));
        let item = notice.raise(tx, Alert::Push)?;
        tx.db.run("REPLACE INTO flags VALUES (?, ?, ?)", &[&item, &id, &plan])?;
        Ok(format!("Item {item} tells the person."))
    }
}

/// Adds a todo card, for something that the person must decide or do themselves.
#[derive(Deserialize, JsonSchema)]
struct AddCard {
    #[schemars(length(min = 1, max = 200))]
    title: String,
    #[schemars(length(max = 5000))]
    note: Option<String>,
    project: Option<ProjectName>,
}

impl Call for AddCard {
    const NAME: &str = "add_card";

    async fn call(self, session: Session) -> Result<String> {
        let adviser = session.turn.task;
        session
            .write(move |tx, run| {
                let plan = plan_of(tx, adviser)?;
                self.project.iter().try_for_each(|name| planned_project(tx, name))?;
                if tx.db.count(
                    "UPDATE plans SET cards = cards + 1 WHERE id = ? RETURNING cards",
                    &[&plan],
                )? > MOST_CARDS
                {
                    return Err(Error::forbidden(
                        format!("a plan may add {MOST_CARDS} cards"),
                        "name the rest in your summary",
                    ));
                }
                for column in [Column::Todo, Column::Doing] {
                    let (cards, _) = tx.db.top_cards(column, &[], 2000)?;
                    if let Some(card) = cards.iter().find(|card| {
                        card.project == self.project && are_alike(&card.title, &self.title)
                    }) {
                        return Err(Error::conflict(
                            format!("card {} says that already", card.id),
                            "leave it",
                        ));
                    }
                }
                let note = self.note.unwrap_or_default();
                let card = tx.add_card(
                    &one_line(&self.title, 200),
                    &note,
                    self.project.as_ref(),
                    RULE.parse()?,
                    run.id,
                )?;
                Ok(format!("Card {card} is on the board."))
            })
            .await
    }
}

/// Replaces your memory, which each later plan reads. Keep what still holds, and drop what does not.
#[derive(Deserialize, JsonSchema)]
struct KeepMemory {
    /// All of it, as Markdown.
    #[schemars(length(max = FILE_CHARS))]
    text: String,
}

impl Call for KeepMemory {
    const NAME: &str = "keep_memory";

    async fn call(self, session: Session) -> Result<String> {
        session.check_may_remember().await?;
        files::memory_slot().note(&session, &self.text).await?;
        files::replace(&session.engine, File::Memory, self.text)
            .await
            .map(|()| "It is kept.".into())
    }
}

/// Hands in the plan. Call it last, also if you propose nothing: a plan without it has failed.
#[derive(Deserialize, JsonSchema)]
struct Finish {
    /// What matters today and why, in a few lines of Markdown.
    #[schemars(length(min = 1, max = 8000))]
    summary: String,
}

impl Call for Finish {
    const NAME: &str = "finish";

    async fn call(self, session: Session) -> Result<String> {
        let adviser = session.turn.task;
        session
            .write(move |tx, _| {
                tx.db.run(
                    "UPDATE plans SET summary = ? WHERE id = ?",
                    &[&self.summary, &plan_of(tx, adviser)?],
                )?;
                Ok("The plan is handed in. You are done.".into())
            })
            .await
    }
}
