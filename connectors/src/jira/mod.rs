//! Jira Cloud and Data Center.

mod adf;
mod client;
mod jql;
mod wire;

use std::sync::Arc;

use nightdesk_rules::{Invalid, Query, Time};
use serde_json::{Value, json};

use crate::http::Server;
use crate::source::{Asking, Cursor, Failure, Page, TicketSource};
use crate::ticket::{Comment, Identity, Link, Ticket};
use crate::trackers::api::{check_total, every_page};
use crate::trackers::syntax::{is_dashed_key, not_a_key};
use crate::trackers::verdicts::Verdicts;
use crate::trackers::{Connection, Connector};
use client::{Client, Edition};

pub(crate) const CONNECTOR: Connector = Connector {
    default_api_url: None,
    connect: Jira::connect,
    check_query: |text| jql::restriction(text).map(drop),
    repository_on: |_, _| None,
};

const PER_PAGE: u64 = 100;
/// Data Center fails when it is asked for more.
const MOST_RESULTS: u64 = 10_000;

struct Jira {
    client: Client,
    /// Where people open tickets. It gets no token.
    site: Server,
    licensed: Verdicts,
}

/// Something written, with everybody whose words it may be. Nobody means that they are unknown.
struct Written<'a> {
    authors: Vec<&'a wire::User>,
    time: Time,
}

impl Jira {
    fn connect(connection: Connection) -> Result<Arc<dyn TicketSource>, Invalid> {
        let site = connection.site_url.as_ref().unwrap_or(&connection.api_url);
        let site = Server::new(client::root(site.clone()), None)?;
        Ok(Arc::new(Self { client: Client::new(connection)?, site, licensed: Verdicts::default() }))
    }

    async fn search(
        &self,
        me: &Identity,
        query: &Query,
        cursor: Option<&str>,
    ) -> Result<Page, Failure> {
        let jql = jql::search(query).map_err(Failure::BadQuery)?;
        let request = json!({"jql": jql, "fields": wire::FIELDS, "maxResults": PER_PAGE});
        let (results, next) = match self.client.edition {
            Edition::Cloud => self.page_by_token(request, cursor).await?,
            Edition::DataCenter => self.page_by_offset(request, cursor).await?,
        };
        Ok(Page { tickets: self.tickets(me, results.issues).await?, next: next.map(Cursor) })
    }

    async fn page_by_token(
        &self,
        mut request: Value,
        cursor: Option<&str>,
    ) -> Result<(wire::Results, Option<String>), Failure> {
        if let Some(token) = cursor {
            request["nextPageToken"] = token.into();
        }
        let results = self.client.search(&["search", "jql"], &request).await?;
        let next = results.next_page_token.clone().filter(|_| results.is_last != Some(true));
        Ok((results, next))
    }

    /// The cursor holds the offset, and the total that the last page gave.
    async fn page_by_offset(
        &self,
        mut request: Value,
        cursor: Option<&str>,
    ) -> Result<(wire::Results, Option<String>), Failure> {
        let place = cursor.and_then(|text| serde_json::from_str(text).ok());
        let (start, total_before): (u64, Option<u64>) = place.unwrap_or_default();
        request["startAt"] = start.into();
        let results = self.client.search(&["search"], &request).await?;
        check_total(total_before, results.total)?;
        if let Some(total) = results.total.filter(|total| *total > MOST_RESULTS) {
            let message = format!("it matches {total} tickets, and Jira lists only {MOST_RESULTS}");
            return Err(Failure::TooMany(Invalid::new(message, "narrow the query")));
        }
        // From where the server says that it began, so that a page given twice shows as a circle.
        let start = results.start_at.unwrap_or(start);
        let next = following(start, results.issues.len(), results.total);
        let next = next.map(|start| json!([start, results.total]).to_string());
        Ok((results, next))
    }

    async fn tickets(
        &self,
        me: &Identity,
        issues: Vec<wire::Issue>,
    ) -> Result<Vec<Ticket>, Failure> {
        let written: Vec<_> = issues.iter().map(wire::Issue::written).collect();
        let trusted = self.trust(me, &written).await?;
        let ticket = |(issue, trusted): (wire::Issue, bool)| {
            let url = self.site.url(&["browse", &issue.key]);
            issue.ticket(url.into(), trusted)
        };
        Ok(issues.into_iter().zip(trusted).map(ticket).collect())
    }

    /// Whether each was written only by me and by people with a licence. An account's type is not
    /// enough: a service desk's customers may have ordinary accounts.
    async fn trust(&self, me: &Identity, all: &[Written<'_>]) -> Result<Vec<bool>, Failure> {
        let writing = |user: &wire::User, time| (user.id().unwrap_or_default().to_owned(), time);
        let mut batch = Vec::new();
        for one in all {
            batch.extend(one.authors.iter().map(|user| writing(user, one.time)));
        }
        let mut verdicts = Vec::new();
        for one in all {
            let mut trusted = !one.authors.is_empty();
            for user in &one.authors {
                let this = writing(user, one.time);
                trusted = trusted
                    && (this.0 == me.id
                        || user.is_active_person()
                            && self.licensed.of(&this, &batch, self.has_licence(&this.0)).await?);
            }
            verdicts.push(trusted);
        }
        Ok(verdicts)
    }

    async fn has_licence(&self, id: &str) -> Result<bool, Failure> {
        let by = match self.client.edition {
            Edition::Cloud => "accountId",
            Edition::DataCenter => "key",
        };
        let query = [(by, id), ("expand", "applicationRoles")];
        let user: Option<wire::User> = self.client.get(&["user"], &query).await?;
        Ok(user.is_some_and(|user| user.has_licence()))
    }

    async fn remarks(
        &self,
        me: &Identity,
        ticket: &Ticket,
        since: Option<Time>,
    ) -> Result<Vec<Comment>, Failure> {
        let path = &["issue", checked(&ticket.key)?, "comment"];
        let page = |start: u64| async move {
            let (from, most) = (start.to_string(), PER_PAGE.to_string());
            let query = [("orderBy", "-created"), ("startAt", &from), ("maxResults", &most)];
            let wire::Remarks { comments, total } =
                self.client.get(path, &query).await?.unwrap_or_default();
            // A server that does not sort them gives the oldest first, and is read to the end.
            let newest_first = comments.first().zip(comments.last());
            let enough = newest_first.is_some_and(|(first, last)| {
                first.created > last.created && since.is_none_or(|since| last.created < since)
            });
            let next = following(start, comments.len(), total).filter(|_| !enough);
            Ok((comments, next))
        };
        let mut remarks = every_page(0, page).await?;
        remarks.sort_by(|a, b| (a.created, &a.id).cmp(&(b.created, &b.id)));
        remarks.dedup_by(|a, b| a.id == b.id);
        let written: Vec<_> = remarks.iter().map(wire::Remark::written).collect();
        let trusted = self.trust(me, &written).await?;
        let comments = remarks.into_iter().zip(trusted);
        Ok(comments.map(|(remark, trusted)| remark.comment(&ticket.url, trusted)).collect())
    }

    async fn linked(&self, ticket: &Ticket) -> Result<Vec<Link>, Failure> {
        let key = checked(&ticket.key)?;
        let fields = [("fields", "issuelinks,parent,subtasks")];
        let related: Option<wire::Related> = self.client.get(&["issue", key], &fields).await?;
        let web: Option<Vec<wire::WebLink>> =
            self.client.get(&["issue", key, "remotelink"], &[]).await?;
        let related = related.into_iter().flat_map(wire::Related::links);
        Ok(related.chain(web.into_iter().flatten().filter_map(wire::WebLink::link)).collect())
    }
}

impl TicketSource for Jira {
    /// Not the gateway's address, so a change to a token with scopes keeps the baselines.
    fn site(&self) -> &str {
        self.site.address()
    }

    fn whoami(&self) -> Asking<'_, Identity> {
        Box::pin(self.client.myself())
    }

    fn page<'a>(
        &'a self,
        me: &'a Identity,
        query: &'a Query,
        cursor: Option<&'a Cursor>,
    ) -> Asking<'a, Page> {
        Box::pin(self.search(me, query, cursor.map(|Cursor(text)| text.as_str())))
    }

    fn ticket<'a>(&'a self, me: &'a Identity, key: &'a str) -> Asking<'a, Option<Ticket>> {
        Box::pin(async {
            let fields = wire::FIELDS.join(",");
            let issue = self.client.get(&["issue", checked(key)?], &[("fields", &fields)]).await?;
            Ok(self.tickets(me, Vec::from_iter(issue)).await?.pop())
        })
    }

    fn comments<'a>(
        &'a self,
        me: &'a Identity,
        ticket: &'a Ticket,
        since: Option<Time>,
    ) -> Asking<'a, Vec<Comment>> {
        Box::pin(self.remarks(me, ticket, since))
    }

    fn links<'a>(&'a self, ticket: &'a Ticket) -> Asking<'a, Vec<Link>> {
        Box::pin(self.linked(ticket))
    }
}

fn checked(key: &str) -> Result<&str, Failure> {
    if is_dashed_key(key) { Ok(key) } else { Err(not_a_key(key, "`APP-14`")) }
}

/// Where the next page starts. A server may give fewer than it was asked for.
fn following(start: u64, received: usize, total: Option<u64>) -> Option<u64> {
    let next = start.saturating_add(received as u64);
    (received > 0 && total.is_none_or(|total| next < total)).then_some(next)
}
