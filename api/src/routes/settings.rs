use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use nightdesk_engine::Engine;
use nightdesk_mobile_schema::{
    Check, ConnectNtfy, ConnectTracker, Connected, NewProject, Page, Presence, Project, Settings,
    Status,
};
use nightdesk_rules::ProjectName;
use serde_json::{Map, Value};

use super::table::{Routes, routes};
use crate::extract::{Body, Path};
use crate::refusal::{Answer, Refused};

pub(super) fn router() -> Routes {
    routes![
        get_status,
        run_doctor,
        report_presence,
        get_settings,
        change_settings,
        list_projects,
        add_project,
        remove_project,
        connect_tracker,
        disconnect_tracker,
        connect_ntfy,
        disconnect_ntfy
    ]
}

/// Shows how the daemon and its sources are doing.
#[utoipa::path(
    get, path = "/v1/status", tag = "settings",
    responses((status = 200, description = "OK", body = Status)),
)]
async fn get_status(State(engine): State<Engine>) -> Answer<Status> {
    Ok(Json(engine.status().await?))
}

/// Tries the database and each project, runner and connection, and gives the fix for what is wrong.
#[utoipa::path(
    get, path = "/v1/doctor", tag = "settings",
    responses((status = 200, description = "OK", body = Page<Check>)),
)]
async fn run_doctor(State(engine): State<Engine>) -> Answer<Page<Check>> {
    Ok(Json(engine.doctor().await?))
}

/// Says that the person is at the desk. A client sends it about once a minute while they are.
#[utoipa::path(
    post, path = "/v1/presence", tag = "events", request_body = Option<Presence>,
    responses((status = 204, description = "Done")),
)]
async fn report_presence(
    State(engine): State<Engine>,
    Body(presence): Body<Presence>,
) -> StatusCode {
    engine.report_presence(presence);
    StatusCode::NO_CONTENT
}

/// Shows the settings in force.
#[utoipa::path(
    get, path = "/v1/settings", tag = "settings",
    responses((status = 200, description = "OK", body = Settings)),
)]
async fn get_settings(State(engine): State<Engine>) -> Json<Settings> {
    Json(engine.settings())
}

/// Applies a JSON merge patch to `config.toml`.
#[utoipa::path(
    patch, path = "/v1/settings", tag = "settings",
    request_body = Object,
    responses((status = 200, description = "OK", body = Settings)),
)]
async fn change_settings(
    State(engine): State<Engine>,
    Body(patch): Body<Map<String, Value>>,
) -> Answer<Settings> {
    Ok(Json(engine.change_settings(patch).await?))
}

/// Lists the projects.
#[utoipa::path(
    get, path = "/v1/projects", tag = "settings",
    responses((status = 200, description = "OK", body = Page<Project>)),
)]
async fn list_projects(State(engine): State<Engine>) -> Json<Page<Project>> {
    Json(engine.projects())
}

/// Adds a project, or commands to one.
#[utoipa::path(
    put, path = "/v1/projects/{name}", tag = "settings",
    params(("name" = ProjectName, Path)),
    request_body = NewProject,
    responses((status = 200, description = "OK", body = Project)),
)]
async fn add_project(
    State(engine): State<Engine>,
    Path(name): Path<ProjectName>,
    Body(request): Body<NewProject>,
) -> Answer<Project> {
    Ok(Json(engine.add_project(name, request).await?))
}

/// Removes a project from the settings.
#[utoipa::path(
    delete, path = "/v1/projects/{name}", tag = "settings",
    params(("name" = ProjectName, Path)),
    responses((status = 204, description = "Done")),
)]
async fn remove_project(
    State(engine): State<Engine>,
    Path(name): Path<ProjectName>,
) -> Result<StatusCode, Refused> {
    engine.remove_project(name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Tries a tracker's token, and keeps it.
#[utoipa::path(
    put, path = "/v1/connections/{name}", tag = "settings",
    params(("name" = String, Path)),
    request_body = ConnectTracker,
    responses((status = 200, description = "OK", body = Connected)),
)]
async fn connect_tracker(
    State(engine): State<Engine>,
    Path(name): Path<String>,
    Body(request): Body<ConnectTracker>,
) -> Answer<Connected> {
    Ok(Json(engine.connect_tracker(&name, request).await?))
}

/// Forgets a tracker and its token.
#[utoipa::path(
    delete, path = "/v1/connections/{name}", tag = "settings",
    params(("name" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn disconnect_tracker(
    State(engine): State<Engine>,
    Path(name): Path<String>,
) -> Result<StatusCode, Refused> {
    engine.disconnect(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Sends a message through an ntfy server, and keeps its settings.
#[utoipa::path(
    put, path = "/v1/connections/ntfy", tag = "settings",
    request_body = ConnectNtfy,
    responses((status = 200, description = "OK", body = Connected)),
)]
async fn connect_ntfy(
    State(engine): State<Engine>,
    Body(request): Body<ConnectNtfy>,
) -> Answer<Connected> {
    Ok(Json(engine.connect_ntfy(request).await?))
}

/// Forgets the ntfy server and its token.
#[utoipa::path(
    delete, path = "/v1/connections/ntfy", tag = "settings",
    responses((status = 204, description = "Done")),
)]
async fn disconnect_ntfy(State(engine): State<Engine>) -> Result<StatusCode, Refused> {
    engine.disconnect("ntfy").await?;
    Ok(StatusCode::NO_CONTENT)
}
