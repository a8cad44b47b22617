//! Listings, through the search API.

use nightdesk_rules::{Invalid, Query};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::client::next_link;
use super::failure::Asked;
use super::query::{self, Search};
use super::{GitHub, wire};
use crate::http::Answer;
use crate::source::{Cursor, Failure, Page};
use crate::ticket::Identity;
use crate::trackers::api::check_total;

/// GitHub lists no more, whatever it counts.
const MOST_RESULTS: u64 = 1000;

/// A cursor's content. One query may take several searches, each of several pages.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Position {
    search: usize,
    /// The results of the searches before this one.
    found_earlier: u64,
    /// The query string of this search's next page, and the total that the last page gave.
    next_page: Option<(String, u64)>,
}

impl GitHub {
    fn search_url(&self, search: &Search, position: &Position) -> Url {
        let mut url = self.client.api.server.url(&["search", "issues"]);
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

    pub(super) async fn search(
        &self,
        me: &Identity,
        query: &Query,
        position: Position,
    ) -> Result<Page, Failure> {
        let searches = query::searches(query, me).map_err(Failure::BadQuery)?;
        let Some(search) = searches.get(position.search) else { return Ok(Page::default()) };
        let answer = self.client.get(self.search_url(search, &position)).await?;
        let results: wire::Results = self.client.read(&answer, Asked::Search)?;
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
        let odd_item = || self.client.api.unreadable("a result is no issue or pull request");
        Ok(Page {
            tickets: tickets.ok_or_else(odd_item)?,
            next: next.map(|position| Cursor(json!(position).to_string())),
        })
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
    check_total(position.next_page.as_ref().map(|(_, total)| *total), Some(results.total_count))
}
