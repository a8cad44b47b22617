//! The tokens behind a push's buttons. Only their digests are kept.

use nightdesk_mobile_schema::{Accepted, PushAction, PushAnswer};
use nightdesk_rules::Duration;

use super::recipients::{self, Recipient};
use crate::callers::random_token;
use crate::devices::digest;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::inbox::{self, Button, Shown};
use crate::store::{Json, Row, Tx};

const LIFETIME: Duration = Duration::days(1);
const FIND: &str = "SELECT * FROM push_tokens WHERE token_sha256 = ? AND expires > ?";

pub(super) fn issue(
    tx: &Tx<'_>,
    to: &Recipient,
    shown: Shown,
    buttons: Vec<Button>,
) -> Result<Vec<PushAction>> {
    tx.db.run("DELETE FROM push_tokens WHERE expires <= ?", &[&tx.now])?;
    let issue_one = |button: Button| {
        let (token, expires) = (random_token(), tx.now + LIFETIME);
        tx.db.run(
            "INSERT INTO push_tokens (token_sha256, holder, shown, button, expires) VALUES (?, ?, ?, ?, ?)",
            &[&digest(&token), &holder(to), &Json(shown), &Json(&button), &expires],
        )?;
        Ok(PushAction { title: button.title, verb: button.verb, token })
    };
    buttons.into_iter().map(issue_one).collect()
}

/// A token is good only while pushes still go where it went: not once the device is revoked, or
/// the topic changed.
fn holder(recipient: &Recipient) -> String {
    digest(&format!("{:?} {}", recipient.lane.device.map(|id| id.0), recipient.address))
}

impl Engine {
    pub async fn answer_push(&self, PushAnswer { token }: PushAnswer) -> Result<Accepted> {
        let void = || Error::Unauthorized("this button no longer works: answer in the app".into());
        let (digest, now) = (digest(&token), self.clock.now());
        // Anybody may call this, so a wrong token must cost no write.
        let looked_for = digest.clone();
        if !self.read(move |db| db.exists(FIND, &[&looked_for, &now])).await? {
            return Err(void());
        }
        self.write(move |tx| {
            let read = |row: &Row<'_>| {
                Ok((row.get::<String>("holder")?, row.get("shown")?, row.get("button")?))
            };
            let (given_to, Json(shown), Json(button)) =
                tx.db.row(FIND, &[&digest, &tx.now], read)?.ok_or_else(void)?;
            let recipients = recipients::all(tx.db, &tx.live.config)?;
            if !recipients.iter().any(|one| one.gets_buttons && holder(one) == given_to) {
                return Err(void());
            }
            inbox::press(tx, shown, button)
        })
        .await
    }
}
