//! Supervision: the Steward checks a task's result before the user sees it, and either sends the
//! task a follow-up or hands it over to the user.

mod briefing;
mod tools;

use futures_util::future::BoxFuture;
use nightdesk_core::error::StorageError;
use nightdesk_core::rules::built_in;
use nightdesk_core::runs::{self, RunRecord};
use nightdesk_core::{
    AdviserTurn, Db, Result, StepEnd, StepRef, StepStart, Tx, inbox, intake, steps, task_control,
    tasks,
};
use nightdesk_mobile_schema::{ItemId, Progress, Purpose, RunId, Task, TaskId, TaskState};
use nightdesk_rules::{Reason, ReasonDetail};
use nightdesk_runtime::StepContext;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::advice::text::with_count;
use crate::advice::trust::TrustFilter;
use crate::handler::StepHandler;
use crate::settings::{self, StewardSettings};
use crate::{Advisers, advice, plans};

pub(crate) use self::tools::tools;

pub(crate) const RULE: &str = "nightdesk.supervise";

/// The result that is supervised. It is stored as the data of the run's event.
#[derive(Serialize, Deserialize)]
struct TaskResult {
    title: String,
    task: TaskId,
    item: ItemId,
    /// The step whose turn has finished.
    step: (RunId, u32),
    /// How many prompts the task had received by then.
    turns: usize,
}

impl TaskResult {
    fn of(run: &RunRecord) -> Result<Self> {
        Self::deserialize(&run.event.data)
            .map_err(|error| StorageError::BadValue(error.to_string()).into())
    }

    /// Returns the task if this is still its newest result, and the user has not answered it.
    fn task_if_unseen(&self, db: Db<'_>) -> Result<Option<Task>> {
        let Some(task) = tasks::find_view(db, self.task)? else { return Ok(None) };
        let is_unseen = task.state == TaskState::Idle
            && tasks::delivered_texts(db, self.task)?.len() == self.turns
            && inbox::view(db, &Advisers, self.item)?.resolution.is_none();
        Ok(if is_unseen { Some(task) } else { None })
    }

    fn follow_ups_sent(&self, db: Db<'_>) -> Result<u32> {
        let select = "SELECT count(*) FROM supervisions WHERE task = ? AND verdict = 'reply'";
        db.count(select, &[&self.task])
    }

    fn hand_over(&self, tx: &mut Tx<'_>, task: &Task, note: &str) -> Result<()> {
        let last_message = task.last_message.as_deref().unwrap_or_default();
        let body = format!("{note}\n\nIts last message:\n{last_message}");
        inbox::reword(tx, self.item, &format!("Ready for you: {}", task.title), &body)
    }
}

fn is_enabled(settings: &StewardSettings) -> bool {
    settings.enabled && settings.supervise
}

fn rule(settings: &StewardSettings) -> Value {
    json!({
        "id": RULE, "name": "Steward supervision", "trigger": {"type": "manual"},
        "runner": settings.runner, "when_blocked": "wait", "actions": [{"type": "steward"}],
    })
}

pub(crate) fn apply_settings(tx: &mut Tx<'_>) -> Result<()> {
    let settings = StewardSettings::of(&tx.live.config);
    if is_enabled(&settings) {
        built_in::enable(tx, &rule(&settings))?;
        return Ok(());
    }
    cancel_all(tx, "supervision was switched off")?;
    built_in::disable(tx, &RULE.parse()?)
}

/// Starts a supervision run for a task's new result, if the settings ask for that.
pub(crate) fn on_result_posted(
    tx: &mut Tx<'_>,
    task: TaskId,
    step: StepRef,
    item: ItemId,
) -> Result<()> {
    let settings = StewardSettings::of(&tx.live.config);
    if !is_enabled(&settings) {
        return Ok(());
    }
    let Some(Task { title, project, .. }) = tasks::find_view(tx.db, task)? else { return Ok(()) };
    if project.is_some_and(|name| settings::is_project_hidden(&tx.live.config, &name)) {
        return Ok(());
    }
    let turns = tasks::delivered_texts(tx.db, task)?.len();
    let result = TaskResult { title, task, item, step: (step.run, step.position), turns };
    intake::start_built_in(tx, &rule(&settings), &json!(result))
}

fn unfinished_runs(db: Db<'_>) -> Result<Vec<RunId>> {
    db.values("SELECT run FROM supervisions WHERE state = 'working'", &[])
}

pub(crate) fn is_in_progress(db: Db<'_>) -> Result<bool> {
    Ok(!unfinished_runs(db)?.is_empty())
}

/// Returns whether there was a run to cancel.
pub(crate) fn cancel_all(tx: &mut Tx<'_>, why: &str) -> Result<bool> {
    let runs = unfinished_runs(tx.db)?;
    for run in &runs {
        steps::cancel(tx, *run, ReasonDetail::new(Reason::Stopped, why))?;
    }
    Ok(!runs.is_empty())
}

pub(crate) fn handed_over_items(db: Db<'_>) -> Result<Vec<ItemId>> {
    db.values("SELECT item FROM supervisions WHERE verdict = 'hand_over'", &[])
}

pub(crate) struct SupervisionStep;

impl StepHandler for SupervisionStep {
    fn start(&self, tx: &mut Tx<'_>, run: &mut RunRecord, _: u32) -> Result<StepStart> {
        let result = TaskResult::of(run)?;
        let settings = StewardSettings::of(&tx.live.config);
        let task = match result.task_if_unseen(tx.db)? {
            Some(task) if is_enabled(&settings) => task,
            _ => {
                let message = format!("task {} no longer needs supervision", result.task);
                return Ok(StepStart::Skipped(message));
            }
        };
        let record = |state: Progress, verdict: Option<&str>| {
            let insert =
                "INSERT INTO supervisions (run, task, item, state, verdict) VALUES (?, ?, ?, ?, ?)";
            tx.db.execute(insert, &[&run.id, &task.id, &result.item, &state, &verdict])
        };
        let sent = result.follow_ups_sent(tx.db)?;
        if sent < settings.follow_ups {
            record(Progress::Working, None)?;
            return Ok(StepStart::Queued);
        }
        record(Progress::Done, Some("hand_over"))?;
        let sent = with_count(sent as usize, "follow-up");
        let note = format!("The Steward has sent this task {sent}, which is the limit.");
        result.hand_over(tx, &task, &note)?;
        Ok(StepEnd::done(format!("handed task {} over", task.id)).into())
    }

    fn run<'a>(&'a self, context: &'a mut StepContext) -> BoxFuture<'a, Result<Option<StepEnd>>> {
        Box::pin(async move {
            let engine = context.engine.clone();
            let step = context.step;
            let task = TaskResult::of(&context.run)?.task;
            let Some(prompt) = context.unless_stopped(briefing::build_prompt(&engine, task)).await
            else {
                return Ok(None);
            };
            let prompt = advice::briefing_or_failure(prompt)?;
            engine
                .persist(move |tx| match prompt.clone() {
                    Ok(prompt) => start_adviser(tx, step, task, prompt),
                    Err(why) => end_supervision(tx, step, Err(why)),
                })
                .await?;
            Ok(None)
        })
    }

    fn on_cancelled(&self, tx: &mut Tx<'_>, step: StepRef, why: &ReasonDetail) -> Result<()> {
        end_supervision(tx, step, Err(ReasonDetail::new(Reason::Stopped, &why.message)))
    }
}

fn start_adviser(tx: &mut Tx<'_>, step: StepRef, task: TaskId, prompt: String) -> Result<()> {
    let title = format!("Supervision of task {task}");
    let adviser = plans::steward_adviser(&tx.live.config, Purpose::Supervision, title, prompt);
    match advice::start_for_queued_step(tx, step, adviser, TrustFilter::default())? {
        Some(Ok(adviser)) => {
            let update = "UPDATE supervisions SET adviser = ? WHERE run = ? AND state = 'working'";
            tx.db.execute(update, &[&adviser, &step.run])
        }
        Some(Err(why)) => end_supervision(tx, step, Err(why)),
        None => Ok(()),
    }
}

pub(crate) fn on_turn_ended(
    tx: &mut Tx<'_>,
    turn: AdviserTurn,
    turn_result: Result<String, ReasonDetail>,
) -> Result<()> {
    let Some(step) = turn.step else { return Ok(()) };
    let select = "SELECT verdict FROM supervisions WHERE run = ? AND adviser = ?";
    let verdict: Option<String> = tx.db.value(select, &[&step.run, &turn.task])?;
    let result = TaskResult::of(&runs::load(tx, step.run)?)?;
    let task = result.task;
    let outcome = match verdict.as_deref() {
        Some("reply") => Ok(format!("sent task {task} a follow-up")),
        Some(_) => Ok(format!("handed task {task} over")),
        None if result.task_if_unseen(tx.db)?.is_none() => {
            Ok(format!("task {task} was handled in the meantime"))
        }
        None => {
            Err(turn_result.err().unwrap_or_else(|| advice::missing_call("`reply` or `hand_over`")))
        }
    };
    end_supervision(tx, step, outcome)
}

/// After a failure, the task's result stays in the Inbox, as it would without the Steward.
fn end_supervision(
    tx: &mut Tx<'_>,
    step: StepRef,
    outcome: Result<String, ReasonDetail>,
) -> Result<()> {
    let update =
        "UPDATE supervisions SET state = ? WHERE run = ? AND state = 'working' RETURNING adviser";
    if let Some(adviser) = tx.db.value(update, &[&advice::final_state(&outcome), &step.run])? {
        task_control::close(tx, adviser, "its supervision has ended")?;
    }
    advice::end_step(tx, step, outcome)
}
