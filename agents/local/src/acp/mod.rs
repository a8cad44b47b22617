//! Agents that speak the Agent Client Protocol: opencode, Codex, Gemini CLI and others.

mod calls;
mod choices;
mod conversation;
mod permissions;
mod wire;

use crate::TurnSpec;
use crate::turn::Opening;
use conversation::Client;

pub(crate) fn open(spec: &TurnSpec, instructions: &str) -> Opening {
    Opening {
        arguments: spec.command.iter().skip(1).cloned().collect(),
        conversation: Box::new(Client::open(spec, instructions)),
    }
}
