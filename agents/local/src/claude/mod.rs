//! Claude Code over its stream-json protocol.

mod arguments;
mod conversation;
mod wire;

use crate::TurnSpec;
use crate::turn::Opening;
use conversation::Stream;
use nightdesk_workspace::AgentError;

pub(crate) fn open(spec: &TurnSpec, instructions: &str) -> Result<Opening, AgentError> {
    if spec.command.iter().any(|word| word == "--bare") {
        let why = "`--bare` switches hooks off, so take it out of the runner's `command`".into();
        return Err(AgentError::Unguarded { why });
    }
    Ok(Opening {
        arguments: arguments::for_turn(spec),
        conversation: Box::new(Stream::open(spec, instructions)),
    })
}
