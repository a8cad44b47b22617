//! The JSON-RPC messages that pass to and from an ACP agent.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{McpServer, TurnSpec};

pub(super) const VERSION: u32 = 1;

/// A request has `id` and `method`, a notification only `method`, and a reply only `id`.
#[derive(Deserialize)]
pub(super) struct Message {
    pub id: Option<Value>,
    pub method: Option<String>,
    #[serde(default)]
    pub params: Value,
    #[serde(default)]
    pub result: Value,
    pub error: Option<Failure>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Failure {
    code: i64,
    message: String,
    data: Value,
}

impl Failure {
    pub fn text(&self) -> String {
        match self.data["details"].as_str() {
            Some(details) => format!("{}: {details}", self.message),
            None => self.message.clone(),
        }
    }

    /// Gemini CLI passes on the status of the model API.
    pub fn status(&self) -> Option<u16> {
        self.code.try_into().ok().filter(|status| (400..600).contains(status))
    }

    /// The protocol has a code for it, but opencode gives only the provider's words.
    pub fn is_about_signing_in(&self) -> bool {
        const AUTHENTICATION_REQUIRED: i64 = -32000;
        let text = self.text().to_lowercase();
        let signs = ["api key", "api-key", "unauthorized", "authenticat"];
        let is_a_limit = self.code == 429 || text.contains("rate limit") || text.contains("quota");
        matches!(self.code, AUTHENTICATION_REQUIRED | 401)
            || !is_a_limit && signs.iter().any(|sign| text.contains(sign))
    }
}

pub(super) fn request(id: u64, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

pub(super) fn cancel(session: &str) -> Value {
    json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": { "sessionId": session } })
}

/// With no option, the request counts as cancelled.
pub(super) fn choose(id: &Value, option: Option<&Value>) -> Value {
    let outcome = match option {
        Some(option) => json!({ "outcome": "selected", "optionId": option }),
        None => json!({ "outcome": "cancelled" }),
    };
    json!({ "jsonrpc": "2.0", "id": id, "result": { "outcome": outcome } })
}

pub(super) fn unsupported(id: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": "Method not found" } })
}

/// Nightdesk's own, and the project's.
pub(super) fn servers(spec: &TurnSpec) -> Vec<Value> {
    let own = spec.tools.as_ref().map(|tools| {
        let headers = [("Authorization".to_owned(), format!("Bearer {}", tools.token))].into();
        server(&tools.name, &McpServer::Http { url: tools.url.clone(), headers })
    });
    own.into_iter().chain(spec.project_servers().map(|(name, one)| server(name, one))).collect()
}

fn server(name: &str, server: &McpServer) -> Value {
    let pair = |(name, value)| json!({ "name": name, "value": value });
    match server {
        McpServer::Http { url, headers } => {
            let headers: Value = headers.iter().map(pair).collect();
            json!({ "type": "http", "name": name, "url": url, "headers": headers })
        }
        McpServer::Stdio { command, env } => {
            let (arguments, env) = (command.get(1..).unwrap_or_default(), env.iter().map(pair));
            json!({ "name": name, "command": command.first(), "args": arguments, "env": env.collect::<Value>() })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_on_a_key_is_no_sign_out() {
        let is_signed_out = |message| {
            let failure = json!({"code": -32603, "message": message});
            serde_json::from_value::<Failure>(failure).unwrap().is_about_signing_in()
        };
        assert_eq!(
            ["Invalid API key", "Rate limit for this API key"].map(is_signed_out),
            [true, false]
        );
    }
}
