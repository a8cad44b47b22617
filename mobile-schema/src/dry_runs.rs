use std::collections::BTreeMap;

use nightdesk_rules::{ConditionReport, Description, Reason, Replayed, RuleId, Time};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::RunId;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DryRunRequest {
    /// A rule, which does not have to be saved, or the id of a saved rule.
    pub rule: Value,
    /// The id of a stored event, a complete sample event, or only a sample event's `data`. Defaults
    /// to the latest events that match the rule's trigger.
    pub event: Option<Value>,
    /// Runs a backtest from this point: a duration like `7d`, or a time.
    pub since: Option<String>,
    /// The max number of decisions to return. Defaults to 5, or for a backtest to the latest 1,000.
    #[schema(minimum = 1, maximum = 10_000)]
    pub limit: Option<u32>,
}

/// What a rule would do. No action was run.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DryRun {
    pub rule: RuleId,
    pub description: Description,
    pub basis: Basis,
    /// What was tested, and what was assumed.
    pub note: String,
    /// Problems that would prevent the rule from working.
    pub warnings: Vec<String>,
    pub backtest: Option<Backtest>,
    /// Oldest first.
    pub items: Vec<Trial>,
    /// The dry run's entry in the run history.
    pub run: RunId,
}

string_enum! {
    /// Where the events came from.
    Basis {
        /// Stored events.
        History,
        /// The stored event that the request named.
        Chosen,
        /// The event in the request, or the sample event for the type.
        MadeUp,
        /// The current results of the rule's query.
        Query,
        /// The times of the rule's schedule.
        Schedule,
    }
}

/// A decision in the format that `replay` prints, with the details that led to it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Trial {
    #[serde(flatten)]
    pub decision: Replayed,
    /// For a ticket event, the ticket's key and title.
    pub about: Option<String>,
    pub conditions: Vec<ConditionReport>,
    /// A description of each step with its templates filled in, even if the rule would not run.
    pub steps: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Backtest {
    pub since: Time,
    pub total: Tally,
    /// Every calendar day of the period, oldest first.
    pub days: Vec<Day>,
    /// Null unless a different version of the rule is on.
    pub against: Option<Comparison>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    pub events: u32,
    pub ran: u32,
    pub blocked: u32,
    pub skipped: u32,
    /// The number of blocked runs that would have waited and then started automatically.
    pub started_later: u32,
    /// The number of blocked or skipped runs for each reason.
    pub reasons: BTreeMap<Reason, u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Day {
    /// A date like `2027-01-04`, in the configured time zone.
    pub date: String,
    #[serde(flatten)]
    pub tally: Tally,
}

/// A comparison with the version that is on, over the same period.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Comparison {
    pub version: u32,
    /// What that version would have done.
    pub total: Tally,
    /// The number of events that start only the tested rule.
    pub newly_run: u32,
    /// The number of events that start only the version that is on.
    pub no_longer_run: u32,
    /// The number of events that start both versions, but with different steps.
    pub run_differently: u32,
    /// The latest 20 events whose outcome, reason or steps differ.
    pub examples: Vec<Difference>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    /// The event's id.
    pub event: String,
    pub source: String,
    pub time: Time,
    /// The decision of the version that is on. Null if its trigger does not match the event.
    pub before: Option<Replayed>,
    pub after: Option<Replayed>,
}
