//! Runs that go before the gate again by themselves: after a debounce, or when a block lifts.

use nightdesk_mobile_schema::RunId;
use nightdesk_rules::gate::{Block, History, Occasion};
use nightdesk_rules::{Debounce, Outcome, Reason, RuleId, Time, Why};

use crate::error::Result;
use crate::runs::RunRecord;
use crate::store::{Tx, stored_as_number, stored_as_text};

/// How many runs one commit releases, so that a long queue does not hold up new events.
const MOST_PER_COMMIT: u32 = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct HoldId(i64);
stored_as_number!(HoldId);

#[derive(Debug, Clone, Copy, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
enum Kind {
    Debounce,
    Lift,
}
stored_as_text!(Kind);

struct Hold {
    id: HoldId,
    first: Time,
    due: Option<Time>,
}

/// Has `run` take the place of the one that waits under `key`.
pub(crate) fn debounce(tx: &mut Tx<'_>, run: &mut RunRecord, key: &str) -> Result<()> {
    let hold = find_or_make(tx, &run.rule.id, Kind::Debounce, key)?;
    while let Some(mut earlier) = oldest(tx, hold.id)? {
        earlier.end(tx, Outcome::Skipped, Some(Debounce::replaced(&run.event.event)))?;
    }
    let now = tx.gate_clock();
    let due = run.rule.debounce.as_ref().map_or(now, |debounce| debounce.settles(hold.first, now));
    let message = format!("it starts at {due}, unless a later event takes its place");
    run.set(Outcome::Waiting, Some(Why::new(Reason::Debounce, message)));
    join(tx, run, hold.id, Some(due))
}

pub(crate) fn wait_for_lift(tx: &mut Tx<'_>, run: &mut RunRecord, mut block: Block) -> Result<()> {
    let hold = find_or_make(tx, &run.rule.id, Kind::Lift, &block.lane)?;
    block.why.message += "; it starts by itself when that lifts";
    run.set(Outcome::Blocked, Some(block.why));
    join(tx, run, hold.id, hold.due.into_iter().chain(block.lifts).min())
}

/// For when a block may have lifted by something other than time.
pub(crate) fn try_blocked_again(tx: &mut Tx<'_>) -> Result<()> {
    if tx.db.run("UPDATE holds SET due = ? WHERE kind = ?", &[&tx.now, &Kind::Lift])? > 0 {
        tx.wake_at(tx.now);
    }
    Ok(())
}

/// A rule that is off starts nothing, not even what was waiting.
pub(crate) fn cancel_all(tx: &mut Tx<'_>, rule: &RuleId) -> Result<()> {
    cancel(tx, rule, &Why::new(Reason::RuleOff, "the rule was switched off while this waited"))
}

pub(crate) fn cancel_every(tx: &mut Tx<'_>, why: &Why) -> Result<()> {
    let rules = tx.db.cells("SELECT DISTINCT rule FROM holds", &[])?;
    rules.iter().try_for_each(|rule| cancel(tx, rule, why))
}

fn cancel(tx: &mut Tx<'_>, rule: &RuleId, why: &Why) -> Result<()> {
    tx.db.run(
        "UPDATE runs SET outcome = ?, reason = ?, message = ?, ended = ?, hold = NULL
         WHERE hold IN (SELECT id FROM holds WHERE rule = ?)",
        &[&Outcome::Cancelled, &why.reason, &why.message, &tx.now, rule],
    )?;
    tx.db.run("DELETE FROM holds WHERE rule = ?", &[rule]).map(drop)
}

/// Drops a hold that its last run has left, so that the next burst starts afresh.
pub(crate) fn drop_if_empty(tx: &mut Tx<'_>, hold: HoldId) -> Result<()> {
    let unused =
        "DELETE FROM holds WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM runs WHERE hold = ?1)";
    tx.db.run(unused, &[&hold]).map(drop)
}

pub(crate) fn release_due(tx: &mut Tx<'_>) -> Result<()> {
    let now = tx.gate_clock();
    let first_due = "SELECT id, kind, due FROM holds WHERE due <= ? ORDER BY due, rule, kind, key";
    for _ in 0..MOST_PER_COMMIT {
        let due =
            tx.db.row(first_due, &[&now], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        let Some((hold, kind, due)) = due else { break };
        release_oldest(tx, hold, kind, due)?;
    }
    let next = tx.db.cell("SELECT min(due) FROM holds", &[])?;
    next.into_iter().for_each(|due| tx.wake_at(due));
    Ok(())
}

fn release_oldest(tx: &mut Tx<'_>, hold: HoldId, kind: Kind, due: Time) -> Result<()> {
    let set_due = "UPDATE holds SET due = ? WHERE id = ?";
    if let Some(mut run) = oldest(tx, hold)? {
        let occasion = match kind {
            Kind::Debounce => Occasion::Settled,
            Kind::Lift => Occasion::Lifted,
        };
        // If it is still blocked it sets a new time; if it has left, the next in line is due.
        tx.db.run(set_due, &[&None::<Time>, &hold])?;
        if run.why.as_ref().is_some_and(|why| why.reason == Reason::ReviewLimit)
            && review_is_spoken_for(tx)?
        {
            return Ok(());
        }
        crate::admission::judge(tx, &mut run, occasion)?;
        if run.hold != Some(hold) {
            tx.db.run(set_due, &[&due, &hold])?;
        }
    }
    drop_if_empty(tx, hold)
}

/// Whether the tasks at work will fill the review limit. Without this, reading one result would
/// release every run that waits for it.
fn review_is_spoken_for(tx: &Tx<'_>) -> Result<bool> {
    let at_work = "SELECT count(*) FROM tasks WHERE state IN ('queued', 'working', 'waiting') AND purpose IS NULL";
    let limit = tx.live.policy.review_limit;
    Ok(limit > 0 && tx.db.awaiting_review()? + tx.db.count(at_work, &[])? >= limit)
}

fn oldest(tx: &Tx<'_>, hold: HoldId) -> Result<Option<RunRecord>> {
    let id: Option<RunId> =
        tx.db.cell("SELECT id FROM runs WHERE hold = ? ORDER BY id", &[&hold])?;
    id.map(|id| tx.run(id)).transpose()
}

fn find_or_make(tx: &mut Tx<'_>, rule: &RuleId, kind: Kind, key: &str) -> Result<Hold> {
    let known = tx.db.row(
        "SELECT id, first, due FROM holds WHERE rule = ? AND kind = ? AND key = ?",
        &[rule, &kind, &key],
        |row| Ok(Hold { id: row.get(0)?, first: row.get(1)?, due: row.get(2)? }),
    )?;
    if let Some(hold) = known {
        return Ok(hold);
    }
    let first = tx.gate_clock();
    let insert = "INSERT INTO holds (rule, kind, key, first) VALUES (?, ?, ?, ?)";
    Ok(Hold { id: tx.db.insert(insert, &[rule, &kind, &key, &first])?, first, due: None })
}

fn join(tx: &mut Tx<'_>, run: &mut RunRecord, hold: HoldId, due: Option<Time>) -> Result<()> {
    tx.db.run("UPDATE holds SET due = ? WHERE id = ?", &[&due, &hold])?;
    due.into_iter().for_each(|due| tx.wake_at(due));
    run.hold = Some(hold);
    run.save(tx)
}
