//! The interface between the driver and a protocol: a state machine fed by the agent's output.

use serde_json::Value;

use crate::TurnSpec;
use nightdesk_workspace::{Answer, PermissionId, Session, TranscriptEntry, TurnEnd, TurnEvent};

pub(crate) trait Conversation: Send {
    fn phase(&self) -> Phase;
    fn outbox(&mut self) -> &mut Outbox;
    fn handle_line(&mut self, line: &[u8]) -> serde_json::Result<()>;
    fn answer(&mut self, id: &PermissionId, answer: Answer);
    /// Asks the agent to stop. A turn that has already finished keeps its result.
    fn stop(&mut self);
    /// Abandons the background work that keeps a turn open after the agent's final message.
    fn stop_background_work(&mut self) {}
    /// Called when the line expected in [`Phase::AwaitingNextLine`] did not arrive in time.
    fn handle_wait_timeout(&mut self);
    /// Called after the process has exited. Returns the result, or `None` if it exited too early.
    fn close(&mut self, stderr: &str) -> Option<TurnEnd>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Working,
    /// Another line is expected shortly.
    AwaitingNextLine,
    /// The agent was told to stop, and needs its stdin open to shut down cleanly.
    Stopping,
    Over,
    /// The process must be stopped without waiting for it to exit.
    MustKill,
}

/// The messages and events that the driver has not sent yet.
#[derive(Default)]
pub(crate) struct Outbox {
    pub to_agent: Vec<Value>,
    pub events: Vec<TurnEvent>,
}

impl Outbox {
    pub fn add_to_transcript(&mut self, entry: TranscriptEntry) {
        self.events.push(TurnEvent::Transcript(entry.truncated()));
    }

    /// Adds an error from Nightdesk itself to the transcript.
    pub fn add_error(&mut self, text: String) {
        self.add_to_transcript(TranscriptEntry::ToolResult { text, is_error: true });
    }
}

/// Converts the running total of a conversation's cost into increments.
#[derive(Default)]
pub(crate) struct RunningTotal(f64);

impl RunningTotal {
    pub fn for_turn(spec: &TurnSpec) -> Self {
        match spec.session {
            Session::New(_) => Self(0.0),
            Session::Resume(_) => Self(spec.spent_before_usd),
        }
    }

    /// Returns the cost since the last call. A lower total means that the count restarted at zero.
    pub fn advance(&mut self, total: f64) -> f64 {
        const ROUNDING: f64 = 1e-9;
        let increase = total - std::mem::replace(&mut self.0, total);
        if increase < -ROUNDING { total } else { increase }.max(0.0)
    }
}

/// The text that the model receives when the user denies a request.
pub(crate) fn denial_message(reason: &str) -> &str {
    if reason.trim().is_empty() { "The user denied this request." } else { reason }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_running_total_may_continue_or_restart() {
        let mut total = RunningTotal(0.1 + 0.2);
        assert_eq!([0.3, 0.25, 1.0].map(|now| total.advance(now)), [0.0, 0.25, 0.75]);
    }
}
