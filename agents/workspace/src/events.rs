//! What comes out of a turn or a command, and the answers that go back in.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{AgentError, Refusal, SessionId};

const MAX_TEXT_BYTES: usize = 16 * 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TurnEvent {
    /// The id to resume with, if the agent chose it. Comes before `Delivered`.
    Named(SessionId),
    /// The agent has taken the prompt.
    Delivered,
    Said(TranscriptEntry),
    /// The agent waits, for as long as it takes, until this is answered.
    Permission(PermissionRequest),
    /// A request needs no answer any more. Every unanswered one gets this before `Ended`.
    PermissionWithdrawn(PermissionId),
    /// Comes once for each host that the proxy refuses.
    Refused(Refusal),
    /// Model calls and estimated cost since the last `Spent`. The cost is `None` if the agent
    /// reports none.
    Spent {
        turns: u32,
        cost_usd: Option<f64>,
    },
    /// The account is close to its usage limit.
    NearLimit {
        resets_at: Option<Timestamp>,
    },
    /// The agent showed life that gave no other event. Comes at most every few seconds.
    Alive,
    /// Whether the agent has given its answer, and only background work keeps the turn open.
    Lingering(bool),
    /// The last event. The agent and everything it started have exited.
    Ended(TurnEnd),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TurnEnd {
    Finished { last_message: String },
    Stopped,
    Failed(AgentError),
}

/// One line of a transcript. Each text is cut to 16 KiB.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TranscriptEntry {
    Text { text: String },
    ToolCall { tool: String, summary: String },
    ToolResult { text: String, is_error: bool },
}

impl TranscriptEntry {
    #[must_use]
    pub fn clipped(mut self) -> Self {
        const MARK: char = '…';
        let (Self::Text { text }
        | Self::ToolCall { summary: text, .. }
        | Self::ToolResult { text, .. }) = &mut self;
        if text.len() > MAX_TEXT_BYTES {
            text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES - MARK.len_utf8()));
            text.push(MARK);
        }
        self
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PermissionId(pub String);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PermissionRequest {
    pub id: PermissionId,
    pub tool: String,
    /// What the agent wants to do, in plain words. Shell text is never cut.
    pub summary: String,
    /// Empty unless the agent is asking the person something.
    pub questions: Vec<Question>,
    /// An entry for [`crate::TurnRequest::allow`] that lets just this through again, if there is one.
    pub standing: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    pub options: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    /// `answer` is the reply to the request's questions, if it has any.
    Allow { answer: Option<String> },
    /// The agent reads the reason and carries on.
    Deny { reason: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandOutput {
    pub exit: Exit,
    /// The last 64 KiB of stdout and stderr, in the order written.
    pub output: String,
    /// Each host that the proxy refused, once.
    pub refusals: Vec<Refusal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Exited(i32),
    /// A signal that did not come from the caller ended it.
    Signalled,
    /// The caller's `stop` came first.
    Stopped,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_is_cut_between_characters() {
        let entry = TranscriptEntry::Text { text: "é".repeat(MAX_TEXT_BYTES) }.clipped();
        let TranscriptEntry::Text { text } = entry else { panic!("{entry:?}") };
        assert!(text.len() <= MAX_TEXT_BYTES && text.ends_with("é…"));
    }
}
