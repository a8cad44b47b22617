//! Every route. A handler reads the request, and leaves the work to the engine.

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
mod table;
mod tasks;

use axum::middleware::from_fn_with_state;
use axum::routing::get;
use axum::{Extension, Json, Router};
use nightdesk_engine::Engine;
use nightdesk_mobile_schema::Code;
use tokio_util::sync::CancellationToken;
use utoipa::OpenApi;

use self::table::Routes;
use crate::auth::Tokens;
use crate::client::ClientFile;
use crate::entrance::{self, Entrance};
use crate::refusal::Refused;
use crate::{mcp, openapi};

fn most() -> Routes {
    board::router()
        .and(devices::router())
        .and(pushes::router())
        .and(stream::router())
        .and(hooks::router())
        .and(inbox::router())
        .and(metrics::router())
        .and(rules::router())
        .and(runs::router())
        .and(settings::router())
        .and(slack::router())
        .and(tasks::router())
        .and(steward::router())
        .and(playbooks::router())
        .and(reviews::router())
}

/// Routes whose callers prove themselves in another way.
fn without_token() -> Routes {
    devices::without_token().and(pushes::without_token())
}

pub(crate) fn description() -> utoipa::openapi::OpenApi {
    let all = most().and(events::router()).and(without_token()).and(hooks::without_token());
    openapi::complete(all.describe(openapi::Base::openapi()))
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
    let most = most()
        .router
        .layer(Extension(stream::Stopping(stopping)))
        .route_service("/mcp", mcp::http(mcp::Server::Daemon(engine.clone())))
        .route_service(mcp::ADVISER_PATH, mcp::http(mcp::AdviserServer(engine.clone())))
        .fallback(lost(Code::NotFound, "there is no such route"));
    let open = without_token()
        .router
        .merge(crate::client::router(client))
        .route("/openapi.json", get(async || Json(description())));
    let (events, hooks) = (events::router().router, hooks::without_token().router);
    group(most)
        .layer(from_fn_with_state(new_entrance(), entrance::with_token))
        .merge(group(events).route_layer(from_fn_with_state(new_entrance(), entrance::with_token)))
        .merge(group(open).route_layer(from_fn_with_state(new_entrance(), entrance::without_token)))
        .merge(group(hooks).route_layer(from_fn_with_state(new_entrance(), entrance::for_hooks)))
        .route("/healthz", get(async || "ok\n"))
        .with_state(engine)
}
