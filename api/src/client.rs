//! The files of the web client, which need no token.

use axum::Router;
use axum::http::HeaderMap;
use axum::http::header::{
    ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_SECURITY_POLICY, CONTENT_TYPE,
    REFERRER_POLICY, VARY,
};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use nightdesk_engine::Engine;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; manifest-src 'self'; worker-src 'self'; base-uri 'none'; \
                      form-action 'none'; frame-ancestors 'none'";

#[derive(Debug, Clone, Copy)]
pub struct ClientFile {
    /// Like `/index.html`. The name of one under `/assets/` changes whenever its bytes do.
    pub path: &'static str,
    pub content_type: &'static str,
    pub bytes: &'static [u8],
    pub gzipped: Option<&'static [u8]>,
}

pub(crate) fn router(files: &[ClientFile]) -> Router<Engine> {
    if files.is_empty() {
        let why = "This build has no web client: install it again without --no-default-features.\n";
        return Router::new().route("/", get(async move || why));
    }
    files.iter().copied().fold(Router::new(), |router, file| {
        let path = if file.path == "/index.html" { "/" } else { file.path };
        router.route(path, get(async move |request: HeaderMap| file.answer(&request)))
    })
}

impl ClientFile {
    fn answer(self, request: &HeaderMap) -> Response {
        let caching = if self.path.starts_with("/assets/") {
            "max-age=31536000, immutable"
        } else {
            "no-cache"
        };
        let headers = [
            (CONTENT_TYPE, self.content_type),
            (CACHE_CONTROL, caching),
            (VARY, "accept-encoding"),
            (CONTENT_SECURITY_POLICY, POLICY),
            (REFERRER_POLICY, "no-referrer"),
        ];
        let accepted = request.get(ACCEPT_ENCODING).and_then(|value| value.to_str().ok());
        match self.gzipped.filter(|_| accepted.is_some_and(|codings| codings.contains("gzip"))) {
            Some(gzipped) => (headers, [(CONTENT_ENCODING, "gzip")], gzipped).into_response(),
            None => (headers, self.bytes).into_response(),
        }
    }
}
