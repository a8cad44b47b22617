use nightdesk_rules::Time;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::BrokenFile;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Status {
    pub version: String,
    pub started: Time,
    /// True under `nightdesk demo`, whose project, rules and events are samples.
    pub demo: bool,
    /// The master switch.
    pub enabled: bool,
    /// During quiet hours: when they end.
    pub quiet_until: Option<Time>,
    /// Why `config.toml`, as it is now, is not in force.
    pub config_problem: Option<String>,
    pub broken_rule_files: Vec<BrokenFile>,
    pub sources: Vec<Source>,
    pub projects: u32,
    pub rules: u32,
    pub rules_on: u32,
    /// Open items that are not snoozed.
    pub inbox: u32,
    /// Those among them that wait for your word. This is the badge.
    pub decisions: u32,
    pub tasks_working: u32,
    pub tasks_queued: u32,
    pub tasks_today: u32,
    /// 0 is no limit.
    pub tasks_per_day: u32,
    pub spent_today: crate::Cost,
    /// Null if there is none.
    pub daily_budget_usd: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Source {
    pub name: String,
    pub state: SourceState,
    /// Who you are there, or what is wrong and how to mend it.
    pub message: String,
    pub last_success: Option<Time>,
    pub next_attempt: Option<Time>,
}

words! {
    SourceState { Connected, Connecting, RateLimited, Failing }
}

/// The contents of `daemon.json`, written when the daemon is ready.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DaemonFile {
    pub url: String,
    pub pid: u32,
}

/// A client's report that the person is at the desk.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Presence {
    /// How long ago their last key press or pointer move was.
    #[serde(default)]
    pub idle_seconds: u32,
}

/// One thing that was tried just now.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Check {
    /// Like `database`, `github` or `project app`.
    pub name: String,
    pub state: CheckState,
    pub message: String,
    /// Null if nothing is wrong.
    pub fix: Option<String>,
}

words! {
    CheckState {
        Ok,
        /// It works, but not as well as it could.
        Warning,
        Failing,
    }
}
