//! The figures that a monitoring system watches.

use std::sync::atomic::Ordering;

use nightdesk_core::{Result, daemon, inbox, pushes};
use nightdesk_mobile_schema::SourceState;
use nightdesk_rules::Time;

use crate::Engine;

/// By Prometheus's convention, it is a counter if its name ends in `_total`, and otherwise a gauge.
pub struct Metric {
    pub name: &'static str,
    pub help: &'static str,
    /// The name of its one label, if it has one.
    pub label: Option<&'static str>,
    /// The label's value, and the metric's value for it.
    pub samples: Vec<(String, f64)>,
}

fn plain(name: &'static str, help: &'static str, value: f64) -> Metric {
    Metric { name, help, label: None, samples: vec![(String::new(), value)] }
}

fn labelled(
    name: &'static str,
    label: &'static str,
    help: &'static str,
    samples: impl IntoIterator<Item = (impl ToString, f64)>,
) -> Metric {
    let samples = samples.into_iter().map(|(key, value)| (key.to_string(), value)).collect();
    Metric { name, help, label: Some(label), samples }
}

pub(crate) async fn collect(engine: &Engine) -> Result<Vec<Metric>> {
    let status = engine.status().await?;
    let counters = *engine.committed.counters.borrow();
    let (items, pending_pushes, database_bytes) = engine
        .read(|db| {
            Ok((
                inbox::count_by_kind(db, None)?,
                pushes::count_pending(db)?,
                daemon::database_bytes(db)?,
            ))
        })
        .await?;

    let seconds = |time: Time| time.millis() as f64 / 1000.0;
    let failing = status
        .sources
        .iter()
        .map(|source| (&source.name, (source.state == SourceState::Failing).into()));
    let successes = status
        .sources
        .iter()
        .filter_map(|source| Some((&source.name, seconds(source.last_success?))));
    let rules = [("on", status.rules_on.into()), ("off", (status.rules - status.rules_on).into())];
    let events = [("stored", counters.events as f64), ("repeat", counters.repeats as f64)];
    let runs = counters.runs().map(|(outcome, count)| (outcome, count as f64));
    let tasks = [("working", status.tasks_working.into()), ("queued", status.tasks_queued.into())];
    let items = items.into_iter().map(|(kind, count)| (kind, count.into()));
    let broken_files =
        status.broken_rule_files.len() + usize::from(status.config_problem.is_some());
    let queued_steps = engine.queued_steps.load(Ordering::Relaxed);
    Ok(vec![
        labelled("build_info", "version", "The daemon's version.", [(&status.version, 1.0)]),
        plain("start_time_seconds", "When the daemon started.", seconds(status.started)),
        plain("enabled", "1 if the master switch is on.", status.enabled.into()),
        plain(
            "broken_files",
            "Settings and rule files that are not in effect.",
            broken_files as f64,
        ),
        labelled("source_failing", "source", "1 if the source is failing.", failing),
        labelled(
            "source_last_success_seconds",
            "source",
            "When the source last worked.",
            successes,
        ),
        labelled("rules", "state", "Saved rules.", rules),
        labelled("events_total", "result", "Events received.", events),
        labelled("runs_total", "outcome", "Runs that have reached an outcome.", runs),
        plain("steps_waiting", "Steps that wait for a free slot.", queued_steps as f64),
        labelled("tasks", "state", "Tasks that are working or queued.", tasks),
        plain(
            "spent_today_usd",
            "What agents have cost today.",
            status.spent_today.cost_usd.unwrap_or_default(),
        ),
        labelled("inbox_items", "kind", "Open items, including snoozed ones.", items),
        plain("pushes_pending", "Pushes that have yet to be delivered.", pending_pushes.into()),
        plain("commits_total", "Commits to the database.", counters.commits as f64),
        plain("commit_seconds_total", "The time that commits took.", counters.commit_seconds),
        plain("commit_failures_total", "Commits that failed.", counters.failed_commits as f64),
        plain("database_bytes", "The size of the database.", database_bytes),
    ])
}
