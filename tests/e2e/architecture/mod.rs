//! The rules of `docs/architecture.md` that neither Cargo nor clippy can enforce.
//!
//! Each check returns its violations as messages. It is run on the repository, and on a small
//! example that breaks the rule.

mod boundaries;
mod dependencies;
mod module_order;
mod source;
mod table_writers;

#[track_caller]
fn assert_no_violations(violations: &[String]) {
    assert!(violations.is_empty(), "see docs/architecture.md:\n{}", violations.join("\n"));
}
