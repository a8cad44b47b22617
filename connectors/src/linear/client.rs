//! Sends requests to Linear and classifies its errors. The HTTP status is not enough for that: a
//! rate limit is usually a 400, and a 200 can contain errors.

use nightdesk_rules::{InvalidValue, Time};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::http::{AuthScheme, Response, Server};
use crate::source::{RateLimitReset, TrackerError};
use crate::trackers::Connection;
use crate::trackers::api::{Api, with_path_suffix};

const OPERATIONS: &str = include_str!("operations.graphql");
const NEW_TOKEN_HINT: &str =
    "run `nightdesk connect linear` with a new personal API key that has read access";
const ADDRESS_HINT: &str = "check `[linear] api_url`, or remove it";

pub(super) struct Client(Api);

impl Client {
    pub fn new(Connection { api_url, token, .. }: Connection) -> Result<Self, InvalidValue> {
        let is_oauth = token.expose().starts_with("lin_oauth_");
        let scheme = if is_oauth { AuthScheme::Bearer } else { AuthScheme::Bare };
        let server =
            Server::with_scheme(with_path_suffix(api_url, "/graphql"), Some(token), scheme)?;
        Ok(Self(Api { server, name: "Linear", address_hint: ADDRESS_HINT }))
    }

    pub fn address(&self) -> &str {
        self.0.server.address()
    }

    /// Runs a GraphQL operation and returns `field` from its data.
    pub async fn fetch<T: DeserializeOwned>(
        &self,
        operation: &str,
        field: &str,
        variables: Value,
    ) -> Result<T, TrackerError> {
        let found = self.find(operation, field, variables).await?;
        found.ok_or_else(|| {
            let message = "the query refers to something that Linear cannot find";
            TrackerError::BadQuery(InvalidValue::new(message, "check the ids in the query"))
        })
    }

    /// Like [`Self::fetch`], but returns `None` if the entity is deleted or hidden.
    pub async fn find<T: DeserializeOwned>(
        &self,
        operation: &str,
        field: &str,
        variables: Value,
    ) -> Result<Option<T>, TrackerError> {
        let request = json!({"query": document(operation), "operationName": operation, "variables": variables});
        let response = self.0.post(self.0.server.url(&[]), &request).await?;
        let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let errors = body["errors"].as_array().map_or(&[][..], Vec::as_slice);
        if response.status.is_success() && errors.is_empty() {
            let data = T::deserialize(&body["data"][field]);
            return data.map(Some).map_err(|error| self.0.invalid_response(&error.to_string()));
        }
        let is_not_found = |error: &Value| {
            error["message"].as_str().is_some_and(|message| message.starts_with("Entity not found"))
        };
        if !errors.is_empty() && errors.iter().all(is_not_found) && body["data"][field].is_null() {
            return Ok(None);
        }
        Err(self.classify(&response, errors))
    }

    fn classify(&self, response: &Response, errors: &[Value]) -> TrackerError {
        let detail: Vec<_> = errors.iter().filter_map(|error| error["message"].as_str()).collect();
        let detail = detail.join(" ");
        let status = response.status.as_u16();
        // A `code` is like `AUTHENTICATION_ERROR`, and a `type` like `authentication error`.
        let has_error = |kind: &str| {
            let labels = errors
                .iter()
                .flat_map(|error| ["code", "type"].map(|key| &error["extensions"][key]));
            labels
                .filter_map(Value::as_str)
                .any(|label| label.to_lowercase().replace('_', " ") == kind)
        };
        let error = |fix| self.0.error(response, &detail, fix);
        if status == 429 || has_error("ratelimited") {
            TrackerError::RateLimited(rate_limit_reset(response))
        } else if status == 401 || has_error("authentication error") {
            TrackerError::AuthRejected(error(NEW_TOKEN_HINT))
        } else if has_error("forbidden") {
            TrackerError::BadQuery(error("give the key read access to the teams in the query"))
        } else if has_error("invalid input") || (status == 400 && !errors.is_empty()) {
            TrackerError::BadQuery(error("fix the query"))
        } else if response.status.is_success() {
            TrackerError::PartialResults(error(
                "wait for Linear to recover; if this continues, narrow the query",
            ))
        } else {
            self.0.unavailable(response, &detail)
        }
    }
}

/// Builds a document from one operation and the fragments that it uses. The server rejects unused
/// fragments.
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

/// Returns the reset time of the exhausted limit. Linear has several limits, and every response
/// reports the reset time of each, in milliseconds.
fn rate_limit_reset(response: &Response) -> RateLimitReset {
    let number = |limit: &str, part: &str| {
        response.header(&format!("x-ratelimit-{limit}-{part}"))?.parse::<i64>().ok()
    };
    let exhausted = ["endpoint-requests", "requests"]
        .into_iter()
        .find(|limit| number(limit, "remaining") == Some(0));
    let at = number(exhausted.unwrap_or("complexity"), "reset").map(Time::from_millis);
    response
        .retry_after()
        .map(RateLimitReset::After)
        .or(at.map(RateLimitReset::At))
        .unwrap_or(RateLimitReset::Unknown)
}
