//! Lets a test kill the daemon at an exact point. A release build has none of this.
//!
//! Each effect lies between two commits, so the points around commits also surround every effect.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use nix::sys::signal::{Signal, raise};

/// Marks a point. The daemon dies at the point whose number is in `NIGHTDESK_DIE_AT`.
pub(crate) fn reach() {
    static FATAL: LazyLock<Option<u64>> =
        LazyLock::new(|| std::env::var("NIGHTDESK_DIE_AT").ok()?.parse().ok());
    static REACHED: AtomicU64 = AtomicU64::new(0);
    if cfg!(debug_assertions) && *FATAL == Some(REACHED.fetch_add(1, Ordering::Relaxed)) {
        raise(Signal::SIGKILL).ok();
    }
}
