//! The state of one turn of an ACP agent. Nightdesk sends one request at a time.

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    self as acp, AGENT_METHOD_NAMES, CLIENT_METHOD_NAMES, ContentBlock, InitializeRequest,
    InitializeResponse, LoadSessionRequest, NewSessionRequest, NewSessionResponse, PromptRequest,
    PromptResponse, StopReason,
};
use serde::Serialize;
use serde_json::Value;

use super::choices::Choices;
use super::permissions::Permissions;
use super::wire::{self, Message, RpcError, Update};
use crate::TurnSpec;
use crate::programs::Program;
use crate::turn::{Conversation, Outbox, Phase, RunningTotal};
use nightdesk_workspace::{
    AgentError, Answer, PermissionId, Session, SessionId, TranscriptEntry, TurnEnd, TurnEvent,
};

const VERSION: ProtocolVersion = ProtocolVersion::V1;
/// The limit on prompts in one turn. The agent is prompted again after each denied tool call.
const MAX_PROMPTS: u32 = 25;
/// Longer text is split into several messages.
const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// The request whose response the client is waiting for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Initializing,
    CreatingSession,
    LoadingSession,
    Configuring,
    Prompting,
    Done,
}

pub(super) struct AcpConversation {
    outbox: Outbox,
    program: Program,
    stage: Stage,
    last_request_id: i64,
    folder: String,
    mcp_servers: Vec<acp::McpServer>,
    /// Empty until the agent has created a new session.
    session: acp::SessionId,
    choices: Choices,
    prompt: String,
    prompts_sent: u32,
    permissions: Permissions,
    /// The text received since the last tool call.
    text: String,
    last_message: String,
    total_cost: RunningTotal,
    reports_cost: bool,
    counted_calls: usize,
    end: Option<TurnEnd>,
}

impl AcpConversation {
    pub fn open(spec: &TurnSpec, instructions: &str) -> Self {
        let prompt = &spec.prompt;
        let (session, prompt) = match &spec.session {
            // The protocol has no system prompt.
            Session::New(_) => (String::new(), format!("{instructions}\n\nYour task:\n\n{prompt}")),
            Session::Resume(id) if prompt.starts_with(char::is_alphanumeric) => {
                (id.to_string(), prompt.clone())
            }
            // A leading `/` would run one of the agent's commands.
            Session::Resume(id) => (id.to_string(), format!("A new message:\n\n{prompt}")),
        };
        let mut client = Self {
            outbox: Outbox::default(),
            program: spec.agent().program,
            stage: Stage::Initializing,
            last_request_id: 0,
            folder: spec.folder.to_string_lossy().into_owned(),
            mcp_servers: wire::mcp_servers(spec),
            session: acp::SessionId::new(session),
            choices: Choices::new(spec.model.clone(), spec.effort.clone()),
            prompt,
            prompts_sent: 0,
            permissions: Permissions::new(spec),
            text: String::new(),
            last_message: String::new(),
            total_cost: RunningTotal::for_turn(spec),
            reports_cost: false,
            counted_calls: 0,
            end: None,
        };
        let request = InitializeRequest::new(VERSION);
        client.request(Stage::Initializing, AGENT_METHOD_NAMES.initialize, request);
        client
    }

    fn request(&mut self, stage: Stage, method: &str, params: impl Serialize) {
        self.stage = stage;
        self.last_request_id += 1;
        self.outbox.to_agent.push(wire::request(self.last_request_id, method, params));
    }

    fn finish(&mut self, end: TurnEnd) {
        self.stage = Stage::Done;
        self.end.get_or_insert(end);
    }

    fn handle_response(&mut self, result: &Value, error: Option<Value>) -> Result<(), AgentError> {
        if self.stage == Stage::Prompting {
            self.finish_prompt();
        }
        if let Some(error) = error {
            return Err(self.classify_error(RpcError::parse(&error)));
        }
        match self.stage {
            Stage::Initializing => self.open_session(result),
            Stage::CreatingSession => self.handle_new_session(result),
            Stage::LoadingSession | Stage::Configuring => self.configure(result),
            Stage::Prompting => self.handle_stop_reason(result),
            Stage::Done => Ok(()),
        }
    }

    fn open_session(&mut self, result: &Value) -> Result<(), AgentError> {
        let capabilities = match wire::parse::<InitializeResponse>(result) {
            Some(response) if response.protocol_version == VERSION => response.agent_capabilities,
            _ => {
                return Err(AgentError::NotOffered {
                    what: format!("version {} of ACP", VERSION.as_u16()),
                    offered: result["protocolVersion"].to_string(),
                });
            }
        };
        let mut servers = Vec::new();
        for server in std::mem::take(&mut self.mcp_servers) {
            match server {
                acp::McpServer::Http(server) if !capabilities.mcp_capabilities.http => {
                    let text = format!(
                        "The MCP server {:?} was skipped: this agent has no HTTP support for MCP.",
                        server.name
                    );
                    self.outbox.add_error(text);
                }
                server => servers.push(server),
            }
        }
        if self.session.0.is_empty() {
            let request = NewSessionRequest::new(&self.folder).mcp_servers(servers);
            self.request(Stage::CreatingSession, AGENT_METHOD_NAMES.session_new, request);
        } else if capabilities.load_session {
            let request =
                LoadSessionRequest::new(self.session.clone(), &self.folder).mcp_servers(servers);
            self.request(Stage::LoadingSession, AGENT_METHOD_NAMES.session_load, request);
        } else {
            return Err(AgentError::NoSuchConversation);
        }
        Ok(())
    }

    fn handle_new_session(&mut self, result: &Value) -> Result<(), AgentError> {
        let invalid_id = || gave_up("it did not return a valid session id");
        let response: NewSessionResponse = wire::parse(result).ok_or_else(invalid_id)?;
        let id: SessionId = response.session_id.0.parse().map_err(|_| invalid_id())?;
        self.session = response.session_id;
        self.outbox.events.push(TurnEvent::SessionCreated(id));
        self.configure(result)
    }

    /// Requests the next setting, or sends the prompt if no setting is left.
    fn configure(&mut self, result: &Value) -> Result<(), AgentError> {
        self.choices.update_offered(result);
        if let Some((method, params)) = self.choices.next_request(&self.session)? {
            self.request(Stage::Configuring, method, params);
        } else {
            let prompt = std::mem::take(&mut self.prompt);
            self.send_prompt(&prompt);
            self.outbox.events.push(TurnEvent::PromptDelivered);
        }
        Ok(())
    }

    fn send_prompt(&mut self, text: &str) {
        self.prompts_sent += 1;
        let request = PromptRequest::new(self.session.clone(), vec![text.into()]);
        self.request(Stage::Prompting, AGENT_METHOD_NAMES.session_prompt, request);
    }

    /// ACP agents do not report model calls, so each tool call and the final reply count as one.
    fn finish_prompt(&mut self) {
        self.flush_text();
        self.permissions.withdraw_all(&mut self.outbox);
        let new_calls = self.permissions.call_count() - self.counted_calls;
        self.counted_calls += new_calls;
        let turns = u32::try_from(new_calls + 1).unwrap_or(u32::MAX);
        let cost_usd = if self.reports_cost { Some(0.0) } else { None };
        self.outbox.events.push(TurnEvent::Usage { turns, cost_usd });
    }

    fn handle_stop_reason(&mut self, result: &Value) -> Result<(), AgentError> {
        let denials = std::mem::take(&mut self.permissions.unreported_denials);
        if self.end.is_some() {
            self.stage = Stage::Done;
            return Ok(());
        }
        match wire::parse::<PromptResponse>(result).map(|response| response.stop_reason) {
            Some(StopReason::EndTurn | StopReason::Cancelled) if !denials.is_empty() => {
                if self.prompts_sent >= MAX_PROMPTS {
                    return Err(gave_up("it kept making tool calls that are not allowed"));
                }
                let denials = denials.join("\n\n");
                self.send_prompt(&format!(
                    "{denials}\n\nContinue without it, and end with your complete report."
                ));
            }
            Some(StopReason::EndTurn) => {
                let last_message = std::mem::take(&mut self.last_message);
                self.finish(TurnEnd::Finished { last_message });
            }
            _ => {
                let reason = result["stopReason"].as_str().unwrap_or_default();
                return Err(gave_up(&format!("it stopped with the reason `{reason}`")));
            }
        }
        Ok(())
    }

    fn classify_error(&self, error: RpcError) -> AgentError {
        if error.is_authentication_error() {
            let message =
                format!("{}. The agent's error: {}", self.program.sign_in_hint(), error.message);
            return AgentError::SignedOut { message };
        }
        match self.stage {
            // Agents have no specific error code for an unknown session.
            Stage::LoadingSession => AgentError::NoSuchConversation,
            Stage::Prompting => {
                AgentError::Api { status: error.http_status(), message: error.message }
            }
            _ => AgentError::GaveUp { message: error.message },
        }
    }

    fn handle_update(&mut self, update: Update) {
        match update {
            Update::Message(chunk) => {
                if self.text.len() > MAX_MESSAGE_BYTES {
                    self.flush_text();
                }
                if let ContentBlock::Text(content) = chunk.content {
                    self.text += &content.text;
                }
            }
            Update::ToolCall(update) => {
                self.flush_text();
                self.permissions.handle_update(*update, &mut self.outbox);
            }
            Update::Cost(total) if total.currency == "USD" => {
                self.reports_cost = true;
                let cost_usd = Some(self.total_cost.advance(total.amount));
                self.outbox.events.push(TurnEvent::Usage { turns: 0, cost_usd });
            }
            Update::Cost(_) => {}
        }
    }

    fn handle_permission_request(&mut self, id: Value, params: &Value) {
        if self.stage == Stage::Prompting && self.end.is_none() {
            self.flush_text();
            self.permissions.handle_request(id, params, &mut self.outbox);
        } else {
            self.outbox.to_agent.push(wire::permission_response(&id, None));
        }
    }

    fn flush_text(&mut self) {
        let text = std::mem::take(&mut self.text);
        if !text.trim().is_empty() {
            text.trim().clone_into(&mut self.last_message);
            self.outbox
                .add_to_transcript(TranscriptEntry::Text { text: self.last_message.clone() });
        }
    }
}

impl Conversation for AcpConversation {
    fn phase(&self) -> Phase {
        match (&self.end, self.stage) {
            (None, _) if self.permissions.awaits_input() => Phase::AwaitingNextLine,
            (None, _) => Phase::Working,
            (Some(_), Stage::Prompting) => Phase::Stopping,
            _ if self.prompts_sent == 0 => Phase::MustKill,
            _ => Phase::Over,
        }
    }

    fn outbox(&mut self) -> &mut Outbox {
        &mut self.outbox
    }

    fn handle_line(&mut self, line: &[u8]) -> serde_json::Result<()> {
        let Message { id, method, params, result, error } = serde_json::from_slice(line)?;
        match (id, method.as_deref()) {
            (None, Some(method)) if method == CLIENT_METHOD_NAMES.session_update => {
                // Updates before the prompt only replay the history of a loaded session.
                if self.prompts_sent > 0
                    && let Some(update) = Update::parse(&params["update"])
                {
                    self.handle_update(update);
                }
            }
            (Some(id), Some(method))
                if method == CLIENT_METHOD_NAMES.session_request_permission =>
            {
                self.handle_permission_request(id, &params);
            }
            (Some(id), Some(_)) => self.outbox.to_agent.push(wire::method_not_found(&id)),
            (Some(id), None) if id == self.last_request_id => {
                if let Err(error) = self.handle_response(&result, error) {
                    self.finish(TurnEnd::Failed(error));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn answer(&mut self, id: &PermissionId, answer: Answer) {
        self.permissions.answer(id, answer, &mut self.outbox);
    }

    fn stop(&mut self) {
        if self.stage != Stage::Prompting {
            self.finish(TurnEnd::Stopped);
        } else if self.end.replace(TurnEnd::Stopped).is_none() {
            self.outbox.to_agent.push(wire::cancel(self.session.clone()));
            self.permissions.withdraw_all(&mut self.outbox);
        }
    }

    fn handle_wait_timeout(&mut self) {
        self.permissions.decide_all(&mut self.outbox);
    }

    fn close(&mut self, _stderr: &str) -> Option<TurnEnd> {
        self.flush_text();
        self.permissions.withdraw_all(&mut self.outbox);
        self.end.take()
    }
}

fn gave_up(message: &str) -> AgentError {
    AgentError::GaveUp { message: message.to_owned() }
}
