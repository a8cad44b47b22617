//! From GitLab's notes to comments and reviews. Pure.

use std::sync::atomic::{AtomicUsize, Ordering};

use nightdesk_rules::{Duration, Time};
use serde::Deserialize;

use super::Written;
use super::place::Kind;
use super::wire::User;
use crate::ticket::{Comment, Identity};
use crate::trackers::api::marked_if_restricted;

/// The API does not say which notes were submitted as one review, but they appear this close.
pub(super) const ONE_REVIEW: Duration = Duration::seconds(5);
/// How far before `since` a review that ends after it may have begun.
const LONGEST_REVIEW: Duration = Duration::minutes(1);
const NEWEST: usize = 20;

#[derive(Deserialize)]
pub(super) struct Note {
    id: u64,
    body: Option<String>,
    author: Option<User>,
    created_at: Time,
    system: Option<bool>,
    internal: Option<bool>,
    imported: Option<bool>,
    position: Option<Position>,
}

#[derive(Deserialize)]
struct Position {
    new_path: Option<String>,
    new_line: Option<u64>,
    old_line: Option<u64>,
}

/// How far back to read, newest first.
pub(super) struct Wanted {
    since: Option<Time>,
    found: AtomicUsize,
}

/// One comment, or one review.
pub(super) struct Remark {
    /// It names the remark. So if half of a review is ever taken for all of it, the rest is not lost.
    last: Note,
    texts: Vec<String>,
    review_state: Option<&'static str>,
}

impl Note {
    fn is_by_a_person(&self) -> bool {
        self.system != Some(true) || self.verdict().is_some()
    }

    /// Approvals and requests for changes are lines that GitLab writes in the reviewer's name.
    fn verdict(&self) -> Option<&'static str> {
        match self.body.as_deref().filter(|_| self.system == Some(true))? {
            "approved this merge request" => Some("approved"),
            "requested changes" => Some("changes_requested"),
            _ => None,
        }
    }

    fn text(&self) -> Option<String> {
        let body = self.body.clone().filter(|_| self.system != Some(true))?;
        let body = marked_if_restricted(body, self.internal == Some(true));
        let Some(Position { new_path: Some(path), new_line, old_line }) = &self.position else {
            return Some(body);
        };
        let line = new_line.or(*old_line).map(|line| format!(":{line}")).unwrap_or_default();
        Some(format!("{path}{line}: {body}"))
    }

    fn follows(&self, earlier: &Self) -> bool {
        let author = |note: &Self| note.author.as_ref().map(|author| author.id);
        author(self) == author(earlier) && self.created_at.since(earlier.created_at) <= ONE_REVIEW
    }
}

impl Wanted {
    pub fn new(since: Option<Time>) -> Self {
        Self { since, found: AtomicUsize::new(0) }
    }

    /// Takes each page in turn, and says whether an older one is needed.
    pub fn goes_beyond(&self, page: &[Note]) -> bool {
        let count = page.iter().filter(|note| note.is_by_a_person()).count();
        match self.since {
            Some(since) => page.iter().all(|note| note.created_at >= since - LONGEST_REVIEW),
            None => self.found.fetch_add(count, Ordering::Relaxed) + count < NEWEST,
        }
    }
}

/// Oldest first.
pub(super) fn remarks(mut notes: Vec<Note>, kind: Kind) -> Vec<Remark> {
    notes.retain(Note::is_by_a_person);
    notes.sort_by_key(|note| (note.created_at, note.id));
    // A note that arrives between two pages pushes another onto both.
    notes.dedup_by_key(|note| note.id);
    let mut remarks: Vec<Remark> = Vec::new();
    for note in notes {
        let on_a_line =
            (kind == Kind::MergeRequest && note.position.is_some()).then_some("commented");
        let joins = |earlier: &mut Remark| {
            note.follows(&earlier.last)
                && earlier.review_state.or(note.verdict()).or(on_a_line).is_some()
        };
        let (mut texts, state) = match remarks.pop_if(joins) {
            Some(earlier) => (earlier.texts, earlier.review_state),
            None => (Vec::new(), None),
        };
        texts.extend(note.text());
        let review_state = note.verdict().or(state).or(on_a_line);
        remarks.push(Remark { last: note, texts, review_state });
    }
    remarks
}

impl Remark {
    pub fn written<'a>(&'a self, project: &'a str) -> Written<'a> {
        let author = self.last.author.as_ref().filter(|_| self.last.imported != Some(true));
        Written { project, author, time: self.last.created_at }
    }

    pub fn comment(self, ticket_url: &str, author_trusted: bool) -> Comment {
        Comment {
            id: self.last.id.to_string(),
            body: self.texts.join("\n\n"),
            url: format!("{ticket_url}#note_{}", self.last.id),
            author: self.last.author.map(Identity::from),
            author_trusted,
            created: self.last.created_at,
            review_state: self.review_state.map(String::from),
        }
    }
}
