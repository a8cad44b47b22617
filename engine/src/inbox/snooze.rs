//! Putting an item off. It stays open, and [`super::expiry`] brings it back.

use jiff::civil::Weekday;
use jiff::tz::TimeZone;
use nightdesk_mobile_schema::{Item, ItemId, Snooze};
use nightdesk_rules::{Invalid, Time};

use super::answer::open;
use super::read::view;
use crate::engine::Engine;
use crate::error::Result;
use crate::store::Tx;

impl Engine {
    pub async fn snooze(&self, id: ItemId, Snooze { until }: Snooze) -> Result<Item> {
        self.write(move |tx| tx.snooze_item(id, until).and_then(|()| view(tx.db, id))).await
    }
}

impl Tx<'_> {
    /// By default until the next working morning.
    pub fn snooze_item(&mut self, id: ItemId, until: Option<Time>) -> Result<()> {
        open(self, id)?;
        let until = until.or_else(|| next_working_morning(self.now, &self.live.policy.zone));
        if until <= Some(self.now) {
            return Err(Invalid::new("`until` has passed", "give a time in the future").into());
        }
        self.db.run("UPDATE items SET snoozed_until = ? WHERE id = ?", &[&until, &id])?;
        until.into_iter().for_each(|until| self.wake_at(until));
        crate::outbox::withdraw_for(self, id)
    }
}

/// 08:00 on the first day after today that is not in a weekend.
fn next_working_morning(now: Time, zone: &TimeZone) -> Option<Time> {
    let today = zone.to_datetime(now.timestamp()).date();
    let mut days = std::iter::successors(today.tomorrow().ok(), |day| day.tomorrow().ok());
    let day = days.find(|day| !matches!(day.weekday(), Weekday::Saturday | Weekday::Sunday))?;
    zone.to_timestamp(day.at(8, 0, 0, 0)).ok().map(Time::from)
}
