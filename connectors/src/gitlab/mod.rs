//! GitLab's issues and merge requests.

mod client;
mod notes;
mod place;
mod pulls;
mod query;
mod wire;

use std::sync::Arc;

use nightdesk_rules::{Duration, Invalid, Query, Time};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::source::{Asking, Cursor, Failure, Page, TicketSource};
use crate::ticket::{Branches, Comment, Identity, Link, Ticket};
use crate::trackers::api::{check_total, every_page};
use crate::trackers::verdicts::Verdicts;
use crate::trackers::{Connection, Connector};
use client::Client;
use place::{Kind, Place};

pub(crate) const CONNECTOR: Connector = Connector {
    default_api_url: Some("https://gitlab.com/api/v4"),
    connect: GitLab::connect,
    check_query: query::check,
    repository_on: place::repository_on,
};

struct GitLab {
    client: Client,
    members: Verdicts,
}

/// A cursor's content. One query may take two lists, each of several pages.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    list: usize,
    page: Option<u32>,
    /// The total that the last page gave.
    total: Option<u64>,
}

/// Something written in a project, with its author unless GitLab only names a go-between.
struct Written<'a> {
    project: &'a str,
    author: Option<&'a wire::User>,
    time: Time,
}

impl GitLab {
    fn connect(connection: Connection) -> Result<Arc<dyn TicketSource>, Invalid> {
        Ok(Arc::new(Self { client: Client::new(connection)?, members: Verdicts::default() }))
    }

    async fn list(&self, me: &Identity, query: &Query, at: Position) -> Result<Page, Failure> {
        let search = query::search(query, me).map_err(Failure::BadQuery)?;
        let Some(&kind) = search.kinds.get(at.list) else { return Ok(Page::default()) };
        let path = match &search.within {
            Some((owners, path)) => vec![*owners, path, kind.segment()],
            None => vec![kind.segment()],
        };
        let mut url = self.client.url(&path);
        // In this order neither an edit nor a new ticket moves others to another page.
        let order = [("order_by", "created_at"), ("sort", "asc")];
        url.query_pairs_mut().extend_pairs(&search.parameters).extend_pairs(order);
        let Some(mut listed) = self.client.page::<wire::Item>(url, at.page).await? else {
            return Err(Failure::BadQuery(Invalid::new(
                format!("GitLab shows this token no `{}`", path.join("/")),
                "check the path, and that the token's user can read it; if a project has only one \
                 kind of ticket, start the query with `issues?` or `merge_requests?`",
            )));
        };
        check_total(at.total, listed.total)?;
        // Servers before 19.0 take no notice of `draft`.
        listed.items.retain(|item| search.draft.is_none_or(|draft| item.is_draft() == draft));

        let following = Position { list: at.list + 1, ..Position::default() };
        let next = match listed.next {
            Some(page) => Some(Position { page: Some(page), total: listed.total, ..at }),
            None => Some(following).filter(|next| next.list < search.kinds.len()),
        };
        Ok(Page {
            tickets: self.tickets(me, kind, listed.items).await?,
            next: next.map(|position| Cursor(json!(position).to_string())),
        })
    }

    async fn tickets(
        &self,
        me: &Identity,
        kind: Kind,
        items: Vec<wire::Item>,
    ) -> Result<Vec<Ticket>, Failure> {
        let written: Vec<_> = items.iter().map(wire::Item::written).collect();
        let trusted = self.trust(me, &written).await?;
        Ok(items
            .into_iter()
            .zip(trusted)
            .map(|(item, trusted)| item.ticket(kind, trusted))
            .collect())
    }

    /// Whether each was written by me, or by a person who is more than a guest of its project.
    async fn trust(&self, me: &Identity, all: &[Written<'_>]) -> Result<Vec<bool>, Failure> {
        let writing = |one: &Written<'_>| {
            let id = one.author.map_or(0, |author| author.id);
            (format!("{id} in {}", one.project), one.time)
        };
        let batch: Vec<_> = all.iter().map(writing).collect();
        let mut verdicts = Vec::new();
        for (one, this) in all.iter().zip(&batch) {
            verdicts.push(match one.author {
                Some(author) if author.id.to_string() == me.id => true,
                Some(author) if !author.is_bot() => {
                    self.members.of(this, &batch, self.is_member(one.project, author.id)).await?
                }
                _ => false,
            });
        }
        Ok(verdicts)
    }

    async fn is_member(&self, project: &str, user: u64) -> Result<bool, Failure> {
        let url = self.client.url(&["projects", project, "members", "all", &user.to_string()]);
        let member: Option<wire::Member> = self.client.one(url).await?;
        Ok(member.is_some_and(|member| member.is_trusted()))
    }

    async fn item(&self, place: &Place<'_>) -> Result<Option<wire::Item>, Failure> {
        self.client.one(self.client.url(&place.path(None))).await
    }

    async fn branches_of(&self, place: &Place<'_>) -> Result<Option<Branches>, Failure> {
        let Some(item) = self.item(place).await? else { return Ok(None) };
        let repository = match item.source_project_id {
            _ if !item.is_from_a_fork() => None,
            Some(fork) => {
                let url = self.client.url(&["projects", &fork.to_string()]);
                let fork: Option<wire::Project> = self.client.one(url).await?;
                Some(fork.map(|fork| fork.path_with_namespace).unwrap_or_default())
            }
            None => Some(String::new()),
        };
        Ok(item.branches(repository))
    }

    async fn notes(
        &self,
        me: &Identity,
        ticket: &Ticket,
        since: Option<Time>,
    ) -> Result<Vec<Comment>, Failure> {
        let place = Place::of(&ticket.key)?;
        let mut url = self.client.url(&place.path(Some("notes")));
        url.query_pairs_mut().extend_pairs([("order_by", "created_at"), ("sort", "desc")]);
        let (url, wanted) = (&url, &notes::Wanted::new(since));
        let page = |page| async move {
            let listed = self.client.page(url.clone(), page).await?.unwrap_or_default();
            let next = listed.next.filter(|_| wanted.goes_beyond(&listed.items));
            Ok((listed.items, next.map(Some)))
        };
        let remarks = notes::remarks(every_page(None, page).await?, place.kind);
        let written: Vec<_> = remarks.iter().map(|one| one.written(place.project)).collect();
        let trusted = self.trust(me, &written).await?;
        let comments = remarks.into_iter().zip(trusted);
        Ok(comments.map(|(remark, trusted)| remark.comment(&ticket.url, trusted)).collect())
    }

    async fn linked(&self, ticket: &Ticket) -> Result<Vec<Link>, Failure> {
        let place = Place::of(&ticket.key)?;
        let lists: &[(&str, &str)] = match place.kind {
            Kind::Issue => &[
                ("links", "relates to"),
                ("closed_by", "is closed by"),
                ("related_merge_requests", "is mentioned in"),
            ],
            Kind::MergeRequest => &[("closes_issues", "closes")],
        };
        let mut links: Vec<Link> = Vec::new();
        for (list, relation) in lists {
            let url = &self.client.url(&place.path(Some(list)));
            let page = |page| async move {
                let listed = self.client.page(url.clone(), page).await?.unwrap_or_default();
                Ok((listed.items, listed.next.map(Some)))
            };
            let others: Vec<wire::Linked> = every_page(None, page).await?;
            for link in others.into_iter().filter_map(|other| other.link(relation)) {
                if links.iter().all(|known| known.target != link.target) {
                    links.push(link);
                }
            }
        }
        Ok(links)
    }
}

impl TicketSource for GitLab {
    fn site(&self) -> &str {
        self.client.address()
    }

    fn forge(&self) -> Option<&dyn crate::Forge> {
        Some(self)
    }

    fn whoami(&self) -> Asking<'_, Identity> {
        Box::pin(async { self.client.user().await.map(Identity::from) })
    }

    fn page<'a>(
        &'a self,
        me: &'a Identity,
        query: &'a Query,
        cursor: Option<&'a Cursor>,
    ) -> Asking<'a, Page> {
        let position = cursor.and_then(|Cursor(text)| serde_json::from_str(text).ok());
        Box::pin(self.list(me, query, position.unwrap_or_default()))
    }

    fn branches<'a>(&'a self, ticket: &'a Ticket) -> Asking<'a, Option<Branches>> {
        Box::pin(async {
            match Place::of(&ticket.key) {
                Ok(place) if place.kind == Kind::MergeRequest => self.branches_of(&place).await,
                _ => Ok(None),
            }
        })
    }

    fn ticket<'a>(&'a self, me: &'a Identity, key: &'a str) -> Asking<'a, Option<Ticket>> {
        Box::pin(async {
            let place = Place::of(key)?;
            let items = Vec::from_iter(self.item(&place).await?);
            Ok(self.tickets(me, place.kind, items).await?.pop())
        })
    }

    fn comments<'a>(
        &'a self,
        me: &'a Identity,
        ticket: &'a Ticket,
        since: Option<Time>,
    ) -> Asking<'a, Vec<Comment>> {
        Box::pin(self.notes(me, ticket, since))
    }

    fn comments_join_within(&self, ticket: &Ticket) -> Option<Duration> {
        let kind = Place::of(&ticket.key).ok()?.kind;
        (kind == Kind::MergeRequest).then_some(notes::ONE_REVIEW)
    }

    fn links<'a>(&'a self, ticket: &'a Ticket) -> Asking<'a, Vec<Link>> {
        Box::pin(self.linked(ticket))
    }
}
