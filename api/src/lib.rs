//! The HTTP API: routes, authentication and the OpenAPI description. It knows no SQL.

mod auth;
mod client;
mod connections;
mod entrance;
mod extract;
mod guard;
pub mod mcp;
mod openapi;
mod refusal;
mod room;
mod routes;
mod server;

pub use client::ClientFile;
pub use server::{ServeError, Server};
