//! Back-pressure: the bodies of the requests under way share a fixed amount of memory.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;
use nightdesk_mobile_schema::Code;
use nightdesk_rules::check_value_count;
use nightdesk_rules::limits::EVENT_BYTES;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::refusal::Refused;

const ROOM_BYTES: usize = 3 * EVENT_BYTES;
/// A sender that stalls must not keep its room.
const LONGEST_UPLOAD: Duration = Duration::from_secs(60);

/// Who refuses a body of too many JSON values.
pub(crate) enum Values {
    CountedHere,
    /// A hook must note each delivery that it refuses.
    CountedByTheRoute,
}

pub(crate) struct Room(Semaphore);

impl Room {
    pub fn new() -> Self {
        Self(Semaphore::new(ROOM_BYTES))
    }

    /// Lets a request through once its body is in memory, and holds its room until it is answered.
    pub async fn admit(
        &self,
        request: Request,
        next: Next,
        values: Values,
    ) -> Result<Response, Refused> {
        let announced = request.body().size_hint().exact();
        if announced.is_some_and(|bytes| bytes == 0 || bytes > EVENT_BYTES as u64) {
            return Ok(next.run(request).await);
        }
        let (head, body) = request.into_parts();
        let received = tokio::time::timeout(LONGEST_UPLOAD, self.receive(body)).await;
        let (bytes, _taken) = received.map_err(|_| {
            let seconds = LONGEST_UPLOAD.as_secs();
            Refused::new(
                Code::BadRequest,
                format!("the body took over {seconds} seconds: send it again"),
            )
        })??;
        if let Values::CountedHere = values {
            check_value_count(&bytes)
                .map_err(|many| Refused::new(Code::TooLarge, many.to_string()))?;
        }
        Ok(next.run(Request::from_parts(head, bytes.into())).await)
    }

    /// Takes room as the bytes arrive, so that announcing a body takes none. It stops just past
    /// the limit of any body, which the route then refuses in its own words.
    async fn receive(&self, body: Body) -> Result<(Vec<u8>, SemaphorePermit<'_>), Refused> {
        let take = |bytes: usize| self.0.try_acquire_many(bytes.try_into().ok()?).ok();
        let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
        let mut taken = take(0).ok_or_else(full)?;
        while bytes.len() <= EVENT_BYTES
            && let Some(chunk) = chunks.next().await
        {
            let chunk = chunk
                .map_err(|_| Refused::new(Code::BadRequest, "the body broke off: send it again"))?;
            let Some(more) = take(chunk.len()) else {
                drop((bytes, taken));
                discard(chunks).await;
                return Err(full());
            };
            taken.merge(more);
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, taken))
    }
}

/// A sender that is cut off while it writes would never read the refusal.
async fn discard(mut chunks: BodyDataStream) {
    let mut bytes = 0;
    while bytes <= EVENT_BYTES
        && let Some(Ok(chunk)) = chunks.next().await
    {
        bytes += chunk.len();
    }
}

fn full() -> Refused {
    Refused::new(Code::Unavailable, "nothing was stored, since too much arrives at once: try again")
}
