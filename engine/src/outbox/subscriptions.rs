//! Where each device wants its pushes.

use nightdesk_mobile_schema::{DeviceId, PushSetup, Subscribe, Subscription};
use nightdesk_rules::web_url;

use super::channels::{self, Admitted};
use super::outcomes;
use super::recipients::Lane;
use crate::effects::Effect;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::inbox;
use crate::store::{Row, Tx};

impl Engine {
    pub async fn push_setup(&self, device: DeviceId) -> Result<PushSetup> {
        let web_push_key = self.web_push_key().await.map_err(Error::Conflict)?.public();
        Ok(PushSetup { web_push_key, subscription: self.device(device).await?.push })
    }

    /// `origin` is where the device has the app open, if it is a browser.
    pub async fn subscribe(
        &self,
        device: DeviceId,
        request: Subscribe,
        origin: Option<&str>,
    ) -> Result<PushSetup> {
        // First, since making a key ends the subscriptions that are there.
        self.web_push_key().await.map_err(Error::Conflict)?;
        let role = self.device(device).await?.role;
        let admitted = channels::admit(&request, role, &self.live().config)?;
        let origin = origin.and_then(|origin| web_url(origin).ok());
        let origin = origin.map(|url| url.origin().ascii_serialization());
        self.write(move |tx| subscribe(tx, device, admitted, origin)).await?;
        self.push_setup(device).await
    }

    pub async fn unsubscribe(&self, device: DeviceId) -> Result<()> {
        self.write(move |tx| end_subscription(tx, device, "the device switched its pushes off"))
            .await
    }
}

fn subscribe(tx: &mut Tx<'_>, id: DeviceId, new: Admitted, origin: Option<String>) -> Result<()> {
    let Admitted { channel, address, may_return } = new;
    let is_known = "SELECT 1 FROM devices WHERE id = ? AND push_address = ? AND NOT (? AND push_state = 'expired')";
    if tx.db.exists(is_known, &[&id, &address, &may_return])? {
        return Ok(());
    }
    // A browser that is paired again brings its subscription along, and must not get all twice.
    let replaced = "SELECT id FROM devices WHERE iif(id = ?, push_channel != ?, push_address = ?)";
    for old in tx.db.cells(replaced, &[&id, &channel, &address])? {
        end_subscription(tx, old, "the device subscribed anew")?;
    }
    tx.db.run(
        "UPDATE devices SET push_channel = ?, push_address = ?, push_origin = ?, push_state = 'active',
                            push_message = NULL, push_sent = NULL
         WHERE id = ?",
        &[&channel, &address, &origin, &id],
    )?;
    let hurry =
        "UPDATE pushes SET next_attempt = ? WHERE state = 'pending' AND channel = ? AND device = ?";
    tx.db.run(hurry, &[&tx.now, &channel, &id])?;
    tx.after_commit(Effect::SendPushes);
    inbox::withdraw(tx, &outcomes::notice_key(&Lane::of(channel, Some(id))), "it subscribed again")
}

/// Withdraws the device's waiting pushes, and voids the buttons of those that it has.
pub(crate) fn end_subscription(tx: &mut Tx<'_>, id: DeviceId, why: &str) -> Result<()> {
    let Some(channel) = tx.db.cell("SELECT push_channel FROM devices WHERE id = ?", &[&id])? else {
        return Ok(());
    };
    tx.db.run(
        "UPDATE devices SET push_channel = NULL, push_address = NULL, push_origin = NULL, push_state = NULL,
                            push_message = NULL, push_sent = NULL
         WHERE id = ?",
        &[&id],
    )?;
    outcomes::close(tx, &Lane { channel, device: Some(id) }, why)
}

/// From a row of `devices`.
pub(crate) fn subscription_in(row: &Row<'_>) -> Result<Option<Subscription>> {
    let Some(channel) = row.get("push_channel")? else { return Ok(None) };
    Ok(Some(Subscription {
        channel,
        state: row.get("push_state")?,
        message: row.get("push_message")?,
        last_sent: row.get("push_sent")?,
    }))
}
