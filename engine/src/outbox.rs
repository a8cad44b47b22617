//! Pushes. They commit with their cause and are sent afterwards, at least once.

use std::sync::Arc;

use nightdesk_connectors::{Ntfy, PushSender, Sent};
use nightdesk_mobile_schema::{ItemId, Page, Paging, Push, PushId, PushState, RunId};
use nightdesk_rules::{Duration, Invalid, Time, shorten};

use crate::config::{Config, NtfySettings};
use crate::effects::Effect;
use crate::engine::Engine;
use crate::error::Result;
use crate::inbox::{self, Alert, NewItem};
use crate::secrets::Whereabouts;
use crate::store::{Listing, Tx};

pub(crate) const NO_CHANNEL: &str =
    "there was no push channel: `nightdesk connect ntfy` sets one up";
const NTFY: &str = "ntfy";
const FIRST_RETRY: Duration = Duration::seconds(5);
const LONGEST_RETRY: Duration = Duration::minutes(10);
const GIVE_UP_AFTER: Duration = Duration::days(2);
/// After this many failed attempts, about five minutes of them, the Inbox says so.
const ATTEMPTS_BEFORE_NOTICE: u32 = 6;
const NOTICE: &str = "pushes";

#[derive(Default)]
pub(crate) struct NewPush {
    pub collapse_key: String,
    pub title: String,
    pub body: String,
    pub url: Option<String>,
    pub item: Option<ItemId>,
    pub run: Option<RunId>,
}

/// Queues `push`. Gives false if there is no channel, in which case it is only recorded.
pub(crate) fn add(tx: &mut Tx<'_>, push: NewPush) -> Result<bool> {
    let channel = tx.live.config.ntfy.as_ref().map(|_| NTFY);
    let (state, message) = match channel {
        Some(_) => (PushState::Pending, None),
        None => (PushState::Failed, Some(NO_CHANNEL)),
    };
    let NewPush { collapse_key, title, body, url, item, run } = &push;
    let (title, body, due) = (shorten(title, 250), shorten(body, 4000), channel.map(|_| tx.now));
    tx.db.run(
        "INSERT INTO pushes (channel, collapse_key, title, body, url, item, run, state, message, created, next_attempt)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        &[&channel, collapse_key, &title, &body, url, item, run, &state, &message, &tx.now, &due],
    )?;
    tx.after_commit(Effect::SendPushes);
    Ok(channel.is_some())
}

/// Nobody needs to be called to an item that they have seen.
pub(crate) fn withdraw_for(tx: &Tx<'_>, item: ItemId) -> Result<()> {
    let withdraw = "UPDATE pushes SET state = 'withdrawn', message = NULL, next_attempt = NULL
                    WHERE state = 'pending' AND item = ?";
    tx.db.run(withdraw, &[&item]).map(drop)
}

/// For when the settings have changed, and with them maybe the reason for waiting.
pub(crate) fn try_again(tx: &mut Tx<'_>) -> Result<()> {
    tx.db.run("UPDATE pushes SET next_attempt = ? WHERE state = 'pending'", &[&tx.now])?;
    tx.after_commit(Effect::SendPushes);
    Ok(())
}

enum Next {
    Send(PushId, nightdesk_connectors::Push),
    Wait(Option<Time>),
}

pub(crate) async fn deliver(engine: Engine) -> Result<()> {
    let mut channel = Channel::default();
    loop {
        match engine.persist(next).await? {
            Next::Send(id, push) => {
                let sent = match channel.sender(&engine).await {
                    Ok(sender) => sender.send(&push).await,
                    Err(sent) => sent,
                };
                engine.persist(move |tx| record(tx, id, &sent)).await?;
            }
            Next::Wait(until) => tokio::select! {
                () = engine.pushes_due.notified() => {}
                () = engine.clock.sleep_until_any(until) => {}
            },
        }
    }
}

fn next(tx: &mut Tx<'_>) -> Result<Next> {
    let (limits, zone) = (&tx.live.config.limits, &tx.live.policy.zone);
    let quiet = [(limits.quiet_pushes, false), (limits.quiet_hours, true)];
    for (hours, items_only) in quiet {
        let Some(end) = hours.and_then(|hours| hours.ends(tx.now, zone)) else { continue };
        tx.db.run(
            "UPDATE pushes SET next_attempt = ?, message = 'it waits for the quiet hours to end'
             WHERE state = 'pending' AND next_attempt <= ? AND (item IS NOT NULL OR NOT ?)",
            &[&end, &tx.now, &items_only],
        )?;
    }
    let first = "SELECT * FROM pushes WHERE state = 'pending' ORDER BY next_attempt, id";
    let first = tx.db.row(first, &[], |row| {
        let due = row.get("next_attempt")?;
        let push = nightdesk_connectors::Push {
            title: row.get("title")?,
            body: row.get("body")?,
            url: row.get("url")?,
            collapse_key: format!("{}-{}", tx.host.id, row.get::<String>("collapse_key")?),
            urgent: row.get::<Option<ItemId>>("item")?.is_some(),
        };
        Ok(if due > Some(tx.now) { Next::Wait(due) } else { Next::Send(row.get("id")?, push) })
    })?;
    Ok(first.unwrap_or(Next::Wait(None)))
}

fn record(tx: &mut Tx<'_>, id: PushId, sent: &Sent) -> Result<()> {
    let count =
        "UPDATE pushes SET attempts = attempts + 1 WHERE id = ? RETURNING attempts, created";
    let counted = tx.db.row(count, &[&id], |row| Ok((row.get::<u32>(0)?, row.get::<Time>(1)?)))?;
    let Some((attempts, created)) = counted else { return Ok(()) };
    let end = "UPDATE pushes SET state = ?, message = ?, next_attempt = NULL WHERE id = ?";
    let why = match sent {
        Sent::Done => {
            tx.db.run(end, &[&PushState::Sent, &None::<&str>, &id])?;
            return inbox::withdraw(tx, NOTICE, "a push went through");
        }
        Sent::Retry { after, why } if tx.now.since(created) < GIVE_UP_AFTER => {
            let wait = FIRST_RETRY.times(1 << (attempts - 1).min(16)).min(LONGEST_RETRY);
            let again = tx.now + wait.max(after.unwrap_or_default());
            // The pushes behind it wait too: they would meet the same trouble, and lose their order.
            let put_off = "UPDATE pushes SET next_attempt = ?1, message = ?2 WHERE state = 'pending' AND next_attempt < ?1";
            tx.db.run(put_off, &[&again, why])?;
            if attempts != ATTEMPTS_BEFORE_NOTICE {
                return Ok(());
            }
            why
        }
        Sent::Retry { why, .. } | Sent::Refused { why } => {
            tx.db.run(end, &[&PushState::Failed, why, &id])?;
            why
        }
    };
    NewItem::notice(NOTICE, "Pushes are not getting through", why)
        .raise(tx, Alert::Silent)
        .map(drop)
}

/// The sender for the settings in force, which is kept for its open connection.
#[derive(Default)]
struct Channel(Option<(NtfySettings, u64, Arc<dyn PushSender>)>);

impl Channel {
    async fn sender(&mut self, engine: &Engine) -> Result<Arc<dyn PushSender>, Sent> {
        let (config, secrets) = (engine.live().config.clone(), *engine.secrets_changed.borrow());
        if let Some((settings, as_of, sender)) = &self.0
            && (Some(settings), *as_of) == (config.ntfy.as_ref(), secrets)
        {
            return Ok(sender.clone());
        }
        let section = |config: &Config| {
            let (url, variable) =
                config.ntfy.clone().map(|ntfy| (ntfy.url, ntfy.token_env)).unzip();
            (config.ntfy.clone(), Whereabouts { url, variable: variable.flatten() })
        };
        let (Some(settings), token) = engine.with_token(NTFY, section).await else {
            return Err(Sent::Refused { why: NO_CHANNEL.into() });
        };
        let retry = |invalid: Invalid| Sent::Retry { after: None, why: invalid.to_string() };
        let token = token.map_err(retry)?;
        let sender =
            Arc::new(Ntfy::new(settings.url.clone(), &settings.topic, token).map_err(retry)?);
        Ok(self.0.insert((settings, secrets, sender)).2.clone())
    }
}

impl Engine {
    pub async fn pushes(&self, paging: Paging) -> Result<Page<Push>> {
        self.read(move |db| {
            Listing::new("SELECT * FROM pushes", "id").page(db, &paging, |row| {
                Ok(Push {
                    id: row.get("id")?,
                    channel: row.get("channel")?,
                    title: row.get("title")?,
                    body: row.get("body")?,
                    url: row.get("url")?,
                    item: row.get("item")?,
                    run: row.get("run")?,
                    state: row.get("state")?,
                    message: row.get("message")?,
                    attempts: row.get("attempts")?,
                    created: row.get("created")?,
                    next_attempt: row.get("next_attempt")?,
                })
            })
        })
        .await
    }
}
