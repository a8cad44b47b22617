//! Sending. Each lane has at most one push under way, and none waits for another.

use std::collections::HashSet;

use futures_util::future::join_all;
use nightdesk_connectors::push::Sent;
use nightdesk_mobile_schema::{Page, Push, PushId, TestPush};
use nightdesk_rules::Time;
use tokio::task::JoinSet;

use super::message::Message;
use super::outcomes::{self, Retries};
use super::recipients::{self, Lane};
use super::{NewPush, insert, view};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::store::Tx;

#[derive(Default)]
struct Next {
    due: Vec<(PushId, Message)>,
    wake: Option<Time>,
}

pub(crate) async fn deliver(engine: Engine) -> Result<()> {
    let (mut under_way, mut busy) = (JoinSet::new(), HashSet::new());
    loop {
        let taken = busy.clone();
        let Next { due, wake } = engine.persist(move |tx| next(tx, &taken)).await?;
        for (id, message) in due {
            busy.insert(message.to.lane.clone());
            under_way.spawn(attempt(engine.clone(), id, message));
        }
        tokio::select! {
            Some(ended) = under_way.join_next() => {
                busy.remove(&ended.map_err(|error| Error::Corrupt(error.to_string()))??);
            }
            () = engine.outbox.due.notified() => {}
            () = engine.clock.sleep_until_any(wake) => {}
        }
    }
}

async fn attempt(engine: Engine, id: PushId, message: Message) -> Result<Lane> {
    let sent = engine.outbox.channels.send(&engine, &message).await;
    let lane = message.to.lane.clone();
    engine.persist(move |tx| outcomes::record(tx, id, &message.to, &sent, Retries::Yes)).await?;
    Ok(lane)
}

fn next(tx: &mut Tx<'_>, busy: &HashSet<Lane>) -> Result<Next> {
    wait_out_quiet_hours(tx)?;
    let mut next = Next::default();
    let recipients = recipients::reachable(tx.db, &tx.live.config)?;
    for to in recipients.into_iter().filter(|to| !busy.contains(&to.lane)) {
        let first = "SELECT * FROM pushes WHERE state = 'pending' AND channel = ? AND device IS ?
                     ORDER BY next_attempt, id";
        let Lane { channel, device } = to.lane.clone();
        tx.db.row(first, &[&channel, &device], |row| {
            match row.get::<Time>("next_attempt")? {
                due if due > tx.now => {
                    next.wake = Some(next.wake.map_or(due, |wake| wake.min(due)))
                }
                _ => next.due.push((row.get("id")?, Message::stored(tx, to, row)?)),
            }
            Ok(())
        })?;
    }
    Ok(next)
}

fn wait_out_quiet_hours(tx: &Tx<'_>) -> Result<()> {
    let (limits, zone) = (&tx.live.config.limits, &tx.live.policy.zone);
    for (hours, items_only) in [(limits.quiet_pushes, false), (limits.quiet_hours, true)] {
        let Some(end) = hours.and_then(|hours| hours.ends(tx.now, zone)) else { continue };
        tx.db.run(
            "UPDATE pushes SET next_attempt = ?, message = 'it waits for the quiet hours to end'
             WHERE state = 'pending' AND next_attempt <= ? AND (item IS NOT NULL OR NOT ?)",
            &[&end, &tx.now, &items_only],
        )?;
    }
    Ok(())
}

impl Engine {
    /// Passes the queue, and tries once.
    pub async fn test_pushes(&self, TestPush { device }: TestPush) -> Result<Page<Push>> {
        if let Some(id) = device {
            self.device(id).await?;
        }
        let prepare = move |tx: &mut Tx<'_>| {
            let all = recipients::all(tx.db, &tx.live.config)?.into_iter();
            let chosen = all.filter(|to| device.is_none() || to.lane.device == device);
            chosen.map(|to| Message::new(tx, to, &hello())).collect::<Result<Vec<_>>>()
        };
        let messages = self.write(prepare).await?;
        if messages.is_empty() {
            let fix =
                "switch pushes on in the app of a paired phone, or run `nightdesk connect ntfy`";
            return Err(Error::conflict("there is nowhere to push to", fix));
        }
        let items = join_all(messages.into_iter().map(|message| self.test_one(message))).await;
        Ok(Page { items: items.into_iter().collect::<Result<_>>()?, next: None })
    }

    async fn test_one(&self, message: Message) -> Result<Push> {
        let sent = match message.to.expired.clone() {
            Some(why) => Sent::Gone { why },
            None => self.outbox.channels.send(self, &message).await,
        };
        self.write(move |tx| {
            let id = insert(tx, &hello(), Some(&message.to.lane))?;
            outcomes::record(tx, id, &message.to, &sent, Retries::No)?;
            view(tx.db, id)
        })
        .await
    }
}

fn hello() -> NewPush {
    NewPush {
        collapse_key: "test".into(),
        title: "A test from Nightdesk".into(),
        body: "Pushes reach this device.".into(),
        ..NewPush::default()
    }
}
