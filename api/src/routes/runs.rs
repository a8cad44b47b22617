use axum::Json;
use axum::extract::State;
use nightdesk_engine::Engine;
use nightdesk_mobile_schema::{Activity, Page, Paging, Run, RunFilter, RunId, Spend, SpendFilter};

use super::table::{Routes, routes};
use crate::extract::{Path, Query};
use crate::refusal::Answer;

pub(super) fn router() -> Routes {
    routes![list_runs, get_run, cancel_run, get_activity, get_spend]
}

/// Lists the runs.
#[utoipa::path(
    get, path = "/v1/runs", tag = "runs",
    params(RunFilter, Paging),
    responses((status = 200, description = "OK", body = Page<Run>)),
)]
async fn list_runs(
    State(engine): State<Engine>,
    Query(filter): Query<RunFilter>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Run>> {
    Ok(Json(engine.runs(filter, paging).await?))
}

/// Shows a run.
#[utoipa::path(
    get, path = "/v1/runs/{id}", tag = "runs",
    params(("id" = RunId, Path)),
    responses((status = 200, description = "OK", body = Run)),
)]
async fn get_run(State(engine): State<Engine>, Path(id): Path<RunId>) -> Answer<Run> {
    Ok(Json(engine.run(id).await?))
}

/// Stops a run that is under way or waits to start.
#[utoipa::path(
    post, path = "/v1/runs/{id}/cancel", tag = "runs",
    params(("id" = RunId, Path)),
    responses((status = 200, description = "OK", body = Run)),
)]
async fn cancel_run(State(engine): State<Engine>, Path(id): Path<RunId>) -> Answer<Run> {
    Ok(Json(engine.cancel_run(id).await?))
}

/// Counts the last day's runs by rule and hour.
#[utoipa::path(
    get, path = "/v1/activity", tag = "runs",
    responses((status = 200, description = "OK", body = Activity)),
)]
async fn get_activity(State(engine): State<Engine>) -> Answer<Activity> {
    Ok(Json(engine.activity().await?))
}

/// Estimates what agents have cost, by day and by rule.
#[utoipa::path(
    get, path = "/v1/spend", tag = "runs",
    params(SpendFilter),
    responses((status = 200, description = "OK", body = Spend)),
)]
async fn get_spend(
    State(engine): State<Engine>,
    Query(filter): Query<SpendFilter>,
) -> Answer<Spend> {
    Ok(Json(engine.spend(filter).await?))
}
