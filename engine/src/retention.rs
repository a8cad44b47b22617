//! Forgetting old history, a small batch to a commit so that new events never wait long.

use nightdesk_rules::{Duration, Time};

use crate::engine::Engine;
use crate::error::Result;
use crate::store::Tx;

const EVERY: Duration = Duration::hours(6);
const BATCH: u32 = 500;

/// A table whose rows rise with time.
struct Table {
    name: &'static str,
    /// The column that says when a row was made.
    made: &'static str,
    /// Holds for a row that nothing needs any more. `?1` is the cut-off and `?2` is now.
    unneeded: &'static str,
    /// Tables that hold its parts, in a column called `task`.
    parts: &'static [&'static str],
}

/// In an order in which each row goes before what it keeps alive.
const TABLES: [Table; 7] = [
    Table { name: "marks", made: "made", unneeded: "expires < ?2", parts: &[] },
    Table { name: "pushes", made: "created", unneeded: "state != 'pending'", parts: &[] },
    Table { name: "items", made: "created", unneeded: "resolution IS NOT NULL AND updated < ?1", parts: &[] },
    Table {
        name: "tasks",
        made: "created",
        unneeded: "state = 'closed' AND updated < ?1
                   AND NOT EXISTS (SELECT 1 FROM items WHERE resolution IS NULL AND task = tasks.id)",
        parts: &["prompts", "transcript"],
    },
    Table {
        name: "runs",
        made: "created",
        unneeded: "ended < ?1 AND item IS NULL
                   AND NOT EXISTS (SELECT 1 FROM items WHERE resolution IS NULL AND run = runs.id)
                   AND NOT EXISTS (SELECT 1 FROM tasks WHERE run = runs.id)
                   AND NOT EXISTS (SELECT 1 FROM prompts WHERE run = runs.id)",
        parts: &[],
    },
    Table {
        name: "spend",
        made: "time",
        unneeded: "NOT EXISTS (SELECT 1 FROM tasks WHERE tasks.id = task)",
        parts: &[],
    },
    Table {
        name: "events",
        made: "received",
        unneeded: "NOT EXISTS (SELECT 1 FROM runs WHERE event = seq AND parent IS NULL)
                   AND NOT EXISTS (SELECT 1 FROM runs WHERE event = seq AND parent IS NOT NULL)",
        parts: &[],
    },
];

pub(crate) async fn prune(engine: Engine) -> Result<()> {
    loop {
        let next = engine.clock.now() + EVERY;
        for table in &TABLES {
            let mut after = Some(0);
            while let Some(from) = after {
                after = engine.persist(move |tx| table.prune_batch(tx, from)).await?;
            }
        }
        engine.clock.sleep_until(next).await;
    }
}

impl Table {
    /// Looks at the rows that follow `after`. Gives where to go on, unless the rest are too young.
    fn prune_batch(&self, tx: &Tx<'_>, after: i64) -> Result<Option<i64>> {
        let Self { name, made, unneeded, parts } = self;
        let cut_off: Time = tx.now - Duration::days(tx.live.config.history_days);
        let last_old = format!(
            "SELECT max(place) FROM (SELECT rowid AS place, {made} FROM {name} WHERE rowid > ? ORDER BY rowid LIMIT {BATCH})
             WHERE {made} < ?"
        );
        let Some(last) = tx.db.cell::<i64>(&last_old, &[&after, &cut_off])? else {
            return Ok(None);
        };
        let delete = format!(
            "DELETE FROM {name} WHERE rowid > ?3 AND rowid <= ?4 AND {made} < ?1 AND {unneeded} RETURNING rowid"
        );
        for gone in tx.db.cells::<i64>(&delete, &[&cut_off, &tx.now, &after, &last])? {
            for part in *parts {
                tx.db.run(&format!("DELETE FROM {part} WHERE task = ?"), &[&gone])?;
            }
        }
        Ok(Some(last))
    }
}
