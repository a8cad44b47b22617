//! The rule language and the gate.
//!
//! This crate has no clock, file, socket or database, so any decision can be replayed.

pub mod action;
mod address;
mod bots;
mod branches;
mod catalog;
mod check;
mod condition;
mod document;
mod doubts;
mod event;
mod explain;
pub mod gate;
mod guardrails;
mod hosts;
mod index;
mod intake;
pub mod limits;
mod name;
mod operator;
mod outcome;
mod placement;
mod playbook;
mod playbook_templates;
mod policy;
mod poll;
mod preview;
mod problem;
mod reference;
mod replay;
mod rewrite;
mod rule;
mod ruleset;
mod schedule;
mod selector;
mod shape;
mod starters;
mod template;
mod time;

pub use action::{Action, Step};
pub use address::{is_loopback, web_url};
pub use catalog::{EVENT_TYPES, EventType, Family, Field, FieldKind};
pub use check::{CheckedRule, check_rule, rule_documents};
pub use condition::Conditions;
pub use document::{Syntax, check_value_count};
pub use event::{Data, Event};
pub use explain::{ConditionReport, Description};
pub use guardrails::{Bounds, Guardrails, PathPattern};
pub use hosts::HostPattern;
pub use intake::read_events;
pub use name::{HookName, MemoryName, ProjectName, RuleId};
pub use outcome::{Outcome, Reason, Why};
pub use playbook_templates::{PlaybookTemplate, playbook_templates};
pub use policy::{Policy, ProjectPolicy, Switches, trigger_fits};
pub use poll::{Poll, Query, Tracker};
pub use preview::{PreviewedStep, preview};
pub use problem::{Invalid, Problem, Problems, shorten, suggest};
pub use reference::{ActionReference, KeyReference, action_reference, rule_keys, rule_schema};
pub use replay::{Replay, Replayed, Settled, replay};
pub use rewrite::{Change, changes, only_narrows};
pub use rule::{Autonomy, DEFAULT_RUNNER, Debounce, Notify, Rule, Trigger, Trust, WhenBlocked};
pub use ruleset::RuleSet;
pub use schedule::{Fire, Schedule};
pub use selector::{Given, Scope};
pub use shape::Shape;
pub use starters::{Fitting, Starter, starters};
pub use template::{Template, Variables};
pub use time::{DailyHours, Duration, Time, Zone};

/// Serialises types through their `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($($name:ty),+) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(from)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }
    )+};
}
pub(crate) use serde_as_text;
