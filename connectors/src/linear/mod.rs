//! Linear's issues, through its GraphQL API.

mod client;
mod query;
mod wire;

use std::sync::Arc;

use nightdesk_rules::{Invalid, Query, Time};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::source::{Asking, Cursor, Failure, Page, TicketSource};
use crate::ticket::{Comment, Identity, Link, Ticket};
use crate::trackers::api::every_page;
use crate::trackers::syntax::{is_dashed_key, not_a_key};
use crate::trackers::{Connection, Connector};
use client::Client;

pub(crate) const CONNECTOR: Connector = Connector {
    default_api_url: Some("https://api.linear.app/graphql"),
    connect: Linear::connect,
    check_query: |text| query::written(text).map(drop),
    repository_on: |_, _| None,
};

struct Linear {
    client: Client,
}

impl Linear {
    fn connect(connection: Connection) -> Result<Arc<dyn TicketSource>, Invalid> {
        Ok(Arc::new(Self { client: Client::new(connection)? }))
    }

    /// Runs an operation on one issue. `None` if that is deleted or hidden.
    async fn on_issue<T: DeserializeOwned>(
        &self,
        operation: &str,
        key: &str,
        mut variables: Value,
    ) -> Result<Option<T>, Failure> {
        if !is_dashed_key(key) {
            return Err(not_a_key(key, "`ENG-14`"));
        }
        variables["id"] = key.into();
        self.client.find(operation, "issue", variables).await
    }
}

impl TicketSource for Linear {
    fn site(&self) -> &str {
        self.client.address()
    }

    fn whoami(&self) -> Asking<'_, Identity> {
        Box::pin(async {
            self.client.ask::<wire::User>("Me", "viewer", json!({})).await.map(Into::into)
        })
    }

    fn page<'a>(
        &'a self,
        me: &'a Identity,
        query: &'a Query,
        cursor: Option<&'a Cursor>,
    ) -> Asking<'a, Page> {
        Box::pin(async move {
            let filter = query::filter(query).map_err(Failure::BadQuery)?;
            let variables = json!({"filter": filter, "after": cursor.map(|Cursor(text)| text)});
            let page: wire::Paged<wire::Issue> =
                self.client.ask("Issues", "issues", variables).await?;
            let (issues, next) = page.split()?;
            let tickets = issues.into_iter().filter_map(|issue| issue.ticket(me)).collect();
            Ok(Page { tickets, next: next.map(Cursor) })
        })
    }

    fn ticket<'a>(&'a self, me: &'a Identity, key: &'a str) -> Asking<'a, Option<Ticket>> {
        Box::pin(async {
            let issue: Option<wire::Issue> = self.on_issue("Issue", key, json!({})).await?;
            Ok(issue.and_then(|issue| issue.ticket(me)))
        })
    }

    fn comments<'a>(
        &'a self,
        me: &'a Identity,
        ticket: &'a Ticket,
        since: Option<Time>,
    ) -> Asking<'a, Vec<Comment>> {
        // Linear does not say in which direction it sorts, so every page is read.
        let page = move |after: Option<String>| async move {
            let filter = since.map(|since| json!({"createdAt": {"gte": since}}));
            let variables = json!({"filter": filter, "after": after});
            match self.on_issue("Comments", &ticket.key, variables).await? {
                Some(wire::Discussion { comments }) => {
                    comments.split().map(|(remarks, next)| (remarks, next.map(Some)))
                }
                None => Ok((Vec::new(), None)),
            }
        };
        Box::pin(async move {
            let remarks = every_page(None, page).await?;
            let mut comments: Vec<_> = remarks.into_iter().map(|one| one.comment(me)).collect();
            comments.sort_by_key(|comment| comment.created);
            Ok(comments)
        })
    }

    fn links<'a>(&'a self, ticket: &'a Ticket) -> Asking<'a, Vec<Link>> {
        Box::pin(async {
            let related = self.on_issue("Links", &ticket.key, json!({})).await?;
            Ok(related.map(wire::Related::links).unwrap_or_default())
        })
    }
}
