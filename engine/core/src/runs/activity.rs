//! The last day's runs, counted by rule and hour.

use std::collections::BTreeMap;

use nightdesk_mobile_schema::{Activity, HourOfRuns, RuleActivity};
use nightdesk_rules::{Duration, Outcome, RuleId, Time};

use crate::error::Result;
use crate::sql::Db;

const HOURS: u32 = 24;
const HOUR_MILLIS: i64 = 3_600_000;
/// A chart must stay cheap during a flood of events.
const MAX_RUNS: u32 = 50_000;

pub fn activity(db: Db<'_>, now: Time) -> Result<Activity> {
    let this_hour = Time::from_millis(now.millis() / HOUR_MILLIS * HOUR_MILLIS);
    let since = this_hour - Duration::hours(HOURS - 1);
    let mut rules = BTreeMap::<RuleId, [HourOfRuns; HOURS as usize]>::new();
    let mut counted = 0;
    db.visit("SELECT rule, outcome, created FROM runs ORDER BY id DESC", &[], |row| {
        let Ok(millis) = usize::try_from(row.get::<i64>("created")? - since.millis()) else {
            return Ok(false);
        };
        let outcome = row.get("outcome")?;
        if outcome != Outcome::DryRun {
            let hours = rules.entry(row.get("rule")?).or_default();
            if let Some(hour) = hours.get_mut(millis / HOUR_MILLIS as usize) {
                match outcome {
                    Outcome::Blocked => hour.blocked += 1,
                    Outcome::Failed => hour.failed += 1,
                    Outcome::Skipped | Outcome::Cancelled => hour.skipped += 1,
                    _ => hour.ran += 1,
                }
            }
        }
        counted += 1;
        Ok(counted <= MAX_RUNS)
    })?;
    let rules = rules.into_iter().map(|(rule, hours)| RuleActivity { rule, hours: hours.into() });
    Ok(Activity { since, rules: rules.collect(), partial: counted > MAX_RUNS })
}
