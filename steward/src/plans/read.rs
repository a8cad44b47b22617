//! Plans and the Steward, as the API shows them.

use nightdesk_engine::extension::{Db, Listing, Result, Row};
use nightdesk_engine::{Engine, Error};
use nightdesk_mobile_schema::{
    Briefing, Page, Paging, Plan, PlanId, Progress, Steward, StewardState,
};
use nightdesk_rules::Time;

use crate::{advice, proposals, supervision};

const SELECT: &str =
    "SELECT id, run, cause, state, task, summary, message, created, started, ended FROM plans";

pub async fn status(engine: &Engine) -> Result<Steward> {
    let (live, now) = (engine.live(), engine.now());
    let runner = engine.check_runner(&live.config.steward.runner).err().map(|why| why.message);
    engine
        .read(move |db| {
            let (settings, switches) = (&live.config.steward, &live.policy.switches);
            let being_made = super::under_way(db)?.first().map(|(id, _)| *id);
            let last_plan = being_made
                .or(db.cell("SELECT max(id) FROM plans", &[])?)
                .map(|id| view(db, id))
                .transpose()?;
            let schedule = settings.schedule.as_ref().filter(|_| settings.scheduled);
            let next = schedule
                .filter(|_| settings.enabled)
                .and_then(|schedule| schedule.fires_after(now, &live.policy.zone).next());
            let warnings = [
                runner,
                switches
                    .paused
                    .then(|| "the master switch is off, so it plans only when you ask".into()),
                switches
                    .paused_runners
                    .contains(&settings.runner)
                    .then(|| format!("its runner `{}` is paused", settings.runner)),
                live.config
                    .project_names()
                    .all(|name| live.config.is_kept_from_steward(name))
                    .then(|| "it has no project to propose for".into()),
            ];
            Ok(Steward {
                state: match () {
                    () if !settings.enabled => StewardState::Off,
                    () if being_made.is_some() => StewardState::Planning,
                    () if supervision::is_under_way(db)? => StewardState::Supervising,
                    () => StewardState::Idle,
                },
                schedule: schedule.map(ToString::to_string),
                next_plan: next.map(|fire| fire.time),
                last_plan,
                warnings: warnings.into_iter().flatten().collect(),
            })
        })
        .await
}

pub async fn list(engine: &Engine, paging: Paging) -> Result<Page<Plan>> {
    engine
        .read(move |db| Listing::new(SELECT, "id").page(db, &paging, |row| from_row(db, row)))
        .await
}

pub async fn plan(engine: &Engine, id: PlanId) -> Result<Plan> {
    engine.read(move |db| view(db, id)).await
}

/// What that plan read.
pub async fn briefing_of(engine: &Engine, id: PlanId) -> Result<Briefing> {
    let text =
        engine.read(move |db| db.cell("SELECT briefing FROM plans WHERE id = ?", &[&id])).await?;
    Ok(Briefing { text: text.ok_or_else(|| Error::not_found("briefing of plan", id))? })
}

pub(super) fn view(db: Db<'_>, id: PlanId) -> Result<Plan> {
    db.row(&format!("{SELECT} WHERE id = ?"), &[&id], |row| from_row(db, row))?
        .ok_or_else(|| Error::not_found("plan", id))
}

fn from_row(db: Db<'_>, row: &Row<'_>) -> Result<Plan> {
    let (id, task, state, ended): (_, Option<_>, _, Option<Time>) =
        (row.get("id")?, row.get("task")?, row.get("state")?, row.get("ended")?);
    let (proposals, (turns, cost)) =
        (proposals::of_adviser(db, task)?, db.usage_of(task.as_slice())?);
    let (started, waiting) = (
        row.get::<Option<Time>>("started")?,
        advice::why_waiting(db, task.filter(|_| state == Progress::Working))?,
    );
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
        message: waiting.or(row.get("message")?),
        started: proposals.iter().map(|item| u32::from(proposals::has_started_unasked(item))).sum(),
        proposals: proposals.iter().map(|item| item.id).collect(),
        flagged: db.count("SELECT count(*) FROM flags WHERE plan = ?", &[&id])?,
        minutes: ended
            .map(|ended| ended.since(started.unwrap_or(ended)).millis() as f64 / 60_000.0),
        created: row.get("created")?,
    })
}
