//! Keeping the machine from sleeping while an agent or a command works.

use std::sync::Once;
use std::time::Duration;

use nightdesk_local::{Awake, Environment};
use tokio::time::Instant;

use crate::host::Host;

/// Work that is over by then is not worth another process.
const SHORTEST_WORK: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) enum Wakefulness {
    #[default]
    Unneeded,
    Due(Instant),
    /// `None` on a machine that has no way to.
    Held {
        _hold: Option<Awake>,
    },
}

impl Wakefulness {
    pub fn follow(&mut self, is_needed: bool) {
        match self {
            _ if !is_needed => *self = Self::Unneeded,
            Self::Unneeded => *self = Self::Due(Instant::now() + SHORTEST_WORK),
            Self::Due(_) | Self::Held { .. } => {}
        }
    }

    /// Never ends unless a hold is due.
    pub async fn hold_when_due(&mut self, host: &Host) {
        let Self::Due(due) = self else { return std::future::pending().await };
        tokio::time::sleep_until(*due).await;
        let hold = Awake::hold(&Environment::for_desktop(&host.variables), &host.tag("awake"));
        if hold.is_none() {
            static TOLD: Once = Once::new();
            let program = Awake::PROGRAM;
            TOLD.call_once(|| {
                tracing::warn!("without `{program}`, this machine may sleep during work")
            });
        }
        *self = Self::Held { _hold: hold };
    }
}
