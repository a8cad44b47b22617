//! A stored push, made ready for one recipient at the moment of sending.

use nightdesk_connectors::push::Envelope;
use nightdesk_mobile_schema::{ItemId, ItemKind, PushData, RunId, TaskId};

use super::recipients::Recipient;
use super::{NewPush, tokens};
use crate::error::Result;
use crate::inbox::{self, Shown};
use crate::store::{Row, Tx};

/// Half a link leads nowhere, so a longer one gives way to the run's page.
const URL_BYTES: usize = 2000;

/// A channel cuts the body if it must. It never must when there is a button that accepts.
pub(super) struct Message {
    pub to: Recipient,
    pub title: String,
    pub body: String,
    pub badge: u32,
    pub kind: Option<ItemKind>,
    pub data: PushData,
    pub envelope: Envelope,
    url: Option<String>,
    /// In the app.
    page: String,
}

impl Message {
    pub fn new(tx: &Tx<'_>, to: Recipient, push: &NewPush) -> Result<Self> {
        let collapse_key = format!("{}-{}", tx.host.id, push.collapse_key);
        let fits = |url: &String| serde_json::json!(url).to_string().len() <= URL_BYTES;
        Ok(Self {
            to,
            title: push.title.clone(),
            body: push.body.clone(),
            badge: inbox::count_decisions(tx.db, tx.now)?,
            kind: None,
            data: PushData { item: push.item, actions: Vec::new() },
            envelope: Envelope { collapse_key, now: tx.now },
            url: push.url.clone().filter(fits),
            page: page(push.item, push.task, push.run),
        })
    }

    /// From a row of `pushes`, with new tokens for its buttons.
    pub fn stored(tx: &Tx<'_>, to: Recipient, row: &Row<'_>) -> Result<Self> {
        let push = NewPush {
            collapse_key: row.get("collapse_key")?,
            title: row.get("title")?,
            body: row.get("body")?,
            url: row.get("url")?,
            item: row.get("item")?,
            task: row.get("task")?,
            run: row.get("run")?,
        };
        let mut message = Self::new(tx, to, &push)?;
        let Some((item, revision)) = push.item.zip(row.get("revision")?) else {
            return Ok(message);
        };
        let shown = Shown { item, revision, run: push.run };
        if let Some(offer) = inbox::offer(tx.db, shown, &push.title, &push.body)? {
            (message.kind, message.body) = (Some(offer.kind), offer.body);
            if message.to.gets_buttons {
                message.data.actions = tokens::issue(tx, &message.to, shown, offer.buttons)?;
            }
        }
        Ok(message)
    }

    /// What a tap opens, if the recipient has a way to the app or needs none.
    pub fn link(&self) -> Option<String> {
        self.url.clone().or_else(|| self.to.app_url.as_deref().map(|app| self.page_at(app)))
    }

    pub fn page_at(&self, app_url: &str) -> String {
        format!("{app_url}/#/{}", self.page)
    }
}

fn page(item: Option<ItemId>, task: Option<TaskId>, run: Option<RunId>) -> String {
    match (item, task, run) {
        (Some(item), ..) => format!("inbox/{item}"),
        (_, Some(task), _) => format!("tasks/{task}"),
        (.., Some(run)) => format!("runs/{run}"),
        _ => "inbox".into(),
    }
}
