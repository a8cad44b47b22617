//! The state of one turn of Claude Code.

use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;

use super::wire::{self, Block, ControlResponse, Line, System, TurnResult};
use crate::TurnSpec;
use crate::guard::Guard;
use crate::programs::Program;
use crate::turn::{Conversation, Outbox, Phase, RunningTotal, ToolCall, denial_message};
use nightdesk_workspace::{AgentError, Answer, PermissionId, TurnEnd, TurnEvent};

/// The first version that supports `client_composed`, which makes a prompt plain text.
const MIN_VERSION: [u32; 3] = [2, 1, 248];
/// The only reliable sign of a usage limit. A temporary 429 also has the error `rate_limit` and the
/// status `rejected`.
const USAGE_LIMIT: &str = "usage_limit_reached";

const MAX_OPEN_REQUESTS: usize = 20;

struct OpenRequest {
    id: PermissionId,
    call: ToolCall,
}

#[derive(Default)]
pub(super) struct ClaudeConversation {
    outbox: Outbox,
    guard: Guard,
    /// If set, tool calls are allowed without asking, and only questions go to the user.
    is_sandboxed_worker: bool,
    /// `servers` and `prompt` are sent only after the agent has accepted the guard's hook.
    servers: Option<Value>,
    prompt: Option<Value>,
    /// The prompt has been sent, and the probe hook has not been called yet.
    awaits_probe_hook: bool,
    open_requests: Vec<OpenRequest>,
    delivered: bool,
    busy: bool,
    has_background_tasks: bool,
    /// The last background task has ended, after which the agent usually continues.
    may_resume: bool,
    /// The agent has sent its final message, and only background tasks keep the turn open.
    only_background_work: bool,
    /// The latest result. A turn can have several, because each background task adds one.
    last_result: Option<TurnEnd>,
    /// An end that Nightdesk decided on. It overrides any result from the agent.
    forced_end: Option<TurnEnd>,
    api_error: Option<String>,
    limit_resets_at: Option<Timestamp>,
    total_cost: RunningTotal,
}

impl Conversation for ClaudeConversation {
    fn outbox(&mut self) -> &mut Outbox {
        &mut self.outbox
    }

    fn phase(&self) -> Phase {
        match (&self.forced_end, &self.last_result) {
            (Some(TurnEnd::Stopped), _) if self.delivered => Phase::Over,
            (Some(_), _) => Phase::MustKill,
            (None, None) => Phase::Working,
            _ if self.busy => Phase::Working,
            (None, Some(TurnEnd::Failed(_))) => Phase::Over,
            _ if self.has_background_tasks => Phase::Working,
            _ if self.may_resume => Phase::AwaitingNextLine,
            _ => Phase::Over,
        }
    }

    fn handle_line(&mut self, line: &[u8]) -> serde_json::Result<()> {
        match serde_json::from_slice(line)? {
            Line::System(system) => self.handle_system(system),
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
                self.report_cost(&outcome);
                self.last_result = Some(self.turn_end(outcome));
            }
            Line::RateLimitEvent { rate_limit_info: limit } => {
                self.limit_resets_at =
                    limit.resets_at.and_then(|at| Timestamp::from_second(at).ok());
                if limit.status == "allowed_warning" {
                    self.outbox
                        .events
                        .push(TurnEvent::NearUsageLimit { resets_at: self.limit_resets_at });
                }
            }
            Line::ControlResponse { response } => self.handle_response(response),
            Line::ControlRequest { request_id, request } => {
                self.handle_request(request_id, &request)
            }
            Line::ControlCancelRequest { request_id } => {
                if let Some(request) = self.close_request(&PermissionId(request_id)) {
                    self.outbox.events.push(TurnEvent::PermissionWithdrawn(request.id));
                }
            }
            Line::Other => {}
        }
        let answered = matches!(self.last_result, Some(TurnEnd::Finished { .. })) && !self.busy;
        let only_background_work =
            answered && self.has_background_tasks && self.open_requests.is_empty();
        if self.only_background_work != only_background_work {
            self.only_background_work = only_background_work;
            self.outbox.events.push(TurnEvent::OnlyBackgroundWork(only_background_work));
        }
        Ok(())
    }

    fn answer(&mut self, id: &PermissionId, answer: Answer) {
        let Some(OpenRequest { call, .. }) = self.close_request(id) else { return };
        self.outbox.to_agent.push(match answer {
            Answer::Allow { answer: None } => wire::allow(&id.0, call.input),
            Answer::Allow { answer: Some(answer) } => {
                wire::allow(&id.0, call.input_with_answer(&answer))
            }
            Answer::Deny { reason } => wire::deny(&id.0, denial_message(&reason)),
        });
    }

    fn stop(&mut self) {
        if matches!(self.phase(), Phase::Working | Phase::AwaitingNextLine) {
            self.forced_end = Some(TurnEnd::Stopped);
            self.outbox.to_agent.push(wire::interrupt());
        }
    }

    fn stop_background_work(&mut self) {
        if self.only_background_work && self.forced_end.is_none() {
            self.forced_end = self.last_result.clone();
        }
    }

    /// The agent did not continue after its last background task.
    fn handle_wait_timeout(&mut self) {
        self.may_resume = false;
    }

    fn close(&mut self, stderr: &str) -> Option<TurnEnd> {
        let working = self.phase() == Phase::Working;
        let unanswered = self.open_requests.drain(..);
        self.outbox.events.extend(unanswered.map(|open| TurnEvent::PermissionWithdrawn(open.id)));
        if let Some(end) = self.forced_end.take() {
            return Some(end);
        }
        if let Some(end) = self.last_result.take()
            && (!working || matches!(end, TurnEnd::Failed(_)))
        {
            return Some(end);
        }
        if stderr.contains("Session ID") && stderr.contains("already in use") {
            return Some(TurnEnd::Failed(AgentError::SessionInUse));
        }
        None
    }
}

impl ClaudeConversation {
    pub fn open(spec: &TurnSpec, instructions: &str) -> Self {
        Self {
            outbox: Outbox { to_agent: vec![wire::initialize(instructions)], events: Vec::new() },
            guard: Guard::for_turn(spec),
            is_sandboxed_worker: spec.is_sandboxed_worker(),
            servers: wire::set_servers(spec.project_servers()),
            prompt: Some(wire::prompt(&spec.prompt)),
            total_cost: RunningTotal::for_turn(spec),
            ..Self::default()
        }
    }

    fn abort(&mut self, error: AgentError) {
        self.forced_end.get_or_insert(TurnEnd::Failed(error));
    }

    fn handle_response(
        &mut self,
        ControlResponse { request_id, response, error }: ControlResponse,
    ) {
        match &*request_id {
            wire::INITIALIZE => self.check_capabilities(&response),
            wire::SET_SERVERS => {
                let mut errors = Vec::new();
                for (name, error) in response["errors"].as_object().into_iter().flatten() {
                    errors.push(format!("{name}: {}", error.as_str().unwrap_or("")));
                }
                errors.extend(error);
                for error in errors {
                    self.outbox.add_error(format!("An MCP server is not available. {error}"));
                }
            }
            _ => return,
        }
        if self.forced_end.is_none() {
            self.outbox.to_agent.extend(self.servers.take().or_else(|| self.prompt.take()));
            self.awaits_probe_hook = self.prompt.is_none();
        }
    }

    fn check_capabilities(&mut self, capabilities: &Value) {
        if capabilities["hooks_applied"] != true
            || capabilities["hook_on_failure_supported"] != true
        {
            let why = "this version of Claude Code cannot block a call whose hook fails: \
                       run `claude update`";
            self.abort(AgentError::GuardUnavailable { why: why.into() });
        }
    }

    fn handle_system(&mut self, system: System) {
        match system {
            System::Init { claude_code_version: Some(version) } if is_too_old(&version) => {
                let oldest = MIN_VERSION.map(|part| part.to_string()).join(".");
                self.abort(AgentError::TooOld { version, oldest });
            }
            System::Init { .. } if self.awaits_probe_hook => {
                let why = "Claude Code is not running hooks: \
                           do not start it with `--bare` or CLAUDE_CODE_SIMPLE";
                self.abort(AgentError::GuardUnavailable { why: why.into() });
            }
            System::Init { .. } => {
                self.may_resume = false;
                if !self.delivered {
                    self.delivered = true;
                    self.outbox.events.push(TurnEvent::PromptDelivered);
                }
            }
            System::SessionStateChanged { state } => self.busy = state != "idle",
            System::BackgroundTasksChanged { tasks } => {
                self.may_resume |= self.has_background_tasks && tasks.is_empty();
                self.has_background_tasks = !tasks.is_empty();
            }
            System::Other => {}
        }
    }

    fn handle_request(&mut self, request_id: String, request: &Value) {
        let hook = &request["input"];
        let parse_call = |fields: &Value, input: &str| {
            Some(ToolCall::new(fields["tool_name"].as_str()?, fields[input].clone()))
        };
        let reply = match (request["subtype"].as_str(), request["callback_id"].as_str()) {
            (Some("hook_callback"), Some(wire::PROBE_HOOK)) => {
                self.awaits_probe_hook = false;
                Some(wire::hook_response(&request_id, None))
            }
            (Some("hook_callback"), Some(wire::GUARD_HOOK)) => {
                parse_call(hook, "tool_input").map(|call| {
                    let denial = self.guard.check_call(&call, hook["cwd"].as_str().map(Path::new));
                    wire::hook_response(&request_id, denial.map(|denial| denial.to_string()))
                })
            }
            (Some("can_use_tool"), _) if let Some(call) = parse_call(request, "input") => {
                let id = PermissionId(request_id.clone());
                let asked = call.permission_request(id.clone());
                if self.is_sandboxed_worker && asked.questions.is_empty() {
                    Some(wire::allow(&request_id, call.input))
                } else if self.open_requests.len() >= MAX_OPEN_REQUESTS {
                    Some(wire::deny(
                        &request_id,
                        "Too many requests are already waiting for the user.",
                    ))
                } else {
                    self.outbox.events.push(TurnEvent::Permission(asked));
                    self.open_requests.push(OpenRequest { id, call });
                    return;
                }
            }
            _ => None,
        };
        // Without a response the agent would wait forever. An error response to a hook blocks the
        // call.
        self.outbox.to_agent.push(reply.unwrap_or_else(|| wire::unsupported(&request_id)));
    }

    fn close_request(&mut self, id: &PermissionId) -> Option<OpenRequest> {
        self.open_requests.extract_if(.., |open| open.id == *id).next()
    }

    fn transcribe(&mut self, blocks: impl Iterator<Item = Block>) {
        for entry in blocks.filter_map(Block::transcript_entry) {
            self.outbox.add_to_transcript(entry);
        }
    }

    fn report_cost(&mut self, outcome: &TurnResult) {
        let increase = self.total_cost.advance(outcome.total_cost_usd);
        let cost_usd = match &outcome.model_usage_since_last_result {
            Some(models) => models.values().fold(0.0, |sum, usage| sum + usage.cost_usd),
            None => increase,
        };
        if self.delivered {
            let spent = TurnEvent::Usage { turns: outcome.num_turns, cost_usd: Some(cost_usd) };
            self.outbox.events.push(spent);
        }
    }

    fn turn_end(&mut self, outcome: TurnResult) -> TurnEnd {
        let api_error = self.api_error.take();
        if !outcome.is_error {
            return TurnEnd::Finished { last_message: outcome.result.unwrap_or_default() };
        }
        let message = outcome.result.unwrap_or_else(|| outcome.errors.join("; "));
        let status = outcome.api_error_status;
        TurnEnd::Failed(match api_error.as_deref() {
            Some("authentication_failed") => AgentError::SignedOut {
                message: format!(
                    "{}. The agent's error: {message}",
                    Program::Claude.sign_in_hint()
                ),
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
    !parts.is_empty() && parts[..] < MIN_VERSION[..]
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

    fn after(lines: &[&str]) -> ClaudeConversation {
        let mut conversation = ClaudeConversation::default();
        for line in lines {
            conversation.handle_line(line.as_bytes()).unwrap();
        }
        conversation
    }

    fn end(mut conversation: ClaudeConversation) -> Option<TurnEnd> {
        conversation.close("")
    }

    #[test]
    fn a_turn_ends_only_when_idle_with_no_background_task() {
        let lines = [IDLE, RUNNING, INIT, TASK, RESULT, IDLE, NO_TASK, RUNNING, INIT, RESULT, IDLE];
        for count in 1..=lines.len() {
            let expected = match count {
                7 => Phase::AwaitingNextLine,
                11 => Phase::Over,
                _ => Phase::Working,
            };
            assert_eq!(after(&lines[..count]).phase(), expected, "after {count} lines");
        }
    }

    #[test]
    fn exiting_during_a_background_task_is_not_a_success() {
        assert_eq!(end(after(&[RUNNING, INIT, TASK, RESULT, IDLE])), None);
    }

    #[test]
    fn stopping_a_finished_turn_keeps_its_result() {
        let mut conversation = after(&[RUNNING, INIT, RESULT, IDLE]);
        conversation.stop();
        assert_eq!(end(conversation), Some(TurnEnd::Finished { last_message: "done".into() }));
    }

    #[test]
    fn an_old_version_is_refused() {
        let conversation = after(&[RUNNING, &INIT.replace("2.10.0", "2.1.99")]);
        assert_eq!(conversation.phase(), Phase::MustKill);
        assert!(matches!(end(conversation), Some(TurnEnd::Failed(AgentError::TooOld { .. }))));
    }

    #[test]
    fn the_prompt_is_sent_only_to_an_agent_that_confirms_the_guard() {
        let capabilities = ["hooks_applied", "hook_on_failure_supported"];
        for missing in capabilities.into_iter().chain(["nothing"]) {
            let prompt = Some(wire::prompt("Hello"));
            let mut conversation = ClaudeConversation { prompt, ..ClaudeConversation::default() };
            let response = capabilities.iter().map(|&name| (name, name != missing)).collect();
            conversation.handle_response(ControlResponse {
                request_id: wire::INITIALIZE.into(),
                response,
                error: None,
            });
            assert_eq!(conversation.outbox.to_agent.is_empty(), missing != "nothing");
            assert_eq!(conversation.phase() == Phase::MustKill, missing != "nothing");
        }
    }

    #[test]
    fn an_unknown_request_gets_an_error_response() {
        let line = r#"{"type":"control_request","request_id":"A","request":{"subtype":"new"}}"#;
        assert_eq!(after(&[line]).outbox.to_agent, [wire::unsupported("A")]);
    }
}
