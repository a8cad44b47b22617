//! The store, and everything that happens to an event.
