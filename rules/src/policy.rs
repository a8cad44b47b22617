//! The part of the settings that decisions depend on.

use std::collections::{BTreeMap, BTreeSet};

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::action::Action;
use crate::catalog::Family;
use crate::condition::Conditions;
use crate::event::Event;
use crate::guardrails::{Bounds, Guardrails, PLAYBOOK_MINUTES};
use crate::name::ProjectName;
use crate::outcome::{Reason, Why};
use crate::poll::{Poll, Query, Tracker};
use crate::rule::{Autonomy, Rule};
use crate::time::{DailyHours, Duration};

#[derive(Debug, Clone)]
pub struct Policy {
    pub switches: Switches,
    pub zone: TimeZone,
    /// Zero is no limit, here and in `review_limit`.
    pub tasks_per_day: u32,
    pub review_limit: u32,
    /// What agents may cost in a day. Zero is no limit.
    pub daily_budget_usd: f64,
    pub quiet_hours: Option<DailyHours>,
    pub autonomy: Autonomy,
    pub projects: BTreeMap<ProjectName, ProjectPolicy>,
}

/// All that the gate reads before a rule's conditions. It is stored with each revision, so that a
/// skip can be worked out again later.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switches {
    /// The master switch is off.
    pub paused: bool,
    pub paused_runners: BTreeSet<String>,
    /// The person's id at each service that it is known for.
    pub me: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default)]
pub struct ProjectPolicy {
    pub autonomy: Option<Autonomy>,
    /// Those of the settings and of the repository.
    pub guardrails: Vec<Guardrails>,
    /// The ids of rules that its repository holds to `propose`.
    pub barred_rules: BTreeSet<String>,
    /// The project's repository on each tracker that its remote is on.
    pub repositories: BTreeMap<Tracker, String>,
    /// Its `match`: the events that belong to it.
    pub conditions: Conditions,
}

impl Switches {
    pub fn me(&self, rule: &Rule) -> Option<&str> {
        self.me.get(rule.trigger.service()?).map(String::as_str)
    }
}

impl Policy {
    pub(crate) fn project(&self, rule: &Rule) -> Option<&ProjectPolicy> {
        self.projects.get(rule.project.as_ref()?)
    }

    /// The highest rung that a run of `rule` may use.
    pub fn allowed_rung(&self, rule: &Rule) -> Autonomy {
        let project = self.project(rule).and_then(|project| project.autonomy);
        let barred = self.bars(rule).then_some(Autonomy::Propose);
        rule.autonomy.into_iter().chain(project).chain(barred).fold(self.autonomy, Ord::min)
    }

    fn bars(&self, rule: &Rule) -> bool {
        self.project(rule).is_some_and(|project| project.barred_rules.contains(&*rule.id))
    }

    /// Why `rule` may not take `action`, if that needs a higher rung.
    pub fn above_its_rung(&self, rule: &Rule, action: &Action) -> Option<Why> {
        let (name, needs, allowed) = (action.name(), action.rung(), self.allowed_rung(rule));
        (needs > allowed).then(|| {
            let message = match self.bars(rule) {
                true => "the project's .nightdesk.toml bars this rule".to_owned(),
                false => {
                    format!("`{name}` needs the autonomy `{needs}`, and `{allowed}` is allowed")
                }
            };
            Why::new(Reason::Autonomy, message)
        })
    }

    pub fn bounds(&self, rule: &Rule) -> Bounds {
        rule.guardrails.within(self.project(rule).map_or(&[][..], |project| &project.guardrails))
    }

    /// How long the agent of one of the rule's playbooks may work.
    pub fn playbook_time(&self, rule: &Rule) -> Duration {
        let own = rule.guardrails.max_run_minutes.unwrap_or(PLAYBOOK_MINUTES);
        self.bounds(rule).working_time.min(Duration::minutes(own))
    }

    /// Why no more unattended work may start, if `spent` today has used the budget up.
    pub fn over_budget(&self, spent: f64) -> Option<Why> {
        let budget = self.daily_budget_usd;
        (budget > 0.0 && spent >= budget).then(|| {
            Why::new(
                Reason::Budget,
                format!(
                    "agents have cost about ${spent:.2} today, and the daily budget is ${budget}"
                ),
            )
        })
    }

    /// The quiet hours, if they block `rule`.
    pub fn quiet_hours_of(&self, rule: &Rule) -> Option<DailyHours> {
        let exempt =
            rule.ignore_quiet_hours || rule.actions.iter().all(|step| step.action.is_quiet());
        self.quiet_hours.filter(|_| !exempt)
    }

    /// The query that a ticket rule listens to.
    pub fn poll(&self, rule: &Rule) -> Option<Poll> {
        if rule.trigger.family() != Family::Ticket {
            return None;
        }
        let tracker = rule.trigger.tracker;
        let query = match rule.trigger.query.as_deref().map(str::trim) {
            None | Some("") => {
                let repository = self.project(rule).and_then(|p| p.repositories.get(&tracker));
                Query::Mine { repository: repository.cloned() }
            }
            Some(written) => Query::Written(written.to_owned()),
        };
        Some(Poll { tracker, query })
    }

    /// The `subject` of events that belong to this rule: its poll, its hook or else its id.
    pub fn subject(&self, rule: &Rule) -> String {
        let poll = self.poll(rule).map(|poll| poll.to_string());
        poll.or_else(|| rule.trigger.hook.clone()).unwrap_or_else(|| rule.id.to_string())
    }

    pub fn zone_of<'a>(&'a self, rule: &'a Rule) -> &'a TimeZone {
        rule.trigger.timezone.as_ref().map_or(&self.zone, |zone| &zone.0)
    }
}

/// Whether the trigger of `rule`, whose events have this `subject`, fits `event`.
pub fn trigger_fits(rule: &Rule, subject: &str, event: &Event) -> bool {
    if rule.trigger.kind != event.kind {
        false
    } else if event.is_run_now() {
        event.subject.as_deref() == Some(&*rule.id)
    } else {
        rule.trigger.family() != Family::Manual
            && event.subject.as_deref().is_none_or(|named| named == subject)
    }
}
