//! The tokens behind a push's buttons. Only their digests are stored.

use nightdesk_rules::{Duration, Time};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Recipient, all_recipients};
use crate::context::Tx;
use crate::error::Result;
use crate::sql::{Db, Json};
use crate::tokens::{digest, random_token};

const LIFETIME: Duration = Duration::days(1);
const FIND: &str = "SELECT * FROM push_tokens WHERE token_sha256 = ? AND expires > ?";

/// Returns a token that stands for pressing `button` on the item as it was `shown`.
pub(crate) fn issue_token(
    tx: &Tx<'_>,
    recipient: &Recipient,
    shown: impl Serialize,
    button: impl Serialize,
) -> Result<String> {
    tx.db.execute("DELETE FROM push_tokens WHERE expires <= ?", &[&tx.now])?;
    let token = random_token();
    tx.db.execute(
        "INSERT INTO push_tokens (token_sha256, holder, shown, button, expires) VALUES (?, ?, ?, ?, ?)",
        &[&digest(&token), &holder(recipient), &Json(shown), &Json(button), &(tx.now + LIFETIME)],
    )?;
    Ok(token)
}

pub fn is_token_valid(db: Db<'_>, token: &str, now: Time) -> Result<bool> {
    db.exists(FIND, &[&digest(token), &now])
}

/// What a token stands for. A token works only while pushes still go where it went: not after its
/// device was revoked, or the topic changed.
pub(crate) fn find_token<S: DeserializeOwned, B: DeserializeOwned>(
    tx: &Tx<'_>,
    token: &str,
) -> Result<Option<(S, B)>> {
    let found = tx.db.row(FIND, &[&digest(token), &tx.now], |row| {
        Ok((row.get::<String>("holder")?, row.json("shown")?, row.json("button")?))
    })?;
    let Some((issued_to, shown, button)) = found else { return Ok(None) };
    for recipient in all_recipients(tx.db, &tx.live.config)? {
        if recipient.gets_buttons && holder(&recipient) == issued_to {
            return Ok(Some((shown, button)));
        }
    }
    Ok(None)
}

pub fn revoke_all_tokens(tx: &Tx<'_>) -> Result<()> {
    tx.db.execute("DELETE FROM push_tokens", &[])
}

fn holder(recipient: &Recipient) -> String {
    digest(&format!("{:?} {}", recipient.queue.device.map(|id| id.0), recipient.address))
}
