//! The events about the person: `desk.sitting` and `desk.waiting`.

mod idle;
mod rhythm;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nightdesk_mobile_schema::{Presence, Source, SourceState};
use nightdesk_rules::{Data, Duration, Event, Family, Rule, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::Notify;

use self::rhythm::{Rhythm, minutes};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::live::Live;
use crate::store::Db;

const LOOK_EVERY: Duration = Duration::seconds(30);
const BLIND: &str = "desk rules cannot fire, since this host has no idle time and no client reports \
    your presence: keep the web client open on your desktop, or set `idle_command` under [desk]";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct DeskSettings {
    /// How long away from the keyboard counts as a break.
    pub break_after: Duration,
    /// A program that prints the idle time in milliseconds, where the system's is not found.
    pub idle_command: Vec<String>,
}

impl Default for DeskSettings {
    fn default() -> Self {
        Self { break_after: Duration::minutes(5), idle_command: Vec::new() }
    }
}

#[derive(Default)]
pub(crate) struct Desk {
    seen: Mutex<Seen>,
    reported: Notify,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    rhythm: Rhythm,
    /// When the system was last asked, and whether it could tell.
    looked: Option<(Time, bool)>,
    reported: Option<Time>,
}

impl Desk {
    fn lock(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` while no rule listens.
    pub fn source(&self, live: &Live) -> Option<Source> {
        listeners(live).next()?;
        let Seen { rhythm, looked, reported } = *self.lock();
        let (state, message) = match (looked, reported) {
            (None, _) => (SourceState::Connecting, "asking for the idle time".into()),
            (Some((_, false)), None) => (SourceState::Failing, BLIND.into()),
            (Some((now, _)), _) => {
                let Rhythm { sitting_since, working, needing, .. } = rhythm;
                let place = match sitting_since {
                    Some(_) => format!("at the desk for {}m", minutes(sitting_since, now)),
                    None => "away from the desk".into(),
                };
                (
                    SourceState::Connected,
                    format!(
                        "you are {place}; agents at work: {working}; results and requests for you: {needing}"
                    ),
                )
            }
        };
        let last_success = looked.filter(|(_, told)| *told).map(|(at, _)| at).max(reported);
        Some(Source {
            name: "desk".into(),
            state,
            message,
            last_success,
            next_attempt: looked.map(|(at, _)| at + LOOK_EVERY),
        })
    }
}

impl Engine {
    pub fn report_presence(&self, Presence { idle_seconds }: Presence) {
        let (now, shortest_break) = (self.clock.now(), self.live().config.desk.break_after);
        let mut seen = self.desk.lock();
        seen.rhythm.feel(now - Duration::seconds(idle_seconds), shortest_break);
        seen.reported = Some(now);
        self.desk.reported.notify_one();
    }
}

/// Looks at the desk for as long as a rule listens, and otherwise sleeps.
pub(crate) async fn watch(engine: Engine) -> Result<()> {
    let (mut changes, mut fired) = (engine.writer.live.clone(), HashMap::new());
    loop {
        let listened = changes.wait_for(|live| listeners(live).next().is_some()).await;
        let live = listened.map_err(|_| Error::Stopping)?.clone();
        let (now, rhythm) = look(&engine, &live.config.desk).await?;
        for rule in listeners(&live) {
            let Some(occasion) = rhythm.occasion(&rule.trigger, now) else { continue };
            if fired.get(&rule.id) != Some(&occasion) {
                let event = event(rule, &occasion, &rhythm, now);
                engine.write(move |tx| crate::events::take_in(tx, event)).await?;
                fired.insert(rule.id.clone(), occasion);
            }
        }
        tokio::select! {
            () = engine.clock.sleep_until(now + LOOK_EVERY) => {}
            () = engine.desk.reported.notified() => {}
            _ = changes.changed() => {}
        }
    }
}

async fn look(engine: &Engine, settings: &DeskSettings) -> Result<(Time, Rhythm)> {
    let now = engine.clock.now();
    let idle = idle::of_system(&engine.host, &settings.idle_command).await;
    let (working, needing) = engine.read(move |db| count_work(db, now)).await?;
    let mut seen = engine.desk.lock();
    idle.into_iter().for_each(|idle| seen.rhythm.feel(now - idle, settings.break_after));
    seen.rhythm.look(now, settings.break_after, working, needing);
    seen.looked = Some((now, idle.is_some()));
    Ok((now, seen.rhythm))
}

fn count_work(db: Db<'_>, now: Time) -> Result<(u32, u32)> {
    let needing = "SELECT count(*) FROM items WHERE resolution IS NULL
        AND kind IN ('permission', 'question', 'finished') AND coalesce(snoozed_until, 0) <= ?";
    Ok((
        db.count("SELECT count(*) FROM tasks WHERE state = 'working' AND purpose IS NULL", &[])?,
        db.count(needing, &[&now])?,
    ))
}

fn listeners(live: &Live) -> impl Iterator<Item = &Rule> {
    live.rules.values().map(|on| &*on.rule).filter(|rule| rule.trigger.family() == Family::Desk)
}

fn event(rule: &Rule, occasion: &str, rhythm: &Rhythm, now: Time) -> Event {
    Event {
        id: format!("{}:{occasion}", rule.id),
        source: "desk".into(),
        kind: rule.trigger.kind.clone(),
        subject: Some(rule.id.to_string()),
        time: now,
        received: None,
        data: Data::from(&json!({
            "running_tasks": rhythm.working,
            "waiting_minutes": minutes(rhythm.waiting_since, now),
            "sitting_minutes": minutes(rhythm.sitting_since, now),
        })),
    }
}
