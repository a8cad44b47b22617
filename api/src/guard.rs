//! Keeps other sites' pages away from the daemon, and the daemon's answers out of theirs.

use axum::extract::Request;
use axum::http::header::{CACHE_CONTROL, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderName, HeaderValue};
use axum::response::Response;
use nightdesk_engine::Engine;
use nightdesk_mobile_schema::Code;
use nightdesk_rules::shorten;

use crate::refusal::Refused;

pub(crate) fn refuse_strangers(engine: &Engine, request: &Request) -> Result<(), Refused> {
    let Some(stranger) = stranger(engine, request) else { return Ok(()) };
    let fix = "if that is your address for it, make it the `public_url`, or add its name to `allowed_hosts`";
    Err(Refused::new(Code::Forbidden, format!("this daemon does not answer {stranger}: {fix}")))
}

pub(crate) fn seal(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

fn stranger(engine: &Engine, request: &Request) -> Option<String> {
    let header =
        |name: HeaderName| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = header(HOST).or(request.uri().authority().map(|authority| authority.as_str()));
    match (host, header(ORIGIN)) {
        (Some(host), _) if !engine.answers_to(host) => {
            Some(format!("to the name `{}`", shorten(host, 100)))
        }
        (_, Some(origin)) if !engine.is_own_origin(origin, host.unwrap_or_default()) => {
            Some(format!("pages at `{}`", shorten(origin, 100)))
        }
        _ => None,
    }
}
