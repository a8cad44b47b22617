//! Back-pressure: the bodies of all requests in progress share a fixed memory budget.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;
use nightdesk_mobile_schema::Code;
use nightdesk_rules::check_value_count;
use nightdesk_rules::limits::MAX_EVENT_BYTES;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::error::ApiError;

const BUDGET_BYTES: usize = 3 * MAX_EVENT_BYTES;
/// Stops a stalled client from keeping its share of the budget.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(60);

/// Where the limit on the number of JSON values in a body is enforced.
pub(crate) enum ValueLimit {
    Check,
    /// For webhooks, whose handler must record each delivery that it rejects.
    LeaveToHandler,
}

/// Holds one permit for each byte of the budget.
pub(crate) struct BodyBudget(Semaphore);

impl BodyBudget {
    pub fn new() -> Self {
        Self(Semaphore::new(BUDGET_BYTES))
    }

    /// Reads the body into memory and then runs the handler. The body counts against the budget
    /// until the handler returns.
    pub async fn buffer_and_run(
        &self,
        request: Request,
        next: Next,
        value_limit: ValueLimit,
    ) -> Result<Response, ApiError> {
        let content_length = request.body().size_hint().exact();
        if content_length.is_some_and(|bytes| bytes == 0 || bytes > MAX_EVENT_BYTES as u64) {
            // There is nothing to read, or the handler will reject the body without reading it.
            return Ok(next.run(request).await);
        }
        let (parts, body) = request.into_parts();
        let Ok(received) = tokio::time::timeout(UPLOAD_TIMEOUT, self.read_body(body)).await else {
            let seconds = UPLOAD_TIMEOUT.as_secs();
            let message = format!("the upload timed out after {seconds} seconds: send it again");
            return Err(ApiError::new(Code::BadRequest, message));
        };
        let (bytes, _reservation) = received?;
        if let ValueLimit::Check = value_limit {
            check_value_count(&bytes)
                .map_err(|error| ApiError::new(Code::TooLarge, error.to_string()))?;
        }
        Ok(next.run(Request::from_parts(parts, bytes.into())).await)
    }

    /// Reserves memory as the bytes arrive, so a `Content-Length` header alone reserves nothing.
    /// Stops reading just past the largest body limit, and leaves the error to the route, which
    /// knows its own limit.
    async fn read_body(&self, body: Body) -> Result<(Vec<u8>, SemaphorePermit<'_>), ApiError> {
        let mut chunks = body.into_data_stream();
        let mut bytes = Vec::new();
        let mut reservation = self.reserve(0).ok_or_else(overloaded)?;
        while bytes.len() <= MAX_EVENT_BYTES
            && let Some(chunk) = chunks.next().await
        {
            let chunk = chunk.map_err(|_| {
                ApiError::new(Code::BadRequest, "the upload was interrupted: send it again")
            })?;
            let Some(permit) = self.reserve(chunk.len()) else {
                drop(bytes);
                drop(reservation);
                discard(chunks).await;
                return Err(overloaded());
            };
            reservation.merge(permit);
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, reservation))
    }

    fn reserve(&self, bytes: usize) -> Option<SemaphorePermit<'_>> {
        self.0.try_acquire_many(bytes.try_into().ok()?).ok()
    }
}

/// Reads and drops the rest of a body. A client that is disconnected while it is still writing
/// would never read the error response.
async fn discard(mut chunks: BodyDataStream) {
    let mut bytes = 0;
    while bytes <= MAX_EVENT_BYTES
        && let Some(Ok(chunk)) = chunks.next().await
    {
        bytes += chunk.len();
    }
}

fn overloaded() -> ApiError {
    let message = "the daemon is receiving too much data, so nothing was stored: try again";
    ApiError::new(Code::Unavailable, message)
}
