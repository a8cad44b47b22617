//! Paired phones and browsers. Only the digest of a device's token is kept.

mod addresses;
mod pairing;

use nightdesk_mobile_schema::{Device, DeviceId, Page, Paging};
use nightdesk_rules::Duration;
use sha2::{Digest, Sha256};

pub(crate) use self::pairing::Pairings;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::store::{Db, Listing, Row};

/// So that reading is not a write each time.
const SEEN_PRECISION: Duration = Duration::minutes(5);

impl Engine {
    pub async fn devices(&self, paging: Paging) -> Result<Page<Device>> {
        self.read(move |db| Listing::new("SELECT * FROM devices", "id").page(db, &paging, from_row))
            .await
    }

    pub async fn device(&self, id: DeviceId) -> Result<Device> {
        self.read(move |db| view(db, id)).await
    }

    /// Its token stops working at once, and so does any code that it may have asked for.
    pub async fn revoke_device(&self, id: DeviceId) -> Result<()> {
        self.write(move |tx| {
            view(tx.db, id)?;
            crate::outbox::end_subscription(tx, id, "the device was revoked")?;
            tx.db.run("DELETE FROM devices WHERE id = ?", &[&id])
        })
        .await?;
        self.pairings.forget_those_of(id);
        Ok(())
    }

    /// The device that holds `token`, which counts as seen.
    pub async fn device_with_token(&self, token: &str) -> Result<Option<Device>> {
        let (select, digest) = ("SELECT * FROM devices WHERE token_sha256 = ?", digest(token));
        let device = self.read(move |db| db.row(select, &[&digest], from_row)).await?;
        let long_unseen =
            device.as_ref().filter(|one| self.clock.now().since(one.last_seen) >= SEEN_PRECISION);
        if let Some(&Device { id, .. }) = long_unseen {
            let seen = "UPDATE devices SET last_seen = ? WHERE id = ?";
            // A full disk must not lock the person out.
            self.write(move |tx| tx.db.run(seen, &[&tx.now, &id])).await.ok();
        }
        Ok(device)
    }
}

/// Tokens are 256 random bits, so a fast digest without salt is enough.
pub(crate) fn digest(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

fn view(db: Db<'_>, id: DeviceId) -> Result<Device> {
    db.row("SELECT * FROM devices WHERE id = ?", &[&id], from_row)?
        .ok_or_else(|| Error::not_found("device", id))
}

fn from_row(row: &Row<'_>) -> Result<Device> {
    Ok(Device {
        id: row.get("id")?,
        name: row.get("name")?,
        role: row.get("role")?,
        created: row.get("created")?,
        last_seen: row.get("last_seen")?,
        push: crate::outbox::subscription_in(row)?,
    })
}
