//! Slack: listening with the tokens in force, and knowing how that goes.

mod backlog;
mod catch_up;
mod connection;
mod session;
mod standing;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use nightdesk_connectors::slack::{Client, ThreadMessage, Timer};
use nightdesk_rules::{Family, Invalid, Time};

use self::session::Session;
use self::standing::Setup;
pub(crate) use self::standing::Standing;
use crate::clock::Clock;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::live::Live;
use crate::secrets::TOKEN_RETRY;
use crate::sources::Alarm;

/// The name of the source, of its secret and of its section in the settings.
const NAME: &str = "slack";

impl Timer for Clock {
    fn now(&self) -> Time {
        Clock::now(self)
    }

    fn sleep_until(&self, time: Time) -> BoxFuture<'_, ()> {
        Box::pin(Clock::sleep_until(self, time))
    }
}

impl Engine {
    /// The messages of a thread, oldest first, as readable text with names.
    pub(crate) async fn slack_thread(
        &self,
        channel: &str,
        thread_ts: &str,
    ) -> Result<Vec<ThreadMessage>> {
        let client = self.slack_client().await.map_err(service_failed)?;
        client.thread(channel, thread_ts, me(&self.live())).await.map_err(service_failed)
    }

    /// Just after a start, this waits for the tokens to be read.
    pub(crate) async fn slack_client(&self) -> Result<Arc<Client>, Invalid> {
        let mut standing = self.slack.subscribe();
        standing.wait_for(|now| !matches!(now.setup, Setup::Unread)).await.ok();
        standing.borrow().client()
    }
}

/// Listens to Slack, and starts over whenever its settings or tokens change.
pub(crate) async fn supervise(engine: Engine) -> Result<()> {
    let mut live = engine.writer.live.clone();
    let (mut standing, mut alarm) = (engine.slack.subscribe(), Alarm::default());
    loop {
        let mut renewal = std::pin::pin!(engine.sources.signals.renewal(NAME));
        let (access, setup) = connection::set_up(&engine).await;
        engine.slack.send_replace(Standing::new(setup.clone()));
        let work = async {
            match &setup {
                Setup::Ready(client) => Session::new(&engine, client).run().await,
                Setup::Unusable(_) => {
                    engine.clock.sleep_until(engine.clock.now() + TOKEN_RETRY).await;
                    Ok(())
                }
                Setup::Absent | Setup::Unread => {
                    engine.persist(|tx| backlog::forget(tx.db)).await?;
                    std::future::pending().await
                }
            }
        };
        let watch = async {
            loop {
                let source = standing.borrow_and_update().source();
                let is_needed = is_needed(&live.borrow_and_update());
                let rings = alarm.follow(&engine, source, is_needed).await?;
                if access != connection::Access::of(&engine.live().config) {
                    return Ok::<_, Error>(());
                }
                tokio::select! {
                    () = &mut renewal => return Ok(()),
                    _ = standing.changed() => {}
                    () = engine.clock.sleep_until_any(rings) => {}
                    changed = live.changed() => changed.map_err(|_| Error::Stopping)?,
                }
            }
        };
        tokio::select! {
            ended = work => ended?,
            ended = watch => ended?,
        }
    }
}

fn is_needed(live: &Live) -> bool {
    live.rules.values().any(|on| on.rule.trigger.family() == Family::Slack)
}

fn me(live: &Live) -> Option<&str> {
    live.policy.switches.me.get(NAME).map(String::as_str)
}

fn service_failed(why: impl ToString) -> Error {
    Error::Service(why.to_string())
}
