//! The HTTP API: routes, authentication and the OpenAPI description. It knows no SQL.

mod auth;
mod extract;
pub mod mcp;
mod openapi;
mod refusal;
mod routes;
mod server;

pub use server::{ServeError, Server};
