//! `[steward]`.

use nightdesk_rules::{DEFAULT_RUNNER, Schedule, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StewardSettings {
    pub enabled: bool,
    /// Whether it plans on `schedule`, beside when it is asked to.
    pub scheduled: bool,
    pub schedule: Option<Schedule>,
    #[schemars(length(min = 1, max = limits::NAME_CHARS))]
    pub runner: String,
    #[schemars(length(min = 1, max = limits::NAME_CHARS))]
    pub model: Option<String>,
    #[schemars(length(min = 1, max = limits::NAME_CHARS))]
    pub effort: Option<String>,
    #[schemars(range(min = 1, max = 20))]
    pub max_proposals: u32,
    /// 1 only proposes. 2 also starts the proposals that are safe.
    #[schemars(range(min = 1, max = 2))]
    pub autonomy: u32,
    pub supervise: bool,
    /// How many it may send to one task.
    #[schemars(range(min = 1, max = 10))]
    pub follow_ups: u32,
    #[schemars(range(min = 1, max = 240))]
    pub max_minutes: u32,
    #[schemars(range(min = 1, max = 1000))]
    pub max_turns: u32,
}

impl Default for StewardSettings {
    fn default() -> Self {
        Self {
            enabled: false,
            scheduled: true,
            schedule: "weekdays 06:30".parse().ok(),
            runner: DEFAULT_RUNNER.into(),
            model: None,
            effort: None,
            max_proposals: 5,
            autonomy: 1,
            supervise: false,
            follow_ups: 2,
            max_minutes: 20,
            max_turns: 60,
        }
    }
}
