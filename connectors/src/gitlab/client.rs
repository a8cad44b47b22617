//! Requests to GitLab, and what its error answers mean.

use nightdesk_rules::{Invalid, Time};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::place::API_PATH;
use super::wire::User;
use crate::http::{Answer, Server};
use crate::source::{Failure, Reset};
use crate::trackers::Connection;
use crate::trackers::api::{Api, ending_in};

const NEW_TOKEN: &str =
    "run `nightdesk connect gitlab` with a new access token that has the scope `read_api`";
const CHECK_ADDRESS: &str = "check `[gitlab] api_url`; it is like `https://HOST/api/v4`";
const PER_PAGE: usize = 100;

pub(super) struct Client(Api);

pub(super) struct Listed<T> {
    pub items: Vec<T>,
    pub next: Option<u32>,
    /// GitLab counts no further than 10,000.
    pub total: Option<u64>,
}

impl Client {
    pub fn new(Connection { api_url, token, .. }: Connection) -> Result<Self, Invalid> {
        let server = Server::new(ending_in(api_url, API_PATH), Some(token))?;
        Ok(Self(Api { server, name: "GitLab", check_address: CHECK_ADDRESS }))
    }

    pub fn address(&self) -> &str {
        self.0.server.address()
    }

    pub fn url(&self, segments: &[&str]) -> Url {
        self.0.server.url(segments)
    }

    pub async fn user(&self) -> Result<User, Failure> {
        let answer = self.0.get(self.url(&["user"])).await?;
        let said = messages(&answer.body);
        match (self.is_found(&answer)?, answer.status.as_u16()) {
            (true, _) => self.0.read(&answer),
            // The account is blocked, or has terms to accept.
            (false, 403) => Err(Failure::SignedOut(self.0.why(&answer, &said, NEW_TOKEN))),
            (false, _) => Err(self.0.unavailable(&answer, &said)),
        }
    }

    /// `None` if it does not exist, or is hidden from the token.
    pub async fn one<T: DeserializeOwned>(&self, url: Url) -> Result<Option<T>, Failure> {
        let answer = self.0.get(url).await?;
        self.is_found(&answer)?.then(|| self.0.read(&answer)).transpose()
    }

    /// A page of a list, by default the first. `None` as for [`Self::one`].
    pub async fn page<T: DeserializeOwned>(
        &self,
        mut url: Url,
        page: Option<u32>,
    ) -> Result<Option<Listed<T>>, Failure> {
        let page = page.unwrap_or(1);
        url.query_pairs_mut()
            .append_pair("per_page", &PER_PAGE.to_string())
            .append_pair("page", &page.to_string());
        let answer = self.0.get(url).await?;
        if !self.is_found(&answer)? {
            return Ok(None);
        }
        let items: Vec<T> = self.0.read(&answer)?;
        let next = match answer.header("x-next-page") {
            Some(next) => next.parse().ok(),
            // Some proxies drop the header, and a full page must not pass for the last.
            None => (items.len() == PER_PAGE).then(|| page.saturating_add(1)),
        };
        let total = answer.header("x-total").and_then(|total| total.parse().ok());
        Ok(Some(Listed { items, next, total }))
    }

    /// Opens, changes or merges a merge request.
    pub async fn change<T: DeserializeOwned>(
        &self,
        method: reqwest::Method,
        url: Url,
        body: &Value,
    ) -> Result<T, Failure> {
        let sent = self.0.server.send(|client| client.request(method, url).json(body));
        let answer = sent.await.map_err(Failure::Unavailable)?;
        let refused =
            |fix| Err(Failure::BadQuery(self.0.why(&answer, &messages(&answer.body), fix)));
        match answer.status.as_u16() {
            401 | 403 | 404 => {
                refused("give the token the scope `api`, and its user a role that may do this")
            }
            400 | 405 | 406 | 409 | 422 => refused("look at the branch on GitLab"),
            _ => self.is_found(&answer).and_then(|_| self.0.read(&answer)),
        }
    }

    fn is_found(&self, answer: &Answer) -> Result<bool, Failure> {
        if answer.status.is_success() {
            return Ok(true);
        }
        let said = messages(&answer.body);
        let why = |fix| self.0.why(answer, &said, fix);
        Err(match answer.status.as_u16() {
            429 => Failure::RateLimited(reset(answer)),
            401 => Failure::SignedOut(why(NEW_TOKEN)),
            403 if said.contains("insufficient_") => Failure::SignedOut(why(NEW_TOKEN)),
            // Without GitLab's own message, the refusal comes from a proxy on the way.
            403 | 404 if !said.is_empty() => return Ok(false),
            400 | 422 if !said.is_empty() => Failure::BadQuery(why("mend the query")),
            408 | 500 => Failure::Unavailable(why(
                "if this lasts, narrow the query with `project=`, `group=` or a person",
            )),
            _ => self.0.unavailable(answer, &said),
        })
    }
}

impl<T> Default for Listed<T> {
    fn default() -> Self {
        Self { items: Vec::new(), next: None, total: None }
    }
}

fn reset(answer: &Answer) -> Reset {
    let seconds = answer.header("ratelimit-reset").and_then(|seconds| seconds.parse::<i64>().ok());
    let at = seconds.map(|seconds| Reset::At(Time::from_millis(seconds.saturating_mul(1000))));
    answer.retry_after().map(Reset::After).or(at).unwrap_or(Reset::Unknown)
}

/// An error has a `message`, which may be an object, or an `error` and its description.
fn messages(body: &[u8]) -> String {
    let error: Value = serde_json::from_slice(body).unwrap_or_default();
    let parts =
        ["message", "error", "error_description"].into_iter().filter_map(|key| error.get(key));
    let text = |part: &Value| part.as_str().map_or_else(|| part.to_string(), String::from);
    parts.map(text).collect::<Vec<_>>().join(": ")
}
