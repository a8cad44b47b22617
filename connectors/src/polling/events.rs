//! The events of one ticket. Pure.

use nightdesk_rules::{Data, Event, Poll, Time};

use super::compare::{Change, Seen};
use crate::digest::id_part;
use crate::ticket::{Branches, Comment, FailedCheck, Ticket};

pub(super) struct Events<'a> {
    pub poll: &'a Poll,
    pub ticket: &'a Ticket,
}

impl Events<'_> {
    pub fn changed(&self, change: &Change, branches: Option<&Branches>, now: Time) -> Event {
        let (verb, data) = match change {
            Change::Created => ("created", self.ticket.data(&[], branches)),
            Change::Updated { fields, labels_added } => {
                ("updated", self.ticket.update_data(fields, labels_added, branches))
            }
        };
        // With the time in it, a ticket that leaves and returns unchanged is not taken for a repeat.
        let what = format!("{}:{}", Seen::of(self.ticket).version(), now.millis());
        self.event(verb, &what, self.ticket.updated, data)
    }

    pub fn commented(&self, comment: &Comment, branches: Option<&Branches>) -> Event {
        let data = self.ticket.comment_data(comment, branches);
        self.event("commented", &comment.id, comment.created, data)
    }

    pub fn check_failed(&self, verb: &str, check: &FailedCheck, branches: &Branches) -> Event {
        self.event(verb, &check.id, check.finished, self.ticket.check_data(check, branches))
    }

    fn event(&self, verb: &str, what: &str, time: Time, data: Data) -> Event {
        let subject = self.poll.to_string();
        let (query, ticket) = (id_part(&subject, 300), id_part(&self.ticket.id, 100));
        Event {
            id: format!("{query}:{ticket}:{verb}:{}", id_part(what, 80)),
            source: self.poll.tracker.to_string(),
            kind: format!("issue.{verb}"),
            subject: Some(subject),
            time,
            received: None,
            data,
        }
    }
}
