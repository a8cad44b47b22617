//! Keeping the machine from sleeping while an agent or a command works.

use std::sync::Once;
use std::time::Duration;

use nightdesk_local::{Environment, SleepInhibitor};
use tokio::time::Instant;

use crate::machine::Machine;

/// Work that is over by then is not worth another process.
const START_DELAY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) enum SleepGuard {
    #[default]
    NotNeeded,
    Due(Instant),
    Held {
        /// `None` on a machine that has no program for it.
        _inhibitor: Option<SleepInhibitor>,
    },
}

impl SleepGuard {
    pub fn set_needed(&mut self, is_needed: bool) {
        if !is_needed {
            *self = Self::NotNeeded;
        } else if matches!(self, Self::NotNeeded) {
            *self = Self::Due(Instant::now() + START_DELAY);
        }
    }

    /// Never returns unless a hold is due.
    pub async fn hold_when_due(&mut self, machine: &Machine) {
        let Self::Due(due) = self else { return std::future::pending().await };
        tokio::time::sleep_until(*due).await;
        let inhibitor = SleepInhibitor::start(
            &Environment::for_desktop(&machine.variables),
            &machine.tag("awake"),
        );
        if inhibitor.is_none() {
            static WARNING: Once = Once::new();
            WARNING.call_once(|| {
                tracing::warn!(
                    "without `{}`, this machine may sleep during work",
                    SleepInhibitor::PROGRAM
                )
            });
        }
        *self = Self::Held { _inhibitor: inhibitor };
    }
}
