use std::collections::BTreeMap;

use nightdesk_rules::{ConditionReport, Description, Reason, Replayed, RuleId, Time};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::RunId;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DryRunRequest {
    /// A rule, which need not be saved, or the id of a saved one.
    pub rule: Value,
    /// The id of a stored event; or one made up, whole or as just its `data`. By default the
    /// newest events that fit the rule.
    pub event: Option<Value>,
    /// For a backtest: how far back, like `7d`, or from what time.
    pub since: Option<String>,
    /// The most decisions to list: 5 by default, and for a backtest its newest 1,000.
    #[schema(minimum = 1, maximum = 10_000)]
    pub limit: Option<u32>,
}

/// What a rule would do. Nothing was done.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DryRun {
    pub rule: RuleId,
    pub description: Description,
    pub basis: Basis,
    /// What was tried, and what was assumed.
    pub note: String,
    /// What would keep the rule from doing its job.
    pub warnings: Vec<String>,
    pub backtest: Option<Backtest>,
    /// Oldest first.
    pub items: Vec<Trial>,
    /// Its entry in the history.
    pub run: RunId,
}

words! {
    /// Where the events came from.
    Basis {
        /// The store.
        History,
        /// The one that was named.
        Chosen,
        /// The one that was given, or the type's sample.
        MadeUp,
        /// What the rule's query finds now.
        Query,
        /// The times of the rule's schedule.
        Schedule,
    }
}

/// A decision as `replay` prints it, with its workings.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Trial {
    #[serde(flatten)]
    pub decision: Replayed,
    /// For a ticket: its key and title.
    pub about: Option<String>,
    pub conditions: Vec<ConditionReport>,
    /// Each step in plain words with its templates filled in, whatever the verdict.
    pub steps: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Backtest {
    pub since: Time,
    pub total: Tally,
    /// Every calendar day of the period, oldest first.
    pub days: Vec<Day>,
    /// Null unless a version of the rule is on, and differs.
    pub against: Option<Comparison>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    pub events: u32,
    pub ran: u32,
    pub blocked: u32,
    pub skipped: u32,
    /// Of the blocked, those that would have waited and then started by themselves.
    pub started_later: u32,
    /// Why they were blocked or skipped.
    pub reasons: BTreeMap<Reason, u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Day {
    /// Like `2027-01-04`, in the zone of the settings.
    pub date: String,
    #[serde(flatten)]
    pub tally: Tally,
}

/// The same period under the version that is on.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Comparison {
    pub version: u32,
    /// What that version would have done.
    pub total: Tally,
    /// Events that start only the rule under test.
    pub newly_run: u32,
    /// Events that start only the version that is on.
    pub no_longer_run: u32,
    /// Events that start both, with steps that differ.
    pub run_differently: u32,
    /// The newest 20 events whose outcome, reason or steps differ.
    pub examples: Vec<Difference>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    /// The event's id.
    pub event: String,
    pub source: String,
    pub time: Time,
    /// Under the version that is on. Null if its trigger does not fit the event.
    pub before: Option<Replayed>,
    pub after: Option<Replayed>,
}
