//! Answering an item from its push. A button covers what the push showed, and nothing else.

use nightdesk_mobile_schema::{Accept, Accepted, ItemId, ItemKind, PushVerb, Resolution, RunId};
use nightdesk_rules::Reason;
use serde::{Deserialize, Serialize};

use super::answer::{accept, open, put_away};
use super::read::{Stored, load, view};
use crate::error::{Error, Result};
use crate::store::{Db, Tx};

/// About what an opened notification has room for, as JSON.
const READABLE_BYTES: usize = 1000;
const MOST_OPTIONS: usize = 3;
const OPTION_CHARS: usize = 40;

/// An item as a push showed it. Every answer ends the item or begins a new revision, so one press
/// voids the buttons on all devices.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Shown {
    pub item: ItemId,
    pub revision: u32,
    pub run: Option<RunId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Button {
    pub title: String,
    pub verb: PushVerb,
    answer: Option<String>,
}

pub(crate) struct Offer {
    pub kind: ItemKind,
    /// The push's, with what accepting would do.
    pub body: String,
    pub buttons: Vec<Button>,
}

/// `None` if the item is not one to answer from a push, or no longer as shown.
pub(crate) fn offer(db: Db<'_>, shown: Shown, title: &str, body: &str) -> Result<Option<Offer>> {
    if !is_current(db, shown)? {
        return Ok(None);
    }
    let Stored { item, detail, .. } = load(db, shown.item)?;
    let is_limit = item.reason.is_some_and(Reason::is_limit);
    let (yes, no) = match item.kind {
        ItemKind::Proposal | ItemKind::Question => ("Accept", "Dismiss"),
        ItemKind::Permission => ("Allow", "Deny"),
        ItemKind::Blocked => ("Run now", "Dismiss"),
        ItemKind::Failed if is_limit => ("Go on", "Dismiss"),
        ItemKind::Failed => ("Try again", "Dismiss"),
        // A rule or a review must be read whole before it is answered.
        ItemKind::Rule
        | ItemKind::Review
        | ItemKind::Finished
        | ItemKind::Report
        | ItemKind::Notice => return Ok(None),
    };
    let is_retry = item.kind == ItemKind::Failed && !is_limit;
    let plan = (!is_retry && !item.actions.is_empty())
        .then(|| format!("If accepted: {}", item.actions.join("; ")));
    let more = (item.count > 1).then(|| format!("{} more like it in the Inbox.", item.count - 1));
    let parts =
        [Some(body.to_owned()).filter(|body| !body.is_empty() && body != title), plan, more];
    let body = parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n");

    let is_readable = serde_json::json!([title, body]).to_string().len() <= READABLE_BYTES;
    let may_accept = is_retry || (is_readable && item.reason != Some(Reason::Untrusted));
    let button = |title: &str, verb, answer| Button { title: title.into(), verb, answer };
    let buttons = if item.kind == ItemKind::Question || detail.needs_answer {
        let all_fit = item.options.len() <= MOST_OPTIONS
            && item.options.iter().all(|option| option.chars().count() <= OPTION_CHARS);
        let options = item.options.iter().filter(|_| may_accept && all_fit);
        options.map(|option| button(option, PushVerb::Accept, Some(option.clone()))).collect()
    } else {
        let yes = may_accept.then(|| button(yes, PushVerb::Accept, None));
        let no = (item.count == 1).then(|| button(no, PushVerb::Dismiss, None));
        yes.into_iter().chain(no).collect()
    };
    Ok(Some(Offer { kind: item.kind, body, buttons }))
}

pub(crate) fn press(tx: &mut Tx<'_>, shown: Shown, button: Button) -> Result<Accepted> {
    let (id, stored) = (shown.item, open(tx, shown.item)?);
    if !is_current(tx.db, shown)? {
        let message = format!("item {id} was answered or has changed since that push: open it");
        return Err(Error::AlreadyAnswered(message));
    }
    let started = match button.verb {
        PushVerb::Accept => {
            let runs = shown.run.map(|run| vec![run]);
            accept(tx, stored, Accept { runs, answer: button.answer, ..Accept::default() })?
        }
        PushVerb::Dismiss if stored.item.count > 1 => {
            let message =
                format!("item {id} has grown to {} runs since that push", stored.item.count);
            return Err(Error::conflict(message, "open it"));
        }
        PushVerb::Dismiss => {
            put_away(tx, stored, Resolution::Dismissed, None).map(|()| Vec::new())?
        }
    };
    Ok(Accepted { item: view(tx.db, id)?, started })
}

fn is_current(db: Db<'_>, Shown { item, revision, .. }: Shown) -> Result<bool> {
    let unchanged = "SELECT 1 FROM items WHERE id = ? AND revision = ? AND resolution IS NULL";
    db.exists(unchanged, &[&item, &revision])
}
