//! What a whole listing means, given what was seen before. Pure.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use nightdesk_rules::{Duration, Time};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::checks::Reds;
use super::comments::Thread;
use super::host::Ledger;
use crate::digest::digest;
use crate::ticket::Ticket;

/// Search loses tickets for a while, so a shorter absence means nothing.
pub(super) const GONE_AFTER: Duration = Duration::hours(1);

const CONTENT_FIELDS: [&str; 7] = [
    "issue_title",
    "issue_body",
    "issue_status",
    "issue_priority",
    "issue_type",
    "issue_labels",
    "issue_assignee_id",
];
/// Renaming a repository changes these on all its tickets, so alone they fire nothing.
const PLACE_FIELDS: [&str; 3] = ["issue_key", "issue_repo", "issue_project"];
const MOST_SUPERSEDED: usize = 8;

/// A ledger entry. This is a stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Seen {
    key: String,
    updated: Time,
    /// A digest of each field.
    fields: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    labels: BTreeSet<String>,
    /// Versions that had this same `updated`. Trackers count in seconds, so the time alone
    /// cannot tell a lagging copy from a second edit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    superseded: Vec<String>,
    /// When a whole listing first lacked it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    missed: Option<Time>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<Thread>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reds: Option<Reds>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Change {
    Created,
    Updated { fields: Vec<&'static str>, labels_added: Vec<String> },
}

#[derive(Debug, Default)]
pub(super) struct Comparison<'a> {
    /// In the listing's order, each with its entry from now on.
    pub listed: Vec<(&'a Ticket, Seen, Option<Change>)>,
    /// The entries of tickets that are missing for the first time.
    pub missed: Vec<(String, String)>,
    pub left: Vec<String>,
    pub departed: Vec<String>,
}

/// `listing` must be whole.
pub(super) fn compare<'a>(
    ledger: &Ledger,
    is_baseline: bool,
    listing: &'a [Ticket],
    now: Time,
) -> Comparison<'a> {
    let read = |text: &str| serde_json::from_str::<Seen>(text).ok().filter(|_| !is_baseline);
    let mut result = Comparison::default();
    for ticket in listing {
        let entry = ledger.seen.get(&ticket.id);
        let before = entry.and_then(|text| read(text));
        let (after, change) = match &before {
            Some(before) => before.meets(Seen::of(ticket), now),
            // An entry that cannot be read still shows that the ticket is not new.
            None if is_baseline || entry.is_some() => (Seen::of(ticket), None),
            None => (Seen::of(ticket), Some(Change::Created)),
        };
        result.listed.push((ticket, after, change));
    }
    let listed: HashSet<&String> = listing.iter().map(|ticket| &ticket.id).collect();
    for (id, text) in ledger.seen.iter().filter(|(id, _)| !listed.contains(id)) {
        match read(text) {
            Some(seen) if seen.missed.is_none() => {
                result.missed.push((id.clone(), Seen { missed: Some(now), ..seen }.text()));
            }
            Some(seen) if !seen.is_gone(now) => {}
            gone => {
                result.left.push(id.clone());
                result.departed.extend(gone.map(|seen| seen.key));
            }
        }
    }
    result
}

impl Seen {
    pub fn of(ticket: &Ticket) -> Self {
        let mut values = ticket.fields();
        let fields = CONTENT_FIELDS.into_iter().chain(PLACE_FIELDS).map(|name| {
            if let Value::Array(items) = &mut values[name] {
                items.sort_by_key(Value::to_string);
            }
            (name.to_owned(), digest(&values[name].to_string()))
        });
        Self {
            key: ticket.key.clone(),
            updated: ticket.updated,
            fields: fields.collect(),
            labels: ticket.labels.iter().cloned().collect(),
            superseded: vec![],
            missed: None,
            thread: None,
            reds: None,
        }
    }

    /// The entry to keep, and what to fire, now that the ticket is listed as `listed`.
    fn meets(&self, mut listed: Self, now: Time) -> (Self, Option<Change>) {
        let same_time = listed.updated == self.updated;
        if listed.updated < self.updated || self.superseded.contains(&listed.version()) {
            return (Self { missed: None, ..self.clone() }, None);
        }
        let differs = |name: &&str| {
            self.fields.get(*name).is_some_and(|old| Some(old) != listed.fields.get(*name))
        };
        let edited = CONTENT_FIELDS.iter().any(differs);
        let change = if same_time && !edited {
            None
        } else if self.is_gone(now) {
            Some(Change::Created)
        } else {
            let fields = CONTENT_FIELDS.into_iter().chain(PLACE_FIELDS);
            let labels_added = listed.labels.difference(&self.labels).cloned().collect();
            Some(Change::Updated { fields: fields.filter(differs).collect(), labels_added })
        };
        if same_time {
            let newly = edited.then(|| self.version());
            listed.superseded =
                newly.into_iter().chain(self.superseded.clone()).take(MOST_SUPERSEDED).collect();
        }
        (Self { thread: self.thread.clone(), reds: self.reds.clone(), ..listed }, change)
    }

    fn is_gone(&self, now: Time) -> bool {
        self.missed.is_some_and(|since| now.since(since) >= GONE_AFTER)
    }

    pub fn version(&self) -> String {
        digest(&json!([self.updated, self.fields]).to_string())
    }

    pub fn text(&self) -> String {
        json!(self).to_string()
    }
}
