//! The state of one turn of Claude Code.

use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;

use super::wire::{self, Block, Line, Outcome, Reply, System};
use crate::TurnSpec;
use crate::guard::Guard;
use crate::programs::Program;
use crate::turn::{Conversation, Outbox, Phase, RunningTotal, ToolCall, denial};
use nightdesk_workspace::{AgentError, Answer, PermissionId, TranscriptEntry, TurnEnd, TurnEvent};

/// The first version that takes a prompt as plain text when told to.
const OLDEST_VERSION: [u32; 3] = [2, 1, 248];
/// The only sure sign of it: a passing 429 is also a `rate_limit`, and also reported as `rejected`.
const USAGE_LIMIT: &str = "usage_limit_reached";

const MAX_OPEN_REQUESTS: usize = 20;

struct OpenRequest {
    id: PermissionId,
    call: ToolCall,
}

#[derive(Default)]
pub(super) struct Stream {
    outbox: Outbox,
    guard: Guard,
    /// A sandbox holds the agent, so only its questions go to the user.
    is_free: bool,
    /// Lines that are held back until the agent has confirmed the guard.
    servers: Option<Value>,
    prompt: Option<Value>,
    /// The prompt is out, and no hook has been called yet.
    awaits_proof: bool,
    open_requests: Vec<OpenRequest>,
    delivered: bool,
    busy: bool,
    has_background_tasks: bool,
    may_wake: bool,
    lingering: bool,
    /// What the latest result said. There can be several: each background task brings another.
    verdict: Option<TurnEnd>,
    /// An end that we chose ourselves, whatever the agent goes on to say.
    imposed: Option<TurnEnd>,
    api_error: Option<String>,
    limit_resets_at: Option<Timestamp>,
    total_cost: RunningTotal,
}

impl Conversation for Stream {
    fn outbox(&mut self) -> &mut Outbox {
        &mut self.outbox
    }

    fn phase(&self) -> Phase {
        match (&self.imposed, &self.verdict) {
            (Some(TurnEnd::Stopped), _) if self.delivered => Phase::Over,
            (Some(_), _) => Phase::Abandoned,
            (None, None) => Phase::Working,
            _ if self.busy => Phase::Working,
            (None, Some(TurnEnd::Failed(_))) => Phase::Over,
            _ if self.has_background_tasks => Phase::Working,
            _ if self.may_wake => Phase::Settling,
            _ => Phase::Over,
        }
    }

    fn hear(&mut self, line: &[u8]) -> serde_json::Result<()> {
        match serde_json::from_slice(line)? {
            Line::System(system) => self.hear_system(system),
            Line::Assistant { error: Some(error), api_error, .. } => {
                self.api_error =
                    Some(api_error.filter(|cause| cause == USAGE_LIMIT).unwrap_or(error));
            }
            Line::Assistant { message, .. } => self.transcribe(message.content.into_iter()),
            Line::User { message } => {
                let blocks = message.content.into_iter();
                self.transcribe(blocks.filter(|block| matches!(block, Block::ToolResult { .. })));
            }
            Line::Result(outcome) => {
                self.count_spending(&outcome);
                self.verdict = Some(self.judge(outcome));
            }
            Line::RateLimitEvent { rate_limit_info: limit } => {
                self.limit_resets_at =
                    limit.resets_at.and_then(|at| Timestamp::from_second(at).ok());
                if limit.status == "allowed_warning" {
                    self.outbox
                        .events
                        .push(TurnEvent::NearLimit { resets_at: self.limit_resets_at });
                }
            }
            Line::ControlResponse { response } => self.hear_reply(response),
            Line::ControlRequest { request_id, request } => self.hear_request(request_id, &request),
            Line::ControlCancelRequest { request_id } => {
                let withdrawn = self.close_request(&PermissionId(request_id));
                self.outbox
                    .events
                    .extend(withdrawn.map(|open| TurnEvent::PermissionWithdrawn(open.id)));
            }
            Line::Other => {}
        }
        let answered = matches!(self.verdict, Some(TurnEnd::Finished { .. })) && !self.busy;
        let lingering = answered && self.has_background_tasks && self.open_requests.is_empty();
        if std::mem::replace(&mut self.lingering, lingering) != lingering {
            self.outbox.events.push(TurnEvent::Lingering(lingering));
        }
        Ok(())
    }

    fn answer(&mut self, id: &PermissionId, answer: Answer) {
        let Some(OpenRequest { call, .. }) = self.close_request(id) else { return };
        self.outbox.to_agent.push(match answer {
            Answer::Allow { answer: None } => wire::allow(&id.0, call.input),
            Answer::Allow { answer: Some(answer) } => wire::allow(&id.0, call.answered(&answer)),
            Answer::Deny { reason } => wire::deny(&id.0, denial(&reason)),
        });
    }

    fn stop(&mut self) {
        if matches!(self.phase(), Phase::Working | Phase::Settling) {
            self.imposed = Some(TurnEnd::Stopped);
            self.outbox.to_agent.push(wire::interrupt());
        }
    }

    fn wrap_up(&mut self) {
        if self.lingering && self.imposed.is_none() {
            self.imposed = self.verdict.clone();
        }
    }

    /// The agent usually wakes up after its last background task, but it has not.
    fn settle(&mut self) {
        self.may_wake = false;
    }

    fn close(&mut self, stderr: &str) -> Option<TurnEnd> {
        let working = self.phase() == Phase::Working;
        let unanswered = self.open_requests.drain(..);
        self.outbox.events.extend(unanswered.map(|open| TurnEvent::PermissionWithdrawn(open.id)));
        let verdict =
            self.verdict.take().filter(|end| !working || matches!(end, TurnEnd::Failed(_)));
        let in_use = stderr.contains("Session ID") && stderr.contains("already in use");
        self.imposed
            .take()
            .or(verdict)
            .or(in_use.then_some(TurnEnd::Failed(AgentError::SessionInUse)))
    }
}

impl Stream {
    pub fn open(spec: &TurnSpec, instructions: &str) -> Self {
        Self {
            outbox: Outbox { to_agent: vec![wire::initialize(instructions)], events: Vec::new() },
            guard: Guard::for_turn(spec),
            is_free: spec.is_free(),
            servers: wire::set_servers(spec.project_servers()),
            prompt: Some(wire::prompt(&spec.prompt)),
            total_cost: RunningTotal::before(spec),
            ..Self::default()
        }
    }

    fn refuse(&mut self, error: AgentError) {
        self.imposed.get_or_insert(TurnEnd::Failed(error));
    }

    fn hear_reply(&mut self, Reply { request_id, response, error }: Reply) {
        match &*request_id {
            wire::INITIALIZE => self.check_abilities(&response),
            wire::SET_SERVERS => {
                let each = response["errors"].as_object().into_iter().flatten();
                let each =
                    each.map(|(name, why)| format!("{name}: {}", why.as_str().unwrap_or("")));
                for why in each.chain(error) {
                    let text = format!("An MCP server is not available. {why}");
                    self.outbox.say(TranscriptEntry::ToolResult { text, is_error: true });
                }
            }
            _ => return,
        }
        if self.imposed.is_none() {
            self.outbox.to_agent.extend(self.servers.take().or_else(|| self.prompt.take()));
            self.awaits_proof = self.prompt.is_none();
        }
    }

    fn check_abilities(&mut self, abilities: &Value) {
        if abilities["hooks_applied"] != true || abilities["hook_on_failure_supported"] != true {
            let why = "this Claude Code cannot block a call whose hook fails: run `claude update`";
            self.refuse(AgentError::Unguarded { why: why.into() });
        }
    }

    fn hear_system(&mut self, system: System) {
        match system {
            System::Init { claude_code_version: Some(version) } if is_too_old(&version) => {
                let oldest = OLDEST_VERSION.map(|part| part.to_string()).join(".");
                self.refuse(AgentError::TooOld { version, oldest });
            }
            System::Init { .. } if self.awaits_proof => {
                let why = "Claude Code runs no hooks: do not start it with `--bare` or CLAUDE_CODE_SIMPLE";
                self.refuse(AgentError::Unguarded { why: why.into() });
            }
            System::Init { .. } => {
                self.may_wake = false;
                if !std::mem::replace(&mut self.delivered, true) {
                    self.outbox.events.push(TurnEvent::Delivered);
                }
            }
            System::SessionStateChanged { state } => self.busy = state != "idle",
            System::BackgroundTasksChanged { tasks } => {
                self.may_wake |= self.has_background_tasks && tasks.is_empty();
                self.has_background_tasks = !tasks.is_empty();
            }
            System::Other => {}
        }
    }

    fn hear_request(&mut self, request_id: String, request: &Value) {
        let hook = &request["input"];
        let named = |fields: &Value, input: &str| {
            Some(ToolCall::new(fields["tool_name"].as_str()?, fields[input].clone()))
        };
        let reply = match (request["subtype"].as_str(), request["callback_id"].as_str()) {
            (Some("hook_callback"), Some(wire::PROOF)) => {
                self.awaits_proof = false;
                Some(wire::hook_reply(&request_id, None))
            }
            (Some("hook_callback"), Some(wire::GUARD)) => named(hook, "tool_input").map(|call| {
                let objection = self.guard.objection(&call, hook["cwd"].as_str().map(Path::new));
                wire::hook_reply(&request_id, objection.map(|objection| objection.to_string()))
            }),
            (Some("can_use_tool"), _) if let Some(call) = named(request, "input") => {
                let id = PermissionId(request_id.clone());
                let asked = call.permission_request(id.clone());
                if self.is_free && asked.questions.is_empty() {
                    Some(wire::allow(&request_id, call.input))
                } else if self.open_requests.len() >= MAX_OPEN_REQUESTS {
                    Some(wire::deny(&request_id, "Too many requests wait for the user already."))
                } else {
                    self.outbox.events.push(TurnEvent::Permission(asked));
                    return self.open_requests.push(OpenRequest { id, call });
                }
            }
            _ => None,
        };
        // The agent would wait for ever if we said nothing. An error blocks a hook's call.
        self.outbox.to_agent.push(reply.unwrap_or_else(|| wire::unsupported(&request_id)));
    }

    fn close_request(&mut self, id: &PermissionId) -> Option<OpenRequest> {
        self.open_requests.extract_if(.., |open| open.id == *id).next()
    }

    fn transcribe(&mut self, blocks: impl Iterator<Item = Block>) {
        blocks.filter_map(Block::transcript_entry).for_each(|entry| self.outbox.say(entry));
    }

    fn count_spending(&mut self, outcome: &Outcome) {
        let rise = self.total_cost.advance(outcome.total_cost_usd);
        let by_model = outcome.model_usage_since_last_result.as_ref();
        let cost_usd = by_model
            .map_or(rise, |models| models.values().fold(0.0, |sum, one| sum + one.cost_usd));
        if self.delivered {
            let spent = TurnEvent::Spent { turns: outcome.num_turns, cost_usd: Some(cost_usd) };
            self.outbox.events.push(spent);
        }
    }

    fn judge(&mut self, outcome: Outcome) -> TurnEnd {
        let api_error = self.api_error.take();
        if !outcome.is_error {
            return TurnEnd::Finished { last_message: outcome.result.unwrap_or_default() };
        }
        let message = outcome.result.unwrap_or_else(|| outcome.errors.join("; "));
        let status = outcome.api_error_status;
        TurnEnd::Failed(match api_error.as_deref() {
            Some("authentication_failed") => AgentError::SignedOut {
                message: format!("{}. It said: {message}", Program::Claude.how_to_sign_in()),
            },
            Some(USAGE_LIMIT) => AgentError::UsageLimit { resets_at: self.limit_resets_at },
            Some(_) => AgentError::Api { status, message },
            _ if message.starts_with("No conversation found") => AgentError::NoSuchConversation,
            _ if message.is_empty() => {
                AgentError::GaveUp { message: outcome.terminal_reason.unwrap_or_default() }
            }
            _ => AgentError::GaveUp { message },
        })
    }
}

fn is_too_old(version: &str) -> bool {
    let parts: Vec<u32> = version.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    !parts.is_empty() && parts[..] < OLDEST_VERSION[..]
}

#[cfg(test)]
mod tests {
    use super::*;

    const INIT: &str = r#"{"type":"system","subtype":"init","claude_code_version":"2.10.0"}"#;
    const RUNNING: &str =
        r#"{"type":"system","subtype":"session_state_changed","state":"running"}"#;
    const IDLE: &str = r#"{"type":"system","subtype":"session_state_changed","state":"idle"}"#;
    const RESULT: &str = r#"{"type":"result","result":"done"}"#;
    const TASK: &str = r#"{"type":"system","subtype":"background_tasks_changed","tasks":[{}]}"#;
    const NO_TASK: &str = r#"{"type":"system","subtype":"background_tasks_changed","tasks":[]}"#;

    fn after(lines: &[&str]) -> Stream {
        let mut conversation = Stream::default();
        lines.iter().for_each(|line| conversation.hear(line.as_bytes()).unwrap());
        conversation
    }

    fn end(mut conversation: Stream) -> Option<TurnEnd> {
        conversation.close("")
    }

    #[test]
    fn a_turn_is_over_only_when_idle_with_no_background_task() {
        let lines = [IDLE, RUNNING, INIT, TASK, RESULT, IDLE, NO_TASK, RUNNING, INIT, RESULT, IDLE];
        for heard in 1..=lines.len() {
            let expected = match heard {
                7 => Phase::Settling,
                11 => Phase::Over,
                _ => Phase::Working,
            };
            assert_eq!(after(&lines[..heard]).phase(), expected, "after {heard} lines");
        }
    }

    #[test]
    fn dying_with_a_background_task_is_no_success() {
        assert_eq!(end(after(&[RUNNING, INIT, TASK, RESULT, IDLE])), None);
    }

    #[test]
    fn a_stop_that_comes_too_late_keeps_the_result() {
        let mut conversation = after(&[RUNNING, INIT, RESULT, IDLE]);
        conversation.stop();
        assert_eq!(end(conversation), Some(TurnEnd::Finished { last_message: "done".into() }));
    }

    #[test]
    fn an_old_version_is_refused() {
        let conversation = after(&[RUNNING, &INIT.replace("2.10.0", "2.1.99")]);
        assert_eq!(conversation.phase(), Phase::Abandoned);
        assert!(matches!(end(conversation), Some(TurnEnd::Failed(AgentError::TooOld { .. }))));
    }

    #[test]
    fn the_prompt_is_sent_only_to_an_agent_that_confirms_the_guard() {
        let abilities = ["hooks_applied", "hook_on_failure_supported"];
        for lacking in abilities.into_iter().chain(["nothing"]) {
            let prompt = Some(wire::prompt("Hello"));
            let mut conversation = Stream { prompt, ..Stream::default() };
            let response = abilities.iter().map(|&one| (one, one != lacking)).collect();
            conversation.hear_reply(Reply {
                request_id: wire::INITIALIZE.into(),
                response,
                error: None,
            });
            assert_eq!(conversation.outbox.to_agent.is_empty(), lacking != "nothing");
            assert_eq!(conversation.phase() == Phase::Abandoned, lacking != "nothing");
        }
    }

    #[test]
    fn an_unknown_request_gets_an_error_reply() {
        let line = r#"{"type":"control_request","request_id":"A","request":{"subtype":"new"}}"#;
        assert_eq!(after(&[line]).outbox.to_agent, [wire::unsupported("A")]);
    }
}
