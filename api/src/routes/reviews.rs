use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use nightdesk_engine::Engine;
use nightdesk_mobile_schema::{NewReview, NewRuling, Page, Paging, Review, ReviewFile, ReviewId};
use nightdesk_steward::reviews;

use super::table::{Routes, routes};
use crate::extract::{Body, Path, Query};
use crate::refusal::{Answer, Refused};

pub(super) fn router() -> Routes {
    routes![list_reviews, start_review, get_review, rule_on_review, export_review]
}

/// Lists the reviews.
#[utoipa::path(
    get, path = "/v1/reviews", tag = "reviews",
    params(Paging),
    responses((status = 200, description = "OK", body = Page<Review>)),
)]
async fn list_reviews(
    State(engine): State<Engine>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Review>> {
    Ok(Json(reviews::list(&engine, paging).await?))
}

/// Puts a topic before a panel.
#[utoipa::path(
    post, path = "/v1/reviews", tag = "reviews",
    request_body = NewReview,
    responses((status = 202, description = "Started", body = Review)),
)]
async fn start_review(
    State(engine): State<Engine>,
    Body(request): Body<NewReview>,
) -> Result<(StatusCode, Json<Review>), Refused> {
    Ok((StatusCode::ACCEPTED, Json(reviews::start(&engine, request).await?)))
}

/// Shows a review.
#[utoipa::path(
    get, path = "/v1/reviews/{id}", tag = "reviews",
    params(("id" = ReviewId, Path)),
    responses((status = 200, description = "OK", body = Review)),
)]
async fn get_review(State(engine): State<Engine>, Path(id): Path<ReviewId>) -> Answer<Review> {
    Ok(Json(reviews::review(&engine, id).await?))
}

/// Rules on a review. 409 unless it waits for that.
#[utoipa::path(
    post, path = "/v1/reviews/{id}/rulings", tag = "reviews",
    params(("id" = ReviewId, Path)),
    request_body = NewRuling,
    responses((status = 200, description = "OK", body = Review)),
)]
async fn rule_on_review(
    State(engine): State<Engine>,
    Path(id): Path<ReviewId>,
    Body(request): Body<NewRuling>,
) -> Answer<Review> {
    Ok(Json(reviews::rule(&engine, id, request).await?))
}

/// Gives a review as files.
#[utoipa::path(
    get, path = "/v1/reviews/{id}/files", tag = "reviews",
    params(("id" = ReviewId, Path)),
    responses((status = 200, description = "OK", body = Page<ReviewFile>)),
)]
async fn export_review(
    State(engine): State<Engine>,
    Path(id): Path<ReviewId>,
) -> Answer<Page<ReviewFile>> {
    Ok(Json(reviews::files(&engine, id).await?))
}
