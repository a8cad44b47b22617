use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use nightdesk_engine::Engine;
use nightdesk_mobile_schema::{Code, Hook, NewHook, Receipt};
use nightdesk_rules::{HookName, limits};

use super::table::{Routes, routes};
use crate::extract::{Body, Bytes, Path};
use crate::refusal::{Answer, Refused};

pub(super) fn router() -> Routes {
    routes![add_hook, remove_hook]
}

pub(super) fn without_token() -> Routes {
    routes![deliver]
}

/// Makes a webhook, and gives its secret this once.
#[utoipa::path(
    put, path = "/v1/hooks/{name}", tag = "settings", params(("name" = HookName, Path)),
    request_body = Option<NewHook>, responses((status = 200, description = "OK", body = Hook)),
)]
async fn add_hook(
    State(engine): State<Engine>,
    Path(name): Path<HookName>,
    Body(request): Body<NewHook>,
) -> Answer<Hook> {
    Ok(Json(engine.add_hook(name, request).await?))
}

/// Removes a webhook and its secret.
#[utoipa::path(
    delete, path = "/v1/hooks/{name}", tag = "settings", params(("name" = HookName, Path)),
    responses((status = 204, description = "Done")),
)]
async fn remove_hook(
    State(engine): State<Engine>,
    Path(name): Path<HookName>,
) -> Result<StatusCode, Refused> {
    engine.remove_hook(name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Takes a delivery that shows the hook's secret, and answers once it is on disk.
#[utoipa::path(
    post, path = Hook::ROUTE, tag = "events", security(()), params(("name" = HookName, Path)),
    request_body = Object, responses((status = 200, description = "Stored", body = Receipt)),
)]
async fn deliver(
    State(engine): State<Engine>,
    Path(name): Path<HookName>,
    headers: HeaderMap,
    body: Result<Bytes<{ limits::EVENT_BYTES }>, Refused>,
) -> Answer<Receipt> {
    if body.as_ref().is_err_and(|refused| refused.code == Code::TooLarge) {
        engine.note_oversized_delivery(&name, &headers).await?;
    }
    let Bytes(body) = body?;
    // Not 202, since Linear counts anything but 200 as a failure.
    Ok(Json(engine.deliver(name, &headers, &body).await?))
}
