//! Running a model with a briefing and a set of tools. Everything else in this crate builds on it.

pub(crate) mod document;
pub(crate) mod doubts;
pub(crate) mod reading;
pub(crate) mod surroundings;
mod tools;

use std::collections::BTreeMap;

use nightdesk_engine::Error;
use nightdesk_engine::extension::{
    AdviserTurn, Begun, Db, Executor, Json, NewAdviser, Result, RunRecord, StepRef, Tx,
};
use nightdesk_mobile_schema::{Progress, RunId, TaskId, TaskState};
use nightdesk_rules::{
    CheckedRule, DEFAULT_RUNNER, Invalid, Problem, Problems, Reason, Why, check_rule, suggest,
};
use serde_json::Value;

use self::document::Exposure;
pub(crate) use self::tools::{Call, Session};
pub use self::tools::{Tool, call};

/// Starts an adviser for a step that is beginning, or gives why its runner cannot.
pub(crate) fn start(
    tx: &mut Tx<'_>,
    run: &mut RunRecord,
    position: u32,
    adviser: NewAdviser,
    exposure: Exposure,
) -> Result<Result<TaskId, Why>> {
    let started = adviser.start(tx, run, position)?;
    if let Ok(task) = &started {
        let insert = "INSERT INTO advice (task, run, withholds) VALUES (?, ?, ?)";
        tx.db.run(insert, &[task, &run.id, &exposure.withholds])?;
        if exposure.has_shown_outsiders {
            run.note_outsiders(tx)?;
        }
    }
    Ok(started)
}

/// The same for a step that has fetched its briefing, and then waits. `None` if it is over by now.
pub(crate) fn consult(
    tx: &mut Tx<'_>,
    step: StepRef,
    adviser: NewAdviser,
    exposure: Exposure,
) -> Result<Option<Result<TaskId, Why>>> {
    let mut started = None;
    tx.begin_again(step, |tx, run| {
        started = Some(start(tx, run, step.position, adviser, exposure)?);
        Ok(waiting())
    })?;
    Ok(started)
}

/// Runs a built-in `rule` that was put together from a person's request. They wrote no rule, so a
/// problem is told by the key of the request.
pub(crate) fn run_on_request(
    tx: &mut Tx<'_>,
    executor: &dyn Executor,
    rule: Value,
    data: &Value,
) -> Result<RunId> {
    let refuse = |Problem { at, message, fix }: Problem| {
        Invalid::new(format!("`{}`: {message}", at.trim_start_matches("actions[0].")), fix)
    };
    let CheckedRule { rule, document, .. } = check_rule(rule).map_err(|Problems(problems)| {
        let first = problems.into_iter().next().map(refuse);
        first.map_or_else(|| Error::Corrupt("a refusal has no cause".into()), Error::from)
    })?;
    let mut steps = rule.actions.iter();
    match steps.find_map(|step| executor.obstacle(&step.action, &rule, &tx.live.config)) {
        Some(problem) => Err(refuse(problem).into()),
        None => tx.run_by_hand(&document, data),
    }
}

pub(crate) fn waiting() -> Begun {
    Begun::Waiting(Why::new(Reason::Agent, "it waits for a model"))
}

/// Makes a briefing that could not be fetched the step's failure, so that it does not wait for ever.
pub(crate) fn or_failure<T>(fetched: Result<T>) -> Result<Result<T, Why>> {
    match fetched {
        Err(Error::Stopping) => Err(Error::Stopping),
        other => Ok(other.map_err(|error| {
            Why::new(Reason::ServiceFailed, format!("its briefing could not be made: {error}"))
        })),
    }
}

/// A turn that left a faulty tool call uncorrected has failed, whatever it says.
pub(crate) fn weigh_mistakes(
    tx: &Tx<'_>,
    turn: AdviserTurn,
    said: Result<String, Why>,
) -> Result<Result<String, Why>> {
    let mistakes = tx.db.cell("SELECT mistakes FROM advice WHERE task = ?", &[&turn.task])?;
    let mistakes: BTreeMap<String, String> =
        mistakes.map(|Json(mistakes)| mistakes).unwrap_or_default();
    tx.db.run("UPDATE advice SET mistakes = '{}', calls = 0 WHERE task = ?", &[&turn.task])?;
    Ok(said.and_then(|said| match mistakes.first_key_value() {
        Some((tool, problem)) => {
            let message =
                format!("the model called `{tool}` wrongly, and did not correct it: {problem}");
            Err(Why::new(Reason::BadToolCall, message))
        }
        None => Ok(said),
    }))
}

pub(crate) fn unfinished(tool: &str) -> Why {
    Why::new(Reason::Unfinished, format!("the model stopped without calling {tool}"))
}

/// How an adviser's work ended.
pub(crate) fn progress_of<T>(outcome: &Result<T, Why>) -> Progress {
    match outcome {
        Ok(_) => Progress::Done,
        Err(why) if why.reason == Reason::Stopped => Progress::Cancelled,
        Err(_) => Progress::Failed,
    }
}

/// What to say of an adviser that has not had its turn yet.
pub(crate) fn why_waiting(db: Db<'_>, task: Option<TaskId>) -> Result<Option<String>> {
    let task = task.map(|task| db.task(task)).transpose()?.flatten();
    Ok(task
        .filter(|task| task.state == TaskState::Queued)
        .map(|task| format!("it is in the queue: task {} says why", task.id)))
}

/// The one that is named, or else `claude`, or else the first that is installed.
pub(crate) fn choose_runner(tx: &Tx<'_>, named: Option<String>) -> Result<String, Invalid> {
    let known = tx.live.config.runner_names();
    match named {
        Some(name) if known.clone().any(|one| one == name) => Ok(name),
        Some(name) => {
            Err(Invalid::new(format!("there is no runner `{name}`"), suggest(&name, known)))
        }
        None => {
            let installed = [DEFAULT_RUNNER]
                .into_iter()
                .chain(known)
                .find(|name| tx.check_runner(name).is_ok());
            Ok(installed.unwrap_or(DEFAULT_RUNNER).to_owned())
        }
    }
}
