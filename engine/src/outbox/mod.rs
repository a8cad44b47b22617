//! Pushes. They commit with their cause, one for each recipient, and are sent afterwards, at least
//! once.

mod channels;
mod checks;
mod delivery;
mod message;
mod outcomes;
mod recipients;
mod subscriptions;
mod tokens;

use nightdesk_mobile_schema::{ItemId, Page, Paging, Push, PushId, PushState, RunId, TaskId};
use nightdesk_rules::shorten;
use tokio::sync::Notify;

pub(crate) use self::channels::{ApnsSettings, NtfySettings, WebPushSettings};
pub(crate) use self::delivery::deliver;
use self::recipients::Lane;
pub(crate) use self::subscriptions::{end_subscription, subscription_in};
use crate::effects::Effect;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::store::{Db, Listing, Row, Tx};

pub(crate) const NO_CHANNEL: &str = "there was nowhere to push to: `nightdesk pair` a phone and switch its pushes on, or `nightdesk connect ntfy`";
const SELECT: &str =
    "SELECT *, (SELECT name FROM devices WHERE id = device) AS device_name FROM pushes";

#[derive(Default)]
pub(crate) struct Outbox {
    pub due: Notify,
    channels: channels::Channels,
    web_push_key: channels::KeyKeeper,
}

#[derive(Default)]
pub struct NewPush {
    pub collapse_key: String,
    pub title: String,
    pub body: String,
    pub url: Option<String>,
    pub item: Option<ItemId>,
    pub task: Option<TaskId>,
    /// With an item, the one run of it that the push shows.
    pub run: Option<RunId>,
}

/// Queues `push` for everyone. Gives false if there is nobody, in which case it is only recorded.
pub(crate) fn add(tx: &mut Tx<'_>, push: NewPush) -> Result<bool> {
    let recipients = recipients::reachable(tx.db, &tx.live.config)?;
    if recipients.is_empty() {
        return insert(tx, &push, None).map(|_| false);
    }
    if let Some(item) = push.item {
        withdraw_for(tx, item)?;
    }
    for recipient in &recipients {
        insert(tx, &push, Some(&recipient.lane))?;
    }
    tx.after_commit(Effect::SendPushes);
    Ok(true)
}

fn insert(tx: &Tx<'_>, push: &NewPush, lane: Option<&Lane>) -> Result<PushId> {
    let (state, message) = match lane {
        Some(_) => (PushState::Pending, None),
        None => (PushState::Failed, Some(NO_CHANNEL)),
    };
    let NewPush { collapse_key, title, body, url, item, task, run } = push;
    let (title, body, due) = (shorten(title, 250), shorten(body, 4000), lane.map(|_| tx.now));
    let (channel, device) = (lane.map(|lane| &lane.channel), lane.and_then(|lane| lane.device));
    tx.db.insert(
        "INSERT INTO pushes (item, revision, channel, device, collapse_key, title, body, url, task, run,
                             state, message, created, next_attempt)
         VALUES (?1, (SELECT revision FROM items WHERE id = ?1), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        &[item, &channel, &device, collapse_key, &title, &body, url, task, run, &state, &message, &tx.now, &due],
    )
}

/// Nobody needs to be called to an item that they have seen, or that a later push tells of.
pub(crate) fn withdraw_for(tx: &Tx<'_>, item: ItemId) -> Result<()> {
    let withdraw = "UPDATE pushes SET state = 'withdrawn', message = NULL, next_attempt = NULL
                    WHERE state = 'pending' AND item = ?";
    tx.db.run(withdraw, &[&item]).map(drop)
}

/// For when the settings have changed, and with them maybe the reason for waiting.
pub(crate) fn try_again(tx: &mut Tx<'_>) -> Result<()> {
    for channel in channels::CHANNELS {
        if (channel.in_settings)(&tx.live.config).is_none() {
            outcomes::close(tx, &Lane::of(channel.name, None), "its channel was disconnected")?;
        }
    }
    tx.db.run("UPDATE pushes SET next_attempt = ? WHERE state = 'pending'", &[&tx.now])?;
    tx.after_commit(Effect::SendPushes);
    Ok(())
}

impl Engine {
    pub async fn pushes(&self, paging: Paging) -> Result<Page<Push>> {
        self.read(move |db| Listing::new(SELECT, "id").page(db, &paging, from_row)).await
    }
}

fn view(db: Db<'_>, id: PushId) -> Result<Push> {
    db.row(&format!("{SELECT} WHERE id = ?"), &[&id], from_row)?
        .ok_or_else(|| Error::not_found("push", id))
}

fn from_row(row: &Row<'_>) -> Result<Push> {
    Ok(Push {
        id: row.get("id")?,
        channel: row.get("channel")?,
        device: row.get("device")?,
        device_name: row.get("device_name")?,
        title: row.get("title")?,
        body: row.get("body")?,
        url: row.get("url")?,
        item: row.get("item")?,
        task: row.get("task")?,
        run: row.get("run")?,
        state: row.get("state")?,
        message: row.get("message")?,
        attempts: row.get("attempts")?,
        created: row.get("created")?,
        next_attempt: row.get("next_attempt")?,
    })
}
