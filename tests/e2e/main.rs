//! End-to-end tests: real processes, git repositories and sockets.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod fakes;
mod peers;
