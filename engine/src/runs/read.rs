//! The history of runs.

use nightdesk_mobile_schema::{Page, Paging, Run, RunFilter, RunId, RunStep};
use nightdesk_rules::{limits, shorten, web_url};
use serde_json::Value;

use super::{Progress, StepRecord, StepRef};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::spend;
use crate::store::{Db, Json, Listing, Row};

/// Very large data is not worth reading for a caption.
const SELECT: &str = "SELECT runs.*, events.source, events.id AS event_id,
                             iif(octet_length(data) < 262144, data, NULL) AS data
                      FROM runs LEFT JOIN events ON events.seq = runs.event";

impl Engine {
    pub async fn runs(&self, filter: RunFilter, paging: Paging) -> Result<Page<Run>> {
        self.read(move |db| {
            let listing = Listing::new(SELECT, "runs.id")
                .with_any("rule = ?", &filter.rule)
                .with_any("item = ?", &filter.item);
            listing
                .with_any("outcome = ?", &filter.outcome)
                .page(db, &paging, |row| from_row(db, row))
        })
        .await
    }

    pub async fn run(&self, id: RunId) -> Result<Run> {
        self.read(move |db| view(db, id)).await
    }
}

pub(crate) fn view(db: Db<'_>, id: RunId) -> Result<Run> {
    let run = db.row(&format!("{SELECT} WHERE runs.id = ?"), &[&id], |row| from_row(db, row))?;
    run.ok_or_else(|| Error::not_found("run", id))
}

/// The page of the ticket or message that a run is about.
pub(crate) fn url_of(db: Db<'_>, id: RunId) -> Result<Option<String>> {
    let data = db.row(&format!("{SELECT} WHERE runs.id = ?"), &[&id], data_of)?;
    Ok(data.as_ref().and_then(url))
}

fn data_of(row: &Row<'_>) -> Result<Value> {
    Ok(row.get::<Option<Json<Value>>>("data")?.map(|Json(data)| data).unwrap_or_default())
}

fn about(data: &Value) -> Option<String> {
    let first = |keys: &[&str]| keys.iter().find_map(|key| data[key].as_str());
    let said = first(&["issue_title", "title", "text"])?.trim().lines().next()?;
    let whose = first(&["issue_key", "user_name"]).map(|whose| format!("{whose}: "));
    Some(shorten(&(whose.unwrap_or_default() + said), limits::NAME_CHARS))
}

fn url(data: &Value) -> Option<String> {
    let keys = ["comment_url", "issue_check_url", "issue_url", "permalink", "url"];
    keys.iter().find_map(|key| web_url(data[key].as_str()?).ok()).map(String::from)
}

fn from_row(db: Db<'_>, row: &Row<'_>) -> Result<Run> {
    let id = row.get("id")?;
    let Json(Progress { steps, tried, .. }) = row.get("progress")?;
    let stored = row.get::<Option<String>>("source")?.zip(row.get("event_id")?);
    let (source, event) = stored.or(tried).unwrap_or_default();
    let did = || {
        let said: Vec<_> =
            steps.iter().filter_map(|step| step.message.as_deref()?.lines().next()).collect();
        (!said.is_empty()).then(|| said.join("; "))
    };
    let data = data_of(row)?;
    Ok(Run {
        id,
        about: about(&data),
        url: url(&data),
        rule: row.get("rule")?,
        version: row.get("version")?,
        source,
        event,
        outcome: row.get("outcome")?,
        reason: row.get("reason")?,
        message: row.get::<Option<String>>("message")?.or_else(did),
        created: row.get("created")?,
        started: row.get("started")?,
        ended: row.get("ended")?,
        parent: row.get("parent")?,
        item: row.get("item")?,
        cost: spend::of_run(db, id)?,
        steps: (0..)
            .zip(steps)
            .map(|(position, record)| step_view(db, StepRef { run: id, position }, record))
            .collect::<Result<_>>()?,
    })
}

fn step_view(db: Db<'_>, step: StepRef, record: StepRecord) -> Result<RunStep> {
    let StepRecord { kind, state, value, message, task, started, ended, .. } = record;
    Ok(RunStep {
        kind,
        state,
        value,
        message,
        task,
        cost: spend::of_step(db, step)?,
        started,
        ended,
    })
}
