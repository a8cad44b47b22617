//! Runs one tracker's polling loop with the token and the queries in force.

use nightdesk_connectors::connect;
use nightdesk_connectors::polling::{self, Plan};
use nightdesk_rules::{Duration, Invalid, Tracker};
use tokio::sync::watch;

use super::ledger::Store;
use super::{Alarm, Standing, describe};
use crate::config::TrackerSettings;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::live::Live;

/// A keychain that was locked may be open by then.
const TOKEN_RETRY: Duration = Duration::minutes(10);

pub(crate) async fn supervise(engine: Engine, tracker: Tracker) -> Result<()> {
    let (mut live, mut secrets) = (engine.writer.live.clone(), engine.secrets_changed.subscribe());
    let mut alarm = Alarm::default();
    loop {
        secrets.mark_unchanged();
        live.mark_unchanged();
        let (settings, standing) = stand(&engine, tracker).await;
        engine.sources.lock().insert(tracker, standing.clone());

        let plan = watch::Sender::new(plan_for(&engine.live(), tracker));
        let (reported, mut reports) = watch::channel(());
        let store = Store { engine: engine.clone(), tracker, reported: reported.clone() };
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
            let source = describe(tracker, engine.sources.standing(tracker));
            let rings = alarm.follow(&engine, source, has_polls).await?;
            tokio::select! {
                () = &mut polling => break,
                _ = secrets.changed() => break,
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

async fn stand(engine: &Engine, tracker: Tracker) -> (TrackerSettings, Standing) {
    let unusable = |invalid: Invalid| Standing::Unusable(invalid.to_string());
    let (settings, token) = engine.tracker_with_token(tracker).await;
    let standing = match token.map(|token| settings.connection(token?)) {
        Ok(Some(connection)) => connect(tracker, connection)
            .map_or_else(unusable, |source| Standing::Polled(source, None)),
        Ok(None) => Standing::Absent,
        Err(invalid) => unusable(invalid),
    };
    (settings, standing)
}
