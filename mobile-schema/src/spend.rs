use nightdesk_rules::RuleId;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// What agents have cost, by their programs' own estimates.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cost {
    /// In US dollars. Null if agents worked and none of them reported a cost.
    pub cost_usd: Option<f64>,
    /// Turns that are not in `cost_usd`: their runner reports no cost, or they were killed.
    pub unpriced_turns: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Spend {
    /// Null if there is none.
    pub daily_budget_usd: Option<f64>,
    /// Today first, and every day that was asked for.
    pub days: Vec<DaySpend>,
    /// Over all those days, the dearest first.
    pub rules: Vec<RuleSpend>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DaySpend {
    /// Like `2027-01-04`, in the daemon's time zone.
    pub date: String,
    #[serde(flatten)]
    pub cost: Cost,
}

/// With the follow-ups that people sent to its tasks.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RuleSpend {
    pub rule: RuleId,
    #[serde(flatten)]
    pub cost: Cost,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SpendFilter {
    /// 7 by default, and 365 at most.
    pub days: Option<u32>,
    pub rule: Option<String>,
}
