//! The Steward's look at a finished turn that nobody has seen: one follow-up, or a hand-over.

mod briefing;
mod tools;

use futures_util::future::BoxFuture;
use nightdesk_engine::Error;
use nightdesk_engine::extension::{
    AdviserTurn, Begun, Db, Executor, Performance, Result, RunRecord, StepEnd, StepRef,
    StewardSettings, Tx,
};
use nightdesk_mobile_schema::{ItemId, Progress, Purpose, RunId, Task, TaskId, TaskState};
use nightdesk_rules::{Reason, Why};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::briefing::brief;
pub(crate) use self::tools::tools;
use crate::advice::document::{Exposure, counted};
use crate::{advice, plans};

pub(crate) const RULE: &str = "nightdesk.supervise";

/// The data of its run's event.
#[derive(Serialize, Deserialize)]
struct Subject {
    title: String,
    task: TaskId,
    item: ItemId,
    /// The step whose turn has finished.
    step: (RunId, u32),
    /// How many prompts the task had had by then.
    turns: usize,
}

impl Subject {
    fn of(run: &RunRecord) -> Result<Self> {
        Self::deserialize(&run.event.data).map_err(|error| Error::Corrupt(error.to_string()))
    }

    /// The task, while its result is the newest and nobody has seen it.
    fn unseen(&self, db: Db<'_>) -> Result<Option<Task>> {
        let task = db.task(self.task)?.filter(|task| task.state == TaskState::Idle);
        let is_newest = task.is_some() && db.prompts_of(self.task)?.len() == self.turns;
        Ok(if is_newest && db.item(self.item)?.resolution.is_none() { task } else { None })
    }

    fn follow_ups(&self, db: Db<'_>) -> Result<u32> {
        db.count(
            "SELECT count(*) FROM supervisions WHERE task = ? AND verdict = 'reply'",
            &[&self.task],
        )
    }

    fn hand_over(&self, tx: &mut Tx<'_>, task: &Task, note: &str) -> Result<()> {
        let body = format!(
            "{note}\n\nIts last message:\n{}",
            task.last_message.as_deref().unwrap_or_default()
        );
        tx.reword_item(self.item, &format!("Ready for you: {}", task.title), &body)
    }
}

fn is_on(settings: &StewardSettings) -> bool {
    settings.enabled && settings.supervise
}

fn rule(settings: &StewardSettings) -> Value {
    json!({
        "id": RULE, "name": "The Steward's look at a task", "trigger": {"type": "manual"},
        "runner": settings.runner, "when_blocked": "wait", "actions": [{"type": "steward"}],
    })
}

pub(crate) fn follow_settings(tx: &mut Tx<'_>) -> Result<()> {
    if is_on(&tx.live.config.steward) {
        return tx.keep_built_in(&rule(&tx.live.config.steward)).map(drop);
    }
    cancel_all(tx, "supervision was switched off")?;
    tx.switch_off_built_in(&RULE.parse()?)
}

pub(crate) fn consider(tx: &mut Tx<'_>, task: TaskId, step: StepRef, item: ItemId) -> Result<()> {
    let config = tx.live.config.clone();
    let Some(task) = tx.db.task(task)?.filter(|_| is_on(&config.steward)) else { return Ok(()) };
    if task.project.is_some_and(|name| config.is_kept_from_steward(&name)) {
        return Ok(());
    }
    let (step, turns) = ((step.run, step.position), tx.db.prompts_of(task.id)?.len());
    let subject = Subject { title: task.title, task: task.id, item, step, turns };
    tx.run_unasked(&rule(&config.steward), &json!(subject))
}

fn runs_under_way(db: Db<'_>) -> Result<Vec<RunId>> {
    db.cells("SELECT run FROM supervisions WHERE state = 'working'", &[])
}

pub(crate) fn is_under_way(db: Db<'_>) -> Result<bool> {
    Ok(!runs_under_way(db)?.is_empty())
}

/// Gives whether there was any.
pub(crate) fn cancel_all(tx: &mut Tx<'_>, why: &str) -> Result<bool> {
    let runs = runs_under_way(tx.db)?;
    runs.iter().try_for_each(|run| tx.run(*run)?.cancel(tx, Why::new(Reason::Stopped, why)))?;
    Ok(!runs.is_empty())
}

pub(crate) fn handed_over(db: Db<'_>) -> Result<Vec<ItemId>> {
    db.cells("SELECT item FROM supervisions WHERE verdict = 'hand_over'", &[])
}

pub(crate) struct Supervising;

impl Executor for Supervising {
    fn begin(&self, tx: &mut Tx<'_>, run: &mut RunRecord, _: u32) -> Result<Begun> {
        let (subject, settings) = (Subject::of(run)?, tx.live.config.steward.clone());
        let Some(task) = subject.unseen(tx.db)?.filter(|_| is_on(&settings)) else {
            return Ok(Begun::PassedOver(format!("task {} needs no look any more", subject.task)));
        };
        let (sent, insert) = (
            subject.follow_ups(tx.db)?,
            "INSERT INTO supervisions (run, task, item, state, verdict) VALUES (?, ?, ?, ?, ?)",
        );
        if sent < settings.follow_ups {
            tx.db.run(
                insert,
                &[&run.id, &task.id, &subject.item, &Progress::Working, &None::<&str>],
            )?;
            return Ok(Begun::ToPerform);
        }
        tx.db.run(insert, &[&run.id, &task.id, &subject.item, &Progress::Done, &"hand_over"])?;
        let note = format!(
            "The Steward has sent it {}, which is all that it may.",
            counted(sent as usize, "follow-up")
        );
        subject.hand_over(tx, &task, &note)?;
        Ok(StepEnd::saying(format!("handed task {} over", task.id)).into())
    }

    fn can_repeat(&self) -> bool {
        true
    }

    fn perform<'a>(
        &'a self,
        performance: &'a mut Performance,
    ) -> BoxFuture<'a, Result<Option<StepEnd>>> {
        Box::pin(async move {
            let (engine, step, subject) =
                (performance.engine.clone(), performance.step, Subject::of(&performance.run)?);
            let Some(brief) = performance.unless_stopped(brief(&engine, subject.task)).await else {
                return Ok(None);
            };
            let brief = advice::or_failure(brief)?;
            engine
                .persist(move |tx| consult(tx, step, subject.task, brief.clone()))
                .await
                .map(|()| None)
        })
    }

    fn cancelled(&self, tx: &mut Tx<'_>, step: StepRef, why: &Why) -> Result<()> {
        end(tx, step, Err(Why::new(Reason::Stopped, &why.message)))
    }
}

fn consult(tx: &mut Tx<'_>, step: StepRef, task: TaskId, brief: Result<String, Why>) -> Result<()> {
    let brief = match brief {
        Ok(brief) => brief,
        Err(why) => return end(tx, step, Err(why)),
    };
    let title = format!("A look at task {task}");
    let adviser = plans::adviser(&tx.live.config.steward, Purpose::Supervision, title, brief);
    match advice::consult(tx, step, adviser, Exposure::default())? {
        Some(Ok(adviser)) => {
            let begin = "UPDATE supervisions SET adviser = ? WHERE run = ? AND state = 'working'";
            tx.db.run(begin, &[&adviser, &step.run]).map(drop)
        }
        Some(Err(why)) => end(tx, step, Err(why)),
        None => Ok(()),
    }
}

pub(crate) fn advised(tx: &mut Tx<'_>, turn: AdviserTurn, said: Result<String, Why>) -> Result<()> {
    let Some(step) = turn.step else { return Ok(()) };
    let verdict: Option<String> = tx.db.cell(
        "SELECT verdict FROM supervisions WHERE run = ? AND adviser = ?",
        &[&step.run, &turn.task],
    )?;
    let subject = Subject::of(&tx.run(step.run)?)?;
    let outcome = match verdict.as_deref() {
        Some("reply") => Ok(format!("sent task {} a follow-up", subject.task)),
        Some(_) => Ok(format!("handed task {} over", subject.task)),
        None if subject.unseen(tx.db)?.is_none() => {
            Ok(format!("task {} was seen to meanwhile", subject.task))
        }
        None => said.and(Err(advice::unfinished("`reply` or `hand_over`"))),
    };
    end(tx, step, outcome)
}

/// After a failure, the task's result waits in the Inbox as it would have without the Steward.
fn end(tx: &mut Tx<'_>, step: StepRef, outcome: Result<String, Why>) -> Result<()> {
    let update =
        "UPDATE supervisions SET state = ? WHERE run = ? AND state = 'working' RETURNING adviser";
    if let Some(adviser) = tx.db.cell(update, &[&advice::progress_of(&outcome), &step.run])? {
        tx.close_adviser(adviser, "its look has ended")?;
    }
    tx.end_step(step, outcome.map_or_else(StepEnd::from, StepEnd::saying)).map(drop)
}
