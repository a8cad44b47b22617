use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use nightdesk_engine::Engine;
use nightdesk_mobile_schema::{ConnectSlack, SlackConnected, SlackManifest};

use super::table::{Routes, routes};
use crate::extract::Body;
use crate::refusal::{Answer, Refused};

pub(super) fn router() -> Routes {
    routes![get_slack_manifest, connect_slack, disconnect_slack]
}

/// Gives the manifest to make the Slack app from.
#[utoipa::path(
    get, path = "/v1/connections/slack/manifest", tag = "settings",
    responses((status = 200, description = "OK", body = SlackManifest)),
)]
async fn get_slack_manifest(State(engine): State<Engine>) -> Json<SlackManifest> {
    Json(engine.slack_manifest())
}

/// Tries a Slack app's tokens and scopes, and keeps the tokens.
#[utoipa::path(
    put, path = "/v1/connections/slack", tag = "settings",
    request_body = ConnectSlack,
    responses((status = 200, description = "OK", body = SlackConnected)),
)]
async fn connect_slack(
    State(engine): State<Engine>,
    Body(request): Body<ConnectSlack>,
) -> Answer<SlackConnected> {
    Ok(Json(engine.connect_slack(request).await?))
}

/// Forgets Slack and its tokens.
#[utoipa::path(
    delete, path = "/v1/connections/slack", tag = "settings",
    responses((status = 204, description = "Done")),
)]
async fn disconnect_slack(State(engine): State<Engine>) -> Result<StatusCode, Refused> {
    engine.disconnect_slack().await?;
    Ok(StatusCode::NO_CONTENT)
}
