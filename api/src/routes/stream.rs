use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use nightdesk_engine::{Engine, Following};
use nightdesk_mobile_schema::{Changed, DeviceId, Me, Topic};
use tokio_util::sync::CancellationToken;

use super::table::{Routes, routes};
/// Changes within this time are one event, so that a flood is no flood of requests.
const GAP: Duration = Duration::from_millis(250);

/// Ends the streams, which would otherwise hold up a stop.
#[derive(Clone)]
pub(super) struct Stopping(pub CancellationToken);

struct Listener {
    engine: Engine,
    device: Option<DeviceId>,
    following: Following,
    has_begun: bool,
}

pub(super) fn router() -> Routes {
    routes![follow_changes]
}

/// Server-sent events, each a `Changed`.
///
/// The first comes at once, with what has changed since `Last-Event-ID`, or else with every topic.
/// A comment follows every 15 seconds of quiet.
#[utoipa::path(
    get, path = "/v1/stream", tag = "stream",
    params(("Last-Event-ID" = Option<String>, Header)),
    responses((status = 200, description = "OK", content_type = "text/event-stream", body = String)),
)]
async fn follow_changes(
    State(engine): State<Engine>,
    Extension(me): Extension<Me>,
    Extension(Stopping(stopping)): Extension<Stopping>,
    headers: HeaderMap,
) -> impl IntoResponse {
    let following = engine.follow(headers.get("last-event-id").and_then(|id| id.to_str().ok()));
    let listener =
        Listener { engine, device: me.device.map(|device| device.id), following, has_begun: false };
    let events = stream::unfold(listener, Listener::next).take_until(stopping.cancelled_owned());
    // Without this header nginx holds events back.
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default()))
}

impl Listener {
    async fn next(mut self) -> Option<(Result<Event, axum::Error>, Self)> {
        if std::mem::replace(&mut self.has_begun, true) {
            tokio::time::sleep(GAP).await;
            self.following.changed().await.then_some(())?;
        }
        let (place, topics) = self.following.take();
        if let Some(device) = self.device.filter(|_| topics.contains(&Topic::Devices)) {
            self.engine.device(device).await.ok()?;
        }
        Some((Event::default().id(place).json_data(Changed { topics }), self))
    }
}
