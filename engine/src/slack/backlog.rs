//! What Slack has been told is stored and has yet to become events, and how far all is known.

use nightdesk_connectors::slack::Arrival;
use nightdesk_rules::{Event, Time};

use super::NAME;
use crate::error::Result;
use crate::store::{Db, Json, Tx};

/// How many arrivals become events in one commit.
const BATCH: u32 = 50;

/// Adds those of `arrivals` that are neither waiting nor events already.
pub(super) fn add(tx: &Tx<'_>, arrivals: &[Arrival]) -> Result<()> {
    let known = "SELECT 1 FROM events WHERE source = ?1 AND id = ?2
                 UNION ALL SELECT 1 FROM slack_arrivals WHERE id = ?2";
    for arrival in arrivals {
        let mut is_known = false;
        for id in arrival.known_as() {
            is_known |= tx.db.exists(known, &[&NAME, &id])?;
        }
        if !is_known {
            tx.db.run(
                "INSERT INTO slack_arrivals (id, place, stored, arrival) VALUES (?, ?, ?, ?)",
                &[&arrival.id(), &arrival.order(), &tx.now, &Json(arrival)],
            )?;
        }
    }
    Ok(())
}

/// Those that happened first outside the channels that are `put_off`, each with when it was stored.
pub(super) fn oldest(db: Db<'_>, put_off: &[String]) -> Result<Vec<(Arrival, Time)>> {
    let select = "SELECT arrival, stored FROM slack_arrivals
                  WHERE arrival ->> 'channel' NOT IN (SELECT value FROM json_each(?))
                  ORDER BY place, rowid LIMIT ?";
    db.rows(select, &[&Json(put_off), &BATCH], |row| Ok((row.get::<Json<_>>(0)?.0, row.get(1)?)))
}

/// Replaces arrivals by their events, and runs the rules.
pub(super) fn decide(tx: &mut Tx<'_>, events: &[Event]) -> Result<()> {
    for event in events {
        tx.db.run("DELETE FROM slack_arrivals WHERE id = ?", &[&event.id])?;
        crate::events::take_in(tx, event.clone())?;
    }
    Ok(())
}

/// Begins at now for a bot that is new here, so that connecting fires nothing.
pub(super) fn begin(tx: &Tx<'_>, account: &str) -> Result<()> {
    tx.db.run("DELETE FROM slack_progress WHERE account != ?", &[&account])?;
    tx.db.run("INSERT OR IGNORE INTO slack_progress VALUES (?, ?)", &[&account, &tx.now]).map(drop)
}

pub(super) fn whole_until(db: Db<'_>) -> Result<Option<Time>> {
    db.cell("SELECT whole_until FROM slack_progress", &[])
}

pub(super) fn advance(db: Db<'_>, to: Time) -> Result<()> {
    db.run("UPDATE slack_progress SET whole_until = ?1 WHERE whole_until < ?1", &[&to]).map(drop)
}

/// What is posted while Slack is not set up does not fire later.
pub(super) fn forget(db: Db<'_>) -> Result<()> {
    db.run("DELETE FROM slack_progress", &[]).map(drop)
}

/// The channel and thread of each post that has reached a task which is still open.
pub(super) fn open_threads(db: Db<'_>) -> Result<Vec<(String, String)>> {
    db.rows(
        "SELECT DISTINCT data ->> 'channel', data ->> 'thread'
         FROM tasks CROSS JOIN prompts ON prompts.task = tasks.id
                    CROSS JOIN runs ON runs.id = prompts.run CROSS JOIN events ON seq = runs.event
         WHERE tasks.state != 'closed' AND purpose IS NULL AND +source = ?
           AND json_type(data, '$.channel') = 'text' AND json_type(data, '$.thread') = 'text'",
        &[&NAME],
        |row| Ok((row.get(0)?, row.get(1)?)),
    )
}
