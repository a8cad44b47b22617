//! Claude Code over its stream-json protocol.

mod arguments;
mod conversation;
mod state;
mod wire;

use crate::turn::Opening;
use crate::{AgentError, TurnSpec};
use conversation::Stream;
pub use state::carry_conversation;

pub(crate) fn open(spec: &TurnSpec, instructions: &str) -> Result<Opening, AgentError> {
    if spec.command.iter().any(|word| word == "--bare") {
        let why = "`--bare` switches hooks off, so take it out of the runner's `command`".into();
        return Err(AgentError::Unguarded { why });
    }
    Ok(Opening {
        arguments: arguments::for_turn(spec),
        environment: spec.environment.clone().with(arguments::VARIABLES),
        folders: state::folders(&spec.environment),
        conversation: Box::new(Stream::open(spec, instructions)),
    })
}
