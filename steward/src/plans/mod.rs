//! The Steward's plans: from the step that asks for one, to the push that tells of it.

mod briefing;
mod facts;
mod files;
mod propose;
mod read;
mod tools;

use futures_util::future::BoxFuture;
use nightdesk_engine::extension::{
    AdviserTurn, Begun, Db, Executor, NewAdviser, NewPush, Performance, Remit, Result, RunRecord,
    StepEnd, StepRef, StewardSettings, Tx,
};
use nightdesk_engine::{Config, Engine, Error};
use nightdesk_mobile_schema::{Briefing, Plan, PlanCause, PlanId, Progress, Purpose, Steward};
use nightdesk_rules::{Action, Duration, Problem, Reason, Rule, Why};
use serde_json::{Value, json};

pub use self::files::{File, read_file, write_file};
pub use self::read::{briefing_of, list, plan, status};
pub(crate) use self::tools::tools;
use crate::advice::document::{Exposure, counted};
use crate::{advice, proposals, supervision};

/// Its schedule and "plan now" run this rule, and all its items bear this name.
pub(crate) const RULE: &str = "nightdesk.steward";
/// The rule that its proposals' tasks run under.
const TASK_RULE: &str = "nightdesk.steward-task";
const TURN_IT_ON: &str = "run `nightdesk steward on`";
const MOST_JOINED: u32 = 5;
const NEEDS_YOU: &str = " – needs you";

fn rule(settings: &StewardSettings) -> Value {
    let trigger = match settings.schedule.as_ref().filter(|_| settings.scheduled) {
        Some(schedule) => json!({"type": "cron.tick", "schedule": schedule}),
        None => json!({"type": "manual"}),
    };
    json!({
        "id": RULE, "name": "The Steward's plan", "trigger": trigger, "runner": settings.runner,
        // A plan only reads. What it would start meets the quiet hours itself.
        "ignore_quiet_hours": true, "actions": [{"type": "steward"}],
    })
}

fn task_rule(settings: &StewardSettings) -> Value {
    json!({
        "id": TASK_RULE, "name": "Proposed by the Steward", "trigger": {"type": "manual"},
        "runner": settings.runner, "actions": [],
    })
}

pub(crate) fn follow_settings(tx: &mut Tx<'_>) -> Result<()> {
    let settings = &tx.live.config.steward.clone();
    if settings.enabled {
        tx.keep_built_in(&rule(settings))?;
        return tx.keep_built_in(&task_rule(settings)).map(drop);
    }
    cancel_all(tx, "the Steward was switched off")?;
    tx.switch_off_built_in(&RULE.parse()?)?;
    tx.switch_off_built_in(&TASK_RULE.parse()?)
}

/// The Steward's model, with no file to read.
pub(crate) fn adviser(
    settings: &StewardSettings,
    purpose: Purpose,
    title: String,
    prompt: String,
) -> NewAdviser {
    let remit = Remit {
        projects: Vec::new(),
        time_limit: Duration::minutes(settings.max_minutes),
        most_turns: settings.max_turns,
    };
    let StewardSettings { runner, model, effort, .. } = settings.clone();
    NewAdviser { purpose, title, prompt, runner, model, effort, remit }
}

pub async fn plan_now(engine: &Engine) -> Result<Plan> {
    engine
        .write(|tx| {
            if !tx.live.config.steward.enabled {
                return Err(Error::conflict("the Steward is off", TURN_IT_ON));
            }
            if let Some((id, _)) = under_way(tx.db)?.first() {
                let held = read::view(tx.db, *id)?.message.map(|why| format!(" ({why})"));
                let message = format!("plan {id} is being made{}", held.unwrap_or_default());
                return Err(Error::conflict(message, "wait for it, or cancel it"));
            }
            let run = tx.run_by_hand(&rule(&tx.live.config.steward), &json!({}))?;
            read::view(tx.db, at(tx.db, StepRef { run, position: 0 })?)
        })
        .await
}

/// Stops the plan that is being made, the one that waits for it, and all supervision.
pub async fn cancel(engine: &Engine) -> Result<Steward> {
    engine
        .write(|tx| {
            let (plans, supervisions) = (
                cancel_all(tx, "you cancelled it")?,
                supervision::cancel_all(tx, "you cancelled it")?,
            );
            match plans || supervisions {
                true => Ok(()),
                false => {
                    Err(Error::conflict("the Steward is not at work", "there is nothing to cancel"))
                }
            }
        })
        .await?;
    status(engine).await
}

/// What a plan would read now. No model is started, and nothing is stored.
pub async fn briefing(engine: &Engine) -> Result<Briefing> {
    Ok(Briefing { text: briefing::compose(&facts::gather(engine, None).await?).0 })
}

/// Gives whether there was any.
fn cancel_all(tx: &mut Tx<'_>, why: &str) -> Result<bool> {
    let plans = under_way(tx.db)?;
    // The one that waits goes first, or it would begin.
    for (_, step) in plans.iter().rev() {
        tx.run(step.run)?.cancel(tx, Why::new(Reason::Stopped, why))?;
    }
    Ok(!plans.is_empty())
}

/// The first is being made, and a second waits for it.
fn under_way(db: Db<'_>) -> Result<Vec<(PlanId, StepRef)>> {
    let select = "SELECT id, run, step FROM plans WHERE state = 'working' ORDER BY id";
    db.rows(select, &[], |row| {
        Ok((row.get(0)?, StepRef { run: row.get(1)?, position: row.get(2)? }))
    })
}

fn at(db: Db<'_>, step: StepRef) -> Result<PlanId> {
    let newest = db.cell(
        "SELECT max(id) FROM plans WHERE run = ? AND step = ?",
        &[&step.run, &step.position],
    )?;
    newest.ok_or_else(|| Error::not_found("plan of run", step.run))
}

pub(crate) struct Planning;

impl Executor for Planning {
    fn obstacle(&self, _: &Action, _: &Rule, config: &Config) -> Option<Problem> {
        (!config.steward.enabled).then(|| Problem::new("type", "the Steward is off", TURN_IT_ON))
    }

    fn begin(&self, tx: &mut Tx<'_>, run: &mut RunRecord, position: u32) -> Result<Begun> {
        if !tx.live.config.steward.enabled {
            return Ok(
                Why::new(Reason::Settings, format!("the Steward is off: {TURN_IT_ON}")).into()
            );
        }
        let waits = match under_way(tx.db)?.as_slice() {
            [] => None,
            [(first, _)] => Some(format!("it waits for plan {first}")),
            [_, (next, _), ..] => return join(tx, *next, run),
        };
        let cause = match &*run.rule.id {
            RULE if run.is_by_hand() => PlanCause::Person,
            RULE => PlanCause::Schedule,
            _ => PlanCause::Rule,
        };
        let insert = "INSERT INTO plans (run, step, cause, state, message, created) VALUES (?, ?, ?, 'working', ?, ?)";
        tx.db.run(insert, &[&run.id, &position, &cause, &waits, &tx.now])?;
        Ok(waits
            .map_or(Begun::ToPerform, |message| Begun::Waiting(Why::new(Reason::Agent, message))))
    }

    fn can_repeat(&self) -> bool {
        true
    }

    fn perform<'a>(
        &'a self,
        performance: &'a mut Performance,
    ) -> BoxFuture<'a, Result<Option<StepEnd>>> {
        Box::pin(async move {
            let (engine, step) = (performance.engine.clone(), performance.step);
            let askers = engine.persist(move |tx| askers(tx, step)).await?;
            let occasion = facts::occasion(&askers, briefing::room::OCCASION - 250);
            let Some(facts) = performance.unless_stopped(facts::gather(&engine, occasion)).await
            else {
                return Ok(None);
            };
            let briefed = advice::or_failure(facts)?.map(|facts| briefing::compose(&facts));
            files::remove_old(&engine).await?;
            engine.persist(move |tx| consult(tx, step, briefed.clone())).await.map(|()| None)
        })
    }

    fn cancelled(&self, tx: &mut Tx<'_>, step: StepRef, why: &Why) -> Result<()> {
        end(tx, step, Err(Why::new(Reason::Stopped, &why.message)))
    }
}

/// Has the plan that waits see this run's event too.
fn join(tx: &Tx<'_>, plan: PlanId, run: &RunRecord) -> Result<Begun> {
    let join = "UPDATE plans SET joined = json_insert(joined, '$[#]', ?)
                WHERE id = ? AND json_array_length(joined) < ?";
    Ok(Begun::PassedOver(match tx.db.run(join, &[&run.id, &plan, &MOST_JOINED])? {
        0 => format!("plan {plan} is about to be made, and has no room for this event"),
        _ => format!("plan {plan} is about to be made, and will see this too"),
    }))
}

/// The runs of the person's rules that ask for the plan of `step`.
fn askers(tx: &Tx<'_>, step: StepRef) -> Result<Vec<RunRecord>> {
    let joined = "SELECT value FROM plans, json_each(joined) WHERE plans.id = ?";
    let runs = [step.run].into_iter().chain(tx.db.cells(joined, &[&at(tx.db, step)?])?);
    let runs: Vec<RunRecord> = runs.map(|run| tx.run(run)).collect::<Result<_>>()?;
    Ok(runs.into_iter().filter(|run| &*run.rule.id != RULE).collect())
}

fn consult(tx: &mut Tx<'_>, step: StepRef, briefed: Result<(String, Exposure), Why>) -> Result<()> {
    let (id, (text, exposure)) = match briefed {
        Ok(briefed) => (at(tx.db, step)?, briefed),
        Err(why) => return end(tx, step, Err(why)),
    };
    let adviser =
        adviser(&tx.live.config.steward, Purpose::Plan, format!("Plan {id}"), text.clone());
    match advice::consult(tx, step, adviser, exposure)? {
        Some(Ok(task)) => {
            let begin =
                "UPDATE plans SET task = ?, briefing = ?, started = ?, message = NULL WHERE id = ?";
            tx.db.run(begin, &[&task, &text, &tx.now, &id])?;
            files::keep_daily(tx, "briefing", text);
            Ok(())
        }
        Some(Err(why)) => end(tx, step, Err(why)),
        None => Ok(()),
    }
}

pub(crate) fn advised(tx: &mut Tx<'_>, turn: AdviserTurn, said: Result<String, Why>) -> Result<()> {
    let Some(step) = turn.step else { return Ok(()) };
    let summary = read::view(tx.db, at(tx.db, step)?)?.summary;
    end(tx, step, said.and_then(|_| summary.ok_or_else(|| advice::unfinished("`finish`"))))
}

/// Its proposals stay, however it ended.
fn end(tx: &mut Tx<'_>, step: StepRef, outcome: Result<String, Why>) -> Result<()> {
    let (id, state) = (at(tx.db, step)?, advice::progress_of(&outcome));
    let message = outcome.as_ref().err().map(|why| why.message.clone());
    let update =
        "UPDATE plans SET state = ?, message = ?, ended = ? WHERE id = ? AND state = 'working'";
    let was_being_made = under_way(tx.db)?.first().is_some_and(|(first, _)| *first == id);
    if tx.db.run(update, &[&state, &message, &tx.now, &id])? == 0 {
        return Ok(());
    }
    let plan = read::view(tx.db, id)?;
    plan.task.map_or(Ok(()), |task| tx.close_adviser(task, "its plan has ended"))?;
    if let Some((_, next)) = under_way(tx.db)?.first().filter(|_| was_being_made) {
        tx.begin_again(*next, |_, _| Ok(Begun::ToPerform))?;
    }
    let push =
        NewPush { collapse_key: format!("plan-{id}"), run: Some(step.run), ..NewPush::default() };
    match outcome {
        Ok(summary) => {
            tx.withdraw_failures_of(&RULE.parse()?, &format!("plan {id} was made since"))?;
            let tally = tally(tx.db, &plan)?;
            files::keep_daily(tx, "plan", files::framed(&plan, &tally, &summary));
            tx.push(NewPush { title: format!("Steward: {tally}"), body: summary.clone(), ..push })?;
            tx.end_step(step, StepEnd::giving(summary).telling(format!("plan {id}: {tally}")))
                .map(drop)
        }
        Err(_) if state == Progress::Cancelled => Ok(()),
        Err(why) => {
            // With the item, this takes the place of the push that the run's failure made.
            let (body, item) = (why.message.clone(), tx.end_step(step, why.into())?);
            tx.push(NewPush { title: "Steward: the plan failed".into(), body, item, ..push })
        }
    }
}

fn tally(db: Db<'_>, plan: &Plan) -> Result<String> {
    let proposals = proposals::of_adviser(db, plan.task)?;
    let needing = proposals.iter().filter(|item| item.title.contains(NEEDS_YOU)).count()
        + plan.flagged as usize;
    let started =
        if plan.started > 0 { format!(", {} started", plan.started) } else { String::new() };
    Ok(format!(
        "{}{started}, {needing} {} you",
        counted(proposals.len(), "proposal"),
        if needing == 1 { "needs" } else { "need" }
    ))
}
