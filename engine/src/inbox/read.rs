//! Items, as the API shows them.

use nightdesk_mobile_schema::{InboxFilter, Item, ItemId, ItemKind, Page, Paging, RunId, Shelf};
use nightdesk_rules::{Duration, Time};

use super::{Deed, Detail};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::store::{Db, Json, Listing, Row};

pub(super) struct Stored {
    pub item: Item,
    pub detail: Detail,
    /// The run that raised it.
    pub run: Option<RunId>,
}

impl Engine {
    pub async fn inbox(&self, filter: InboxFilter, paging: Paging) -> Result<Page<Item>> {
        let now = self.clock.now();
        let a_day_ago = now - Duration::days(1);
        self.read(move |db| {
            let open = Listing::new("SELECT * FROM items INDEXED BY items_open", "id")
                .only("resolution IS NULL");
            let listing = match filter.state.unwrap_or(Shelf::Open) {
                Shelf::Open => open.with("coalesce(snoozed_until, 0) <= ?", &now),
                Shelf::Snoozed => open.with("snoozed_until > ?", &now),
                Shelf::Cleared => {
                    Listing::new("SELECT * FROM items INDEXED BY items_cleared", "id")
                        .only("resolution = 'withdrawn' AND kind = 'proposal'")
                        .with("updated > ?", &a_day_ago)
                }
                Shelf::Answered => {
                    Listing::new("SELECT * FROM items", "id").only("resolution IS NOT NULL")
                }
            };
            listing.page(db, &paging, |row| Ok(from_row(db, row)?.item))
        })
        .await
    }

    pub async fn item(&self, id: ItemId) -> Result<Item> {
        self.read(move |db| view(db, id)).await
    }
}

impl Db<'_> {
    pub fn item(self, id: ItemId) -> Result<Item> {
        view(self, id)
    }

    /// The newest, with the snoozed ones, and how many there are.
    pub fn open_items(self, most: u32) -> Result<(Vec<Item>, u32)> {
        let newest = "SELECT * FROM items INDEXED BY items_open WHERE resolution IS NULL ORDER BY id DESC LIMIT ?";
        let all = self.count("SELECT count(*) FROM items WHERE resolution IS NULL", &[])?;
        Ok((self.rows(newest, &[&most], |row| Ok(from_row(self, row)?.item))?, all))
    }

    /// Among the newest 5,000 items, the most recently answered first.
    pub fn items_answered_since(self, since: Time) -> Result<Vec<Item>> {
        let answered = "SELECT * FROM (SELECT * FROM items ORDER BY id DESC LIMIT 5000)
                        WHERE resolution NOT NULL AND updated >= ? ORDER BY updated DESC, id DESC";
        self.rows(answered, &[&since], |row| Ok(from_row(self, row)?.item))
    }
}

pub(crate) fn count_open(db: Db<'_>, now: Time) -> Result<u32> {
    let open =
        "SELECT count(*) FROM items WHERE resolution IS NULL AND coalesce(snoozed_until, 0) <= ?";
    db.count(open, &[&now])
}

pub(crate) fn count_decisions(db: Db<'_>, now: Time) -> Result<u32> {
    let open = "SELECT kind, count(*) FROM items
                WHERE resolution IS NULL AND coalesce(snoozed_until, 0) <= ? GROUP BY kind";
    let kinds = db.rows(open, &[&now], |row| Ok((row.get::<ItemKind>(0)?, row.get::<u32>(1)?)))?;
    Ok(kinds.into_iter().filter(|(kind, _)| kind.is_decision()).map(|(_, count)| count).sum())
}

pub(super) fn view(db: Db<'_>, id: ItemId) -> Result<Item> {
    Ok(load(db, id)?.item)
}

pub(super) fn load(db: Db<'_>, id: ItemId) -> Result<Stored> {
    let stored = db.row("SELECT * FROM items WHERE id = ?", &[&id], |row| from_row(db, row))?;
    stored.ok_or_else(|| Error::not_found("item", id))
}

fn from_row(db: Db<'_>, row: &Row<'_>) -> Result<Stored> {
    let (id, run): (ItemId, Option<RunId>) = (row.get("id")?, row.get("run")?);
    let Json::<Detail>(detail) = row.get("detail")?;
    let waiting = db.cells("SELECT id FROM runs WHERE item = ? ORDER BY id LIMIT 100", &[&id])?;
    let kind: ItemKind = row.get("kind")?;
    let item = Item {
        id,
        kind,
        decision: kind.is_decision(),
        url: match &detail.deed {
            Some(Deed::Link { url }) => Some(url.clone()),
            _ => run.map(|run| crate::runs::url_of(db, run)).transpose()?.flatten(),
        },
        title: row.get("title")?,
        body: row.get("body")?,
        rule: row.get("rule")?,
        version: detail.version,
        project: row.get("project")?,
        reason: row.get("reason")?,
        count: row.get("count")?,
        runs: if waiting.is_empty() { run.into_iter().collect() } else { waiting },
        task: row.get("task")?,
        actions: detail.actions.clone(),
        brief: detail.brief.clone(),
        needs_answer: kind == ItemKind::Question || detail.needs_answer,
        options: detail.options.clone(),
        always: detail.always.clone(),
        host: detail.host.as_ref().map(|request| request.host.to_string()),
        deadline: detail.deadline,
        proposal: detail.proposal.clone(),
        report: detail.report,
        review: detail.review,
        created: row.get("created")?,
        updated: row.get("updated")?,
        snoozed_until: row.get("snoozed_until")?,
        resolution: row.get("resolution")?,
        remark: row.get("remark")?,
    };
    Ok(Stored { item, detail, run })
}
