//! What a whole listing means, given what was seen before. Pure.

use std::collections::{BTreeMap, HashSet};

use nightdesk_rules::{Duration, Event, Poll, Time};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::host::Ledger;
use crate::digest::digest;
use crate::ticket::{Branches, Ticket};

/// Search loses tickets for a while, so a shorter absence means nothing.
const GONE_AFTER: Duration = Duration::hours(1);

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
struct Seen {
    updated: Time,
    /// A digest of each field.
    fields: BTreeMap<String, String>,
    /// Versions that had this same `updated`. Trackers count in seconds, so the time alone
    /// cannot tell a lagging copy from a second edit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    superseded: Vec<String>,
    /// When a whole listing first lacked it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    missed: Option<Time>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Change {
    Created,
    Updated(Vec<&'static str>),
}

#[derive(Debug, Default)]
pub(super) struct Comparison<'a> {
    /// In the listing's order.
    pub fired: Vec<(&'a Ticket, Change)>,
    pub seen: Vec<(String, String)>,
    pub left: Vec<String>,
}

/// `listing` must be whole. It is the baseline unless `account` took the ledger's.
pub(super) fn compare<'a>(
    ledger: &Ledger,
    account: &str,
    listing: &'a [Ticket],
    now: Time,
) -> Comparison<'a> {
    let is_baseline = ledger.account.as_deref() != Some(account);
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
        if before.as_ref() != Some(&after) {
            result.seen.push((ticket.id.clone(), after.text()));
        }
        result.fired.extend(change.map(|change| (ticket, change)));
    }
    let listed: HashSet<&String> = listing.iter().map(|ticket| &ticket.id).collect();
    for (id, text) in ledger.seen.iter().filter(|(id, _)| !listed.contains(id)) {
        match read(text) {
            Some(seen) if seen.missed.is_none() => {
                result.seen.push((id.clone(), Seen { missed: Some(now), ..seen }.text()));
            }
            Some(seen) if !seen.is_gone(now) => {}
            _ => result.left.push(id.clone()),
        }
    }
    result
}

impl Seen {
    fn of(ticket: &Ticket) -> Self {
        let mut values = ticket.fields();
        let fields = CONTENT_FIELDS.into_iter().chain(PLACE_FIELDS).map(|name| {
            if let Value::Array(items) = &mut values[name] {
                items.sort_by_key(Value::to_string);
            }
            (name.to_owned(), digest(&values[name].to_string()))
        });
        Self { updated: ticket.updated, fields: fields.collect(), superseded: vec![], missed: None }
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
            Some(Change::Updated(fields.filter(differs).collect()))
        };
        if same_time {
            let newly = edited.then(|| self.version());
            listed.superseded =
                newly.into_iter().chain(self.superseded.clone()).take(MOST_SUPERSEDED).collect();
        }
        (listed, change)
    }

    fn is_gone(&self, now: Time) -> bool {
        self.missed.is_some_and(|since| now.since(since) >= GONE_AFTER)
    }

    fn version(&self) -> String {
        digest(&json!([self.updated, self.fields]).to_string())
    }

    fn text(&self) -> String {
        json!(self).to_string()
    }
}

impl Change {
    pub fn event(
        &self,
        poll: &Poll,
        ticket: &Ticket,
        branches: Option<&Branches>,
        now: Time,
    ) -> Event {
        let (verb, changed) = match self {
            Self::Created => ("created", &[][..]),
            Self::Updated(fields) => ("updated", &fields[..]),
        };
        let subject = poll.to_string();
        let (query, ticket_id) = (id_part(&subject, 300), id_part(&ticket.id, 100));
        // With the time in it, a ticket that leaves and returns unchanged is not taken for a repeat.
        let (version, noticed) = (Seen::of(ticket).version(), now.millis());
        Event {
            id: format!("{query}:{ticket_id}:{verb}:{version}:{noticed}"),
            source: poll.tracker.to_string(),
            kind: format!("issue.{verb}"),
            subject: Some(subject),
            time: ticket.updated,
            received: None,
            data: ticket.data(changed, branches),
        }
    }
}

/// `text` if it is short and plain, and otherwise its digest.
fn id_part(text: &str, most_bytes: usize) -> String {
    let fits = text.len() <= most_bytes && !text.contains(char::is_control);
    if fits { text.to_owned() } else { digest(text) }
}
