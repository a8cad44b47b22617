//! What the open tasks mean for a run: where it belongs, and which of its steps will do nothing.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::{Case, History, TaskAddress};
use crate::action::{Action, Step};
use crate::name::ProjectName;
use crate::policy::Policy;
use crate::preview::preview;
use crate::rule::Rule;
use crate::selector::Scope;

/// `rule` in its project: the one that the event fits, or else the one with the open task that it
/// follows up.
pub fn place<H: History>(
    rule: &Arc<Rule>,
    data: &Value,
    policy: &Policy,
    past: &H,
) -> Result<Arc<Rule>, H::Error> {
    let rule = policy.place(rule, data);
    Ok(match projects_with_its_task(&rule, data, policy, past)?.as_slice() {
        [only] => rule.placed_in((*only).clone()),
        _ => rule,
    })
}

/// Where a rule that has yet to be placed would find a task to follow up.
fn projects_with_its_task<'p, H: History>(
    rule: &Rule,
    data: &Value,
    policy: &'p Policy,
    past: &H,
) -> Result<Vec<&'p ProjectName>, H::Error> {
    let mut found = Vec::new();
    if !rule.is_unplaced() || !rule.actions.iter().any(|step| is_task(&step.action)) {
        return Ok(found);
    }
    let mut candidates = policy.projects_for(&rule.trigger, data);
    if candidates.is_empty() {
        candidates.extend(policy.projects.keys());
    }
    for project in candidates {
        let rule = rule.placed_in(project.clone());
        for (_, step) in taken(&rule, &rule.actions, data, policy) {
            if let Action::TaskCreate(task) = &step.action
                && past.has_open_task(&TaskAddress::of(task, &rule, data, policy))?
            {
                found.push(project);
                break;
            }
        }
    }
    Ok(found)
}

/// What a run would do.
pub(super) struct Outlook {
    /// Less those that the event passes over, and follow-ups that have no task.
    pub actions: Vec<Action>,
    /// It came to follow up a task, and without one has nothing left to do.
    pub is_idle: bool,
}

impl Outlook {
    pub fn of<H: History>(case: Case<'_>, policy: &Policy, past: &H) -> Result<Self, H::Error> {
        let Case { rule, data, .. } = case;
        let mut steps = Cow::Borrowed(&rule.actions[..]);
        loop {
            let ahead = taken(rule, &steps, data, policy);
            // Only what the run reaches in this very commit is certain. While it waits for a step,
            // a task may open.
            let is_instant = |step: &Step| {
                step.gives.is_none()
                    && (step.action.is_quiet() || matches!(step.action, Action::Push(_)))
            };
            if let Some((position, step)) = ahead.iter().find(|(_, step)| !is_instant(step))
                && let Action::TaskCreate(task) = &step.action
                && task.only_follow_up
                && !past.has_open_task(&TaskAddress::of(task, rule, data, policy))?
                && projects_with_its_task(rule, data, policy, past)?.is_empty()
            {
                steps.to_mut().remove(*position);
                continue;
            }
            let is_idle = ahead.is_empty() && steps.len() < rule.actions.len();
            let actions = ahead.into_iter().map(|(_, step)| step.action).collect();
            return Ok(Self { actions, is_idle });
        }
    }
}

fn is_task(action: &Action) -> bool {
    matches!(action, Action::TaskCreate(_))
}

/// The steps that the event does not pass over, filled in, each with its position.
fn taken(rule: &Rule, steps: &[Step], data: &Value, policy: &Policy) -> Vec<(usize, Step)> {
    let previewed = preview(rule, steps, Scope::of(data), policy.switches.me(rule));
    let kept = previewed.into_iter().enumerate().filter(|(_, one)| !one.passed_over);
    kept.map(|(position, one)| (position, one.step)).collect()
}
