//! What outlives a polling loop: its last success, and the rate limit that it was waiting out.

use nightdesk_connectors::polling::Past;
use nightdesk_mobile_schema::{Source, SourceState};
use nightdesk_rules::Tracker;

use crate::engine::Engine;
use crate::error::Result;

pub(super) struct Memory {
    tracker: Tracker,
    /// The fingerprint of the connection that `past` is about.
    connection: String,
    past: Past,
    /// Only a setback is stored, so that a poll which finds nothing writes nothing.
    stored: Option<Past>,
}

impl Memory {
    pub async fn load(engine: &Engine, tracker: Tracker) -> Result<Self> {
        let found = engine.read(move |db| {
            db.row("SELECT * FROM setbacks WHERE tracker = ?", &[&tracker.to_string()], |row| {
                let (last_success, limited_until) =
                    (row.get("last_success")?, row.get("limited_until")?);
                Ok((row.get::<String>("connection")?, Past { last_success, limited_until }))
            })
        });
        let (connection, stored) = found.await?.unzip();
        let (connection, past) = (connection.unwrap_or_default(), stored.unwrap_or_default());
        Ok(Self { tracker, connection, past, stored })
    }

    /// What a new loop starts from. Another token or server has a rate limit of its own.
    pub fn hand_to(&mut self, connection: String) -> Past {
        if std::mem::replace(&mut self.connection, connection) != self.connection {
            self.past.limited_until = None;
        }
        self.past
    }

    pub async fn follow(&mut self, engine: &Engine, source: &Source) -> Result<()> {
        if source.state == SourceState::Connecting {
            return Ok(());
        }
        self.past = Past {
            last_success: source.last_success.or(self.past.last_success),
            limited_until: source.next_attempt.filter(|_| source.state == SourceState::RateLimited),
        };
        let setback = Some(self.past)
            .filter(|past| source.state != SourceState::Connected && *past != Past::default());
        if std::mem::replace(&mut self.stored, setback) == setback {
            return Ok(());
        }
        let (tracker, connection) = (self.tracker.to_string(), self.connection.clone());
        let written = engine.persist(move |tx| match setback {
            Some(Past { last_success, limited_until }) => tx.db.run(
                "INSERT OR REPLACE INTO setbacks VALUES (?, ?, ?, ?)",
                &[&tracker, &connection, &last_success, &limited_until],
            ),
            None => tx.db.run("DELETE FROM setbacks WHERE tracker = ?", &[&tracker]),
        });
        written.await.map(drop)
    }
}
