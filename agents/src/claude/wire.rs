//! The JSON lines that pass to and from Claude Code. Unknown types and fields are skipped.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use uuid::Uuid;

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
    Result(Outcome),
    RateLimitEvent {
        rate_limit_info: RateLimit,
    },
    ControlRequest {
        request_id: String,
        request: Value,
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
    /// Comes whenever the agent starts working on a message.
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

/// Its `subtype` is left out on purpose: a failed API call has the subtype `success`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Outcome {
    pub is_error: bool,
    pub result: Option<String>,
    pub errors: Vec<String>,
    pub terminal_reason: Option<String>,
    pub api_error_status: Option<u16>,
    pub num_turns: u32,
    /// For the whole conversation so far.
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
    #[serde(rename = "resetsAt")]
    pub resets_at: Option<i64>,
}

pub(super) fn initialize(instructions: &str) -> Value {
    request(json!({ "subtype": "initialize", "appendSystemPrompt": instructions }))
}

pub(super) fn interrupt() -> Value {
    request(json!({ "subtype": "interrupt" }))
}

/// Without `client_composed`, a leading `/` runs a command, and `@path` reads any file unasked.
pub(super) fn prompt(text: &str) -> Value {
    let message = json!({ "role": "user", "content": text });
    json!({ "type": "user", "message": message, "client_composed": true })
}

pub(super) fn allow(request_id: &str, input: Value) -> Value {
    decide(request_id, json!({ "behavior": "allow", "updatedInput": input }))
}

pub(super) fn deny(request_id: &str, reason: &str) -> Value {
    decide(request_id, json!({ "behavior": "deny", "message": reason }))
}

pub(super) fn unsupported(request_id: &str) -> Value {
    let error = json!({ "subtype": "error", "request_id": request_id, "error": "not supported" });
    json!({ "type": "control_response", "response": error })
}

fn decide(request_id: &str, decision: Value) -> Value {
    let success = json!({ "subtype": "success", "request_id": request_id, "response": decision });
    json!({ "type": "control_response", "response": success })
}

fn request(request: Value) -> Value {
    let id = Uuid::new_v4().to_string();
    json!({ "type": "control_request", "request_id": id, "request": request })
}
