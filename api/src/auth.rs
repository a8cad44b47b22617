//! Every request needs a token, also from loopback, where a proxy or a web page may be the caller.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{MatchedPath, Request};
use axum::http::header::AUTHORIZATION;
use nightdesk_engine::{Caller, Engine, Home, HomeError, random_token, write_private};
use nightdesk_mobile_schema::{Code, Me, Role};
use subtle::ConstantTimeEq;

use crate::refusal::Refused;

#[derive(Clone)]
pub(crate) struct Tokens {
    owner: Arc<str>,
    agent: Arc<str>,
}

impl Tokens {
    /// Reads the home's tokens, and makes those that it lacks.
    pub fn of(home: &Home) -> Result<Self, HomeError> {
        Ok(Self { owner: read_or_make(home.token())?, agent: read_or_make(home.agent_token())? })
    }

    fn caller(&self, token: &str) -> Option<Caller> {
        let is = |known: &str| bool::from(token.as_bytes().ct_eq(known.as_bytes()));
        // The agent's first, so that two files with the same text give the lesser role.
        let agent = is(&self.agent).then_some(Caller::Agent { folder: None });
        agent.or(is(&self.owner).then_some(Caller::Person))
    }
}

fn read_or_make(path: PathBuf) -> Result<Arc<str>, HomeError> {
    match std::fs::read_to_string(&path) {
        Ok(token) if !token.trim().is_empty() => Ok(token.trim().into()),
        Err(source) if source.kind() != ErrorKind::NotFound => Err(HomeError::Io { path, source }),
        _ => {
            let token = random_token();
            write_private(&path, &token).map(|()| token.into())
        }
    }
}

/// Attaches a request's [`Caller`], and for a person [`Me`], if that may use the route.
pub(crate) async fn require(
    tokens: &Tokens,
    engine: &Engine,
    request: &mut Request,
) -> Result<(), Refused> {
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let bearer = header
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let token = bearer.map(|(_, token)| token.trim());
    let known =
        token.and_then(|token| tokens.caller(token).or_else(|| engine.task_with_token(token)));
    let device = match token.filter(|_| known.is_none()) {
        Some(token) => engine.device_with_token(token).await?,
        None => None,
    };
    let Some(caller) = known.or(device.as_ref().map(|_| Caller::Person)) else {
        let problem = if token.is_some() {
            "this daemon does not know that token"
        } else {
            "there is no token"
        };
        let fix =
            "send `Authorization: Bearer` with a token from the daemon's home, or pair this device";
        return Err(Refused::new(Code::Unauthorized, format!("{problem}: {fix}")));
    };
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    if !may(&caller, request.method().as_str(), route) {
        return Err(Refused::new(Code::Forbidden, "only the person can do this: ask them to"));
    }
    let role = device.as_ref().map_or(Role::Control, |device| device.role);
    if role == Role::Monitor && !may_monitor(request.method().as_str(), route) {
        let message =
            "this device may only look: pair it again with `nightdesk pair`, without --monitor";
        return Err(Refused::new(Code::Forbidden, message));
    }
    if caller == Caller::Person {
        request.extensions_mut().insert(Me { role, device });
    }
    request.extensions_mut().insert(caller);
    Ok(())
}

/// A route that is not named here is the person's alone. The engine holds agents to their limits
/// within the routes that are.
fn may(caller: &Caller, method: &str, route: &str) -> bool {
    let proposes = matches!(
        (method, route),
        (_, "/mcp") | ("PUT", "/v1/rules/{id}") | ("POST", "/v1/board" | "/v1/dry-runs")
    );
    let manages_rules = matches!(
        (method, route),
        ("DELETE", "/v1/rules/{id}")
            | ("GET", "/v1/status" | "/v1/projects" | "/v1/board" | "/v1/events")
            | ("GET", "/v1/rules" | "/v1/rules/{id}" | "/v1/runs" | "/v1/runs/{id}")
            | ("GET", "/v1/rules/{id}/skipped" | "/v1/rules/{id}/why" | "/v1/rules/{id}/versions")
    );
    match caller {
        Caller::Person => true,
        Caller::Agent { .. } => proposes || manages_rules,
        Caller::Task { .. } => proposes,
        Caller::Adviser(_) => route == crate::mcp::ADVISER_PATH,
    }
}

/// The settings are closed to it, since ntfy's topic leads to buttons that answer items.
fn may_monitor(method: &str, route: &str) -> bool {
    let is_its_own = matches!(route, "/v1/me" | "/v1/presence") || route.starts_with("/v1/me/");
    let is_private = matches!(route, "/mcp" | "/v1/settings" | "/v1/devices" | "/v1/doctor");
    is_its_own || (method == "GET" && !is_private)
}
