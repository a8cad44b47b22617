//! The store behind a polling loop. A poll's events and what it has seen commit together.

use std::collections::BTreeSet;

use nightdesk_connectors::Identity;
use nightdesk_connectors::polling::{
    Awaited, Changes, Health, Host, HostError, Ledger, LedgerToken, Past,
};
use nightdesk_rules::{Poll, Time, Tracker};
use tokio::sync::watch;

use super::{COMMENTED, Standing, endings};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::store::{Json, Tx};

/// Gives every poll of a rule that is on a ledger, and drops the others', so that what arrives
/// while a rule is off belongs to its next baseline. Comments have a baseline of their own.
pub(crate) fn sync_polls(tx: &mut Tx<'_>) -> Result<()> {
    let mut wanted: BTreeSet<String> = tx.live.polls().iter().map(Poll::to_string).collect();
    let known = tx.db.rows("SELECT id, subject FROM polls", &[], |row| {
        Ok((row.get::<i64>(0)?, row.get::<String>(1)?))
    })?;
    for (id, _) in known.iter().filter(|(_, subject)| !wanted.remove(subject)) {
        tx.db.run("DELETE FROM seen_tickets WHERE poll = ?", &[id])?;
        tx.db.run("DELETE FROM polls WHERE id = ?", &[id])?;
    }
    for new in &wanted {
        tx.db.run("INSERT INTO polls (subject) VALUES (?)", &[new])?;
    }
    let commented: Vec<String> = tx.live.polls_for(COMMENTED).iter().map(Poll::to_string).collect();
    tx.db.run(
        "UPDATE polls SET comments_wanted =
             iif(subject IN (SELECT value FROM json_each(?)), coalesce(comments_wanted, ?), NULL)",
        &[&Json(commented), &tx.live.revision],
    )?;
    Ok(())
}

pub(super) struct Store {
    pub engine: Engine,
    pub tracker: Tracker,
    pub past: Past,
    pub reported: watch::Sender<()>,
}

impl From<Error> for HostError {
    fn from(error: Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl Host for Store {
    fn now(&self) -> Time {
        self.engine.clock.now()
    }

    async fn sleep_until(&self, time: Time) {
        self.engine.clock.sleep_until(time).await;
    }

    async fn load(&self, poll: &Poll) -> Result<Ledger, HostError> {
        let subject = poll.to_string();
        let created_wanted = self.engine.live().polls_for("issue.created").contains(poll);
        let ledger = self.engine.read(move |db| {
            db.row("SELECT * FROM polls WHERE subject = ?", &[&subject], |row| {
                let (id, select): (i64, _) =
                    (row.get("id")?, "SELECT ticket, state FROM seen_tickets WHERE poll = ?");
                let seen = db.rows(select, &[&id], |seen| Ok((seen.get(0)?, seen.get(1)?)))?;
                Ok(Ledger {
                    token: LedgerToken(id),
                    account: row.get("account")?,
                    seen: seen.into_iter().collect(),
                    marks: row.get::<Json<_>>("marks")?.0,
                    comments_wanted: row.get("comments_wanted")?,
                    created_wanted,
                })
            })
        });
        ledger.await?.ok_or(HostError::Stale)
    }

    async fn commit(&self, of: &Poll, changes: Changes) -> Result<(), HostError> {
        let Changes { token: LedgerToken(poll), account, events, seen, left, departed, marks } =
            changes;
        let of = of.clone();
        let committed = self.engine.write(move |tx| {
            let update = "UPDATE polls SET account = ?, marks = ? WHERE id = ?";
            if tx.db.run(update, &[&account, &Json(marks), &poll])? == 0 {
                return Ok(Err(HostError::Stale));
            }
            for (ticket, state) in &seen {
                tx.db.run(
                    "INSERT OR REPLACE INTO seen_tickets VALUES (?, ?, ?)",
                    &[&poll, ticket, state],
                )?;
            }
            for ticket in &left {
                tx.db.run(
                    "DELETE FROM seen_tickets WHERE poll = ? AND ticket = ?",
                    &[&poll, ticket],
                )?;
            }
            endings::departed(tx, &of, &departed)?;
            events
                .into_iter()
                .try_for_each(|event| crate::events::take_in(tx, event).map(drop))
                .map(Ok)
        });
        committed.await?
    }

    async fn identified(&self, me: Identity) -> Result<(), HostError> {
        let service = self.tracker.to_string();
        let stored = self.engine.write(move |tx| {
            if tx.live.policy.switches.me.get(&service) == Some(&me.id) {
                return Ok(());
            }
            tx.db.run("INSERT OR REPLACE INTO identities VALUES (?, ?)", &[&service, &me.id])?;
            tx.apply_config(tx.live.config.clone())
        });
        Ok(stored.await?)
    }

    async fn awaited(&self) -> Result<Vec<Awaited>, HostError> {
        let (live, tracker) = (self.engine.live(), self.tracker);
        Ok(self.engine.read(move |db| endings::awaited(db, &live, tracker)).await?)
    }

    async fn ended(&self, key: String, status: String) -> Result<(), HostError> {
        let tracker = self.tracker;
        Ok(self.engine.write(move |tx| endings::ended(tx, tracker, &key, &status)).await?)
    }

    fn past(&self) -> Past {
        self.past
    }

    async fn retry_wanted(&self) {
        self.engine.sources.signals.take_retry(self.tracker).await;
    }

    fn report(&self, health: Health) {
        let is_at_rest = health.next_attempt.is_none_or(|next| next > self.now());
        if let Some(Standing::Polled(_, last)) = self.engine.sources.lock().get_mut(&self.tracker) {
            *last = Some(health);
        }
        if is_at_rest {
            self.engine.sources.signals.nothing_is_due(self.tracker);
        }
        self.reported.send_replace(());
    }
}
