//! Who gets pushes: the devices that have subscribed, and what the settings name.

use nightdesk_mobile_schema::{DeviceId, Role, SubscriptionState};

use super::channels::CHANNELS;
use crate::config::Config;
use crate::error::Result;
use crate::store::{Db, Row};

/// The pushes of one lane go out in order, and wait for no other lane.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Lane {
    pub channel: String,
    pub device: Option<DeviceId>,
}

impl Lane {
    pub fn of(channel: &str, device: Option<DeviceId>) -> Self {
        Self { channel: channel.into(), device }
    }
}

#[derive(Clone)]
pub(super) struct Recipient {
    pub lane: Lane,
    pub name: String,
    /// Where its channel finds it, in a form of the channel's own. A secret.
    pub address: String,
    /// Where it opens the app, without a closing slash.
    pub app_url: Option<String>,
    pub gets_buttons: bool,
    /// Why its service has dropped it, if it has.
    pub expired: Option<String>,
}

pub(super) fn all(db: Db<'_>, config: &Config) -> Result<Vec<Recipient>> {
    let subscribed = "SELECT * FROM devices WHERE push_channel IS NOT NULL ORDER BY id";
    let mut recipients = db.rows(subscribed, &[], |row| of_device(row, config))?;
    recipients.extend(CHANNELS.iter().filter_map(|channel| (channel.in_settings)(config)));
    Ok(recipients)
}

pub(super) fn reachable(db: Db<'_>, config: &Config) -> Result<Vec<Recipient>> {
    Ok(all(db, config)?.into_iter().filter(|one| one.expired.is_none()).collect())
}

fn of_device(row: &Row<'_>, config: &Config) -> Result<Recipient> {
    // A browser is paired at one origin only, so a link must lead there.
    let origin: Option<String> = row.get("push_origin")?;
    let public = config.public_url.as_ref().filter(|url| {
        origin.as_ref().is_none_or(|origin| *origin == url.origin().ascii_serialization())
    });
    let is_expired = row.get::<SubscriptionState>("push_state")? == SubscriptionState::Expired;
    Ok(Recipient {
        lane: Lane { channel: row.get("push_channel")?, device: row.get("id")? },
        name: row.get("name")?,
        address: row.get("push_address")?,
        app_url: public.map(|url| url.as_str().trim_end_matches('/').to_owned()).or(origin),
        gets_buttons: row.get::<Role>("role")? == Role::Control,
        expired: row.get::<Option<String>>("push_message")?.filter(|_| is_expired),
    })
}
