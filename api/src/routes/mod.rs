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

use axum::middleware::from_fn_with_state;
use axum::routing::get;
use axum::{Extension, Json, Router};
use nightdesk_engine::Engine;
use nightdesk_mobile_schema::Code;
use tokio_util::sync::CancellationToken;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::auth::Tokens;
use crate::client::ClientFile;
use crate::entrance::{self, Entrance};
use crate::refusal::Refused;
use crate::{mcp, openapi};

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
    let group = |routes: Router<Engine>| routes.method_not_allowed_fallback(wrong_method);
    let new_entrance = || Entrance::new(&engine, &tokens);
    let most = Router::from(described())
        .layer(Extension(stream::Stopping(stopping)))
        .route_service("/mcp", mcp::http(mcp::Server::Daemon(engine.clone())))
        .route_service(mcp::ADVISER_PATH, mcp::http(mcp::AdviserServer(engine.clone())))
        .fallback(lost(Code::NotFound, "there is no such route"));
    let open = Router::from(without_token())
        .merge(crate::client::router(client))
        .route("/openapi.json", get(async || Json(description())));
    let (events, hooks) = (events::router().into(), hooks::without_token().into());
    group(most)
        .layer(from_fn_with_state(new_entrance(), entrance::with_token))
        .merge(group(events).route_layer(from_fn_with_state(new_entrance(), entrance::with_token)))
        .merge(group(open).route_layer(from_fn_with_state(new_entrance(), entrance::without_token)))
        .merge(group(hooks).route_layer(from_fn_with_state(new_entrance(), entrance::for_hooks)))
        .route("/healthz", get(async || "ok\n"))
        .with_state(engine)
}
