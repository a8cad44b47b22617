use axum::extract::State;
use axum::http::header::ORIGIN;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use nightdesk_engine::Engine;
use nightdesk_mobile_schema::{
    Accepted, Me, Page, Paging, Push, PushAnswer, PushSetup, Subscribe, TestPush,
};

use super::devices::own_device;
use super::table::{Routes, routes};
use crate::extract::{Body, FROM_ANYONE, Query};
use crate::refusal::{Answer, Refused};

pub(super) fn router() -> Routes {
    routes![list_pushes, test_pushes, get_push_setup, subscribe, unsubscribe]
}

pub(super) fn without_token() -> Routes {
    routes![answer_push]
}

/// Lists the pushes, and what became of each.
#[utoipa::path(
    get, path = "/v1/pushes", tag = "pushes",
    params(Paging),
    responses((status = 200, description = "OK", body = Page<Push>)),
)]
async fn list_pushes(
    State(engine): State<Engine>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Push>> {
    Ok(Json(engine.pushes(paging).await?))
}

/// Sends a push at once, also in quiet hours, and says what each service answered.
#[utoipa::path(
    post, path = "/v1/pushes/test", tag = "pushes",
    request_body = Option<TestPush>,
    responses((status = 200, description = "OK", body = Page<Push>)),
)]
async fn test_pushes(
    State(engine): State<Engine>,
    Body(request): Body<TestPush>,
) -> Answer<Page<Push>> {
    Ok(Json(engine.test_pushes(request).await?))
}

/// Gives the key to subscribe with, and the state of the asking device's subscription.
#[utoipa::path(
    get, path = "/v1/me/push", tag = "pushes",
    responses((status = 200, description = "OK", body = PushSetup)),
)]
async fn get_push_setup(
    State(engine): State<Engine>,
    Extension(me): Extension<Me>,
) -> Answer<PushSetup> {
    Ok(Json(engine.push_setup(own_device(me)?).await?))
}

/// Subscribes the asking device, in place of any earlier subscription.
///
/// Send it at each start of the app. A Web Push subscription that has `expired` stays so.
#[utoipa::path(
    put, path = "/v1/me/push", tag = "pushes",
    request_body = Subscribe,
    responses((status = 200, description = "OK", body = PushSetup)),
)]
async fn subscribe(
    State(engine): State<Engine>,
    Extension(me): Extension<Me>,
    headers: HeaderMap,
    Body(request): Body<Subscribe>,
) -> Answer<PushSetup> {
    let origin = headers.get(ORIGIN).and_then(|origin| origin.to_str().ok());
    Ok(Json(engine.subscribe(own_device(me)?, request, origin).await?))
}

/// Ends the asking device's pushes.
#[utoipa::path(
    delete, path = "/v1/me/push", tag = "pushes",
    responses((status = 204, description = "Done")),
)]
async fn unsubscribe(
    State(engine): State<Engine>,
    Extension(me): Extension<Me>,
) -> Result<StatusCode, Refused> {
    engine.unsubscribe(own_device(me)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Does what a push's button says. It takes the button's token, and no other.
///
/// 401 if the token is unknown or has expired; 409 if the item was answered or has changed since.
#[utoipa::path(
    post, path = PushAnswer::ROUTE, tag = "pushes",
    request_body = PushAnswer, security(()),
    responses((status = 200, description = "OK", body = Accepted)),
)]
async fn answer_push(
    State(engine): State<Engine>,
    Body(request): Body<PushAnswer, FROM_ANYONE>,
) -> Answer<Accepted> {
    Ok(Json(engine.answer_push(request).await?))
}
