use axum::Json;
use axum::extract::State;
use nightdesk_engine::Engine;
use nightdesk_mobile_schema::{
    Accept, Accepted, Dismiss, DismissAll, InboxFilter, Item, ItemId, MarkDone, Page, Paging,
    Snooze,
};

use super::table::{Routes, routes};
use crate::extract::{Body, Path, Query};
use crate::refusal::Answer;

pub(super) fn router() -> Routes {
    routes![
        list_items,
        get_item,
        accept_item,
        dismiss_item,
        snooze_item,
        finish_item,
        dismiss_items
    ]
}

/// Lists the open items.
#[utoipa::path(
    get, path = "/v1/inbox", tag = "inbox",
    params(InboxFilter, Paging),
    responses((status = 200, description = "OK", body = Page<Item>)),
)]
async fn list_items(
    State(engine): State<Engine>,
    Query(filter): Query<InboxFilter>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Item>> {
    Ok(Json(engine.inbox(filter, paging).await?))
}

/// Shows an item, open or not.
#[utoipa::path(
    get, path = "/v1/inbox/{id}", tag = "inbox",
    params(("id" = ItemId, Path)),
    responses((status = 200, description = "OK", body = Item)),
)]
async fn get_item(State(engine): State<Engine>, Path(id): Path<ItemId>) -> Answer<Item> {
    Ok(Json(engine.item(id).await?))
}

/// Runs, allows or answers an item. A second answer gets 409.
#[utoipa::path(
    post, path = "/v1/inbox/{id}/accept", tag = "inbox",
    params(("id" = ItemId, Path)),
    request_body = Option<Accept>,
    responses((status = 200, description = "OK", body = Accepted)),
)]
async fn accept_item(
    State(engine): State<Engine>,
    Path(id): Path<ItemId>,
    Body(request): Body<Accept>,
) -> Answer<Accepted> {
    Ok(Json(engine.accept(id, request).await?))
}

/// Turns an item down, with all its runs.
#[utoipa::path(
    post, path = "/v1/inbox/{id}/dismiss", tag = "inbox",
    params(("id" = ItemId, Path)),
    request_body = Option<Dismiss>,
    responses((status = 200, description = "OK", body = Item)),
)]
async fn dismiss_item(
    State(engine): State<Engine>,
    Path(id): Path<ItemId>,
    Body(request): Body<Dismiss>,
) -> Answer<Item> {
    Ok(Json(engine.dismiss(id, request).await?))
}

/// Hides an item until later.
#[utoipa::path(
    post, path = "/v1/inbox/{id}/snooze", tag = "inbox",
    params(("id" = ItemId, Path)),
    request_body = Option<Snooze>,
    responses((status = 200, description = "OK", body = Item)),
)]
async fn snooze_item(
    State(engine): State<Engine>,
    Path(id): Path<ItemId>,
    Body(request): Body<Snooze>,
) -> Answer<Item> {
    Ok(Json(engine.snooze(id, request).await?))
}

/// Marks an item as dealt with, and runs nothing.
#[utoipa::path(
    post, path = "/v1/inbox/{id}/done", tag = "inbox",
    params(("id" = ItemId, Path)),
    request_body = Option<MarkDone>,
    responses((status = 200, description = "OK", body = Item)),
)]
async fn finish_item(
    State(engine): State<Engine>,
    Path(id): Path<ItemId>,
    Body(request): Body<MarkDone>,
) -> Answer<Item> {
    Ok(Json(engine.mark_done(id, request).await?))
}

/// Dismisses several items at once, and gives those that were still open.
#[utoipa::path(
    post, path = "/v1/inbox/dismiss", tag = "inbox",
    request_body = DismissAll,
    responses((status = 200, description = "OK", body = Page<Item>)),
)]
async fn dismiss_items(
    State(engine): State<Engine>,
    Body(request): Body<DismissAll>,
) -> Answer<Page<Item>> {
    Ok(Json(engine.dismiss_all(request).await?))
}
