//! The shape of a rule. The doc comments here are what editors and agents are shown.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::action::{Action, Step};
use crate::catalog::{EventType, Family};
use crate::condition::Conditions;
use crate::guardrails::Guardrails;
use crate::limits;
use crate::name::{ProjectName, RuleId};
use crate::poll::Tracker;
use crate::schedule::Schedule;
use crate::template::Template;
use crate::time::{Duration, Zone};

/// The runner of a rule that names none.
pub const DEFAULT_RUNNER: &str = "claude";

/// When something happens, run these actions.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Rule {
    /// Names the rule in commands and in its history. Saving the same id writes a new version.
    pub id: RuleId,
    /// What people see in lists.
    #[schemars(length(min = 1, max = limits::NAME_CHARS))]
    pub name: Option<String>,
    /// The project that its tasks and commands work in, or `auto` for the one that fits the event.
    pub project: Option<ProjectName>,
    /// The events that it listens to.
    pub trigger: Trigger,
    /// Conditions on the event's data. Every key must hold.
    #[serde(default)]
    pub when: Conditions,
    /// Steps that run in order, and stop at the first failure.
    #[schemars(length(min = 1, max = limits::ACTIONS))]
    pub actions: Vec<Step>,
    /// Skips an event whose key ran or was blocked a short while ago.
    pub dedupe: Option<Dedupe>,
    /// Waits for a burst of events to end, and runs on the last.
    pub debounce: Option<Debounce>,
    /// Blocks runs past a rate.
    pub throttle: Option<Throttle>,
    /// Runs during quiet hours too.
    #[serde(default)]
    pub ignore_quiet_hours: bool,
    /// What a blocked run does: `ask` in the Inbox, `wait` until the block lifts, or `drop`.
    #[serde(default)]
    pub when_blocked: WhenBlocked,
    /// Whose text may reach an agent or a command unasked: `members`, or `anyone`.
    #[serde(default)]
    pub trust: Trust,
    /// Which runs push: on `failure` or a block, on a `change` of outcome, `always` or `never`.
    #[serde(default)]
    pub notify: Notify,
    /// The key under `[runners]` in the settings that runs its agents. `claude` by default.
    #[schemars(length(min = 1, max = limits::NAME_CHARS))]
    pub runner: Option<String>,
    /// The model for its agents. By default the agent program chooses.
    #[schemars(length(min = 1, max = limits::NAME_CHARS))]
    pub model: Option<String>,
    /// How hard its agents think, as the agent program names it: `low`, `medium`, `high` …
    #[schemars(length(min = 1, max = limits::NAME_CHARS))]
    pub effort: Option<String>,
    /// Whether a task's last message lands in the Inbox.
    #[serde(default = "yes")]
    pub inbox_on_done: bool,
    /// The highest rung that it may use. By default the one that its steps need.
    pub autonomy: Option<Autonomy>,
    /// Limits on its agents' work.
    #[serde(default)]
    pub guardrails: Guardrails,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Trigger {
    /// The event type, like `issue.created`, `cron.tick` or `custom.deploy`.
    #[serde(rename = "type")]
    pub kind: String,
    /// For tickets: where they are. `github` by default.
    #[serde(default)]
    pub tracker: Tracker,
    /// For tickets: a query in the tracker's syntax. By default, assigned to me and not done.
    #[schemars(length(max = 1000))]
    pub query: Option<String>,
    /// For Slack: the bots whose messages are admitted, by id or by name. None by default.
    #[serde(default)]
    pub bots: Vec<String>,
    /// For `cron.tick`: five crontab fields, or words like `weekdays 09:00`.
    pub schedule: Option<Schedule>,
    /// For `cron.tick`: the schedule's zone. By default the one in the settings.
    pub timezone: Option<Zone>,
    /// For `cron.tick`: whether missed times become one late run.
    #[serde(default = "yes")]
    pub catch_up: bool,
    /// For the desk: after how many minutes it fires.
    #[schemars(range(min = 1))]
    pub minutes: Option<u32>,
    /// For `webhook`: the hook's name.
    #[schemars(extend("format" = "nightdesk-name"))]
    pub hook: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Dedupe {
    /// What makes two events the same. With an empty part it is no key.
    #[schemars(length(min = 1))]
    pub key: Template,
    /// How long a key is remembered.
    #[serde(rename = "for")]
    pub window: Duration,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Debounce {
    /// Separates bursts. With an empty part the event does not wait.
    pub key: Option<Template>,
    /// How long it must stay quiet.
    #[serde(rename = "for")]
    pub quiet: Duration,
    /// The longest wait from a burst's first event. Ten times `for` by default.
    pub max: Option<Duration>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Throttle {
    /// How many runs may start.
    #[schemars(range(min = 1))]
    pub max: u32,
    /// Within how long.
    pub per: Duration,
    /// Counts each value on its own.
    pub key: Option<Template>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WhenBlocked {
    #[default]
    Ask,
    Wait,
    Drop,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    #[default]
    Members,
    Anyone,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Notify {
    #[default]
    Failure,
    Change,
    Always,
    Never,
}

/// How far work may go without a person, lowest first.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Autonomy {
    Propose,
    Draft,
    Pr,
    Merge,
}

fn yes() -> bool {
    true
}

impl Rule {
    /// Reads a rule that passed checking when it was saved. It is not checked again, so that a
    /// later, stricter release still runs it.
    pub fn from_saved(document: &serde_json::Value) -> Result<Self, serde_json::Error> {
        let mut rule = Self::deserialize(document)?;
        let event_type = EventType::named(&rule.trigger.kind).map_err(serde::de::Error::custom)?;
        rule.when.bind(event_type);
        bind_steps(&mut rule.actions, event_type);
        Ok(rule)
    }

    /// Its name, or else its id.
    pub fn title(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.id)
    }

    pub fn runner(&self) -> &str {
        self.runner.as_deref().unwrap_or(DEFAULT_RUNNER)
    }

    /// Its steps and those that they propose.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.actions.iter().flat_map(|step| [step].into_iter().chain(step.action.proposed()))
    }

    pub fn starts_tasks(&self) -> bool {
        self.all_steps().any(|step| matches!(step.action, Action::TaskCreate(_)))
    }

    /// Whether a step of it starts an agent on its `runner`.
    pub fn needs_runner(&self) -> bool {
        self.all_steps()
            .any(|step| matches!(step.action, Action::TaskCreate(_) | Action::Playbook(_)))
    }

    /// Its `autonomy`, or else the rung that its steps need.
    pub fn rung(&self) -> Autonomy {
        let needed = self.all_steps().map(|step| step.action.rung()).max();
        self.autonomy.or(needed).unwrap_or(Autonomy::Propose)
    }

    /// How long an event can still change what the gate says of a later one.
    pub fn memory(&self) -> Duration {
        let windows = [
            self.dedupe.as_ref().map(|dedupe| dedupe.window),
            self.throttle.as_ref().map(|throttle| throttle.per),
            self.debounce.as_ref().map(Debounce::longest),
            (self.starts_tasks() || self.trigger.family() == Family::Ticket)
                .then_some(Duration::days(1)),
        ];
        windows.into_iter().flatten().max().unwrap_or_default()
    }

    pub(crate) fn says_me(&self) -> bool {
        self.when.says_me() || self.all_steps().any(|step| step.only_if.says_me())
    }
}

fn bind_steps(steps: &mut [Step], event_type: &EventType) {
    for step in steps {
        step.only_if.bind(event_type);
        if let Action::InboxPropose(proposal) = &mut step.action {
            bind_steps(&mut proposal.actions, event_type);
        }
    }
}

impl Trigger {
    /// Any event about a ticket of `tracker`.
    pub fn on_tickets(tracker: Tracker) -> Self {
        Self { tracker, ..Self::of_type("issue.created") }
    }

    /// With none of its keys set.
    pub(crate) fn of_type(kind: &str) -> Self {
        Self {
            kind: kind.into(),
            tracker: Tracker::default(),
            query: None,
            bots: Vec::new(),
            schedule: None,
            timezone: None,
            catch_up: true,
            minutes: None,
            hook: None,
        }
    }

    pub fn family(&self) -> Family {
        EventType::named(&self.kind).map_or(Family::Custom, |known| known.family)
    }

    /// The service whose events these are, where "me" has an id.
    pub fn service(&self) -> Option<&'static str> {
        match self.family() {
            Family::Ticket => Some(self.tracker.into()),
            Family::Slack => Some("slack"),
            _ => None,
        }
    }
}

impl Debounce {
    pub(crate) fn longest(&self) -> Duration {
        self.max.unwrap_or(self.quiet.times(10))
    }
}
