//! A tracker's JSON API: asking it, and the failures that mean the same on every tracker.

use nightdesk_rules::Invalid;
use reqwest::header::ACCEPT;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::http::{Answer, Server};
use crate::source::Failure;

/// How many pages of one ticket's comments or links are read.
const MOST_PAGES: usize = 100;

pub(crate) struct Api {
    pub server: Server,
    /// Like `GitLab`.
    pub name: &'static str,
    /// The fix for a server that does not answer like this tracker.
    pub check_address: &'static str,
}

impl Api {
    pub async fn get(&self, url: Url) -> Result<Answer, Failure> {
        let sent = self.server.send(|client| client.get(url).header(ACCEPT, "application/json"));
        sent.await.map_err(Failure::Unavailable)
    }

    pub async fn post(&self, url: Url, body: &Value) -> Result<Answer, Failure> {
        let sent = self
            .server
            .send(|client| client.post(url).header(ACCEPT, "application/json").json(body));
        sent.await.map_err(Failure::Unavailable)
    }

    pub fn read<T: DeserializeOwned>(&self, answer: &Answer) -> Result<T, Failure> {
        serde_json::from_slice(&answer.body).map_err(|error| self.unreadable(&error.to_string()))
    }

    pub fn unreadable(&self, detail: &str) -> Failure {
        let (address, detail) = (self.server.address(), self.server.quote(detail));
        let message = format!("{address} does not answer like {}'s API ({detail})", self.name);
        Failure::Unavailable(Invalid::new(message, self.check_address))
    }

    /// `said` is the tracker's own account of the error, if it gave one.
    pub fn why(&self, answer: &Answer, said: &str, fix: &str) -> Invalid {
        let (name, status) = (self.name, answer.status);
        match self.server.quote(said).as_str() {
            "" => Invalid::new(format!("{name} answered {status}"), fix),
            said => Invalid::new(format!("{name} answered {status} ({said})"), fix),
        }
    }

    /// For an error that is the fault of neither the token nor the query.
    pub fn unavailable(&self, answer: &Answer, said: &str) -> Failure {
        if !matches!(answer.status.as_u16(), 408 | 500..) {
            return Failure::Unavailable(self.why(answer, said, self.check_address));
        }
        let why = self.why(answer, said, &format!("wait for {} to recover", self.name));
        match answer.retry_after() {
            Some(wait) => Failure::Down(why, wait),
            None => Failure::Unavailable(why),
        }
    }
}

/// `address` with `ending` as the last part of its path, so that people may leave that out.
pub(crate) fn ending_in(mut address: Url, ending: &str) -> Url {
    let path = address.path().trim_end_matches('/');
    let whole = format!("{}{ending}", path.strip_suffix(ending).unwrap_or(path));
    address.set_path(&whole);
    address
}

/// Everything on the pages that `page` gives, each with the place of the next.
pub(crate) async fn every_page<T, P, F>(first: P, page: impl Fn(P) -> F) -> Result<Vec<T>, Failure>
where
    F: Future<Output = Result<(Vec<T>, Option<P>), Failure>>,
{
    let (mut all, mut place) = (Vec::new(), first);
    for _ in 0..MOST_PAGES {
        let (items, next) = page(place).await?;
        all.extend(items);
        match next {
            Some(next) => place = next,
            None => return Ok(all),
        }
    }
    Err(Failure::TooMany(Invalid::new(
        format!("one ticket's comments or links fill more than {MOST_PAGES} pages"),
        "leave that ticket out of the query",
    )))
}

/// When a ticket leaves an earlier page of a numbered listing, the first of the next slides back
/// unseen.
pub(crate) fn check_total(before: Option<u64>, now: Option<u64>) -> Result<(), Failure> {
    match before.zip(now) {
        Some((before, now)) if now < before => Err(Failure::Partial(Invalid::new(
            "the results changed between two pages",
            "if this lasts, narrow the query",
        ))),
        _ => Ok(()),
    }
}

/// A comment's text, with a warning for the agent that reads it if not everybody may.
pub(crate) fn marked_if_restricted(text: String, restricted: bool) -> String {
    if restricted { text + "\n\n[restricted comment: do not quote it in public]" } else { text }
}
