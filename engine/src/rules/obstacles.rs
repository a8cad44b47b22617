//! Why a well-formed rule could not run here. Such a rule can be saved, but not switched on.

use nightdesk_connectors::check_query;
use nightdesk_rules::{
    ActionReference, EVENT_TYPES, EventType, Problem, Rule, Step, Tracker, action_reference,
};

use crate::actions::executor;
use crate::config::{Config, TRACKERS};

/// The part of the rule language that this version can run.
pub struct Language {
    pub event_types: Vec<&'static EventType>,
    pub trackers: Vec<Tracker>,
    pub actions: Vec<ActionReference>,
}

impl Language {
    pub fn runnable() -> Self {
        let mut actions = action_reference();
        actions.retain(|action| executor(&action.blank).is_some());
        Self { event_types: EVENT_TYPES.iter().collect(), trackers: TRACKERS.into(), actions }
    }
}

pub(super) fn obstacles(rule: &Rule, config: &Config) -> Vec<Problem> {
    let mut problems = Vec::from_iter(of_trigger(rule));

    if let Some(name) = rule.known_project() {
        problems.extend(config.project(name).err().map(|invalid| invalid.at("project")));
    }
    if let Some(hook) = &rule.trigger.hook {
        problems.extend(config.hook(hook).err().map(|invalid| invalid.at("trigger.hook")));
    }
    if rule.starts_tasks()
        && let Err(why) = crate::runners::named(config, rule.runner())
    {
        problems.push(Problem::new("runner", why.message, "or leave `runner` out"));
    }
    of_steps(&rule.actions, "actions", rule, config, &mut problems);
    problems
}

fn of_trigger(Rule { trigger, .. }: &Rule) -> Option<Problem> {
    let query = trigger.query.as_deref().filter(|query| !query.trim().is_empty())?;
    check_query(trigger.tracker, query).err().map(|invalid| invalid.at("trigger.query"))
}

fn of_steps(steps: &[Step], at: &str, rule: &Rule, config: &Config, problems: &mut Vec<Problem>) {
    for (position, Step { action, .. }) in steps.iter().enumerate() {
        let at = format!("{at}[{position}]");
        let problem = match executor(action) {
            Some(executor) => executor.obstacle(rule, config),
            None => {
                Some(unsupported("type", &format!("run `{}`", action.name()), "remove the step"))
            }
        };
        problems.extend(problem.map(|problem| problem.within(&at)));
        of_steps(action.proposed(), &format!("{at}.actions"), rule, config, problems);
    }
}

fn unsupported(at: &str, what: &str, fix: &str) -> Problem {
    Problem::new(at, format!("this version cannot {what}"), fix)
}
