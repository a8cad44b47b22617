//! Sizes past which input is refused.

pub const EVENT_BYTES: usize = 5 << 20;
/// In one request. Parsed, each takes about 100 bytes, however short its text.
pub const JSON_VALUES: usize = 250_000;
/// An event's `id`, `source`, `type` or `subject`.
pub(crate) const EVENT_NAME_BYTES: usize = 2048;
pub const RULE_BYTES: usize = 1 << 20;
pub const NAME_CHARS: usize = 120;
/// A prompt, or any other text in a rule.
pub const TEXT_CHARS: usize = 100_000;
/// A template is filled in only this far. What must be whole, like a prompt, has a lower limit.
pub(crate) const FILLED_BYTES: usize = 512 << 10;
/// The same for all the templates of a preview together.
pub(crate) const PREVIEW_BYTES: usize = 4 << 20;
/// In a step's `env` or `options`.
pub(crate) const ENTRIES: usize = 50;
pub(crate) const ACTIONS: usize = 50;
pub(crate) const CONDITION_DEPTH: usize = 16;
pub const RULES: usize = 20_000;
