use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use nightdesk_engine::Engine;
use nightdesk_mobile_schema::{
    Briefing, NewText, Page, Paging, Plan, PlanId, Steward, StewardFile,
};
use nightdesk_steward::plans::{self, File};

use super::table::{Routes, routes};
use crate::extract::{Body, Path, Query};
use crate::refusal::{Answer, Refused};

pub(super) fn router() -> Routes {
    routes![
        get_steward,
        list_plans,
        plan_now,
        get_plan,
        get_plan_briefing,
        cancel_steward,
        get_briefing,
        get_instructions,
        save_instructions,
        get_steward_memory,
        save_steward_memory
    ]
}

/// Shows how the Steward is doing.
#[utoipa::path(
    get, path = "/v1/steward", tag = "steward",
    responses((status = 200, description = "OK", body = Steward)),
)]
async fn get_steward(State(engine): State<Engine>) -> Answer<Steward> {
    Ok(Json(plans::status(&engine).await?))
}

/// Lists the Steward's plans.
#[utoipa::path(
    get, path = "/v1/steward/plans", tag = "steward",
    params(Paging),
    responses((status = 200, description = "OK", body = Page<Plan>)),
)]
async fn list_plans(
    State(engine): State<Engine>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Plan>> {
    Ok(Json(plans::list(&engine, paging).await?))
}

/// Has the Steward plan now. 409 if it is off, or is planning.
#[utoipa::path(
    post, path = "/v1/steward/plans", tag = "steward",
    responses((status = 202, description = "Started", body = Plan)),
)]
async fn plan_now(State(engine): State<Engine>) -> Result<(StatusCode, Json<Plan>), Refused> {
    Ok((StatusCode::ACCEPTED, Json(plans::plan_now(&engine).await?)))
}

/// Shows a plan.
#[utoipa::path(
    get, path = "/v1/steward/plans/{id}", tag = "steward",
    params(("id" = PlanId, Path)),
    responses((status = 200, description = "OK", body = Plan)),
)]
async fn get_plan(State(engine): State<Engine>, Path(id): Path<PlanId>) -> Answer<Plan> {
    Ok(Json(plans::plan(&engine, id).await?))
}

/// Gives the briefing that a plan read.
#[utoipa::path(
    get, path = "/v1/steward/plans/{id}/briefing", tag = "steward",
    params(("id" = PlanId, Path)),
    responses((status = 200, description = "OK", body = Briefing)),
)]
async fn get_plan_briefing(
    State(engine): State<Engine>,
    Path(id): Path<PlanId>,
) -> Answer<Briefing> {
    Ok(Json(plans::briefing_of(&engine, id).await?))
}

/// Stops the plans and the supervision that are under way.
#[utoipa::path(
    post, path = "/v1/steward/cancel", tag = "steward",
    responses((status = 200, description = "OK", body = Steward)),
)]
async fn cancel_steward(State(engine): State<Engine>) -> Answer<Steward> {
    Ok(Json(plans::cancel(&engine).await?))
}

/// Gives the briefing that a plan would read now. It starts no model.
#[utoipa::path(
    get, path = "/v1/steward/briefing", tag = "steward",
    responses((status = 200, description = "OK", body = Briefing)),
)]
async fn get_briefing(State(engine): State<Engine>) -> Answer<Briefing> {
    Ok(Json(plans::briefing(&engine).await?))
}

/// Gives the Steward's standing instructions.
#[utoipa::path(
    get, path = "/v1/steward/instructions", tag = "steward",
    responses((status = 200, description = "OK", body = StewardFile)),
)]
async fn get_instructions(State(engine): State<Engine>) -> Answer<StewardFile> {
    Ok(Json(plans::read_file(&engine, File::Instructions).await?))
}

/// Replaces the Steward's standing instructions.
#[utoipa::path(
    put, path = "/v1/steward/instructions", tag = "steward",
    request_body = NewText,
    responses((status = 200, description = "OK", body = StewardFile)),
)]
async fn save_instructions(
    State(engine): State<Engine>,
    Body(request): Body<NewText>,
) -> Answer<StewardFile> {
    Ok(Json(plans::write_file(&engine, File::Instructions, request).await?))
}

/// Gives the Steward's memory.
#[utoipa::path(
    get, path = "/v1/steward/memory", tag = "steward",
    responses((status = 200, description = "OK", body = StewardFile)),
)]
async fn get_steward_memory(State(engine): State<Engine>) -> Answer<StewardFile> {
    Ok(Json(plans::read_file(&engine, File::Memory).await?))
}

/// Replaces the Steward's memory.
#[utoipa::path(
    put, path = "/v1/steward/memory", tag = "steward",
    request_body = NewText,
    responses((status = 200, description = "OK", body = StewardFile)),
)]
async fn save_steward_memory(
    State(engine): State<Engine>,
    Body(request): Body<NewText>,
) -> Answer<StewardFile> {
    Ok(Json(plans::write_file(&engine, File::Memory, request).await?))
}
