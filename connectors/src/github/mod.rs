//! GitHub's issues and pull requests, through its search API.

mod failure;
mod query;
mod remote;
mod wire;

pub(crate) use self::wire::TRUSTED_ASSOCIATIONS;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use nightdesk_rules::{Invalid, Query};
use reqwest::StatusCode;
use reqwest::header::ACCEPT;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use crate::http::{Answer, Server, is_loopback};
use crate::source::{Cursor, Failure, Page, TicketSource};
use crate::ticket::{Branches, Identity, Ticket};
use crate::trackers::{Connection, Connector};
use failure::Asked;
use query::Search;
use wire::Place;

pub(crate) const CONNECTOR: Connector = Connector {
    default_api_url: Some("https://api.github.com"),
    connect: GitHub::connect,
    check_query: |text| query::written(text).map(drop),
    repository_on: remote::repository_on,
};

/// The newest version that every supported Enterprise Server knows.
const API_VERSION: &str = "2022-11-28";
/// GitHub lists no more, whatever it counts.
const MOST_RESULTS: u64 = 1000;

struct GitHub {
    server: Server,
}

/// A cursor's content. One query may take several searches, each of several pages.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    search: usize,
    /// The results of the searches before this one.
    found_earlier: u64,
    /// The query string of this search's next page, and the total that the last page gave.
    next_page: Option<(String, u64)>,
}

impl GitHub {
    fn connect(
        Connection { api_url, token, .. }: Connection,
    ) -> Result<Arc<dyn TicketSource>, Invalid> {
        if matches!(api_url.host_str(), Some("github.com" | "www.github.com")) {
            return Err(Invalid::new(
                "that address is GitHub's website, not its API",
                "use `https://api.github.com`",
            ));
        }
        if api_url.scheme() == "http" && !is_loopback(&api_url) {
            return Err(Invalid::new(
                "over `http://` the token would travel unencrypted",
                "start the address with `https://`",
            ));
        }
        Ok(Arc::new(Self { server: Server::new(api_url, Some(token))? }))
    }

    async fn get(&self, url: Url) -> Result<Answer, Failure> {
        let sent = self.server.send(|client| {
            client
                .get(url)
                .header(ACCEPT, "application/vnd.github+json")
                .header("X-GitHub-Api-Version", API_VERSION)
        });
        sent.await.map_err(Failure::Unavailable)
    }

    fn read<T: DeserializeOwned>(&self, answer: &Answer, asked: Asked) -> Result<T, Failure> {
        if answer.status != StatusCode::OK {
            return Err(failure::classify(&self.server, answer, asked));
        }
        serde_json::from_slice(&answer.body)
            .map_err(|error| failure::unreadable(&self.server, &error.to_string()))
    }

    fn search_url(&self, search: &Search, position: &Position) -> Url {
        let mut url = self.server.url(&["search", "issues"]);
        if let Some((query, _)) = &position.next_page {
            url.set_query(Some(query));
            return url;
        }
        // In this order neither an edit nor a new ticket moves others to another page.
        let order = [("sort", "created"), ("order", "asc"), ("per_page", "100")];
        url.query_pairs_mut()
            .append_pair("q", &search.text)
            .extend_pairs(order)
            .extend_pairs(search.advanced.then_some(("advanced_search", "true")));
        url
    }

    async fn search(
        &self,
        me: &Identity,
        query: &Query,
        position: Position,
    ) -> Result<Page, Failure> {
        let searches = query::searches(query, me).map_err(Failure::BadQuery)?;
        let Some(search) = searches.get(position.search) else { return Ok(Page::default()) };
        let answer = self.get(self.search_url(search, &position)).await?;
        let results: wire::Results = self.read(&answer, Asked::Search)?;
        let found = position.found_earlier.saturating_add(results.total_count);
        check_whole(&answer, &results, &position, found)?;

        let following = position.search + 1;
        let next = match answer.header("link").and_then(next_link) {
            // Only the link's query is used, so the token stays with the configured server.
            Some(link) => {
                let query = link.split_once('?').map_or("", |(_, query)| query);
                Some(Position { next_page: Some((query.into(), results.total_count)), ..position })
            }
            None if following < searches.len() => {
                Some(Position { search: following, found_earlier: found, next_page: None })
            }
            None => None,
        };
        let tickets: Option<_> = results.items.into_iter().map(|item| item.ticket(me)).collect();
        let odd_item = || failure::unreadable(&self.server, "a result is no issue or pull request");
        Ok(Page {
            tickets: tickets.ok_or_else(odd_item)?,
            next: next.map(|position| Cursor(json!(position).to_string())),
        })
    }

    async fn pull_request(&self, ticket: &Ticket) -> Result<Option<Branches>, Failure> {
        let Some(Place { owner, name, number, is_pull: true }) = Place::of(&ticket.url) else {
            return Ok(None);
        };
        let answer = self.get(self.server.url(&["repos", owner, name, "pulls", number])).await?;
        match self.read::<wire::PullRequest>(&answer, Asked::PullRequest) {
            Ok(pull) => Ok(Some(pull.into())),
            // Asking again will not help, and one hidden pull request must not stop its query.
            Err(Failure::BadQuery(why)) => {
                tracing::warn!(ticket = ticket.key, %why, "the event will lack its `pr_` fields");
                Ok(None)
            }
            Err(failure) => Err(failure),
        }
    }
}

impl TicketSource for GitHub {
    fn site(&self) -> &str {
        self.server.address()
    }

    fn whoami(&self) -> BoxFuture<'_, Result<Identity, Failure>> {
        Box::pin(async {
            let answer = self.get(self.server.url(&["user"])).await?;
            self.read::<wire::User>(&answer, Asked::User).map(Identity::from)
        })
    }

    fn page<'a>(
        &'a self,
        me: &'a Identity,
        query: &'a Query,
        cursor: Option<&'a Cursor>,
    ) -> BoxFuture<'a, Result<Page, Failure>> {
        let position = cursor.and_then(|Cursor(text)| serde_json::from_str(text).ok());
        Box::pin(self.search(me, query, position.unwrap_or_default()))
    }

    fn ticket<'a>(
        &'a self,
        _: &'a Identity,
        _: &'a str,
    ) -> BoxFuture<'a, Result<Option<Ticket>, Failure>> {
        Box::pin(async { Ok(None) })
    }

    fn comments<'a>(
        &'a self,
        _: &'a Identity,
        _: &'a Ticket,
        _: Option<nightdesk_rules::Time>,
    ) -> BoxFuture<'a, Result<Vec<crate::Comment>, Failure>> {
        Box::pin(async { Ok(Vec::new()) })
    }

    fn links<'a>(&'a self, _: &'a Ticket) -> BoxFuture<'a, Result<Vec<crate::Link>, Failure>> {
        Box::pin(async { Ok(Vec::new()) })
    }

    fn branches<'a>(
        &'a self,
        ticket: &'a Ticket,
    ) -> BoxFuture<'a, Result<Option<Branches>, Failure>> {
        Box::pin(self.pull_request(ticket))
    }
}

/// Refuses a successful answer that cannot be part of a whole listing.
fn check_whole(
    answer: &Answer,
    results: &wire::Results,
    position: &Position,
    found: u64,
) -> Result<(), Failure> {
    let partial = |message, fix| Err(Failure::Partial(Invalid::new(message, fix)));
    if found > MOST_RESULTS {
        return Err(Failure::TooMany(Invalid::new(
            format!("it matches at least {found} tickets, and GitHub lists only {MOST_RESULTS}"),
            "narrow it, for example with `is:open`, `repo:` or `label:`",
        )));
    }
    if answer.header("x-github-sso").is_some_and(|sso| sso.starts_with("partial-results")) {
        return partial(
            "GitHub left out organisations that require single sign-on",
            "authorise the token for them, or name a `repo:` or `org:` in the query",
        );
    }
    if results.incomplete_results {
        return partial(
            "GitHub's search ran out of time and gave only some results",
            "if this lasts, narrow the query",
        );
    }
    // When a ticket leaves an earlier page, the first of this page slides back unseen.
    if position.next_page.as_ref().is_some_and(|(_, total)| results.total_count < *total) {
        return partial("the results changed between two pages", "if this lasts, narrow the query");
    }
    Ok(())
}

/// The target of `rel="next"` in a `Link` header. Targets may hold commas, but never `<` or `>`.
fn next_link(header: &str) -> Option<&str> {
    let mut links = header.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, about)| about.contains(r#"rel="next""#)).map(|(target, _)| target)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Secret;

    #[test]
    fn the_next_link_is_found_among_others() {
        let header = r#"<https://h/s?q=label:a,b&page=1>; rel="prev", <https://h/s?q=label:a,b&page=3>; rel="next""#;
        assert_eq!(next_link(header), Some("https://h/s?q=label:a,b&page=3"));
        assert_eq!(next_link(r#"<https://h/s?page=1>; rel="first""#), None);
    }

    #[test]
    fn an_address_that_is_wrong_or_unsafe_is_refused() {
        let fix = |url: &str| {
            let connection = Connection::new(url.parse().unwrap(), Secret::new("t"));
            GitHub::connect(connection).err().map(|refusal| refusal.fix)
        };
        assert_eq!(fix("https://github.com/").unwrap(), "use `https://api.github.com`");
        assert_eq!(fix("http://git.example/api/v3").unwrap(), "start the address with `https://`");
        assert_eq!(fix("https://api.acme.ghe.com"), None);
    }
}
