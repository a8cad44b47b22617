//! Requests to GitHub's API. What is asked for twice is asked with its ETag, since an answer of
//! "not modified" costs no quota.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use nightdesk_rules::Invalid;
use reqwest::header::{ACCEPT, ETAG, HeaderMap, IF_NONE_MATCH};
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::failure::{self, Asked};
use super::wire::Place;
use crate::http::{Answer, Keep, Server};
use crate::lock::lock;
use crate::source::Failure;
use crate::trackers::api::Api;

/// The newest version that every supported Enterprise Server knows.
const API_VERSION: &str = "2022-11-28";
pub(super) const PER_PAGE: usize = 100;
const MOST_PAGES: usize = 100;
const MOST_KEPT_BYTES: usize = 32 << 20;

pub(super) struct Client {
    pub api: Api,
    kept: Mutex<Kept>,
}

/// The last answer from each address that gave an ETag.
#[derive(Default)]
struct Kept {
    answers: HashMap<Url, Arc<Answer>>,
    bytes: usize,
}

impl Client {
    pub fn new(server: Server) -> Self {
        let api = Api { server, name: "GitHub", check_address: failure::CHECK_ADDRESS };
        Self { api, kept: Mutex::default() }
    }

    /// An address below the repository of `place`.
    pub fn url(&self, place: Place, segments: &[&str]) -> Url {
        self.api.server.url(&[&["repos", place.owner, place.name], segments].concat())
    }

    pub async fn get(&self, url: Url) -> Result<Answer, Failure> {
        self.get_with(url, HeaderMap::new(), Keep::All).await
    }

    pub async fn get_end(&self, url: Url) -> Result<Answer, Failure> {
        self.get_with(url, HeaderMap::new(), Keep::End).await
    }

    pub fn read<T: DeserializeOwned>(&self, answer: &Answer, asked: Asked) -> Result<T, Failure> {
        if !matches!(answer.status, StatusCode::OK | StatusCode::CREATED) {
            return Err(failure::classify(&self.api, answer, asked));
        }
        self.api.read(answer)
    }

    /// `None` if there is no such thing, or it is hidden from the token.
    pub async fn find<T: DeserializeOwned>(&self, url: Url) -> Result<Option<T>, Failure> {
        self.found(&*self.get_if_changed(url).await?)
    }

    /// All of a list that is a JSON array. One that is not found is empty.
    pub async fn list<T: DeserializeOwned>(&self, url: Url) -> Result<Vec<T>, Failure> {
        Ok(self.pages(url, 1, |page: Vec<T>| page).await?.unwrap_or_default())
    }

    /// The `items` of every page from `first` on, unless that one is not found.
    pub async fn pages<Page: DeserializeOwned, T>(
        &self,
        url: Url,
        first: usize,
        items: fn(Page) -> Vec<T>,
    ) -> Result<Option<Vec<T>>, Failure> {
        let mut all = Vec::new();
        for number in (first..).take(MOST_PAGES) {
            let mut url = url.clone();
            let paging = [("per_page", PER_PAGE.to_string()), ("page", number.to_string())];
            url.query_pairs_mut().extend_pairs(paging);
            let answer = self.get_if_changed(url).await?;
            let Some(page) = self.found(&answer)?.map(items) else { return Ok(None) };
            // A full page stays unmodified when another is added after it.
            let more =
                page.len() >= PER_PAGE || answer.header("link").and_then(next_link).is_some();
            all.extend(page);
            if !more {
                return Ok(Some(all));
            }
        }
        let message = format!("`{}` fills more than {MOST_PAGES} pages", url.path());
        Err(Failure::TooMany(Invalid::new(message, "leave that ticket out of the query")))
    }

    fn found<T: DeserializeOwned>(&self, answer: &Answer) -> Result<Option<T>, Failure> {
        match self.read(answer, Asked::Resource) {
            Err(Failure::BadQuery(_)) if answer.status != StatusCode::FORBIDDEN => Ok(None),
            other => other.map(Some),
        }
    }

    async fn get_if_changed(&self, url: Url) -> Result<Arc<Answer>, Failure> {
        let kept = lock(&self.kept).answers.get(&url).cloned();
        let etag = kept.as_ref().and_then(|answer| answer.headers.get(ETAG));
        let headers = etag.into_iter().map(|etag| (IF_NONE_MATCH, etag.clone())).collect();
        let answer = Arc::new(self.get_with(url.clone(), headers, Keep::All).await?);
        if answer.status == StatusCode::OK && answer.headers.contains_key(ETAG) {
            lock(&self.kept).insert(url, answer.clone());
        }
        Ok(kept.filter(|_| answer.status == StatusCode::NOT_MODIFIED).unwrap_or(answer))
    }

    async fn get_with(&self, url: Url, headers: HeaderMap, keep: Keep) -> Result<Answer, Failure> {
        let sent = self
            .api
            .server
            .send_keeping(keep, |client| versioned(client.get(url).headers(headers)));
        sent.await.map_err(Failure::Unavailable)
    }

    pub async fn change<T: DeserializeOwned>(
        &self,
        method: Method,
        url: Url,
        body: &Value,
    ) -> Result<T, Failure> {
        let sent = self.api.server.send(|client| versioned(client.request(method, url).json(body)));
        self.read(&sent.await.map_err(Failure::Unavailable)?, Asked::Change)
    }
}

impl Kept {
    fn insert(&mut self, url: Url, answer: Arc<Answer>) {
        // Most of it is about old commits by then, and the rest costs one poll to read again.
        if self.bytes > MOST_KEPT_BYTES {
            *self = Self::default();
        }
        self.bytes += weight(&answer);
        self.bytes -= self.answers.insert(url, answer).map_or(0, |old| weight(&old));
    }
}

fn versioned(request: reqwest::RequestBuilder) -> reqwest::RequestBuilder {
    request
        .header(ACCEPT, "application/vnd.github+json")
        .header("X-GitHub-Api-Version", API_VERSION)
}

/// With a guess for its headers.
fn weight(answer: &Answer) -> usize {
    answer.body.len() + 4096
}

/// The target of `rel="next"` in a `Link` header. Targets may hold commas, but never `<` or `>`.
pub(super) fn next_link(header: &str) -> Option<&str> {
    let mut links = header.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, about)| about.contains(r#"rel="next""#)).map(|(target, _)| target)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_link_is_found_among_others() {
        let header = r#"<https://h/s?q=label:a,b&page=1>; rel="prev", <https://h/s?q=label:a,b&page=3>; rel="next""#;
        assert_eq!(next_link(header), Some("https://h/s?q=label:a,b&page=3"));
        assert_eq!(next_link(r#"<https://h/s?page=1>; rel="first""#), None);
    }
}
