//! Runs one tracker's polling loop with the token and the queries in force.

use nightdesk_connectors::polling::{self, Plan};
use nightdesk_connectors::{Connection, connect};
use nightdesk_rules::{Invalid, Tracker};
use tokio::sync::watch;

use super::ledger::Store;
use super::setback::Memory;
use super::{Alarm, Standing};
use crate::config::TrackerSettings;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::live::Live;
use crate::secrets::TOKEN_RETRY;

pub(crate) async fn supervise(engine: Engine, tracker: Tracker) -> Result<()> {
    let (mut live, mut alarm) = (engine.writer.live.clone(), Alarm::default());
    let mut memory = Memory::load(&engine, tracker).await?;
    loop {
        let mut renewal = std::pin::pin!(engine.sources.signals.renewal(tracker.into()));
        live.mark_unchanged();
        let (settings, standing, fingerprint) = stand(&engine, tracker).await;
        let past = memory.hand_to(fingerprint);
        engine.sources.lock().insert(tracker, standing.clone());

        let plan = watch::Sender::new(plan_for(&engine.live(), tracker));
        let (reported, mut reports) = watch::channel(());
        let store = Store { engine: engine.clone(), tracker, past, reported: reported.clone() };
        let mut polling = std::pin::pin!(async {
            match standing {
                Standing::Polled(source, _) => polling::run(source, plan.subscribe(), store).await,
                Standing::Unusable(_) => {
                    engine.clock.sleep_until(engine.clock.now() + TOKEN_RETRY).await
                }
                Standing::Absent => std::future::pending().await,
            }
        });
        loop {
            let has_polls = !plan.borrow().polls.is_empty();
            let source = engine.sources.state_of(tracker);
            memory.follow(&engine, &source).await?;
            let rings = alarm.follow(&engine, source, has_polls).await?;
            tokio::select! {
                () = &mut polling => break,
                () = &mut renewal => break,
                _ = reports.changed() => {}
                () = engine.clock.sleep_until_any(rings) => {}
                changed = live.changed() => {
                    changed.map_err(|_| Error::Stopping)?;
                    let live = live.borrow_and_update().clone();
                    if live.config.tracker(tracker) != settings {
                        break;
                    }
                    plan.send_replace(plan_for(&live, tracker));
                }
            }
        }
    }
}

fn plan_for(live: &Live, tracker: Tracker) -> Plan {
    let polls = live.polls().into_iter().filter(|poll| poll.tracker == tracker).collect();
    Plan { polls, interval: live.config.poll_interval(tracker) }
}

/// With the fingerprint of its connection, if it has one.
async fn stand(engine: &Engine, tracker: Tracker) -> (TrackerSettings, Standing, String) {
    let unusable = |invalid: Invalid| Standing::Unusable(invalid.to_string());
    let (settings, token) = engine.tracker_with_token(tracker).await;
    let connection = token.map(|token| settings.connection(token?));
    let fingerprint = connection.iter().flatten().map(Connection::fingerprint).collect();
    let standing = match connection {
        Ok(Some(connection)) => connect(tracker, connection)
            .map_or_else(unusable, |source| Standing::Polled(source, None)),
        Ok(None) => Standing::Absent,
        Err(invalid) => unusable(invalid),
    };
    (settings, standing, fingerprint)
}
