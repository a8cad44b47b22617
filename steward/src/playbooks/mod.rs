//! Playbooks: a standing order to a model that reads, proposes and reports.

mod blocks;
pub mod memory;
mod open_proposals;
mod prompt;
mod propose;
mod record;
mod reports;
mod requests;
mod signals;

use futures_util::future::BoxFuture;
use nightdesk_engine::extension::{
    AdviserTurn, Begun, Db, Executor, Json, NewAdviser, NewPush, Performance, Remit, Result, Row,
    RunRecord, StepEnd, StepRef, Tx, check_query,
};
use nightdesk_engine::{Config, Error};
use nightdesk_mobile_schema::{Purpose, ReportId, TaskId};
use nightdesk_rules::action::{Playbook, Signal};
use nightdesk_rules::{Action, Notify, Problem, ProjectName, Reason, Rule, Why};

use self::prompt::Briefed;
pub use self::record::track_record;
pub use self::reports::{list, mark_read, report};
pub use self::requests::{ask_for_better, give_feedback, run_once, save_as_rule, templates};
use crate::advice::document::counted;
use crate::advice::reading::{ListCards, ReadCheckLog, ReadTask, ReadTicket, SearchTickets};
use crate::advice::{self, Tool};
use crate::proposals;

/// The rule of a run that is saved as none.
const QUICK: &str = "nightdesk.quick";
const MOST_TURNS: u32 = 60;

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        Tool::of::<propose::Propose>(),
        Tool::of::<open_proposals::Withdraw>(),
        Tool::of::<open_proposals::ListProposals>(),
        Tool::of::<blocks::HandIn>(),
        Tool::of::<memory::ReadMemory>(),
        Tool::of::<memory::SaveMemory>(),
        Tool::of::<memory::DeleteMemory>(),
        Tool::of::<SearchTickets>(),
        Tool::of::<ReadTicket>(),
        Tool::of::<ReadCheckLog>(),
        Tool::of::<ReadTask>(),
        Tool::of::<ListCards>(),
    ]
}

/// One run of a playbook, as its tools need it.
struct Sitting {
    report: ReportId,
    step: StepRef,
    /// Whose proposals it sees.
    owner: String,
    projects: Vec<ProjectName>,
}

impl Sitting {
    fn of(db: Db<'_>, adviser: TaskId) -> Result<Self> {
        db.row("SELECT * FROM reports WHERE task = ?", &[&adviser], Self::from_row)?
            .ok_or_else(|| Error::not_found("report of task", adviser))
    }

    fn behind(db: Db<'_>, id: ReportId) -> Result<Self> {
        db.row("SELECT * FROM reports WHERE id = ?", &[&id], Self::from_row)?
            .ok_or_else(|| Error::not_found("report", id))
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        Ok(Self {
            report: row.get("id")?,
            step: StepRef { run: row.get("run")?, position: row.get("step")? },
            owner: row.get("owner")?,
            projects: row.get::<Json<_>>("projects")?.0,
        })
    }
}

fn playbook_at(run: &RunRecord, position: u32) -> Result<&Playbook> {
    match run.action(position) {
        Some(Action::Playbook(playbook)) => Ok(playbook),
        _ => Err(Error::Corrupt(format!("run {} has no playbook there", run.id))),
    }
}

/// Quick runs share a rule, but only one that is run again shares proposals.
fn owner_of(run: &RunRecord) -> String {
    match &*run.rule.id {
        QUICK => format!("quick {}", run.event.event.id),
        rule => rule.to_owned(),
    }
}

pub(crate) struct Running;

impl Executor for Running {
    fn obstacle(&self, action: &Action, _: &Rule, config: &Config) -> Option<Problem> {
        let Action::Playbook(playbook) = action else { return None };
        let mut projects =
            playbook.projects.iter().filter_map(|name| config.check_project(name).err());
        let mut queries =
            playbook.signals.iter().enumerate().filter_map(|(at, signal)| match signal {
                Signal::Tickets { tracker, query: Some(query) } => Some(
                    check_query(tracker.unwrap_or_default(), query)
                        .err()?
                        .at(format!("signals[{at}].query")),
                ),
                _ => None,
            });
        projects.next().map(|invalid| invalid.at("projects")).or_else(|| queries.next())
    }

    fn begin(&self, tx: &mut Tx<'_>, run: &mut RunRecord, _: u32) -> Result<Begun> {
        match tx.check_runner(run.rule.runner()) {
            Ok(()) => Ok(Begun::ToPerform),
            Err(why) => tx.switch_off(run, &why).map(|()| why.into()),
        }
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
            let run = engine.persist(move |tx| tx.run(step.run)).await?;
            let Some(briefed) =
                performance.unless_stopped(prompt::brief(&engine, &run, step.position)).await
            else {
                return Ok(None);
            };
            match advice::or_failure(briefed)? {
                Ok(briefed) => engine
                    .persist(move |tx| consult(tx, step, briefed.clone()))
                    .await
                    .map(|()| None),
                Err(why) => Ok(Some(why.into())),
            }
        })
    }

    fn cancelled(&self, tx: &mut Tx<'_>, step: StepRef, why: &Why) -> Result<()> {
        let cancel = "UPDATE reports SET state = 'cancelled', message = ?, ended = ? WHERE run = ? AND state = 'working'";
        tx.db.run(cancel, &[&why.message, &tx.now, &step.run]).map(drop)
    }
}

fn consult(
    tx: &mut Tx<'_>,
    step: StepRef,
    Briefed { text, exposure, projects, dropped }: Briefed,
) -> Result<()> {
    let run = tx.run(step.run)?;
    let (rule, playbook) = (&run.rule, playbook_at(&run, step.position)?);
    let title = run.event.data["title"]
        .as_str()
        .filter(|_| &*rule.id == QUICK)
        .unwrap_or(rule.title())
        .to_owned();
    let remit = Remit {
        projects: projects.clone(),
        time_limit: tx.live.policy.playbook_time(rule),
        most_turns: playbook.max_turns.unwrap_or(MOST_TURNS),
    };
    let adviser = NewAdviser {
        purpose: Purpose::Playbook,
        title: title.clone(),
        prompt: text,
        runner: rule.runner().into(),
        model: rule.model.clone(),
        effort: rule.effort.clone(),
        remit,
    };
    match advice::consult(tx, step, adviser, exposure)? {
        Some(Ok(task)) => tx.db.run(
            "INSERT INTO reports (run, step, rule, owner, task, state, projects, dropped, title, created)
             VALUES (?, ?, ?, ?, ?, 'working', ?, ?, ?, ?)",
            &[&run.id, &step.position, &rule.id, &owner_of(&run), &task, &Json(projects), &Json(dropped), &title, &tx.now],
        ).map(drop),
        Some(Err(why)) => tx.end_step(step, why.into()).map(drop),
        None => Ok(()),
    }
}

pub(crate) fn advised(tx: &mut Tx<'_>, turn: AdviserTurn, said: Result<String, Why>) -> Result<()> {
    let sitting = Sitting::of(tx.db, turn.task)?;
    reports::conclude(tx, &sitting, turn, &said)?;
    let Some(step) = turn.step else { return Ok(()) };
    let report = reports::view(tx.db, sitting.report)?;
    let (run, made) = (tx.run(step.run)?, proposals::of_adviser(tx.db, Some(turn.task))?);
    let waiting: Vec<&str> =
        made.iter().filter(|item| item.resolution.is_none()).map(|item| &*item.title).collect();
    // With `always`, the run's own push tells of it.
    if !waiting.is_empty() && !matches!(run.rule.notify, Notify::Never | Notify::Always) {
        let (title, body) = (
            format!("{}: {} for you", run.rule.title(), counted(waiting.len(), "proposal")),
            waiting.join("\n"),
        );
        tx.push(NewPush {
            collapse_key: format!("report-{}", report.id),
            title,
            body,
            run: Some(run.id),
            ..NewPush::default()
        })?;
    }
    let end = match said {
        Ok(_) if report.blocks.is_empty() && made.is_empty() => {
            StepEnd::failed(Reason::Unfinished, "the model stopped without a report or a proposal")
        }
        Ok(_) => StepEnd::giving(blocks::as_text(&report.blocks)).telling(format!(
            "report {}, with {}",
            report.id,
            counted(made.len(), "proposal")
        )),
        Err(why) => why.into(),
    };
    tx.end_step(step, end).map(drop)
}
