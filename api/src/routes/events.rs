use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use nightdesk_engine::{Caller, Engine};
use nightdesk_mobile_schema::{EventFilter, NewEvents, Page, Paging, Receipt};
use nightdesk_rules::{Event, limits};

use super::table::{Routes, routes};
use crate::extract::{Query, Text};
use crate::refusal::{Answer, Refused};

pub(super) fn router() -> Routes {
    routes![post_events, list_events]
}

/// Takes one event or a list, all or none, and answers once it is on disk.
#[utoipa::path(
    post, path = "/v1/events", tag = "events",
    request_body = NewEvents,
    responses((status = 202, description = "Stored", body = Receipt)),
)]
async fn post_events(
    State(engine): State<Engine>,
    Text(events): Text<{ limits::EVENT_BYTES }>,
) -> Result<(StatusCode, Json<Receipt>), Refused> {
    Ok((StatusCode::ACCEPTED, Json(engine.post_events(&events).await?)))
}

/// Lists the stored events.
#[utoipa::path(
    get, path = "/v1/events", tag = "events",
    params(EventFilter, Paging),
    responses((status = 200, description = "OK", body = Page<Event>)),
)]
async fn list_events(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Query(filter): Query<EventFilter>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Event>> {
    Ok(Json(engine.events(filter, paging, &caller).await?))
}
