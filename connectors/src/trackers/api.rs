//! Requests to a tracker's JSON API, and the error handling that all trackers share.

use nightdesk_rules::InvalidValue;
use reqwest::header::ACCEPT;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::http::{Response, Server};
use crate::source::TrackerError;

/// The max number of pages of comments or links to fetch for one ticket.
const MAX_PAGES: usize = 100;

pub(crate) struct Api {
    pub server: Server,
    /// The tracker's name in messages, like `GitLab`.
    pub name: &'static str,
    /// The fix to suggest when the server does not respond like this tracker.
    pub address_hint: &'static str,
}

impl Api {
    pub async fn get(&self, url: Url) -> Result<Response, TrackerError> {
        let sent = self.server.send(|client| client.get(url).header(ACCEPT, "application/json"));
        sent.await.map_err(TrackerError::Unavailable)
    }

    pub async fn post(&self, url: Url, body: &Value) -> Result<Response, TrackerError> {
        let sent = self
            .server
            .send(|client| client.post(url).header(ACCEPT, "application/json").json(body));
        sent.await.map_err(TrackerError::Unavailable)
    }

    pub fn parse<T: DeserializeOwned>(&self, response: &Response) -> Result<T, TrackerError> {
        serde_json::from_slice(&response.body)
            .map_err(|error| self.invalid_response(&error.to_string()))
    }

    pub fn invalid_response(&self, detail: &str) -> TrackerError {
        let address = self.server.address();
        let detail = self.server.quote(detail);
        let message = format!("{address} does not respond like {}'s API ({detail})", self.name);
        TrackerError::Unavailable(InvalidValue::new(message, self.address_hint))
    }

    /// Builds an error from a response. `detail` is the tracker's own error message, and may be
    /// empty.
    pub fn error(&self, response: &Response, detail: &str, fix: &str) -> InvalidValue {
        let name = self.name;
        let status = response.status;
        match self.server.quote(detail).as_str() {
            "" => InvalidValue::new(format!("{name} returned {status}"), fix),
            detail => InvalidValue::new(format!("{name} returned {status} ({detail})"), fix),
        }
    }

    /// Classifies an error response that was caused by neither the token nor the query.
    pub fn unavailable(&self, response: &Response, detail: &str) -> TrackerError {
        if !matches!(response.status.as_u16(), 408 | 500..) {
            return TrackerError::Unavailable(self.error(response, detail, self.address_hint));
        }
        let error = self.error(response, detail, &format!("wait for {} to recover", self.name));
        match response.retry_after() {
            Some(wait) => TrackerError::UnavailableFor(error, wait),
            None => TrackerError::Unavailable(error),
        }
    }
}

/// Appends `suffix` to the path unless it is already there, so that users may omit it.
pub(crate) fn with_path_suffix(mut address: Url, suffix: &str) -> Url {
    let path = address.path().trim_end_matches('/');
    let full_path = format!("{}{suffix}", path.strip_suffix(suffix).unwrap_or(path));
    address.set_path(&full_path);
    address
}

/// Collects the items of all pages. `page` returns a page's items and the next page's position.
pub(crate) async fn all_pages<T, P, F>(
    first: P,
    page: impl Fn(P) -> F,
) -> Result<Vec<T>, TrackerError>
where
    F: Future<Output = Result<(Vec<T>, Option<P>), TrackerError>>,
{
    let mut all = Vec::new();
    let mut position = first;
    for _ in 0..MAX_PAGES {
        let (items, next) = page(position).await?;
        all.extend(items);
        match next {
            Some(next) => position = next,
            None => return Ok(all),
        }
    }
    Err(TrackerError::TooManyResults(InvalidValue::new(
        format!("one ticket's comments or links fill more than {MAX_PAGES} pages"),
        "exclude that ticket from the query",
    )))
}

/// Fails if the total dropped between two pages. With offset pagination, removing a ticket from an
/// earlier page shifts the later ones forward, so a ticket would be skipped.
pub(crate) fn check_total(before: Option<u64>, now: Option<u64>) -> Result<(), TrackerError> {
    match before.zip(now) {
        Some((before, now)) if now < before => {
            Err(TrackerError::PartialResults(InvalidValue::new(
                "the results changed between two pages",
                "if this continues, narrow the query",
            )))
        }
        _ => Ok(()),
    }
}

/// Appends a warning for the agent to a comment that is not public.
pub(crate) fn marked_if_restricted(text: String, restricted: bool) -> String {
    if restricted { text + "\n\n[restricted comment: do not quote it in public]" } else { text }
}
