//! One item and one push for each outage that lasts, withdrawn when it ends.

use nightdesk_mobile_schema::{Source, SourceState, Topic};
use nightdesk_rules::{Duration, Time};

use crate::engine::Engine;
use crate::error::Result;
use crate::inbox::{self, Alert, NewItem};
use crate::store::Tx;

/// How long a source fails, or stays limited past the end that it first named, before the person
/// is told.
const PATIENCE: Duration = Duration::minutes(5);
/// Quotas are by the hour. A limit that lasts longer is news, whatever end it names.
const LONGEST_USUAL_LIMIT: Duration = Duration::hours(1);

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Alarm {
    /// An item from before the daemon started may be open.
    #[default]
    Unknown,
    Clear,
    Pending(Time),
    Raised,
}

impl Alarm {
    /// Takes how `source` is doing, and whether a rule listens to it. Gives when to look again, if
    /// nothing else happens before.
    pub async fn follow(
        &mut self,
        engine: &Engine,
        source: Source,
        is_needed: bool,
    ) -> Result<Option<Time>> {
        engine.changes.announce(&[Topic::Status, Topic::Rules]);
        let (key, now) = (format!("source {}", source.name), engine.clock.now());
        let well = !is_needed || source.state == SourceState::Connected;
        let limit_ends = source.next_attempt.filter(|_| source.state == SourceState::RateLimited);
        let excused_until = limit_ends.map_or(now, |end| end.clamp(now, now + LONGEST_USUAL_LIMIT));
        *self = match *self {
            Self::Clear if well => Self::Clear,
            _ if well => {
                engine.persist(move |tx| inbox::withdraw(tx, &key, "it works again")).await?;
                Self::Clear
            }
            _ if source.state == SourceState::Connecting => return Ok(None),
            Self::Unknown | Self::Clear => Self::Pending(excused_until + PATIENCE),
            // The limit is over, and the attempt that shows whether another follows is under way.
            Self::Pending(_) if limit_ends.is_some_and(|end| end <= now) => return Ok(None),
            Self::Pending(rings) if rings <= now => {
                let title = format!("Rules on {} are not getting their events", source.name);
                let raise = move |tx: &mut Tx<'_>| {
                    NewItem::notice(&key, &title, &source.message).raise(tx, Alert::Push)
                };
                engine.persist(raise).await?;
                Self::Raised
            }
            Self::Pending(rings) => Self::Pending(rings.min(excused_until + PATIENCE)),
            Self::Raised => Self::Raised,
        };
        Ok(if let Self::Pending(rings) = *self { Some(rings) } else { None })
    }
}
