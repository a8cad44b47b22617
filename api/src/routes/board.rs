use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use nightdesk_engine::{Caller, Engine};
use nightdesk_mobile_schema::{BoardFilter, Card, CardChange, CardId, NewCard, Page, Paging, Task};

use super::table::{Routes, routes};
use crate::extract::{Body, Path, Query};
use crate::refusal::{Answer, Refused};

pub(super) fn router() -> Routes {
    routes![list_cards, add_card, change_card, remove_card, start_card]
}

/// Lists the cards, newest first. `rank` is their order on the board.
#[utoipa::path(
    get, path = "/v1/board", tag = "board",
    params(BoardFilter, Paging),
    responses((status = 200, description = "OK", body = Page<Card>)),
)]
async fn list_cards(
    State(engine): State<Engine>,
    Query(filter): Query<BoardFilter>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Card>> {
    Ok(Json(engine.board(filter, paging).await?))
}

/// Adds a card at the bottom of its column.
#[utoipa::path(
    post, path = "/v1/board", tag = "board",
    request_body = NewCard,
    responses((status = 201, description = "Stored", body = Card)),
)]
async fn add_card(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Body(request): Body<NewCard>,
) -> Result<(StatusCode, Json<Card>), Refused> {
    Ok((StatusCode::CREATED, Json(engine.add_card(request, &caller).await?)))
}

/// Edits a card, or moves it.
#[utoipa::path(
    patch, path = "/v1/board/{id}", tag = "board",
    params(("id" = CardId, Path)),
    request_body = CardChange,
    responses((status = 200, description = "OK", body = Card)),
)]
async fn change_card(
    State(engine): State<Engine>,
    Path(id): Path<CardId>,
    Body(request): Body<CardChange>,
) -> Answer<Card> {
    Ok(Json(engine.change_card(id, request).await?))
}

/// Deletes a card.
#[utoipa::path(
    delete, path = "/v1/board/{id}", tag = "board",
    params(("id" = CardId, Path)),
    responses((status = 204, description = "Done")),
)]
async fn remove_card(
    State(engine): State<Engine>,
    Path(id): Path<CardId>,
) -> Result<StatusCode, Refused> {
    engine.remove_card(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Starts a task with the card as its prompt, and moves the card to `doing`.
#[utoipa::path(
    post, path = "/v1/board/{id}/start", tag = "board",
    params(("id" = CardId, Path)),
    responses((status = 201, description = "Stored", body = Task)),
)]
async fn start_card(
    State(engine): State<Engine>,
    Path(id): Path<CardId>,
) -> Result<(StatusCode, Json<Task>), Refused> {
    Ok((StatusCode::CREATED, Json(engine.start_card(id).await?)))
}
