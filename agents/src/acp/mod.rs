//! Agents that speak the Agent Client Protocol: opencode, Codex, Gemini CLI and others.

mod calls;
mod choices;
mod conversation;
mod opencode;
mod permissions;
mod programs;
mod wire;

use crate::turn::Opening;
use crate::{AgentError, ProcessError, Sandbox, TurnSpec};
use conversation::Client;
use programs::Program;
pub(crate) use programs::interactive_command;

pub(crate) fn open(spec: &TurnSpec, instructions: &str) -> Result<Opening, AgentError> {
    if spec.confinement.sandbox == Sandbox::Agent {
        let why = "`agent` is Claude Code's own, so set this runner's `sandbox` to `system`";
        return Err(ProcessError::Sandbox(why.into()).into());
    }
    let program = Program::of(&spec.command);
    Ok(Opening {
        arguments: spec.command.iter().skip(1).cloned().collect(),
        environment: program.environment(&spec.environment, spec.only_reads.is_some()),
        folders: program.folders(&spec.environment),
        conversation: Box::new(Client::open(spec, program, instructions)),
    })
}
