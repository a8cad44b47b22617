//! What time does to items: snoozed ones come back, and proposals expire.

use nightdesk_mobile_schema::Resolution;
use nightdesk_rules::{Duration, Time};

use super::resolve;
use crate::error::Result;
use crate::store::Tx;

const AWAKE_PROPOSALS: &str =
    "FROM items WHERE resolution IS NULL AND kind = 'proposal' AND snoozed_until IS NULL";

pub(crate) fn wake_and_expire(tx: &mut Tx<'_>) -> Result<()> {
    // A proposal's days start again, since it was put off on purpose.
    let wake =
        "UPDATE items SET updated = snoozed_until, snoozed_until = NULL WHERE snoozed_until <= ?";
    tx.db.run(wake, &[&tx.now])?;
    let next = "SELECT min(snoozed_until) FROM items WHERE snoozed_until NOT NULL";
    tx.db.cell(next, &[])?.into_iter().for_each(|time| tx.wake_at(time));

    let Some(lifetime) = lifetime(tx) else { return Ok(()) };
    let stale = format!("SELECT id {AWAKE_PROPOSALS} AND updated <= ?");
    for id in tx.db.cells(&stale, &[&(tx.now - lifetime)])? {
        resolve(tx, id, Resolution::Expired, Some(&format!("nobody answered it in {lifetime}")))?;
    }
    let oldest = tx.db.cell(&format!("SELECT min(updated) {AWAKE_PROPOSALS}"), &[])?;
    oldest.into_iter().for_each(|since| watch_proposal(tx, since));
    Ok(())
}

pub(super) fn watch_proposal(tx: &mut Tx<'_>, since: Time) {
    lifetime(tx).into_iter().for_each(|lifetime| tx.wake_at(since + lifetime));
}

fn lifetime(tx: &Tx<'_>) -> Option<Duration> {
    Some(tx.live.config.proposal_days).filter(|days| *days > 0).map(Duration::days)
}
