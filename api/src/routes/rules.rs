use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use nightdesk_engine::{Caller, Engine, Error, Written};
use nightdesk_mobile_schema::{
    Diagnosis, Disable, DryRun, DryRunRequest, EditRule, Enable, Page, Paging, Restore, RuleCheck,
    RuleFilter, RuleVersion, Run, RunNow, SavedRule, StarterChoice, Task, TurnedAway,
};
use nightdesk_rules::{RuleId, Starter, Syntax, limits};

use super::table::{Routes, routes};
use crate::extract::{Body, Path, Query, Text};
use crate::refusal::{Answer, Refused};

pub(super) fn router() -> Routes {
    routes![
        list_rules,
        get_rule,
        save_rule,
        remove_rule,
        enable_rule,
        disable_rule,
        run_rule,
        list_skipped,
        diagnose_rule,
        list_versions,
        restore_rule,
        dry_run,
        check_rule,
        edit_rule,
        list_starters
    ]
}

/// Lists the rules.
#[utoipa::path(
    get, path = "/v1/rules", tag = "rules", params(RuleFilter, Paging),
    responses((status = 200, description = "OK", body = Page<SavedRule>)),
)]
async fn list_rules(
    State(engine): State<Engine>,
    Query(filter): Query<RuleFilter>,
    Query(paging): Query<Paging>,
) -> Answer<Page<SavedRule>> {
    Ok(Json(engine.rules(filter, paging).await?))
}

/// Shows a rule.
#[utoipa::path(
    get, path = "/v1/rules/{id}", tag = "rules",
    params(("id" = RuleId, Path)),
    responses((status = 200, description = "OK", body = SavedRule)),
)]
async fn get_rule(State(engine): State<Engine>, Path(id): Path<RuleId>) -> Answer<SavedRule> {
    Ok(Json(engine.rule(id).await?))
}

/// Saves a rule. A new one is off, and so is an agent's rewrite that could do more.
#[utoipa::path(
    put, path = "/v1/rules/{id}", tag = "rules",
    params(("id" = RuleId, Path)),
    request_body = Object,
    responses((status = 200, description = "OK", body = SavedRule)),
)]
async fn save_rule(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<RuleId>,
    Text(rule): Text<{ limits::RULE_BYTES }>,
) -> Answer<SavedRule> {
    let document =
        Syntax::Json.parse(&rule).map_err(|problem| Error::InvalidRule(problem.into()))?;
    Ok(Json(engine.save_rule(Written { document, id: Some(id), project: None }, &caller).await?))
}

/// Removes a rule. Its history stays.
#[utoipa::path(
    delete, path = "/v1/rules/{id}", tag = "rules",
    params(("id" = RuleId, Path)),
    responses((status = 204, description = "Done")),
)]
async fn remove_rule(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<RuleId>,
) -> Result<StatusCode, Refused> {
    engine.remove_rule(id, &caller).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Switches a rule on.
#[utoipa::path(
    post, path = "/v1/rules/{id}/enable", tag = "rules",
    params(("id" = RuleId, Path)),
    request_body = Option<Enable>,
    responses((status = 200, description = "OK", body = SavedRule)),
)]
async fn enable_rule(
    State(engine): State<Engine>,
    Path(id): Path<RuleId>,
    Body(request): Body<Enable>,
) -> Answer<SavedRule> {
    Ok(Json(engine.enable_rule(id, request).await?))
}

/// Switches a rule off, and cancels its runs that wait to start.
#[utoipa::path(
    post, path = "/v1/rules/{id}/disable", tag = "rules",
    params(("id" = RuleId, Path)),
    request_body = Option<Disable>,
    responses((status = 200, description = "OK", body = SavedRule)),
)]
async fn disable_rule(
    State(engine): State<Engine>,
    Path(id): Path<RuleId>,
    Body(request): Body<Disable>,
) -> Answer<SavedRule> {
    Ok(Json(engine.disable_rule(id, request).await?))
}

/// Runs a rule now, even one that is off.
#[utoipa::path(
    post, path = "/v1/rules/{id}/run", tag = "rules",
    params(("id" = RuleId, Path)),
    request_body = Option<RunNow>,
    responses((status = 200, description = "OK", body = Run)),
)]
async fn run_rule(
    State(engine): State<Engine>,
    Path(id): Path<RuleId>,
    Body(request): Body<RunNow>,
) -> Answer<Run> {
    Ok(Json(engine.run_now(id, request).await?))
}

/// Lists the events that a rule turned away, and why.
#[utoipa::path(
    get, path = "/v1/rules/{id}/skipped", tag = "rules",
    params(("id" = RuleId, Path), Paging),
    responses((status = 200, description = "OK", body = Page<TurnedAway>)),
)]
async fn list_skipped(
    State(engine): State<Engine>,
    Path(id): Path<RuleId>,
    Query(paging): Query<Paging>,
) -> Answer<Page<TurnedAway>> {
    Ok(Json(engine.turned_away(id, paging).await?))
}

/// Says why a rule does not fire.
#[utoipa::path(
    get, path = "/v1/rules/{id}/why", tag = "rules",
    params(("id" = RuleId, Path)),
    responses((status = 200, description = "OK", body = Diagnosis)),
)]
async fn diagnose_rule(State(engine): State<Engine>, Path(id): Path<RuleId>) -> Answer<Diagnosis> {
    Ok(Json(engine.diagnose(id).await?))
}

/// Lists a rule's versions, also after it was removed.
#[utoipa::path(
    get, path = "/v1/rules/{id}/versions", tag = "rules",
    params(("id" = RuleId, Path), Paging),
    responses((status = 200, description = "OK", body = Page<RuleVersion>)),
)]
async fn list_versions(
    State(engine): State<Engine>,
    Path(id): Path<RuleId>,
    Query(paging): Query<Paging>,
) -> Answer<Page<RuleVersion>> {
    Ok(Json(engine.rule_versions(id, paging).await?))
}

/// Saves an earlier version as the newest. The switch stays as it is.
#[utoipa::path(
    post, path = "/v1/rules/{id}/restore", tag = "rules",
    params(("id" = RuleId, Path)),
    request_body = Restore,
    responses((status = 200, description = "OK", body = SavedRule)),
)]
async fn restore_rule(
    State(engine): State<Engine>,
    Path(id): Path<RuleId>,
    Body(request): Body<Restore>,
) -> Answer<SavedRule> {
    Ok(Json(engine.restore_rule(id, request).await?))
}

/// Shows what a rule would do, or with `since` what it would have done. It does nothing.
#[utoipa::path(
    post, path = "/v1/dry-runs", tag = "rules",
    request_body = DryRunRequest,
    responses((status = 200, description = "OK", body = DryRun)),
)]
async fn dry_run(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Body(request): Body<DryRunRequest>,
) -> Answer<DryRun> {
    Ok(Json(engine.dry_run(request, None, &caller).await?))
}

/// Lists ready-made rules, each fit to be saved with `PUT /v1/rules/{id}`.
#[utoipa::path(
    get, path = "/v1/starters", tag = "rules", params(StarterChoice),
    responses((status = 200, description = "OK", body = Page<Starter>)),
)]
async fn list_starters(
    State(engine): State<Engine>,
    Query(choice): Query<StarterChoice>,
) -> Answer<Page<Starter>> {
    Ok(Json(engine.starters(choice)?))
}

/// Says what saving a rule would, and stores nothing. Broken JSON is one of its `problems`.
#[utoipa::path(
    post, path = "/v1/rule-checks", tag = "rules",
    request_body = Object,
    responses((status = 200, description = "OK", body = RuleCheck)),
)]
async fn check_rule(
    State(engine): State<Engine>,
    Text(rule): Text<{ limits::RULE_BYTES }>,
) -> Answer<RuleCheck> {
    Ok(Json(engine.check_rule(rule).await?))
}

/// Starts a task in which an agent rewrites the rule.
#[utoipa::path(
    post, path = "/v1/rules/{id}/edit", tag = "rules",
    params(("id" = RuleId, Path)), request_body = EditRule,
    responses((status = 201, description = "Stored", body = Task)),
)]
async fn edit_rule(
    State(engine): State<Engine>,
    Path(id): Path<RuleId>,
    Body(request): Body<EditRule>,
) -> Result<(StatusCode, Json<Task>), Refused> {
    Ok((StatusCode::CREATED, Json(engine.edit_rule(id, request).await?)))
}
