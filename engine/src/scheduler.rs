//! Turns schedules into `cron.tick` events.

use nightdesk_rules::{Duration, Fire, RuleId, Time};

use crate::error::Result;
use crate::store::{Db, Tx};

/// A fire that is later than this was missed.
const GRACE: Duration = Duration::minutes(1);

/// Keeps the rule's next time if its schedule and zone are as they were, and else starts from now.
pub(crate) fn sync(tx: &mut Tx<'_>, id: &RuleId) -> Result<()> {
    let live = tx.live.clone();
    let rule = live.rules.get(id).map(|on| &on.rule);
    let Some((rule, schedule)) = rule.and_then(|r| Some((r, r.trigger.schedule.as_ref()?))) else {
        return tx.db.run("DELETE FROM schedules WHERE rule = ?", &[id]).map(drop);
    };
    let zone = live.policy.zone_of(rule);
    let setting = format!("{schedule} {}", zone.iana_name().unwrap_or_default());
    if !tx.db.exists("SELECT 1 FROM schedules WHERE rule = ? AND setting = ?", &[id, &setting])? {
        let due = schedule.fires_after(tx.now, zone).next().map(|fire| fire.time);
        let replace = "INSERT OR REPLACE INTO schedules (rule, setting, due) VALUES (?, ?, ?)";
        tx.db.run(replace, &[id, &setting, &due])?;
        due.into_iter().for_each(|due| tx.wake_at(due));
    }
    Ok(())
}

pub(crate) fn fire_due(tx: &mut Tx<'_>) -> Result<()> {
    let due = "SELECT rule, due FROM schedules WHERE due <= ? ORDER BY due, rule";
    for (id, due) in tx.db.rows(due, &[&tx.now], |row| Ok((row.get(0)?, row.get(1)?)))? {
        fire(tx, &id, due)?;
    }
    let next = tx.db.cell("SELECT min(due) FROM schedules", &[])?;
    next.into_iter().for_each(|due| tx.wake_at(due));
    Ok(())
}

/// Makes one event of all the times from `due` until now.
fn fire(tx: &mut Tx<'_>, id: &RuleId, due: Time) -> Result<()> {
    let live = tx.live.clone();
    let rule = live.rules.get(id).map(|on| &on.rule);
    let Some((rule, schedule)) = rule.and_then(|r| Some((r, r.trigger.schedule.as_ref()?))) else {
        return sync(tx, id);
    };
    let zone = live.policy.zone_of(rule);
    let next = schedule.fires_after(tx.now, zone).next().map(|fire| fire.time);
    tx.db.run("UPDATE schedules SET due = ?, missed = NULL WHERE rule = ?", &[&next, id])?;

    let latest = schedule.last_between(due - Duration::seconds(1), tx.now, zone);
    let latest = latest.unwrap_or(Fire { time: due, shifted: false });
    let caught_up = tx.now.since(latest.time) > GRACE;
    if caught_up && !rule.trigger.catch_up {
        let note = "UPDATE schedules SET missed = ? WHERE rule = ?";
        return tx.db.run(note, &[&latest.time, id]).map(drop);
    }
    crate::events::take_in(tx, latest.tick(id, caught_up)).map(drop)
}

/// The rule's last time, if it was missed and not made up.
pub(crate) fn missed(db: Db<'_>, id: &RuleId) -> Result<Option<Time>> {
    db.cell("SELECT missed FROM schedules WHERE rule = ?", &[id])
}
