//! One item and one push for each outage that lasts, withdrawn when it ends.

use nightdesk_mobile_schema::{Source, SourceState, Topic};
use nightdesk_rules::{Duration, Time};

use crate::engine::Engine;
use crate::error::Result;
use crate::inbox::{self, Alert, NewItem};
use crate::store::Tx;

/// How long a source fails before the person is told.
const PATIENCE: Duration = Duration::minutes(5);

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
        *self = match *self {
            Self::Clear if well => Self::Clear,
            _ if well => {
                engine.persist(move |tx| inbox::withdraw(tx, &key, "it works again")).await?;
                Self::Clear
            }
            _ if source.state != SourceState::Failing => return Ok(None),
            Self::Unknown | Self::Clear => Self::Pending(now + PATIENCE),
            Self::Pending(rings) if rings <= now => {
                let title = format!("Rules on {} are not getting their events", source.name);
                let raise = move |tx: &mut Tx<'_>| {
                    NewItem::notice(&key, &title, &source.message).raise(tx, Alert::Push)
                };
                engine.persist(raise).await?;
                Self::Raised
            }
            waiting_or_raised => waiting_or_raised,
        };
        Ok(if let Self::Pending(rings) = *self { Some(rings) } else { None })
    }
}
