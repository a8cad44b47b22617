//! The figures that a monitoring system watches.

use std::sync::atomic::Ordering;

use nightdesk_mobile_schema::{ItemKind, SourceState};
use nightdesk_rules::Time;

use crate::engine::Engine;
use crate::error::Result;

/// By Prometheus's convention, it is a counter if its name ends in `_total`, and else a gauge.
pub struct Metric {
    pub name: &'static str,
    pub help: &'static str,
    /// The name of its one label, if it has one.
    pub label: Option<&'static str>,
    /// Each value with that of the label.
    pub samples: Vec<(String, f64)>,
}

impl Metric {
    fn plain(name: &'static str, help: &'static str, value: f64) -> Self {
        Self { name, help, label: None, samples: vec![(String::new(), value)] }
    }

    fn by(
        label: &'static str,
        name: &'static str,
        help: &'static str,
        samples: impl IntoIterator<Item = (impl ToString, f64)>,
    ) -> Self {
        let samples = samples.into_iter().map(|(key, value)| (key.to_string(), value)).collect();
        Self { name, help, label: Some(label), samples }
    }
}

impl Engine {
    pub async fn metrics(&self) -> Result<Vec<Metric>> {
        let status = self.status().await?;
        let tally = *self.writer.tally.borrow();
        let (items, pushes, bytes) = self
            .read(|db| {
                let open =
                    "SELECT kind, count(*) FROM items WHERE resolution IS NULL GROUP BY kind";
                let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
                Ok((
                    db.rows(open, &[], |row| Ok((row.get::<ItemKind>(0)?, row.get::<f64>(1)?)))?,
                    db.count("SELECT count(*) FROM pushes WHERE state = 'pending'", &[])?,
                    db.cell::<f64>(size, &[])?.unwrap_or_default(),
                ))
            })
            .await?;
        let seconds = |time: Time| time.millis() as f64 / 1000.0;
        let sources = || status.sources.iter();
        let events = [("stored", tally.events as f64), ("repeat", tally.repeats as f64)];
        let runs = tally.runs().map(|(outcome, count)| (outcome, count as f64));
        let tasks =
            [("working", status.tasks_working.into()), ("queued", status.tasks_queued.into())];
        let rules =
            [("on", status.rules_on.into()), ("off", (status.rules - status.rules_on).into())];
        let failing = sources().map(|one| (&one.name, (one.state == SourceState::Failing).into()));
        let successes = sources().filter_map(|one| Some((&one.name, seconds(one.last_success?))));
        let problems =
            status.broken_rule_files.len() + usize::from(status.config_problem.is_some());
        let steps = self.steps_waiting.load(Ordering::Relaxed);
        let spent = status.spent_today.cost_usd.unwrap_or_default();

        let (plain, version) = (Metric::plain, [(&status.version, 1.0)]);
        Ok(vec![
            Metric::by("version", "build_info", "The daemon's version.", version),
            plain("start_time_seconds", "When the daemon started.", seconds(status.started)),
            plain("enabled", "1 if the master switch is on.", status.enabled.into()),
            plain(
                "broken_files",
                "Settings and rule files that are not in force.",
                problems as f64,
            ),
            Metric::by("source", "source_failing", "1 if the source is failing.", failing),
            Metric::by("source", "source_last_success_seconds", "When it last worked.", successes),
            Metric::by("state", "rules", "Saved rules.", rules),
            Metric::by("result", "events_total", "Events taken in.", events),
            Metric::by("outcome", "runs_total", "Runs that have come to an outcome.", runs),
            plain("steps_waiting", "Steps in line for their turn.", steps as f64),
            Metric::by("state", "tasks", "Tasks that are not at rest.", tasks),
            plain("spent_today_usd", "What agents have cost today.", spent),
            Metric::by("kind", "inbox_items", "Open items, with the snoozed ones.", items),
            plain("pushes_pending", "Pushes that have yet to be delivered.", pushes.into()),
            plain("commits_total", "Commits to the database.", tally.commits as f64),
            plain("commit_seconds_total", "The time that they took.", tally.commit_seconds),
            plain("commit_failures_total", "Commits that failed.", tally.failed_commits as f64),
            plain("database_bytes", "The size of the database.", bytes),
        ])
    }
}
