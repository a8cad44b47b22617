//! What people wrote on a ticket: comments and, on a pull request, reviews with their line comments.

use nightdesk_rules::Time;
use serde::Deserialize;

use super::client::{Client, PER_PAGE};
use super::place_of;
use super::wire::{Author, Place};
use crate::source::Failure;
use crate::ticket::{Comment, Identity, Ticket};

const NEWEST: usize = 20;

/// What comments, reviews and line comments have in common.
#[derive(Deserialize)]
struct Writing {
    id: u64,
    body: Option<String>,
    html_url: String,
    #[serde(flatten)]
    author: Author,
}

#[derive(Deserialize)]
struct Remark {
    #[serde(flatten)]
    writing: Writing,
    created_at: Time,
}

#[derive(Deserialize)]
struct Review {
    #[serde(flatten)]
    writing: Writing,
    state: String,
    /// A draft has none.
    submitted_at: Option<Time>,
}

#[derive(Deserialize)]
struct LineComment {
    #[serde(flatten)]
    remark: Remark,
    pull_request_review_id: Option<u64>,
    path: String,
    /// None once the line has changed.
    line: Option<u64>,
    original_line: Option<u64>,
}

pub(super) async fn read(
    client: &Client,
    me: &Identity,
    ticket: &Ticket,
    since: Option<Time>,
) -> Result<Vec<Comment>, Failure> {
    let place = place_of(ticket)?;
    let mut url = client.url(place, &["issues", place.number, "comments"]);
    let mut first_page = 1;
    match since {
        // GitHub takes whole seconds, and gives what changed after them.
        Some(since) => {
            let before = Time::from_millis((since.millis() / 1000 - 1).max(0) * 1000);
            url.query_pairs_mut().append_pair("since", &before.to_string());
        }
        // They come oldest first, and in no other order.
        None => {
            let count = ticket.comment_count.unwrap_or_default() as usize;
            first_page += count.saturating_sub(NEWEST) / PER_PAGE;
        }
    }
    let remarks = client.pages(url, first_page, |page: Vec<Remark>| page).await?;
    let comment = |remark: Remark| remark.writing.comment("comment", remark.created_at, me);
    let mut all: Vec<Comment> = remarks.into_iter().flatten().map(comment).collect();
    if place.is_pull {
        all.extend(reviews(client, me, place).await?);
    }
    all.retain(|comment| since.is_none_or(|since| comment.created >= since));
    all.sort_by_key(|comment| comment.created);
    if since.is_none() {
        all.drain(..all.len().saturating_sub(NEWEST));
    }
    Ok(all)
}

/// Line comments are as old as the draft of their review, so they are read whatever their time.
/// They are read after the reviews, so that no review is seen without its own.
async fn reviews(
    client: &Client,
    me: &Identity,
    place: Place<'_>,
) -> Result<Vec<Comment>, Failure> {
    let below = |list| client.url(place, &["pulls", place.number, list]);
    let reviews: Vec<Review> = client.list(below("reviews")).await?;
    let lines: Vec<LineComment> = client.list(below("comments")).await?;

    let mut all = Vec::new();
    for Review { writing, state, submitted_at } in reviews {
        let Some(submitted) = submitted_at.filter(|_| state != "PENDING") else { continue };
        let its_lines = lines.iter().filter(|line| line.pull_request_review_id == Some(writing.id));
        let summary = writing.body.clone().filter(|body| !body.trim().is_empty());
        let parts: Vec<_> = summary.into_iter().chain(its_lines.map(LineComment::text)).collect();
        if !parts.is_empty() || state != "COMMENTED" {
            let (body, review_state) = (parts.join("\n\n"), Some(state.to_lowercase()));
            all.push(Comment { body, review_state, ..writing.comment("review", submitted, me) });
        }
    }
    for line in lines.into_iter().filter(|line| line.pull_request_review_id.is_none()) {
        let (body, Remark { writing, created_at }) = (line.text(), line.remark);
        all.push(Comment { body, ..writing.comment("line", created_at, me) });
    }
    Ok(all)
}

impl Writing {
    /// Each `kind` counts its ids by itself.
    fn comment(self, kind: &str, created: Time, me: &Identity) -> Comment {
        let (author, author_trusted) = self.author.judged(me);
        Comment {
            id: format!("{kind}-{}", self.id),
            body: self.body.unwrap_or_default(),
            url: self.html_url,
            author,
            author_trusted,
            created,
            review_state: None,
        }
    }
}

impl LineComment {
    fn text(&self) -> String {
        let (path, body) = (&self.path, self.remark.writing.body.as_deref().unwrap_or_default());
        match (self.line, self.original_line) {
            (Some(line), _) => format!("{path}:{line}: {body}"),
            (None, Some(line)) => format!("{path}:{line} (outdated): {body}"),
            (None, None) => format!("{path}: {body}"),
        }
    }
}
