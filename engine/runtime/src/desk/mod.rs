//! The events about the user's presence: `desk.sitting` and `desk.waiting`.

mod activity;
mod idle;

use std::collections::HashMap;
use std::sync::Mutex;

use nightdesk_config::DeskSettings;
use nightdesk_core::{Db, Error, Live, Result, inbox, intake, tasks};
use nightdesk_mobile_schema::{ItemKind, Source, SourceState, TaskState};
use nightdesk_rules::{Data, Duration, Event, EventFamily, Rule, Time};
use serde_json::json;
use tokio::sync::Notify;

use self::activity::{Activity, minutes_since};
use crate::Engine;
use crate::engine::lock;

const CHECK_INTERVAL: Duration = Duration::seconds(30);
const NO_IDLE_TIME: &str = "desk rules cannot fire, since this host has no idle time and no client reports \
    your presence: keep the web client open on your desktop, or set `idle_command` under [desk]";

#[derive(Default)]
pub(crate) struct Desk {
    state: Mutex<DeskState>,
    reported: Notify,
}

#[derive(Clone, Copy, Default)]
struct DeskState {
    activity: Activity,
    last_check: Option<Time>,
    /// Whether the system reported an idle time at the last check.
    has_idle_time: bool,
    /// When a client last reported the user's presence.
    last_report: Option<Time>,
}

impl Desk {
    /// `None` while no rule listens.
    pub fn source(&self, live: &Live) -> Option<Source> {
        listeners(live).next()?;
        let DeskState { activity, last_check, has_idle_time, last_report } = *lock(&self.state);
        let (state, message) = match last_check {
            None => (SourceState::Connecting, "asking for the idle time".into()),
            Some(_) if !has_idle_time && last_report.is_none() => {
                (SourceState::Failing, NO_IDLE_TIME.into())
            }
            Some(now) => (SourceState::Connected, activity.describe(now)),
        };
        let last_success = if has_idle_time { last_check.max(last_report) } else { last_report };
        let next_attempt = last_check.map(|time| time + CHECK_INTERVAL);
        Some(Source { name: "desk".into(), state, message, last_success, next_attempt })
    }

    /// Takes a client's report that the user has been idle for this long.
    pub fn report(&self, now: Time, idle: Duration, settings: &DeskSettings) {
        let mut state = lock(&self.state);
        state.activity.record_input(now - idle, settings.break_after);
        state.last_report = Some(now);
        self.reported.notify_one();
    }
}

/// Checks the user's presence while a rule listens, and otherwise sleeps.
pub(crate) async fn watch(engine: Engine) -> Result<()> {
    let mut changes = engine.committed.live.clone();
    let mut last_fired = HashMap::new();
    loop {
        let live = changes
            .wait_for(|live| listeners(live).next().is_some())
            .await
            .map_err(|_| Error::Stopping)?
            .clone();
        let now = engine.now();
        let activity = check(&engine, now, &live.config.desk).await?;
        for rule in listeners(&live) {
            let Some(key) = activity.due_key(&rule.trigger, now) else { continue };
            if last_fired.get(&rule.id) != Some(&key) {
                let event = event(rule, &key, &activity, now);
                engine.write(move |tx| intake::take_in(tx, event)).await?;
                last_fired.insert(rule.id.clone(), key);
            }
        }
        tokio::select! {
            () = engine.clock.sleep_until(now + CHECK_INTERVAL) => {}
            () = engine.desk.reported.notified() => {}
            _ = changes.changed() => {}
        }
    }
}

async fn check(engine: &Engine, now: Time, settings: &DeskSettings) -> Result<Activity> {
    let idle = idle::read(&engine.machine, &settings.idle_command).await;
    let (working_agents, open_requests) = engine.read(move |db| count_work(db, now)).await?;
    let mut state = lock(&engine.desk.state);
    if let Some(idle) = idle {
        state.activity.record_input(now - idle, settings.break_after);
    }
    state.activity.update(now, settings.break_after, working_agents, open_requests);
    state.last_check = Some(now);
    state.has_idle_time = idle.is_some();
    Ok(state.activity)
}

/// Returns how many agents are working, and how many results and requests wait for the user.
fn count_work(db: Db<'_>, now: Time) -> Result<(u32, u32)> {
    let mut items = inbox::count_by_kind(db, Some(now))?;
    items.retain(|(kind, _)| {
        matches!(kind, ItemKind::Permission | ItemKind::Question | ItemKind::Finished)
    });
    Ok((tasks::count_in(db, &[TaskState::Working])?, items.iter().map(|(_, count)| count).sum()))
}

fn listeners(live: &Live) -> impl Iterator<Item = &Rule> {
    live.enabled_rules().filter(|rule| rule.trigger.family() == EventFamily::Desk)
}

fn event(rule: &Rule, key: &str, activity: &Activity, now: Time) -> Event {
    Event {
        id: format!("{}:{key}", rule.id),
        source: "desk".into(),
        kind: rule.trigger.kind.clone(),
        subject: Some(rule.id.to_string()),
        time: now,
        received: None,
        data: Data::from(&json!({
            "running_tasks": activity.working_agents,
            "waiting_minutes": minutes_since(activity.waiting_since, now),
            "sitting_minutes": minutes_since(activity.sitting_since, now),
        })),
    }
}
