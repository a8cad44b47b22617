//! The JSON-RPC messages exchanged with an ACP agent.
//!
//! Outgoing messages are built from the protocol's schema types. Incoming messages are parsed into
//! those types piece by piece, because the schema rejects a whole message for one missing field,
//! and a dropped request or response would leave the turn waiting forever.

use agent_client_protocol_schema::v1::{
    self as acp, AGENT_METHOD_NAMES, CancelNotification, ContentChunk, Cost, EnvVariable,
    ErrorCode, HttpHeader, JsonRpcMessage, McpServerHttp, McpServerStdio, Notification,
    PermissionOptionId, RequestPermissionOutcome, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionId, ToolCallUpdateFields,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::turn::items;
use crate::{McpServer, TurnSpec};

/// A request has `id` and `method`, a notification only `method`, and a response only `id`.
#[derive(Deserialize)]
pub(super) struct Message {
    pub id: Option<Value>,
    pub method: Option<String>,
    #[serde(default)]
    pub params: Value,
    #[serde(default)]
    pub result: Value,
    pub error: Option<Value>,
}

/// Returns `None` if `value` is not a valid `T`.
pub(super) fn parse<T: DeserializeOwned>(value: &Value) -> Option<T> {
    T::deserialize(value).ok()
}

/// Parses each valid entry of a list of options. The schema requires a display `name`, which
/// Nightdesk never shows, so an entry without one is accepted.
pub(super) fn parse_options<T: DeserializeOwned>(list: &Value) -> Vec<T> {
    let mut options = Vec::new();
    for entry in items(list).filter(|entry| entry.is_object()) {
        let mut entry = entry.clone();
        entry["name"] = json!("");
        options.extend(parse::<T>(&entry));
    }
    options
}

/// The session updates that Nightdesk uses.
pub(super) enum Update {
    Message(Box<ContentChunk>),
    ToolCall(Box<CallUpdate>),
    Cost(Cost),
}

impl Update {
    pub fn parse(update: &Value) -> Option<Self> {
        match update["sessionUpdate"].as_str()? {
            "agent_message_chunk" => parse(update).map(Self::Message),
            "tool_call" | "tool_call_update" => {
                Some(Self::ToolCall(Box::new(CallUpdate::parse(update))))
            }
            "usage_update" => parse(&update["cost"]).map(Self::Cost),
            _ => None,
        }
    }
}

/// A new tool call, or a change to a tool call.
pub(super) struct CallUpdate {
    pub id: String,
    pub fields: ToolCallUpdateFields,
    /// The paths in `locations` and `content`. `fields` drops invalid entries, but the guard must
    /// see every path.
    pub paths: Vec<String>,
    /// The agent's own extensions.
    pub meta: Value,
}

impl CallUpdate {
    pub fn parse(update: &Value) -> Self {
        let entries = items(&update["locations"]).chain(items(&update["content"]));
        Self {
            id: parse(&update["toolCallId"]).unwrap_or_default(),
            fields: parse(update).unwrap_or_default(),
            paths: entries.filter_map(|entry| parse(&entry["path"])).collect(),
            meta: update["_meta"].clone(),
        }
    }
}

/// The error in a response.
pub(super) struct RpcError {
    code: ErrorCode,
    pub message: String,
}

impl RpcError {
    pub fn parse(error: &Value) -> Self {
        let mut message: String = parse(&error["message"]).unwrap_or_default();
        if let Some(details) = error["data"]["details"].as_str() {
            message += &format!(": {details}");
        }
        Self { code: parse(&error["code"]).unwrap_or(ErrorCode::InternalError), message }
    }

    /// The HTTP status of the model API, which Gemini CLI uses as the error code.
    pub fn http_status(&self) -> Option<u16> {
        u16::try_from(i32::from(self.code)).ok().filter(|status| (400..600).contains(status))
    }

    /// ACP has an error code for this, but opencode only passes on the provider's message.
    pub fn is_authentication_error(&self) -> bool {
        if self.code == ErrorCode::AuthRequired || self.http_status() == Some(401) {
            return true;
        }
        let message = self.message.to_lowercase();
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        let is_rate_limit = self.http_status() == Some(429) || mentions(&["rate limit", "quota"]);
        !is_rate_limit && mentions(&["api key", "api-key", "unauthorized", "authenticat"])
    }
}

pub(super) fn request(id: i64, method: &str, params: impl Serialize) -> Value {
    let request = acp::Request { id: id.into(), method: method.into(), params: Some(params) };
    json!(JsonRpcMessage::wrap(request))
}

pub(super) fn cancel(session: SessionId) -> Value {
    json!(JsonRpcMessage::wrap(Notification {
        method: AGENT_METHOD_NAMES.session_cancel.into(),
        params: Some(CancelNotification::new(session)),
    }))
}

/// Without an option, the permission request is cancelled. `id` is sent back as it was received.
pub(super) fn permission_response(id: &Value, option: Option<PermissionOptionId>) -> Value {
    let outcome = match option {
        Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option)),
        None => RequestPermissionOutcome::Cancelled,
    };
    json!({ "jsonrpc": "2.0", "id": id, "result": RequestPermissionResponse::new(outcome) })
}

pub(super) fn method_not_found(id: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": acp::Error::method_not_found() })
}

/// Nightdesk's own MCP server, followed by the project's servers.
pub(super) fn mcp_servers(spec: &TurnSpec) -> Vec<acp::McpServer> {
    let mut servers = Vec::new();
    if let Some(tools) = &spec.tools {
        let headers = [("Authorization".to_owned(), format!("Bearer {}", tools.token))].into();
        servers.push(mcp_server(&tools.name, &McpServer::Http { url: tools.url.clone(), headers }));
    }
    servers.extend(spec.project_servers().map(|(name, server)| mcp_server(name, server)));
    servers
}

fn mcp_server(name: &str, server: &McpServer) -> acp::McpServer {
    match server {
        McpServer::Http { url, headers } => {
            let headers = headers.iter().map(|(name, value)| HttpHeader::new(name, value));
            acp::McpServer::Http(McpServerHttp::new(name, url).headers(headers.collect()))
        }
        McpServer::Stdio { command, env } => {
            let program = command.first().cloned().unwrap_or_default();
            let arguments = command.iter().skip(1).cloned().collect();
            let env = env.iter().map(|(name, value)| EnvVariable::new(name, value)).collect();
            acp::McpServer::Stdio(McpServerStdio::new(name, program).args(arguments).env(env))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_limit_on_an_api_key_is_not_an_authentication_error() {
        for (message, expected) in [("Invalid API key", true), ("Rate limit for API key", false)] {
            let error = RpcError::parse(&json!({"code": -32603, "message": message}));
            assert_eq!(error.is_authentication_error(), expected, "{message}");
        }
    }
}
