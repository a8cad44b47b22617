//! What a request passes on its way to a route: the [`guard`], its token, and a [`Room`] for its body.
//!
//! Each kind of route has one layer for all three, since axum clones and boxes every layer anew
//! for each request.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use nightdesk_engine::Engine;

use crate::auth::{self, Tokens};
use crate::guard;
use crate::refusal::Refused;
use crate::room::{Room, Values};

pub(crate) struct Entrance {
    engine: Engine,
    tokens: Tokens,
    room: Room,
}

impl Entrance {
    /// Each has a room of its own, so that a flood at one leaves the others open.
    pub fn new(engine: &Engine, tokens: &Tokens) -> Arc<Self> {
        Arc::new(Self { engine: engine.clone(), tokens: tokens.clone(), room: Room::new() })
    }
}

pub(crate) async fn with_token(
    State(entrance): State<Arc<Entrance>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Refused> {
    guard::refuse_strangers(&entrance.engine, &request)?;
    let answer = match auth::require(&entrance.tokens, &entrance.engine, &mut request).await {
        Ok(()) => entrance.room.admit(request, next, Values::CountedHere).await,
        Err(refused) => Err(refused),
    };
    Ok(guard::seal(answer.into_response()))
}

pub(crate) async fn without_token(
    State(entrance): State<Arc<Entrance>>,
    request: Request,
    next: Next,
) -> Result<Response, Refused> {
    guard::refuse_strangers(&entrance.engine, &request)?;
    Ok(guard::seal(entrance.room.admit(request, next, Values::CountedHere).await.into_response()))
}

/// Webhooks come through tunnels and load balancers of any name, and tell a page nothing.
pub(crate) async fn for_hooks(
    State(entrance): State<Arc<Entrance>>,
    request: Request,
    next: Next,
) -> Result<Response, Refused> {
    entrance.room.admit(request, next, Values::CountedByTheRoute).await
}
