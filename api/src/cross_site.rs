//! Protection against web pages on other sites: host and origin checks, and response headers.

use axum::extract::Request;
use axum::http::header::{CACHE_CONTROL, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderName, HeaderValue};
use axum::response::Response;
use nightdesk_mobile_schema::Code;
use nightdesk_rules::truncate_chars;
use nightdesk_runtime::Engine;

use crate::error::ApiError;

/// Rejects a request with an unknown `Host`, which stops DNS rebinding, or with another site's
/// `Origin`.
pub(crate) fn check_host_and_origin(engine: &Engine, request: &Request) -> Result<(), ApiError> {
    let header =
        |name: HeaderName| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = header(HOST).or(request.uri().authority().map(|authority| authority.as_str()));
    if let Some(host) = host
        && !engine.answers_to(host)
    {
        return Err(forbidden(&format!("for the host `{}`", truncate_chars(host, 100))));
    }
    if let Some(origin) = header(ORIGIN)
        && !engine.is_own_origin(origin, host.unwrap_or_default())
    {
        return Err(forbidden(&format!("from pages at `{}`", truncate_chars(origin, 100))));
    }
    Ok(())
}

pub(crate) fn add_security_headers(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

fn forbidden(which_requests: &str) -> ApiError {
    let fix = "if that is your daemon's address, set it as `public_url`, or add its host name to `allowed_hosts`";
    let message = format!("this daemon does not accept requests {which_requests}: {fix}");
    ApiError::new(Code::Forbidden, message)
}
