//! Pushes, as the API shows them.

use nightdesk_mobile_schema::{Page, Paging, Push, PushId};

use crate::error::{Error, Result};
use crate::sql::{Db, Listing, Row};

const SELECT: &str =
    "SELECT *, (SELECT name FROM devices WHERE id = device) AS device_name FROM pushes";

pub fn list(db: Db<'_>, paging: &Paging) -> Result<Page<Push>> {
    Listing::new(SELECT, "id").page(db, paging, from_row)
}

pub fn view(db: Db<'_>, id: PushId) -> Result<Push> {
    let push = db.row(&format!("{SELECT} WHERE id = ?"), &[&id], from_row)?;
    push.ok_or_else(|| Error::not_found("push", id))
}

pub fn count_pending(db: Db<'_>) -> Result<u32> {
    db.count("SELECT count(*) FROM pushes WHERE state = 'pending'", &[])
}

/// The channel's newest push that was attempted.
pub fn last_result(db: Db<'_>, channel: &str) -> Result<Option<Push>> {
    let select = format!(
        "{SELECT} WHERE attempts > 0 AND state != 'withdrawn' AND channel = ? ORDER BY id DESC"
    );
    db.row(&select, &[&channel], from_row)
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
