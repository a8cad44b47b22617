//! The Steward's keys in `config.toml`, and its folder in the home.

use std::path::PathBuf;

use nightdesk_config::{Config, Home, SettingsFormat};
use nightdesk_rules::{DEFAULT_RUNNER, ProjectName, Schedule, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Holds the Steward's files and the playbooks' memories.
pub(crate) const FOLDER: &str = "steward";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct StewardSettings {
    pub enabled: bool,
    /// Whether it plans on `schedule`, as well as on request.
    pub scheduled: bool,
    pub schedule: Option<Schedule>,
    #[schemars(length(min = 1, max = limits::MAX_NAME_CHARS))]
    pub runner: String,
    #[schemars(length(min = 1, max = limits::MAX_NAME_CHARS))]
    pub model: Option<String>,
    #[schemars(length(min = 1, max = limits::MAX_NAME_CHARS))]
    pub effort: Option<String>,
    #[schemars(range(min = 1, max = 20))]
    pub max_proposals: u32,
    /// 1 only proposes. 2 also starts the proposals that are safe.
    #[schemars(range(min = 1, max = 2))]
    pub autonomy: u32,
    pub supervise: bool,
    /// How many follow-ups it may send to one task.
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

impl StewardSettings {
    /// The section was checked when the file was read, so it only falls back if it is absent.
    pub fn of(config: &Config) -> Self {
        let section = config.extension.get("steward");
        section.and_then(|section| Self::deserialize(section).ok()).unwrap_or_default()
    }

    /// The schedule, if the Steward plans on one.
    pub fn active_schedule(&self) -> Option<&Schedule> {
        if self.scheduled { self.schedule.as_ref() } else { None }
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Sections {
    steward: StewardSettings,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ProjectKeys {
    /// `false` makes the Steward ignore the project.
    steward: Option<bool>,
}

pub(crate) fn format() -> SettingsFormat {
    SettingsFormat::of::<Sections, ProjectKeys>()
}

/// Whether the project has `steward = false`.
pub(crate) fn is_project_hidden(config: &Config, name: &ProjectName) -> bool {
    let key = config.projects.get(name).and_then(|project| project.extension.get("steward"));
    key == Some(&Value::Bool(false))
}

pub(crate) fn folder(home: &Home) -> PathBuf {
    home.folder().join(FOLDER)
}
