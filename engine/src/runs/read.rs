//! The history of runs.

use nightdesk_mobile_schema::{Page, Paging, Run, RunFilter, RunId, RunStep};

use super::{Progress, StepRecord};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::store::{Db, Json, Listing, Row};

const SELECT: &str = "SELECT runs.*, events.source, events.id AS event_id
                      FROM runs LEFT JOIN events ON events.seq = runs.event";

impl Engine {
    pub async fn runs(&self, filter: RunFilter, paging: Paging) -> Result<Page<Run>> {
        self.read(move |db| {
            let listing = Listing::new(SELECT, "runs.id").with_any("rule = ?", &filter.rule);
            listing.with_any("outcome = ?", &filter.outcome).page(db, &paging, from_row)
        })
        .await
    }

    pub async fn run(&self, id: RunId) -> Result<Run> {
        self.read(move |db| view(db, id)).await
    }
}

pub(crate) fn view(db: Db<'_>, id: RunId) -> Result<Run> {
    let run = db.row(&format!("{SELECT} WHERE runs.id = ?"), &[&id], from_row)?;
    run.ok_or_else(|| Error::not_found("run", id))
}

fn from_row(row: &Row<'_>) -> Result<Run> {
    let Json(Progress { steps, tried, .. }) = row.get("progress")?;
    let stored = row.get::<Option<String>>("source")?.zip(row.get("event_id")?);
    let (source, event) = stored.or(tried).unwrap_or_default();
    let did = || {
        let said: Vec<_> =
            steps.iter().filter_map(|step| step.message.as_deref()?.lines().next()).collect();
        (!said.is_empty()).then(|| said.join("; "))
    };
    Ok(Run {
        id: row.get("id")?,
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
        cost_usd: row.get("cost_usd")?,
        steps: steps.into_iter().map(step_view).collect(),
    })
}

fn step_view(record: StepRecord) -> RunStep {
    let StepRecord { kind, state, value, message, task, started, ended, .. } = record;
    RunStep { kind, state, value, message, task, started, ended }
}
