use axum::Json;
use axum::extract::State;
use nightdesk_engine::Engine;
use nightdesk_mobile_schema::{Page, Paging, Push};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::Query;
use crate::refusal::Answer;

pub(super) fn router() -> OpenApiRouter<Engine> {
    OpenApiRouter::new().routes(routes!(list_pushes))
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
