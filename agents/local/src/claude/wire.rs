//! The JSON lines exchanged with Claude Code. Unknown types and fields are skipped.

use std::collections::HashMap;

use crate::McpServer;
use crate::turn::{ToolCall, items};
use nightdesk_workspace::TranscriptEntry;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

pub(super) const INITIALIZE: &str = "initialize";
pub(super) const SET_SERVERS: &str = "mcp_set_servers";
/// The hook that sees every tool call.
pub(super) const GUARD_HOOK: &str = "guard";
/// A hook on the prompt that verifies that hooks run. Some modes accept hooks but never run them.
pub(super) const PROBE_HOOK: &str = "proof";

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Line {
    System(System),
    Assistant {
        message: Message,
        /// Set when the message only reports a failed API call.
        error: Option<String>,
        /// A more exact cause than `error`, for some failures.
        api_error: Option<String>,
    },
    User {
        message: Message,
    },
    Result(TurnResult),
    RateLimitEvent {
        rate_limit_info: RateLimit,
    },
    ControlRequest {
        request_id: String,
        request: Value,
    },
    ControlResponse {
        response: ControlResponse,
    },
    ControlCancelRequest {
        request_id: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(super) enum System {
    /// Sent whenever the agent starts working on a message.
    Init {
        claude_code_version: Option<String>,
    },
    SessionStateChanged {
        state: String,
    },
    BackgroundTasksChanged {
        tasks: Vec<IgnoredAny>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub content: Vec<Block>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Block {
    Text {
        text: String,
    },
    ToolUse {
        name: String,
        input: Value,
    },
    ToolResult {
        /// Text, or a list of blocks.
        #[serde(default)]
        content: Value,
        is_error: Option<bool>,
    },
    #[serde(other)]
    Other,
}

impl Block {
    pub fn transcript_entry(self) -> Option<TranscriptEntry> {
        Some(match self {
            Self::Text { text } => TranscriptEntry::Text { text },
            Self::ToolUse { name, input } => ToolCall::new(name, input).transcript_entry(),
            Self::ToolResult { content, is_error } => {
                let blocks = items(&content).map(|block| &block["text"]);
                let texts: Vec<_> = blocks.chain([&content]).filter_map(Value::as_str).collect();
                let is_error = is_error.unwrap_or_default();
                TranscriptEntry::ToolResult { text: texts.join("\n"), is_error }
            }
            Self::Other => return None,
        })
    }
}

/// The response to one of Nightdesk's requests.
#[derive(Deserialize)]
pub(super) struct ControlResponse {
    pub request_id: String,
    #[serde(default)]
    pub response: Value,
    pub error: Option<String>,
}

/// The `result` line. Its `subtype` is ignored, because a failed API call has the subtype
/// `success`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TurnResult {
    pub is_error: bool,
    pub result: Option<String>,
    pub errors: Vec<String>,
    pub terminal_reason: Option<String>,
    pub api_error_status: Option<u16>,
    pub num_turns: u32,
    /// The cost of the whole conversation so far.
    pub total_cost_usd: f64,
    pub model_usage_since_last_result: Option<HashMap<String, Usage>>,
}

#[derive(Deserialize)]
pub(super) struct Usage {
    #[serde(default, rename = "costUSD")]
    pub cost_usd: f64,
}

#[derive(Deserialize)]
pub(super) struct RateLimit {
    #[serde(default)]
    pub status: String,
    #[serde(rename = "resetsAt")]
    pub resets_at: Option<i64>,
}

pub(super) fn initialize(instructions: &str) -> Value {
    let hook = |id| json!([{ "hookCallbackIds": [id], "timeout": 60, "onFailure": "block" }]);
    let hooks = json!({ "PreToolUse": hook(GUARD_HOOK), "UserPromptSubmit": hook(PROBE_HOOK) });
    request(json!({ "subtype": INITIALIZE, "appendSystemPrompt": instructions, "hooks": hooks }))
}

pub(super) fn set_servers<'a>(
    servers: impl Iterator<Item = (&'a String, &'a McpServer)>,
) -> Option<Value> {
    let describe = |server: &McpServer| match server {
        McpServer::Http { url, headers } => {
            json!({ "type": "http", "url": url, "headers": headers })
        }
        McpServer::Stdio { command, env } => {
            let arguments = command.get(1..).unwrap_or_default();
            json!({ "type": "stdio", "command": command.first(), "args": arguments, "env": env })
        }
    };
    let servers: HashMap<_, _> = servers.map(|(name, server)| (name, describe(server))).collect();
    if servers.is_empty() {
        return None;
    }
    Some(request(json!({ "subtype": SET_SERVERS, "servers": servers })))
}

pub(super) fn interrupt() -> Value {
    request(json!({ "subtype": "interrupt" }))
}

/// Without a denial, the call continues to the normal permission check.
pub(super) fn hook_response(request_id: &str, denial: Option<String>) -> Value {
    let Some(reason) = denial else { return success_response(request_id, json!({})) };
    let output = json!({
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    });
    success_response(request_id, json!({ "hookSpecificOutput": output }))
}

/// Without `client_composed`, a leading `/` runs a command, and `@path` reads any file without
/// asking for permission.
pub(super) fn prompt(text: &str) -> Value {
    let message = json!({ "role": "user", "content": text });
    json!({ "type": "user", "message": message, "client_composed": true })
}

pub(super) fn allow(request_id: &str, input: Value) -> Value {
    success_response(request_id, json!({ "behavior": "allow", "updatedInput": input }))
}

pub(super) fn deny(request_id: &str, reason: &str) -> Value {
    success_response(request_id, json!({ "behavior": "deny", "message": reason }))
}

pub(super) fn unsupported(request_id: &str) -> Value {
    let error = json!({ "subtype": "error", "request_id": request_id, "error": "not supported" });
    json!({ "type": "control_response", "response": error })
}

fn success_response(request_id: &str, decision: Value) -> Value {
    let success = json!({ "subtype": "success", "request_id": request_id, "response": decision });
    json!({ "type": "control_response", "response": success })
}

/// Each subtype is sent at most once, so the subtype is also the request id.
fn request(request: Value) -> Value {
    let id = &request["subtype"];
    json!({ "type": "control_request", "request_id": id, "request": request })
}
