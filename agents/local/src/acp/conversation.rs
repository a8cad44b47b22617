//! The state of one turn of an ACP agent. One request of ours is out at a time.

use serde_json::{Value, json};

use super::choices::Choices;
use super::permissions::Permissions;
use super::wire::{self, Failure, Message};
use crate::TurnSpec;
use crate::programs::Program;
use crate::turn::{Conversation, Outbox, Phase, RunningTotal};
use nightdesk_workspace::{
    AgentError, Answer, PermissionId, Session, SessionId, TranscriptEntry, TurnEnd, TurnEvent,
};

/// How often one turn is prompted again after a refusal.
const MAX_PROMPTS: u32 = 25;
/// Text that goes on past this is taken for a new message.
const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// Which reply is awaited.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Greeting,
    Opening,
    Loading,
    Choosing,
    Prompting,
    Done,
}

pub(super) struct Client {
    outbox: Outbox,
    program: Program,
    stage: Stage,
    last_request: u64,
    /// The folder and the MCP servers.
    surroundings: Value,
    /// Empty until the agent has named a new session.
    session: String,
    choices: Choices,
    prompt: String,
    prompts_sent: u32,
    permissions: Permissions,
    /// The chunks since the last tool call.
    text: String,
    last_message: String,
    total_cost: RunningTotal,
    reports_cost: bool,
    counted_calls: usize,
    end: Option<TurnEnd>,
}

impl Client {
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
            stage: Stage::Greeting,
            last_request: 0,
            surroundings: json!({ "cwd": spec.folder.to_string_lossy(), "mcpServers": wire::servers(spec) }),
            session,
            choices: Choices::new(spec.model.clone(), spec.effort.clone()),
            prompt,
            prompts_sent: 0,
            permissions: Permissions::new(spec),
            text: String::new(),
            last_message: String::new(),
            total_cost: RunningTotal::before(spec),
            reports_cost: false,
            counted_calls: 0,
            end: None,
        };
        let greeting = json!({ "protocolVersion": wire::VERSION, "clientCapabilities": {} });
        client.request(Stage::Greeting, "initialize", greeting);
        client
    }

    fn request(&mut self, stage: Stage, method: &str, mut params: Value) {
        if !matches!(stage, Stage::Greeting | Stage::Opening) {
            params["sessionId"] = json!(self.session);
        }
        self.stage = stage;
        self.last_request += 1;
        self.outbox.to_agent.push(wire::request(self.last_request, method, params));
    }

    fn finish(&mut self, end: TurnEnd) {
        self.stage = Stage::Done;
        self.end.get_or_insert(end);
    }

    fn hear_reply(&mut self, result: &Value, failure: Option<Failure>) -> Result<(), AgentError> {
        if self.stage == Stage::Prompting {
            self.close_prompt();
        }
        if let Some(failure) = failure {
            return Err(self.explain(&failure));
        }
        match self.stage {
            Stage::Greeting => self.open_session(result),
            Stage::Opening => {
                let id = result["sessionId"].as_str().and_then(|id| id.parse::<SessionId>().ok());
                let id = id.ok_or_else(|| gave_up("it gave no usable session id"))?;
                self.session = id.to_string();
                self.outbox.events.push(TurnEvent::Named(id));
                self.choose(result)
            }
            Stage::Loading | Stage::Choosing => self.choose(result),
            Stage::Prompting => self.judge(result["stopReason"].as_str().unwrap_or_default()),
            Stage::Done => Ok(()),
        }
    }

    fn open_session(&mut self, greeting: &Value) -> Result<(), AgentError> {
        if greeting["protocolVersion"] != wire::VERSION {
            let (what, offered) =
                (format!("version {} of ACP", wire::VERSION), &greeting["protocolVersion"]);
            return Err(AgentError::NotOffered { what, offered: offered.to_string() });
        }
        let abilities = &greeting["agentCapabilities"];
        let mut params = self.surroundings.take();
        if let Some(servers) = params["mcpServers"].as_array_mut()
            && abilities["mcpCapabilities"]["http"] != true
        {
            for server in servers.extract_if(.., |server| server["type"] == "http") {
                let text = format!(
                    "The MCP server {} is left out: this agent takes none over HTTP.",
                    server["name"]
                );
                self.outbox.say(TranscriptEntry::ToolResult { text, is_error: true });
            }
        }
        if self.session.is_empty() {
            self.request(Stage::Opening, "session/new", params);
        } else if abilities["loadSession"] == true {
            self.request(Stage::Loading, "session/load", params);
        } else {
            return Err(AgentError::NoSuchConversation);
        }
        Ok(())
    }

    fn choose(&mut self, reply: &Value) -> Result<(), AgentError> {
        self.choices.learn(reply);
        if let Some((method, params)) = self.choices.next_request()? {
            self.request(Stage::Choosing, method, params);
        } else {
            let prompt = std::mem::take(&mut self.prompt);
            self.send_prompt(&prompt);
            self.outbox.events.push(TurnEvent::Delivered);
        }
        Ok(())
    }

    fn send_prompt(&mut self, text: &str) {
        self.prompts_sent += 1;
        let params = json!({ "prompt": [{ "type": "text", "text": text }] });
        self.request(Stage::Prompting, "session/prompt", params);
    }

    /// Agents do not count model calls, so each tool call is taken for one, and the reply for another.
    fn close_prompt(&mut self) {
        self.flush_text();
        self.permissions.withdraw_all(&mut self.outbox);
        let calls = self.permissions.call_count();
        let new_calls = calls - std::mem::replace(&mut self.counted_calls, calls);
        let turns = u32::try_from(new_calls + 1).unwrap_or(u32::MAX);
        self.outbox
            .events
            .push(TurnEvent::Spent { turns, cost_usd: self.reports_cost.then_some(0.0) });
    }

    fn judge(&mut self, stop_reason: &str) -> Result<(), AgentError> {
        let untold = std::mem::take(&mut self.permissions.untold);
        match stop_reason {
            _ if self.end.is_some() => self.stage = Stage::Done,
            "end_turn" | "cancelled" if !untold.is_empty() => {
                if self.prompts_sent >= MAX_PROMPTS {
                    return Err(gave_up("it kept trying what is not allowed"));
                }
                let untold = untold.join("\n\n");
                self.send_prompt(&format!(
                    "{untold}\n\nGo on without it, and end with your whole report."
                ));
            }
            "end_turn" => {
                let last_message = std::mem::take(&mut self.last_message);
                self.finish(TurnEnd::Finished { last_message });
            }
            other => return Err(gave_up(&format!("it stopped with `{other}`"))),
        }
        Ok(())
    }

    fn explain(&self, failure: &Failure) -> AgentError {
        let message = failure.text();
        match self.stage {
            _ if failure.is_about_signing_in() => {
                let message = format!("{}. It said: {message}", self.program.how_to_sign_in());
                AgentError::SignedOut { message }
            }
            // No agent has a code of its own for an unknown session.
            Stage::Loading => AgentError::NoSuchConversation,
            Stage::Prompting => AgentError::Api { status: failure.status(), message },
            _ => AgentError::GaveUp { message },
        }
    }

    fn hear_update(&mut self, update: &Value) {
        match update["sessionUpdate"].as_str() {
            Some("agent_message_chunk") => {
                if self.text.len() > MAX_MESSAGE_BYTES {
                    self.flush_text();
                }
                self.text += update["content"]["text"].as_str().unwrap_or_default()
            }
            Some("tool_call" | "tool_call_update") => {
                self.flush_text();
                self.permissions.hear_update(update, &mut self.outbox);
            }
            Some("usage_update") if update["cost"]["currency"] == "USD" => {
                let Some(total) = update["cost"]["amount"].as_f64() else { return };
                self.reports_cost = true;
                let cost_usd = Some(self.total_cost.advance(total));
                self.outbox.events.push(TurnEvent::Spent { turns: 0, cost_usd });
            }
            _ => {}
        }
    }

    fn flush_text(&mut self) {
        let text = std::mem::take(&mut self.text);
        if !text.trim().is_empty() {
            text.trim().clone_into(&mut self.last_message);
            self.outbox.say(TranscriptEntry::Text { text: self.last_message.clone() });
        }
    }
}

impl Conversation for Client {
    fn phase(&self) -> Phase {
        match (&self.end, self.stage) {
            (None, _) if self.permissions.awaits_input() => Phase::Settling,
            (None, _) => Phase::Working,
            (Some(_), Stage::Prompting) => Phase::Stopping,
            _ if self.prompts_sent == 0 => Phase::Abandoned,
            _ => Phase::Over,
        }
    }

    fn outbox(&mut self) -> &mut Outbox {
        &mut self.outbox
    }

    fn hear(&mut self, line: &[u8]) -> serde_json::Result<()> {
        let Message { id, method, params, result, error } = serde_json::from_slice(line)?;
        let is_working = self.stage == Stage::Prompting && self.end.is_none();
        match (id, method.as_deref()) {
            // Updates before the prompt are the replay of a loaded session.
            (None, Some("session/update")) if self.prompts_sent > 0 => {
                self.hear_update(&params["update"])
            }
            (Some(id), Some("session/request_permission")) if is_working => {
                self.flush_text();
                self.permissions.hear_request(id, &params, &mut self.outbox);
            }
            (Some(id), Some("session/request_permission")) => {
                self.outbox.to_agent.push(wire::choose(&id, None))
            }
            (Some(id), Some(_)) => self.outbox.to_agent.push(wire::unsupported(&id)),
            (Some(id), None) if id == self.last_request => {
                if let Err(error) = self.hear_reply(&result, error) {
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
            self.outbox.to_agent.push(wire::cancel(&self.session));
            self.permissions.withdraw_all(&mut self.outbox);
        }
    }

    fn settle(&mut self) {
        self.permissions.decide(true, &mut self.outbox);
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
