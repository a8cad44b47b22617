//! Parts of a request, refused in the API's own error format when they cannot be read.

use axum::body::HttpBody;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use nightdesk_mobile_schema::Code;
use nightdesk_rules::{Syntax, limits};
use serde::de::DeserializeOwned;

use crate::refusal::Refused;

pub(crate) struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refused> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        // Nothing can have an id that is not one, but saving under it is the caller's mistake.
        let code =
            if parts.method == axum::http::Method::PUT { Code::BadRequest } else { Code::NotFound };
        path.map(|path| Self(path.0)).map_err(|rejection| {
            Refused::new(code, rejection.body_text().trim_start_matches("Invalid URL: "))
        })
    }
}

pub(crate) struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refused> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query
            .map(|query| Self(query.0))
            .map_err(|rejection| Refused::new(Code::BadRequest, rejection.body_text()))
    }
}

/// A body of at most `LIMIT` bytes, whatever its content type says.
pub(crate) struct Bytes<const LIMIT: usize>(pub axum::body::Bytes);

impl<const LIMIT: usize, S: Send + Sync> FromRequest<S> for Bytes<LIMIT> {
    type Rejection = Refused;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refused> {
        let too_large = || {
            let (count, unit) =
                if LIMIT < 1 << 20 { (LIMIT >> 10, "KiB") } else { (LIMIT >> 20, "MiB") };
            let message = format!("the body is over the limit of {count} {unit}: send less");
            Refused::new(Code::TooLarge, message)
        };
        // Any body that is not announced as too large is in memory by now.
        if request.body().size_hint().lower() > LIMIT as u64 {
            return Err(too_large());
        }
        axum::body::to_bytes(request.into_body(), LIMIT).await.map(Self).map_err(|_| too_large())
    }
}

/// The same, as text.
pub(crate) struct Text<const LIMIT: usize>(pub String);

impl<const LIMIT: usize, S: Send + Sync> FromRequest<S> for Text<LIMIT> {
    type Rejection = Refused;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refused> {
        let Bytes(bytes) = Bytes::<LIMIT>::from_request(request, state).await?;
        let text = String::from_utf8(bytes.into());
        text.map(Self).map_err(|error| {
            Refused::new(Code::BadRequest, format!("the body is not UTF-8 ({error})"))
        })
    }
}

/// A JSON body. None at all is read as `{}`.
pub(crate) struct Body<T, const LIMIT: usize = { limits::EVENT_BYTES }>(pub T);

/// For a body that is parsed before its sender has proved anything.
pub(crate) const FROM_ANYONE: usize = 16 << 10;

impl<T: DeserializeOwned, const LIMIT: usize, S: Send + Sync> FromRequest<S> for Body<T, LIMIT> {
    type Rejection = Refused;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refused> {
        let Text(text) = Text::<LIMIT>::from_request(request, state).await?;
        let refuse = |cause: String| {
            Refused::new(Code::BadRequest, format!("the body cannot be used: {cause}"))
        };
        let text = if text.trim().is_empty() { "{}" } else { &text };
        let document = Syntax::Json.parse(text).map_err(|problem| refuse(problem.to_string()))?;
        if !document.is_object() {
            return Err(refuse("it is not a JSON object".into()));
        }
        serde_path_to_error::deserialize(document)
            .map(Self)
            .map_err(|error| refuse(error.to_string()))
    }
}
