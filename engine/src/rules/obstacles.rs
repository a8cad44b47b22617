//! Why a well-formed rule could not run here. Such a rule can be saved, but not switched on.

use nightdesk_connectors::{check_query, supports};
use nightdesk_rules::{Family, Problem, Rule, Step};

use crate::actions::executor;
use crate::config::Config;

pub(super) fn obstacles(rule: &Rule, config: &Config) -> Vec<Problem> {
    let mut problems = Vec::from_iter(of_trigger(rule));
    if rule.guardrails.is_some() {
        problems.push(unsupported("guardrails", "enforce guardrails", "remove them"));
    }
    if let Some(name) = &rule.project {
        if name.is_auto() {
            problems.push(unsupported("project", "choose a project by itself", "name one"));
        } else if rule.all_steps().any(|step| step.action.needs_project()) {
            problems.extend(config.project(name).err().map(|invalid| invalid.at("project")));
        }
    }
    if rule.starts_tasks()
        && let Err(why) = crate::tasks::runner(config, rule.runner())
    {
        problems.push(Problem::new("runner", why.message, "or leave `runner` out"));
    }
    of_steps(&rule.actions, "actions", rule, config, &mut problems);
    problems
}

fn of_trigger(rule: &Rule) -> Option<Problem> {
    let trigger = &rule.trigger;
    match trigger.family() {
        Family::Cron | Family::Custom | Family::Manual => None,
        Family::Ticket if !supports(trigger.tracker) => Some(unsupported(
            "trigger.tracker",
            &format!("poll {}", trigger.tracker),
            "use `github`",
        )),
        Family::Ticket if trigger.kind != "issue.commented" => {
            let query = trigger.query.as_deref().filter(|query| !query.trim().is_empty())?;
            check_query(trigger.tracker, query).err().map(|invalid| invalid.at("trigger.query"))
        }
        Family::Ticket | Family::Slack | Family::Desk | Family::Webhook => {
            let what = format!("receive `{}` events", trigger.kind);
            Some(unsupported("trigger.type", &what, "use another trigger"))
        }
    }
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
