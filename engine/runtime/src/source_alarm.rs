//! One notice and one push for each outage of an event source that lasts, withdrawn when it ends.

use nightdesk_core::Result;
use nightdesk_core::inbox::{self, Alert, NewItem};
use nightdesk_mobile_schema::{Source, SourceState, Topic};
use nightdesk_rules::{Duration, Time};

use crate::Engine;

/// How long a source may fail, or stay rate limited past the end that it first named.
const GRACE_PERIOD: Duration = Duration::minutes(5);
/// Quotas are by the hour, so a longer rate limit is reported whatever end it names.
const MAX_USUAL_RATE_LIMIT: Duration = Duration::hours(1);

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum SourceAlarm {
    /// A notice from before the daemon started may be open.
    #[default]
    Unknown,
    Clear,
    /// The user is told at this time.
    Pending(Time),
    Raised,
}

impl SourceAlarm {
    /// `is_needed` says whether a rule listens to the source. Returns when to call this again, if
    /// nothing changes before.
    pub async fn update(
        &mut self,
        engine: &Engine,
        source: Source,
        is_needed: bool,
    ) -> Result<Option<Time>> {
        engine.changes.announce(&[Topic::Status, Topic::Rules]);
        let key = format!("source {}", source.name);
        if !is_needed || source.state == SourceState::Connected {
            if *self != Self::Clear {
                engine.persist(move |tx| inbox::withdraw(tx, &key, "it works again")).await?;
                *self = Self::Clear;
            }
            return Ok(None);
        }
        if source.state == SourceState::Connecting {
            return Ok(None);
        }

        let now = engine.now();
        let limit_end =
            if source.state == SourceState::RateLimited { source.next_attempt } else { None };
        let grace_end =
            limit_end.map_or(now, |end| end.clamp(now, now + MAX_USUAL_RATE_LIMIT)) + GRACE_PERIOD;
        let due = match *self {
            Self::Raised => return Ok(None),
            // The rate limit is over, and the attempt that shows whether another follows has begun.
            Self::Pending(_) if limit_end.is_some_and(|end| end <= now) => return Ok(None),
            Self::Pending(due) => due.min(grace_end),
            Self::Unknown | Self::Clear => grace_end,
        };
        if due > now {
            *self = Self::Pending(due);
            return Ok(Some(due));
        }
        let title = format!("Rules on {} are not getting their events", source.name);
        engine
            .persist(move |tx| {
                NewItem::notice(&key, &title, &source.message).raise(tx, Alert::Push)
            })
            .await?;
        *self = Self::Raised;
        Ok(None)
    }
}
