//! A runner's accounts, and how near each is to its usage limit.

use nightdesk_mobile_schema::{self as wire, Usage};
use nightdesk_rules::{Duration, Time};

use crate::config::{Account, Runner};
use crate::error::Result;
use crate::inbox::{self, Alert, NewItem};
use crate::store::{Db, Tx};

/// For a limit whose reset is not told, or has passed by our clock.
const USUAL_WAIT: Duration = Duration::hours(1);

pub(crate) fn standings(
    db: Db<'_>,
    name: &str,
    runner: &Runner,
    now: Time,
) -> Result<Vec<wire::Account>> {
    let standings = runner.accounts().into_iter().map(|Account { name: account, .. }| {
        let select =
            "SELECT usage, until FROM usage_limits WHERE runner = ? AND account = ? AND until > ?";
        let (usage, until) =
            db.row(select, &[&name, &account, &now], |row| Ok((row.get(0)?, row.get(1)?)))?.unzip();
        Ok(wire::Account { name: account, usage: usage.unwrap_or(Usage::Free), until })
    });
    standings.collect()
}

/// The account for a turn, or else why it must wait. A conversation stays where it is while it can.
/// What is left near a limit is for work that has begun, and for the person.
pub(crate) fn choose(
    accounts: &[wire::Account],
    current: Option<&str>,
    takes_the_rest: bool,
) -> Result<String, String> {
    let is_usable = |one: &&wire::Account| {
        one.usage == Usage::Free || takes_the_rest && one.usage == Usage::NearLimit
    };
    let best = accounts
        .iter()
        .filter(is_usable)
        .min_by_key(|one| (Some(&*one.name) != current, one.usage != Usage::Free));
    best.map(|one| one.name.clone()).ok_or_else(|| {
        let how =
            if accounts.iter().all(|one| one.usage == Usage::AtLimit) { "at" } else { "near" };
        let until = accounts.iter().filter_map(|one| one.until).min().unwrap_or_default();
        format!("its runner is {how} its usage limit until {until}")
    })
}

pub(crate) fn mark(
    tx: &mut Tx<'_>,
    name: &str,
    account: &str,
    usage: Usage,
    resets: Option<Time>,
) -> Result<()> {
    let until = resets.filter(|reset| *reset > tx.now).unwrap_or(tx.now + USUAL_WAIT);
    tx.db.run(
        "INSERT INTO usage_limits VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET usage = ?3, until = ?4
         WHERE ?3 = 'at_limit' OR usage != 'at_limit'",
        &[&name, &account, &usage, &until],
    )?;
    tx.wake_at(until);
    let Some(runner) = tx.live.config.runners.get(name) else { return Ok(()) };
    let Err(why) = choose(&standings(tx.db, name, runner, tx.now)?, None, true) else {
        return Ok(());
    };
    let body =
        format!("A task goes on by itself after the reset: {why}. A follow-up tries it now.");
    NewItem::notice(&notice(name), format!("Tasks on `{name}` wait for a usage limit"), body)
        .raise(tx, Alert::Push)
        .map(drop)
}

/// For when the person may know better.
pub(crate) fn try_again(tx: &mut Tx<'_>, name: &str) -> Result<()> {
    tx.db.run("DELETE FROM usage_limits WHERE runner = ? AND usage = 'at_limit'", &[&name])?;
    inbox::withdraw(tx, &notice(name), "you had it tried again")
}

pub(crate) fn forget_past_limits(tx: &mut Tx<'_>) -> Result<()> {
    let past: Vec<String> =
        tx.db.cells("DELETE FROM usage_limits WHERE until <= ? RETURNING runner", &[&tx.now])?;
    past.iter().try_for_each(|name| inbox::withdraw(tx, &notice(name), "the limit has reset"))?;
    tx.db
        .cell("SELECT min(until) FROM usage_limits", &[])?
        .into_iter()
        .for_each(|until| tx.wake_at(until));
    Ok(())
}

fn notice(name: &str) -> String {
    format!("usage {name}")
}
