//! Blocking calls to the daemon's API.

use std::sync::LazyLock;

use serde_json::{Value, json};
use tokio::runtime::Handle;

use super::{Desk, text};

#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub token: String,
    runtime: Handle,
}

impl Client {
    /// The status and the body, which is null if it is not JSON.
    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        body: impl Into<Vec<u8>>,
    ) -> reqwest::Result<(u16, Value)> {
        let headers = [
            ("content-type", "application/json".into()),
            ("accept", "application/json, text/event-stream".into()),
            ("authorization", format!("Bearer {}", self.token)),
        ];
        self.send_bare(method, path, &headers, body)
    }

    /// Sends a request with only these headers, and no token.
    pub fn send_bare(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, String)],
        body: impl Into<Vec<u8>>,
    ) -> reqwest::Result<(u16, Value)> {
        // No idle connections, since each belongs to the runtime of the test that opened it.
        static HTTP: LazyLock<reqwest::Client> = LazyLock::new(|| {
            reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0).build().unwrap()
        });
        let request = HTTP.request(method.parse().unwrap(), format!("{}{path}", self.url));
        let request = headers
            .iter()
            .fold(request, |request, (name, value)| request.header(*name, value))
            .body(body.into());
        self.runtime.block_on(async {
            let response = request.send().await?;
            let status = response.status().as_u16();
            if response
                .headers()
                .get("content-type")
                .is_some_and(|kind| kind == "text/event-stream")
            {
                return Ok((status, Value::Null));
            }
            Ok((status, serde_json::from_slice(&response.bytes().await?).unwrap_or_default()))
        })
    }

    /// The body of a `GET`, whatever its status and type.
    pub fn text(&self, path: &str) -> String {
        let http = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
        let request = http.get(format!("{}{path}", self.url)).bearer_auth(&self.token);
        request.send().unwrap().text().unwrap()
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    /// One JSON-RPC request to `/mcp`.
    #[track_caller]
    pub fn mcp(&self, method: &str, params: Value) -> Value {
        let (status, answer) = self.send(
            "POST",
            "/mcp",
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
        );
        assert!(status == 200 && answer["result"].is_object(), "{status}: {answer}");
        answer["result"].clone()
    }

    /// Returns a tool's result, or the error that the model would read.
    #[track_caller]
    pub fn tool(&self, name: &str, arguments: Value) -> Result<Value, String> {
        let result = self.mcp("tools/call", json!({"name": name, "arguments": arguments}));
        let content = text(&result["content"][0]["text"]);
        if result["isError"] == true {
            Err(content.into())
        } else {
            Ok(serde_json::from_str(content).unwrap())
        }
    }

    /// A null `body` is sent as none.
    pub fn send(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        self.try_send(method, path, if body.is_null() { String::new() } else { body.to_string() })
            .unwrap()
    }
}

impl Desk {
    /// A client with the owner's token.
    pub fn client(&self) -> Client {
        Client {
            url: text(&self.daemon_file().unwrap()["url"]).to_owned(),
            token: std::fs::read_to_string(self.path("home/token")).unwrap(),
            runtime: self.runtime.handle().clone(),
        }
    }

    /// A client with the token of an agent that the user runs.
    pub fn agent(&self) -> Client {
        self.client().with_token(&std::fs::read_to_string(self.path("home/agent-token")).unwrap())
    }

    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: Value) -> Value {
        let (status, answer) = self.client().send(method, path, body);
        assert!((200..300).contains(&status), "{method} {path}: {answer:#}");
        answer
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, Value::Null)
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.call("POST", path, body)
    }

    /// Expects a refusal with this status and code, and returns it.
    #[track_caller]
    pub fn refused(&self, method: &str, path: &str, body: Value, expected: (u16, &str)) -> Value {
        let (status, refusal) = self.client().send(method, path, body);
        assert_eq!((status, refusal["code"].as_str().unwrap_or_default()), expected, "{refusal:#}");
        refusal
    }

    /// Every page of a list, oldest first.
    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        let first = format!("{path}{}limit=500", if path.contains('?') { '&' } else { '?' });
        let (mut items, mut next) = (Vec::new(), Some(first.clone()));
        while let Some(path) = next {
            let page = self.get(&path);
            items.extend(page["items"].as_array().unwrap().clone());
            next = page["next"].as_str().map(|cursor| format!("{first}&cursor={cursor}"));
        }
        items.reverse();
        items
    }
}
