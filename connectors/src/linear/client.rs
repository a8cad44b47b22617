//! Requests to Linear, and what its errors mean. Their status says little: a rate limit is
//! usually 400, and 200 can carry errors.

use nightdesk_rules::{Invalid, Time};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::http::{Answer, Scheme, Server};
use crate::source::{Failure, Reset};
use crate::trackers::Connection;
use crate::trackers::api::{Api, ending_in};

const OPERATIONS: &str = include_str!("operations.graphql");
const NEW_TOKEN: &str = "run `nightdesk connect linear` with a new personal API key that may read";
const CHECK_ADDRESS: &str = "check `[linear] api_url`, or leave it out";

pub(super) struct Client(Api);

impl Client {
    pub fn new(Connection { api_url, token, .. }: Connection) -> Result<Self, Invalid> {
        let is_oauth = token.expose().starts_with("lin_oauth_");
        let scheme = if is_oauth { Scheme::Bearer } else { Scheme::Bare };
        let server = Server::with_scheme(ending_in(api_url, "/graphql"), Some(token), scheme)?;
        Ok(Self(Api { server, name: "Linear", check_address: CHECK_ADDRESS }))
    }

    pub fn address(&self) -> &str {
        self.0.server.address()
    }

    /// The `field` of an operation's data.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        operation: &str,
        field: &str,
        variables: Value,
    ) -> Result<T, Failure> {
        let found = self.find(operation, field, variables).await?;
        found.ok_or_else(|| {
            let message = "Linear does not know something that the query names";
            Failure::BadQuery(Invalid::new(message, "check the ids in it"))
        })
    }

    /// As [`Self::ask`], with `None` for something that is deleted or hidden.
    pub async fn find<T: DeserializeOwned>(
        &self,
        operation: &str,
        field: &str,
        variables: Value,
    ) -> Result<Option<T>, Failure> {
        let request = json!({"query": document(operation), "operationName": operation, "variables": variables});
        let answer = self.0.post(self.0.server.url(&[]), &request).await?;
        let body: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
        let errors = body["errors"].as_array().map_or(&[][..], Vec::as_slice);
        if answer.status.is_success() && errors.is_empty() {
            let data = T::deserialize(&body["data"][field]);
            return data.map(Some).map_err(|error| self.0.unreadable(&error.to_string()));
        }
        let is_absence = |error: &Value| {
            error["message"].as_str().is_some_and(|message| message.starts_with("Entity not found"))
        };
        if !errors.is_empty() && errors.iter().all(is_absence) && body["data"][field].is_null() {
            return Ok(None);
        }
        Err(self.classify(&answer, errors))
    }

    fn classify(&self, answer: &Answer, errors: &[Value]) -> Failure {
        let said: Vec<_> = errors.iter().filter_map(|error| error["message"].as_str()).collect();
        let (said, status) = (said.join(" "), answer.status.as_u16());
        // A `code` is like `AUTHENTICATION_ERROR`, and a `type` like `authentication error`.
        let is = |kind: &str| {
            let labels =
                errors.iter().flat_map(|e| ["code", "type"].map(|key| &e["extensions"][key]));
            labels
                .filter_map(Value::as_str)
                .any(|label| label.to_lowercase().replace('_', " ") == kind)
        };
        let why = |fix| self.0.why(answer, &said, fix);
        if status == 429 || is("ratelimited") {
            Failure::RateLimited(reset(answer))
        } else if status == 401 || is("authentication error") {
            Failure::SignedOut(why(NEW_TOKEN))
        } else if is("forbidden") {
            Failure::BadQuery(why("let the key read the teams that the query names"))
        } else if is("invalid input") || (status == 400 && !errors.is_empty()) {
            Failure::BadQuery(why("mend the query"))
        } else if answer.status.is_success() {
            Failure::Partial(why("wait for Linear to recover; if this lasts, narrow the query"))
        } else {
            self.0.unavailable(answer, &said)
        }
    }
}

/// One operation and the fragments that it needs. A server refuses a fragment that is not used.
fn document(operation: &str) -> String {
    let mut document = String::new();
    for definition in OPERATIONS.split("\n\n") {
        let name = definition.split([' ', '(']).nth(1).unwrap_or_default();
        if name == operation || document.contains(&format!("...{name} ")) {
            document += definition;
            document += "\n";
        }
    }
    document
}

/// Each budget has its own reset, in milliseconds, and every answer names them all.
fn reset(answer: &Answer) -> Reset {
    let number = |budget: &str, part: &str| {
        answer.header(&format!("x-ratelimit-{budget}-{part}"))?.parse::<i64>().ok()
    };
    let used_up =
        ["endpoint-requests", "requests"].into_iter().find(|b| number(b, "remaining") == Some(0));
    let at = number(used_up.unwrap_or("complexity"), "reset").map(Time::from_millis);
    answer.retry_after().map(Reset::After).or(at.map(Reset::At)).unwrap_or(Reset::Unknown)
}
