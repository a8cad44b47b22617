//! All that a plan can do, and the limits on it.

use nightdesk_engine::Error;
use nightdesk_engine::extension::{Alert, NewItem, Result, RunRecord, Tx};
use nightdesk_mobile_schema::{Column, PlanId, TaskId, TaskState};
use nightdesk_rules::ProjectName;
use schemars::JsonSchema;
use serde::Deserialize;

use super::RULE;
use super::files::{self, FILE_CHARS, File};
use super::propose::Propose;
use crate::advice::document::one_line;
use crate::advice::reading::ReadTicket;
use crate::advice::{Call, Session, Tool};
use crate::proposals::are_alike;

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

pub(super) fn plan_of(tx: &Tx<'_>, adviser: TaskId) -> Result<PlanId> {
    let plan =
        tx.db.cell("SELECT id FROM plans WHERE state = 'working' AND task = ?", &[&adviser])?;
    plan.ok_or_else(|| Error::conflict("the plan has ended", "do nothing more"))
}

pub(super) fn planned_project(tx: &Tx<'_>, name: &ProjectName) -> Result<()> {
    let config = &tx.live.config;
    if config.check_project(name).is_ok() && !config.is_kept_from_steward(name) {
        return Ok(());
    }
    Err(Error::forbidden(
        format!("`{name}` is not one of your projects"),
        "name one from your briefing",
    ))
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
