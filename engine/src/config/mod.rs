//! `config.toml`. Every key is optional.

mod branch;
mod edit;
mod project;
mod read;
mod repository;
mod runner;
mod services;
mod steward;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use jiff::tz::TimeZone;
use nightdesk_rules::{
    Autonomy, DEFAULT_RUNNER, DailyHours, Duration, Invalid, Policy, ProjectName, ProjectPolicy,
    Reason, Switches, Why, Zone, suggest,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

pub(crate) use self::branch::{BranchParts, BranchTemplate};
pub(crate) use self::edit::{migrated, patched};
pub(crate) use self::project::Project;
pub use self::read::ConfigError;
pub(crate) use self::read::{BLANK, read_settings, with_home};
pub(crate) use self::repository::{REPOSITORY_FILE, RepositoryFile};
pub(crate) use self::runner::{Account, Protocol, Runner, Sandbox};
use self::services::SlackSettings;
pub(crate) use self::services::{JiraSettings, TRACKERS, TrackerSettings};
pub use self::steward::StewardSettings;
use crate::desk::DeskSettings;
use crate::hooks::HookSettings;
use crate::outbox::{ApnsSettings, NtfySettings, WebPushSettings};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    pub listen: SocketAddr,
    #[schemars(with = "Option<String>", url)]
    pub(crate) public_url: Option<Url>,
    /// More names that clients may reach the daemon by.
    pub(crate) allowed_hosts: Vec<String>,
    pub(crate) timezone: Option<Zone>,
    pub(crate) poll_interval: Duration,
    #[schemars(range(min = 7, max = 365))]
    pub history_days: u32,
    /// 0 is never.
    #[schemars(range(max = 365))]
    pub(crate) proposal_days: u32,
    /// For how long a worktree whose work is merged stays after its last task.
    #[schemars(range(max = 365))]
    pub(crate) worktree_days: u32,
    pub(crate) keep_awake: bool,
    pub(crate) secret_store: SecretStore,
    pub(crate) trust_rule_files: bool,
    pub(crate) limits: Limits,
    pub(crate) projects: BTreeMap<ProjectName, Project>,
    pub(crate) runners: BTreeMap<String, Runner>,
    pub(crate) github: Option<TrackerSettings>,
    pub(crate) gitlab: Option<TrackerSettings>,
    pub(crate) linear: Option<TrackerSettings>,
    pub(crate) jira: Option<JiraSettings>,
    pub(crate) slack: Option<SlackSettings>,
    pub(crate) ntfy: Option<NtfySettings>,
    pub(crate) web_push: WebPushSettings,
    pub(crate) apns: Option<ApnsSettings>,
    pub(crate) hooks: BTreeMap<String, HookSettings>,
    pub(crate) desk: DeskSettings,
    pub steward: StewardSettings,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SecretStore {
    Auto,
    File,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Limits {
    pub enabled: bool,
    pub tasks_per_day: u32,
    pub review_limit: u32,
    pub quiet_hours: Option<DailyHours>,
    pub quiet_pushes: Option<DailyHours>,
    pub autonomy: Autonomy,
    #[schemars(range(min = 1))]
    pub max_working_agents: u32,
    #[schemars(range(min = 0))]
    pub daily_budget_usd: f64,
    pub permission_timeout: Duration,
    pub stall_timeout: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 7733).into(),
            public_url: None,
            allowed_hosts: Vec::new(),
            timezone: None,
            poll_interval: Duration::seconds(60),
            history_days: 90,
            proposal_days: 7,
            worktree_days: 7,
            keep_awake: true,
            secret_store: SecretStore::Auto,
            trust_rule_files: false,
            limits: Limits::default(),
            projects: BTreeMap::new(),
            runners: [(DEFAULT_RUNNER.to_owned(), Runner::default())].into(),
            github: None,
            gitlab: None,
            linear: None,
            jira: None,
            slack: None,
            ntfy: None,
            web_push: WebPushSettings::default(),
            apns: None,
            hooks: BTreeMap::new(),
            desk: DeskSettings::default(),
            steward: StewardSettings::default(),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            enabled: true,
            tasks_per_day: 20,
            review_limit: 10,
            quiet_hours: None,
            quiet_pushes: None,
            autonomy: Autonomy::Pr,
            max_working_agents: 3,
            daily_budget_usd: 0.0,
            permission_timeout: Duration::minutes(30),
            // Claude Code lets one command run for ten minutes without a word.
            stall_timeout: Duration::minutes(15),
        }
    }
}

impl Config {
    /// The part of these settings that decisions depend on.
    pub fn policy(&self) -> Policy {
        let trackers = TRACKERS.map(|tracker| (tracker.to_string(), self.tracker(tracker).me));
        let slack = ("slack".to_owned(), self.slack.as_ref().and_then(|slack| slack.me.clone()));
        let me = trackers.into_iter().chain([slack]);
        let paused = self.runners.iter().filter(|(_, runner)| runner.paused);
        let projects = self.projects.iter();
        Policy {
            switches: Switches {
                paused: !self.limits.enabled,
                paused_runners: paused.map(|(name, _)| name.clone()).collect(),
                me: me.filter_map(|(at, id)| Some((at, id.filter(|id| !id.is_empty())?))).collect(),
            },
            zone: self.timezone.as_ref().map_or_else(TimeZone::system, |zone| zone.0.clone()),
            tasks_per_day: self.limits.tasks_per_day,
            review_limit: self.limits.review_limit,
            daily_budget_usd: self.limits.daily_budget_usd,
            quiet_hours: self.limits.quiet_hours,
            autonomy: self.limits.autonomy,
            projects: projects
                .map(|(name, one)| (name.clone(), self.project_policy(one)))
                .collect(),
        }
    }

    pub fn project_names(&self) -> impl Iterator<Item = &ProjectName> {
        self.projects.keys()
    }

    pub fn check_project(&self, name: &ProjectName) -> Result<(), Invalid> {
        self.project(name).map(drop)
    }

    pub fn path_of(&self, name: &ProjectName) -> Option<&Path> {
        Some(&self.projects.get(name)?.path)
    }

    /// Whether the project has `steward = false`.
    pub fn is_kept_from_steward(&self, name: &ProjectName) -> bool {
        self.projects.get(name).is_some_and(|project| project.steward == Some(false))
    }

    pub fn runner_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.runners.keys().map(String::as_str)
    }

    /// A runner that has left the settings counts as one with a sandbox.
    pub(crate) fn sandbox_of(&self, runner: &str) -> nightdesk_workspace::Sandbox {
        self.runners.get(runner).map(|runner| runner.sandbox.into()).unwrap_or_default()
    }

    pub(crate) fn project(&self, name: &ProjectName) -> Result<&Project, Invalid> {
        self.projects.get(name).ok_or_else(|| {
            let known = self.projects.keys().map(|known| &**known);
            let fix = suggest_or_add(name, known, "`nightdesk project add PATH`");
            Invalid::new(format!("there is no project `{name}`"), fix)
        })
    }

    /// The same for a step, which fails without one.
    pub(crate) fn project_to_work_in(&self, name: Option<&ProjectName>) -> Result<&Project, Why> {
        let name = name.ok_or(Why::new(Reason::Settings, "the rule has no project"))?;
        self.project(name).map_err(|invalid| Why::new(Reason::Settings, invalid.to_string()))
    }

    pub(crate) fn hook(&self, name: &str) -> Result<&HookSettings, Invalid> {
        self.hooks.get(name).ok_or_else(|| {
            let add = format!("`nightdesk connect webhook {name}`");
            let fix = suggest_or_add(name, self.hooks.keys().map(String::as_str), &add);
            Invalid::new(format!("there is no hook `{name}`"), fix)
        })
    }

    fn project_policy(&self, project: &Project) -> ProjectPolicy {
        let repository = |tracker| Some((tracker, self.repository_on(tracker, project)?));
        let repositories = TRACKERS.into_iter().filter_map(repository).collect();
        ProjectPolicy {
            autonomy: project.autonomy.into_iter().chain(project.own.autonomy).min(),
            guardrails: vec![project.guardrails.clone(), project.own.guardrails.clone()],
            barred_rules: project.own.barred_rules.iter().map(ToString::to_string).collect(),
            repositories,
            conditions: project.conditions.clone(),
        }
    }

    /// The environment variables that these settings name as holding a secret.
    pub(crate) fn secret_variables(&self) -> Vec<String> {
        let slack =
            self.slack.iter().flat_map(|s| [s.app_token_env.clone(), s.bot_token_env.clone()]);
        let ntfy = self.ntfy.iter().map(|ntfy| ntfy.token_env.clone());
        let trackers = TRACKERS.map(|tracker| self.tracker(tracker).token_env);
        let hooks = self.hooks.values().map(|hook| hook.secret_env.clone());
        trackers.into_iter().chain(slack).chain(ntfy).chain(hooks).flatten().collect()
    }
}

/// The fix for a name that the settings lack: one that they have, or the command that adds it.
pub(crate) fn suggest_or_add<'a>(
    name: &str,
    known: impl ExactSizeIterator<Item = &'a str> + Clone,
    command: &str,
) -> String {
    match known.len() {
        0 => format!("add it with {command}"),
        _ => format!("add it with {command}, or {}", suggest(name, known)),
    }
}
