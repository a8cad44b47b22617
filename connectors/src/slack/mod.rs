//! Slack, over Socket Mode.
