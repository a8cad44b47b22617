//! Sizes past which input is refused.

pub const EVENT_BYTES: usize = 5 << 20;
/// An event's `id`, `source`, `type` or `subject`.
pub(crate) const EVENT_NAME_BYTES: usize = 2048;
pub const RULE_BYTES: usize = 1 << 20;
pub const NAME_CHARS: usize = 120;
/// A prompt, or any other text in a rule.
pub const TEXT_CHARS: usize = 100_000;
pub(crate) const ACTIONS: usize = 50;
pub(crate) const CONDITION_DEPTH: usize = 16;
pub const RULES: usize = 20_000;
