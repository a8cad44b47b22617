//! The state of one turn, as told by the agent's lines. No I/O happens here.

use jiff::Timestamp;
use serde_json::Value;

use super::tools;
use super::wire::{self, Block, Line, Outcome, System};
use crate::{AgentError, Answer, PermissionId, TurnEnd, TurnEvent};

/// The first version that takes a prompt as plain text when told to.
const OLDEST_VERSION: [u32; 3] = [2, 1, 248];
/// The only sure sign of it: a passing 429 is also a `rate_limit`, and also reported as `rejected`.
const USAGE_LIMIT: &str = "usage_limit_reached";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Working,
    /// The last background task has ended. The agent usually wakes up to hear of it.
    Settling,
    Over,
    /// The process must be ended without waiting for it.
    Abandoned,
}

struct OpenRequest {
    id: PermissionId,
    tool: String,
    input: Value,
}

#[derive(Default)]
pub(super) struct Conversation {
    /// Lines for the agent, to be taken by the driver.
    pub to_agent: Vec<Value>,
    /// Events for the caller, to be taken by the driver.
    pub events: Vec<TurnEvent>,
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
    total_cost_usd: f64,
}

impl Conversation {
    pub fn open(instructions: &str, prompt: &str) -> Self {
        let to_agent = vec![wire::initialize(instructions), wire::prompt(prompt)];
        Self { to_agent, ..Self::default() }
    }

    pub fn phase(&self) -> Phase {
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

    pub fn hear(&mut self, line: Line) {
        match line {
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
            }
            Line::ControlRequest { request_id, request } => self.hear_request(request_id, &request),
            Line::ControlCancelRequest { request_id } => {
                let withdrawn = self.close_request(&PermissionId(request_id));
                self.events.extend(withdrawn.map(|open| TurnEvent::PermissionWithdrawn(open.id)));
            }
            Line::Other => {}
        }
        let answered = matches!(self.verdict, Some(TurnEnd::Finished { .. })) && !self.busy;
        let lingering = answered && self.has_background_tasks && self.open_requests.is_empty();
        if std::mem::replace(&mut self.lingering, lingering) != lingering {
            self.events.push(TurnEvent::Lingering(lingering));
        }
    }

    pub fn answer(&mut self, id: &PermissionId, answer: Answer) {
        let Some(OpenRequest { tool, input, .. }) = self.close_request(id) else { return };
        self.to_agent.push(match answer {
            Answer::Allow { answer: None } => wire::allow(&id.0, input),
            Answer::Allow { answer: Some(answer) } => {
                wire::allow(&id.0, tools::answered(&tool, input, &answer))
            }
            Answer::Deny { reason } if reason.trim().is_empty() => {
                wire::deny(&id.0, "The person said no.")
            }
            Answer::Deny { reason } => wire::deny(&id.0, &reason),
        });
    }

    /// Work that is already over keeps its own result.
    pub fn stop(&mut self) {
        if matches!(self.phase(), Phase::Working | Phase::Settling) {
            self.imposed = Some(TurnEnd::Stopped);
            self.to_agent.push(wire::interrupt());
        }
    }

    pub fn wrap_up(&mut self) {
        if self.lingering && self.imposed.is_none() {
            self.imposed = self.verdict.clone();
        }
    }

    /// The agent did not wake up after its last background task.
    pub fn settle(&mut self) {
        self.may_wake = false;
    }

    /// The last events, once the process has exited.
    pub fn close(mut self, status: String, stderr: &str) -> Vec<TurnEvent> {
        let working = self.phase() == Phase::Working;
        let verdict = self.verdict.filter(|end| !working || matches!(end, TurnEnd::Failed(_)));
        let end = self.imposed.or(verdict).unwrap_or_else(|| {
            TurnEnd::Failed(if stderr.contains("Session ID") && stderr.contains("already in use") {
                AgentError::SessionInUse
            } else {
                AgentError::Died { status, stderr: stderr.trim().to_owned() }
            })
        });
        let unanswered = self.open_requests.into_iter();
        self.events.extend(unanswered.map(|open| TurnEvent::PermissionWithdrawn(open.id)));
        self.events.push(TurnEvent::Ended(end));
        self.events
    }

    fn hear_system(&mut self, system: System) {
        match system {
            System::Init { claude_code_version: Some(version) } if is_too_old(&version) => {
                let oldest = OLDEST_VERSION.map(|part| part.to_string()).join(".");
                self.imposed = Some(TurnEnd::Failed(AgentError::TooOld { version, oldest }));
            }
            System::Init { .. } => {
                self.may_wake = false;
                if !std::mem::replace(&mut self.delivered, true) {
                    self.events.push(TurnEvent::Delivered);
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
        let tool = request["tool_name"].as_str().filter(|_| request["subtype"] == "can_use_tool");
        let Some(tool) = tool else {
            // The agent would wait for ever if we said nothing.
            self.to_agent.push(wire::unsupported(&request_id));
            return;
        };
        let (id, input) = (PermissionId(request_id), request["input"].clone());
        self.events.push(TurnEvent::Permission(tools::permission_request(
            id.clone(),
            tool,
            &input,
        )));
        self.open_requests.push(OpenRequest { id, tool: tool.to_owned(), input });
    }

    fn close_request(&mut self, id: &PermissionId) -> Option<OpenRequest> {
        self.open_requests.extract_if(.., |open| open.id == *id).next()
    }

    fn transcribe(&mut self, blocks: impl Iterator<Item = Block>) {
        self.events.extend(blocks.filter_map(tools::transcript_entry).map(TurnEvent::Said));
    }

    fn count_spending(&mut self, outcome: &Outcome) {
        let cost_usd = match &outcome.model_usage_since_last_result {
            Some(models) => models.values().fold(0.0, |sum, usage| sum + usage.cost_usd),
            // Too high after a resume, since the total carries over, but never too low.
            None => (outcome.total_cost_usd - self.total_cost_usd).max(0.0),
        };
        self.total_cost_usd = outcome.total_cost_usd;
        if outcome.num_turns > 0 || cost_usd > 0.0 {
            self.events.push(TurnEvent::Spent { turns: outcome.num_turns, cost_usd });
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
            Some("authentication_failed") => AgentError::SignedOut { message },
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

    fn after(lines: &[&str]) -> Conversation {
        let mut conversation = Conversation::default();
        lines.iter().for_each(|line| conversation.hear(serde_json::from_str(line).unwrap()));
        conversation
    }

    fn end(conversation: Conversation) -> TurnEnd {
        match conversation.close("signal: 9".into(), "").pop() {
            Some(TurnEvent::Ended(end)) => end,
            other => panic!("{other:?}"),
        }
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
        let end = end(after(&[RUNNING, INIT, TASK, RESULT, IDLE]));
        assert!(matches!(end, TurnEnd::Failed(AgentError::Died { .. })), "{end:?}");
    }

    #[test]
    fn a_stop_that_comes_too_late_keeps_the_result() {
        let mut conversation = after(&[RUNNING, INIT, RESULT, IDLE]);
        conversation.stop();
        assert_eq!(end(conversation), TurnEnd::Finished { last_message: "done".into() });
    }

    #[test]
    fn an_old_version_is_refused() {
        let conversation = after(&[RUNNING, &INIT.replace("2.10.0", "2.1.99")]);
        assert_eq!(conversation.phase(), Phase::Abandoned);
        assert!(matches!(end(conversation), TurnEnd::Failed(AgentError::TooOld { .. })));
    }

    #[test]
    fn an_unknown_request_gets_an_error_reply() {
        let line = r#"{"type":"control_request","request_id":"A","request":{"subtype":"new"}}"#;
        assert_eq!(after(&[line]).to_agent, [wire::unsupported("A")]);
    }
}
