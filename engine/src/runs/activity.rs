//! The last day's runs, counted by rule and hour.

use std::collections::BTreeMap;

use nightdesk_mobile_schema::{Activity, HourOfRuns, RuleActivity};
use nightdesk_rules::{Duration, Outcome, RuleId, Time};

use crate::engine::Engine;
use crate::error::Result;

const HOURS: u32 = 24;
const HOUR_MILLIS: i64 = 3_600_000;
/// A chart must stay cheap during a flood.
const MOST_RUNS: u32 = 50_000;

impl Engine {
    pub async fn activity(&self) -> Result<Activity> {
        let this_hour = Time::from_millis(self.clock.now().millis() / HOUR_MILLIS * HOUR_MILLIS);
        let since = this_hour - Duration::hours(HOURS - 1);
        self.read(move |db| {
            let (mut rules, mut counted) =
                (BTreeMap::<RuleId, [HourOfRuns; HOURS as usize]>::new(), 0);
            db.visit("SELECT rule, outcome, created FROM runs ORDER BY id DESC", &[], |row| {
                let Ok(millis) = usize::try_from(row.get::<i64>(2)? - since.millis()) else {
                    return Ok(false);
                };
                let outcome = row.get(1)?;
                let hours = (outcome != Outcome::DryRun)
                    .then_some(row.get(0)?)
                    .map(|rule| rules.entry(rule).or_default());
                if let Some(hour) =
                    hours.and_then(|hours| hours.get_mut(millis / HOUR_MILLIS as usize))
                {
                    *match outcome {
                        Outcome::Blocked => &mut hour.blocked,
                        Outcome::Failed => &mut hour.failed,
                        Outcome::Skipped | Outcome::Cancelled => &mut hour.skipped,
                        _ => &mut hour.ran,
                    } += 1;
                }
                counted += 1;
                Ok(counted <= MOST_RUNS)
            })?;
            let rules =
                rules.into_iter().map(|(rule, hours)| RuleActivity { rule, hours: hours.into() });
            Ok(Activity { since, rules: rules.collect(), partial: counted > MOST_RUNS })
        })
        .await
    }
}
