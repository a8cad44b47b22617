//! Every request needs a token, also from loopback, where a proxy or a web page may be the caller.

use std::io::ErrorKind;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::AUTHORIZATION;
use axum::middleware::Next;
use axum::response::Response;
use nightdesk_engine::{Home, HomeError, write_private};
use nightdesk_mobile_schema::Code;
use subtle::ConstantTimeEq;

use crate::refusal::Refused;

#[derive(Clone)]
pub(crate) struct OwnerToken(Arc<str>);

impl OwnerToken {
    /// Reads the home's token, and makes one if there is none.
    pub fn of(home: &Home) -> Result<Self, HomeError> {
        let path = home.token();
        match std::fs::read_to_string(&path) {
            Ok(token) if !token.trim().is_empty() => Ok(Self(token.trim().into())),
            Err(source) if source.kind() != ErrorKind::NotFound => {
                Err(HomeError::Io { path, source })
            }
            _ => {
                let random = || uuid::Uuid::new_v4().simple();
                let token = format!("nd_{}{}", random(), random());
                write_private(&path, &token)?;
                Ok(Self(token.into()))
            }
        }
    }
}

pub(crate) async fn require(
    State(owner): State<OwnerToken>,
    request: Request,
    next: Next,
) -> Result<Response, Refused> {
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let token = header
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let problem = match token {
        Some((_, token)) if token.trim().as_bytes().ct_eq(owner.0.as_bytes()).into() => {
            return Ok(next.run(request).await);
        }
        Some(_) => "this daemon does not know that token",
        None => "there is no token",
    };
    let detail = format!(
        "{problem}: send `Authorization: Bearer` with the file `token` of the daemon's home"
    );
    Err(Refused::new(Code::Unauthorized, detail))
}
