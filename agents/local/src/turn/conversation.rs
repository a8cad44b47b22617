//! What the driver needs of a protocol: the state of one turn, as told by the agent's lines.

use serde_json::Value;

use crate::TurnSpec;
use nightdesk_workspace::{Answer, PermissionId, Session, TranscriptEntry, TurnEnd, TurnEvent};

pub(crate) trait Conversation: Send {
    fn phase(&self) -> Phase;
    fn outbox(&mut self) -> &mut Outbox;
    fn hear(&mut self, line: &[u8]) -> serde_json::Result<()>;
    fn answer(&mut self, id: &PermissionId, answer: Answer);
    /// Work that is already over keeps its own result.
    fn stop(&mut self);
    /// Gives up background work that keeps an answered turn open.
    fn wrap_up(&mut self) {}
    /// What [`Phase::Settling`] waited for has not come.
    fn settle(&mut self);
    /// The process has exited. Gives how the turn ended, or `None` if that was too early.
    fn close(&mut self, stderr: &str) -> Option<TurnEnd>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Working,
    /// Another line usually follows within a moment.
    Settling,
    /// The agent was told to stop, and needs its stdin open to do so in order.
    Stopping,
    Over,
    /// The process must be ended without waiting for it.
    Abandoned,
}

/// What the driver has yet to carry.
#[derive(Default)]
pub(crate) struct Outbox {
    pub to_agent: Vec<Value>,
    pub events: Vec<TurnEvent>,
}

impl Outbox {
    pub fn say(&mut self, entry: TranscriptEntry) {
        self.events.push(TurnEvent::Said(entry.clipped()));
    }
}

/// Turns the running total of a conversation's cost into what is new.
#[derive(Default)]
pub(crate) struct RunningTotal(f64);

impl RunningTotal {
    pub fn before(spec: &TurnSpec) -> Self {
        match spec.session {
            Session::New(_) => Self(0.0),
            Session::Resume(_) => Self(spec.spent_before_usd),
        }
    }

    /// A total that went down has begun again from zero.
    pub fn advance(&mut self, total: f64) -> f64 {
        const ROUNDING: f64 = 1e-9;
        let rise = total - std::mem::replace(&mut self.0, total);
        if rise < -ROUNDING { total } else { rise }.max(0.0)
    }
}

/// What the model reads of a person's "no".
pub(crate) fn denial(reason: &str) -> &str {
    if reason.trim().is_empty() { "The person said no." } else { reason }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_total_may_carry_over_or_begin_again() {
        let mut total = RunningTotal(0.1 + 0.2);
        assert_eq!([0.3, 0.25, 1.0].map(|now| total.advance(now)), [0.0, 0.25, 0.75]);
    }
}
