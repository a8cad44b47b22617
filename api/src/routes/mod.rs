//! Every route. A handler reads the request, calls the engine once and says nothing of its own.

mod board;
mod devices;
mod events;
mod hooks;
mod inbox;
mod metrics;
mod playbooks;
mod pushes;
mod reviews;
mod rules;
mod runs;
mod settings;
mod slack;
mod steward;
mod stream;
mod tasks;

use axum::routing::get;
use axum::{Extension, Json, Router, middleware};
use nightdesk_engine::Engine;
use nightdesk_mobile_schema::Code;
use tokio_util::sync::CancellationToken;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::auth::{self, Tokens};
use crate::client::ClientFile;
use crate::refusal::Refused;
use crate::room::{self, Room};
use crate::{guard, mcp, openapi};

fn described() -> OpenApiRouter<Engine> {
    OpenApiRouter::with_openapi(openapi::Base::openapi())
        .merge(board::router())
        .merge(devices::router())
        .merge(pushes::router())
        .merge(stream::router())
        .merge(hooks::router())
        .merge(inbox::router())
        .merge(metrics::router())
        .merge(rules::router())
        .merge(runs::router())
        .merge(settings::router())
        .merge(slack::router())
        .merge(tasks::router())
        .merge(steward::router())
        .merge(playbooks::router())
        .merge(reviews::router())
}

/// Routes whose callers prove themselves in another way.
fn without_token() -> OpenApiRouter<Engine> {
    devices::without_token().merge(pushes::without_token())
}

pub(crate) fn description() -> utoipa::openapi::OpenApi {
    let with_token = described().merge(events::router());
    openapi::complete(
        with_token.merge(without_token()).merge(hooks::without_token()).into_openapi(),
    )
}

pub(crate) fn router(
    engine: Engine,
    tokens: Tokens,
    client: &[ClientFile],
    stopping: CancellationToken,
) -> Router {
    let lost =
        |code, what| async move || Refused::new(code, format!("{what}: /openapi.json lists them"));
    let wrong_method = lost(Code::MethodNotAllowed, "this route takes other methods");
    let in_own_room = |routes: Router<Engine>| {
        let admit = middleware::from_fn_with_state(Room::new(), room::admit);
        routes.method_not_allowed_fallback(wrong_method).route_layer(admit)
    };
    let most = Router::from(described())
        .route_service("/mcp", mcp::http(mcp::Server::Daemon(engine.clone())))
        .route_service(mcp::ADVISER_PATH, mcp::http(mcp::AdviserServer(engine.clone())));
    in_own_room(most)
        .merge(in_own_room(events::router().into()))
        .fallback(lost(Code::NotFound, "there is no such route"))
        .layer(middleware::from_fn_with_state((tokens, engine.clone()), auth::require))
        .merge(in_own_room(without_token().into()))
        .merge(crate::client::router(client))
        .route("/openapi.json", get(async || Json(description())))
        .layer(middleware::from_fn_with_state(engine.clone(), guard::check))
        .layer(Extension(stream::Stopping(stopping)))
        // These come through tunnels and load balancers of any name, and tell a page nothing.
        .merge(in_own_room(hooks::without_token().into()))
        .route("/healthz", get(async || "ok\n"))
        .with_state(engine)
}
