//! Why a well-formed rule could not run here. Such a rule can be saved, but not switched on.

use nightdesk_connectors::check_query;
use nightdesk_rules::{Problem, Problems, Rule, Step};

use crate::actions::executor;
use crate::error::{Error, Result};
use crate::live::Live;

pub(super) fn obstacles(rule: &Rule, live: &Live) -> Vec<Problem> {
    let config = &live.config;
    let mut problems = Vec::from_iter(of_trigger(rule));

    if let Some(name) = rule.known_project() {
        problems.extend(config.project(name).err().map(|invalid| invalid.at("project")));
    }
    if let Some(hook) = &rule.trigger.hook {
        problems.extend(config.hook(hook).err().map(|invalid| invalid.at("trigger.hook")));
    }
    if rule.needs_runner()
        && let Err(why) = crate::runners::named(config, rule.runner())
    {
        problems.push(Problem::new("runner", why.message, "or leave `runner` out"));
    }
    of_steps(&rule.actions, "actions", rule, live, &mut problems);
    problems
}

pub(super) fn check_runnable(rule: &Rule, live: &Live) -> Result<()> {
    let obstacles = obstacles(rule, live);
    if obstacles.is_empty() { Ok(()) } else { Err(Error::NotRunnable(Problems(obstacles))) }
}

fn of_trigger(Rule { trigger, .. }: &Rule) -> Option<Problem> {
    let query = trigger.query.as_deref().filter(|query| !query.trim().is_empty())?;
    check_query(trigger.tracker, query).err().map(|invalid| invalid.at("trigger.query"))
}

fn of_steps(steps: &[Step], at: &str, rule: &Rule, live: &Live, problems: &mut Vec<Problem>) {
    for (position, Step { action, .. }) in steps.iter().enumerate() {
        let at = format!("{at}[{position}]");
        let problem = match executor(live, rule, action) {
            Some(executor) => executor.obstacle(action, rule, &live.config),
            None => {
                let message = format!("this version cannot run `{}`", action.name());
                Some(Problem::new("type", message, "remove the step"))
            }
        };
        problems.extend(problem.map(|problem| problem.within(&at)));
        of_steps(action.proposed(), &format!("{at}.actions"), rule, live, problems);
    }
}
