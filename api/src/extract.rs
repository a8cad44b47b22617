//! Parts of a request, refused in the API's own error format when they cannot be read.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::header::CONTENT_LENGTH;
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
        path.map(|path| Self(path.0)).map_err(|rejection| Refused::new(code, rejection.body_text()))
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
            Refused::new(
                Code::TooLarge,
                format!("the body is over the limit of {} MiB: send less", LIMIT >> 20),
            )
        };
        let announced =
            request.headers().get(CONTENT_LENGTH).and_then(|length| length.to_str().ok());
        let announced = announced.and_then(|length| length.parse::<usize>().ok());
        if announced > Some(LIMIT) {
            return Err(too_large());
        }
        let bytes =
            axum::body::to_bytes(request.into_body(), LIMIT).await.map_err(
                |_| match announced {
                    Some(_) => Refused::new(Code::BadRequest, "the body broke off: send it again"),
                    None => too_large(),
                },
            )?;
        Ok(Self(bytes))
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
pub(crate) struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Refused;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refused> {
        let Text(text) = Text::<{ limits::EVENT_BYTES }>::from_request(request, state).await?;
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
