//! What outlives a polling loop: its last success, and the rate limit that it was waiting out.

use nightdesk_connectors::polling::SavedPollingStatus;
use nightdesk_core::Result;
use nightdesk_core::polls::{self, Outage};
use nightdesk_mobile_schema::{Source, SourceState};
use nightdesk_rules::Tracker;

use crate::Engine;

pub(super) struct OutageRecord {
    tracker: Tracker,
    current: Outage,
    /// Nothing is stored while the tracker works, so that a poll which finds nothing writes nothing.
    stored: Option<Outage>,
}

impl OutageRecord {
    pub async fn load(engine: &Engine, tracker: Tracker) -> Result<Self> {
        let stored = engine.read(move |db| polls::outage(db, tracker)).await?;
        let none = Outage { connection: String::new(), last_success: None, limited_until: None };
        Ok(Self { tracker, current: stored.clone().unwrap_or(none), stored })
    }

    /// What a new loop starts from. Another token or server has a rate limit of its own.
    pub fn start_with(&mut self, fingerprint: String) -> SavedPollingStatus {
        if self.current.connection != fingerprint {
            self.current.connection = fingerprint;
            self.current.limited_until = None;
        }
        SavedPollingStatus {
            last_success: self.current.last_success,
            limited_until: self.current.limited_until,
        }
    }

    pub async fn update(&mut self, engine: &Engine, source: &Source) -> Result<()> {
        if source.state == SourceState::Connecting {
            return Ok(());
        }
        let current = &mut self.current;
        current.last_success = source.last_success.or(current.last_success);
        current.limited_until =
            if source.state == SourceState::RateLimited { source.next_attempt } else { None };
        let is_worth_storing = source.state != SourceState::Connected
            && (current.last_success.is_some() || current.limited_until.is_some());
        let outage = if is_worth_storing { Some(current.clone()) } else { None };
        if self.stored == outage {
            return Ok(());
        }
        self.stored = outage.clone();
        let tracker = self.tracker;
        engine.persist(move |tx| polls::set_outage(tx, tracker, outage.as_ref())).await
    }
}
