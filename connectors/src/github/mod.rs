//! GitHub's issues and pull requests.

mod checks;
mod client;
mod comments;
mod failure;
mod links;
mod logs;
mod pulls;
mod query;
mod remote;
mod search;
mod wire;

pub(crate) use self::wire::TRUSTED_ASSOCIATIONS;

use std::sync::Arc;

use nightdesk_rules::{Invalid, Query, Time, shorten};

use crate::http::Server;
use crate::source::{Asking, Cursor, Failure, Page, TicketSource};
use crate::ticket::{Branches, Checks, Comment, Identity, Link, Ticket};
use crate::trackers::{Connection, Connector};
use client::Client;
use failure::Asked;
use wire::Place;

pub(crate) const CONNECTOR: Connector = Connector {
    default_api_url: Some("https://api.github.com"),
    connect: GitHub::connect,
    check_query: |text| query::written(text).map(drop),
    repository_on: remote::repository_on,
};

struct GitHub {
    client: Client,
    refused: checks::Refused,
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
        let client = Client::new(Server::new(api_url, Some(token))?);
        Ok(Arc::new(Self { client, refused: checks::Refused::default() }))
    }

    async fn issue(&self, me: &Identity, key: &str) -> Result<Option<Ticket>, Failure> {
        let place = Place::of_key(key).ok_or_else(|| not_a_ticket(key))?;
        let url = self.client.url(place, &["issues", place.number]);
        let Some(item) = self.client.find::<wire::Item>(url).await? else { return Ok(None) };
        let odd = || self.client.api.unreadable("it is no issue or pull request");
        item.ticket(me).ok_or_else(odd).map(Some)
    }

    async fn pull_request(&self, place: Place<'_>) -> Result<Option<Branches>, Failure> {
        if !place.is_pull {
            return Ok(None);
        }
        let url = self.client.url(place, &["pulls", place.number]);
        Ok(self.client.find::<wire::PullRequest>(url).await?.map(Branches::from))
    }
}

fn place_of(ticket: &Ticket) -> Result<Place<'_>, Failure> {
    Place::of(&ticket.url).ok_or_else(|| not_a_ticket(&ticket.key))
}

fn not_a_ticket(key: &str) -> Failure {
    let message = format!("`{}` is not a ticket on GitHub", shorten(key, 100));
    Failure::BadQuery(Invalid::new(message, "write it like `acme/app#12`"))
}

impl TicketSource for GitHub {
    fn site(&self) -> &str {
        self.client.api.server.address()
    }

    fn forge(&self) -> Option<&dyn crate::Forge> {
        Some(self)
    }

    fn whoami(&self) -> Asking<'_, Identity> {
        Box::pin(async {
            // A token's permissions can be changed while it stays the same.
            self.refused.forget();
            let answer = self.client.get(self.client.api.server.url(&["user"])).await?;
            self.client.read::<wire::User>(&answer, Asked::User).map(Identity::from)
        })
    }

    fn page<'a>(
        &'a self,
        me: &'a Identity,
        query: &'a Query,
        cursor: Option<&'a Cursor>,
    ) -> Asking<'a, Page> {
        let position = cursor.and_then(|Cursor(text)| serde_json::from_str(text).ok());
        Box::pin(self.search(me, query, position.unwrap_or_default()))
    }

    fn ticket<'a>(&'a self, me: &'a Identity, key: &'a str) -> Asking<'a, Option<Ticket>> {
        Box::pin(self.issue(me, key))
    }

    fn comments<'a>(
        &'a self,
        me: &'a Identity,
        ticket: &'a Ticket,
        since: Option<Time>,
    ) -> Asking<'a, Vec<Comment>> {
        Box::pin(comments::read(&self.client, me, ticket, since))
    }

    fn links<'a>(&'a self, ticket: &'a Ticket) -> Asking<'a, Vec<Link>> {
        Box::pin(async { links::read(&self.client, place_of(ticket)?).await })
    }

    fn branches<'a>(&'a self, ticket: &'a Ticket) -> Asking<'a, Option<Branches>> {
        Box::pin(async {
            match self.pull_request(place_of(ticket)?).await {
                // Asking again will not help, and one hidden pull request must not stop its query.
                Err(Failure::BadQuery(why)) => {
                    tracing::warn!(ticket = ticket.key, %why, "the event will lack its `pr_` fields");
                    Ok(None)
                }
                other => other,
            }
        })
    }

    fn watches_checks(&self, query: &Query) -> bool {
        query::watches_checks(query)
    }

    fn checks<'a>(&'a self, ticket: &'a Ticket) -> Asking<'a, Option<Checks>> {
        Box::pin(async {
            let place = place_of(ticket)?;
            let Some(branches) = self.pull_request(place).await? else { return Ok(None) };
            checks::read(&self.client, &self.refused, place, branches).await.map(Some)
        })
    }

    fn check_log<'a>(&'a self, ticket: &'a Ticket, url: &'a str) -> Asking<'a, Option<String>> {
        Box::pin(async { logs::read(&self.client, place_of(ticket)?, url).await.map(Some) })
    }
}

#[cfg(test)]
mod tests {
    use nightdesk_rules::Tracker;

    use super::*;
    use crate::Secret;

    #[test]
    fn an_address_that_is_wrong_or_unsafe_is_refused() {
        let fix = |url: &str| {
            let connection = Connection::new(url.parse().unwrap(), Secret::new("t"));
            crate::connect(Tracker::Github, connection).err().map(|refusal| refusal.fix)
        };
        assert_eq!(fix("https://github.com/").unwrap(), "use `https://api.github.com`");
        assert_eq!(fix("http://git.example/api/v3").unwrap(), "start the address with `https://`");
        assert_eq!(fix("https://api.acme.ghe.com"), None);
    }
}
