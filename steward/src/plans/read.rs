//! Plans and the Steward's status, as the API shows them.

use nightdesk_core::sql::{Listing, Row};
use nightdesk_core::{Db, Error, Live, Result, advisers, runners};
use nightdesk_mobile_schema::{
    Briefing, Page, Paging, Plan, PlanId, Progress, Steward, StewardState, TaskId,
};
use nightdesk_rules::Time;
use nightdesk_runtime::Engine;

use super::unfinished_plans;
use crate::settings::{self, StewardSettings};
use crate::{advice, proposals, supervision};

const SELECT: &str =
    "SELECT id, run, cause, state, task, summary, message, created, started, ended FROM plans";

pub async fn status(engine: &Engine) -> Result<Steward> {
    engine.look_for_programs().await;
    let live = engine.live();
    let now = engine.now();
    engine.read(move |db| read_status(db, &live, now)).await
}

fn read_status(db: Db<'_>, live: &Live, now: Time) -> Result<Steward> {
    let settings = StewardSettings::of(&live.config);
    let in_progress = unfinished_plans(db)?.first().map(|(id, _)| *id);
    let last_plan = match in_progress.or(db.value("SELECT max(id) FROM plans", &[])?) {
        Some(id) => Some(view(db, id)?),
        None => None,
    };
    let state = if !settings.enabled {
        StewardState::Off
    } else if in_progress.is_some() {
        StewardState::Planning
    } else if supervision::is_in_progress(db)? {
        StewardState::Supervising
    } else {
        StewardState::Idle
    };
    let schedule = settings.active_schedule();
    let next_fire = match schedule {
        Some(schedule) if settings.enabled => schedule.fires_after(now, &live.policy.zone).next(),
        _ => None,
    };
    Ok(Steward {
        state,
        schedule: schedule.map(ToString::to_string),
        next_plan: next_fire.map(|fire| fire.time),
        last_plan,
        warnings: warnings(live, &settings.runner),
    })
}

fn warnings(live: &Live, runner: &str) -> Vec<String> {
    let Live { config, policy, .. } = live;
    let mut warnings = Vec::new();
    if let Err(why) = runners::find_installed(live, runner) {
        warnings.push(why.message);
    }
    if policy.switches.paused {
        warnings.push("the master switch is off, so it plans only when you ask".into());
    }
    if policy.switches.paused_runners.contains(runner) {
        warnings.push(format!("its runner `{runner}` is paused"));
    }
    if config.projects.keys().all(|name| settings::is_project_hidden(config, name)) {
        warnings.push("it has no project to propose for".into());
    }
    warnings
}

pub async fn list(engine: &Engine, paging: Paging) -> Result<Page<Plan>> {
    engine
        .read(move |db| Listing::new(SELECT, "id").page(db, &paging, |row| from_row(db, row)))
        .await
}

pub async fn plan(engine: &Engine, id: PlanId) -> Result<Plan> {
    engine.read(move |db| view(db, id)).await
}

/// The briefing that a plan was given.
pub async fn briefing_of(engine: &Engine, id: PlanId) -> Result<Briefing> {
    let select = "SELECT briefing FROM plans WHERE id = ?";
    let text = engine.read(move |db| db.value(select, &[&id])).await?;
    Ok(Briefing { text: text.ok_or_else(|| Error::not_found("briefing of plan", id))? })
}

pub(super) fn view(db: Db<'_>, id: PlanId) -> Result<Plan> {
    let plan = db.row(&format!("{SELECT} WHERE id = ?"), &[&id], |row| from_row(db, row))?;
    plan.ok_or_else(|| Error::not_found("plan", id))
}

fn from_row(db: Db<'_>, row: &Row<'_>) -> Result<Plan> {
    let id = row.get("id")?;
    let state = row.get("state")?;
    let task: Option<TaskId> = row.get("task")?;
    let started: Option<Time> = row.get("started")?;
    let ended: Option<Time> = row.get("ended")?;
    let proposals = proposals::of_adviser(db, task)?;
    let (turns, cost) = advisers::usage(db, task.as_slice())?;
    let queue_message =
        if state == Progress::Working { advice::queue_message(db, task)? } else { None };
    Ok(Plan {
        id,
        state,
        task,
        turns,
        cost,
        ended,
        cause: row.get("cause")?,
        run: row.get("run")?,
        summary: row.get("summary")?,
        message: queue_message.or(row.get("message")?),
        started: proposals.iter().filter(|item| proposals::was_auto_started(item)).count() as u32,
        proposals: proposals.iter().map(|item| item.id).collect(),
        flagged: db.count("SELECT count(*) FROM flags WHERE plan = ?", &[&id])?,
        minutes: ended
            .map(|ended| ended.since(started.unwrap_or(ended)).millis() as f64 / 60_000.0),
        created: row.get("created")?,
    })
}
