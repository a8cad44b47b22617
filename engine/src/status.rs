//! How the daemon is doing, at a glance.

use std::sync::atomic::Ordering;

use nightdesk_mobile_schema::{Source, Status};
use nightdesk_rules::gate::History;

use crate::engine::Engine;
use crate::error::Result;
use crate::live::Live;
use crate::store::Db;

impl Engine {
    pub async fn status(&self) -> Result<Status> {
        let (engine, live, now) = (self.clone(), self.live(), self.clock.now());
        self.read(move |db| {
            let (policy, count) = (&live.policy, |sql| db.count(sql, &[]));

            Ok(Status {
                version: env!("CARGO_PKG_VERSION").into(),
                started: engine.started,
                demo: engine.is_demo.load(Ordering::Relaxed),
                enabled: !policy.switches.paused,
                quiet_until: policy.quiet_hours.and_then(|hours| hours.ends(now, &policy.zone)),
                config_problem: engine.config_problem.borrow().clone(),
                broken_rule_files: engine.broken_files.borrow().clone(),
                sources: engine.all_sources(db, &live)?,
                projects: u32::try_from(live.config.projects.len()).unwrap_or(u32::MAX),
                rules: count("SELECT count(*) FROM rules WHERE NOT removed")?,
                rules_on: count("SELECT count(*) FROM rules WHERE enabled")?,
                inbox: crate::inbox::count_open(db, now)?,
                decisions: crate::inbox::count_decisions(db, now)?,
                tasks_working: count(
                    "SELECT count(*) FROM tasks WHERE state IN ('working', 'waiting') AND purpose IS NULL",
                )?,
                tasks_queued: count("SELECT count(*) FROM tasks WHERE state = 'queued' AND purpose IS NULL")?,
                tasks_today: db.tasks_since(now.day(&policy.zone).0)?,
                tasks_per_day: policy.tasks_per_day,
                spent_today: crate::spend::since(db, now.day(&policy.zone).0)?,
                daily_budget_usd: crate::spend::budget(policy),
            })
        })
        .await
    }

    fn all_sources(&self, db: Db<'_>, live: &Live) -> Result<Vec<Source>> {
        let mut sources = self.sources.list(db, live)?;
        sources.extend(self.slack.borrow().listed(live));
        for hook in live.config.hooks.keys() {
            sources.push(self.hooks.source(db, hook)?);
        }
        sources.extend(self.desk.source(live));
        Ok(sources)
    }
}
