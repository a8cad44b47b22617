//! What a list of steps would do with an event, as far as can be told before they run.

use serde_json::Value;

use crate::action::{Action, Step};
use crate::rule::Rule;
use crate::selector::{Given, Scope};
use crate::template::Variables;

/// A step with its templates filled in. A value that only the run will have stays `${name}`.
#[derive(Debug, Clone)]
pub struct PreviewedStep {
    pub step: Step,
    /// Its `if` fails on the event, whatever the steps before it give.
    pub passed_over: bool,
}

/// Previews `steps` of `rule`, which can already read what is `given`.
pub fn preview(
    rule: &Rule,
    steps: &[Step],
    scope: Scope<'_>,
    me: Option<&str>,
) -> Vec<PreviewedStep> {
    preview_within(rule, steps, scope, me, &mut { crate::limits::PREVIEW_BYTES })
}

fn preview_within(
    rule: &Rule,
    steps: &[Step],
    scope: Scope<'_>,
    me: Option<&str>,
    room: &mut usize,
) -> Vec<PreviewedStep> {
    let mut given: Given = scope.given.cloned().unwrap_or_default();
    let mut unknown: Vec<String> = Vec::new();
    let previewed = steps.iter().map(|step| {
        let scope = Scope { data: scope.data, given: Some(&given) };
        let passed_over = !step.only_if.mentions(&unknown) && !step.only_if.hold(scope, me);
        let mut rendered = step.rendered(rule.variables(scope), room);
        if let Action::InboxPropose(proposal) = &mut rendered.action {
            let proposed = preview_within(rule, &proposal.actions, scope, me, room);
            proposal.actions = proposed.into_iter().map(|inner| inner.step).collect();
        }
        for name in step.names_given().into_iter().filter(|_| !passed_over) {
            given.insert(name.clone(), format!("${{{name}}}").into());
            unknown.push(name);
        }
        PreviewedStep { step: rendered, passed_over }
    });
    previewed.collect()
}

impl Rule {
    pub fn variables<'a>(&'a self, scope: Scope<'a>) -> Variables<'a> {
        Variables { scope, rule: &self.id, project: self.known_project().map(|name| &**name) }
    }
}

impl PreviewedStep {
    /// The step as a rule would write it, with `"passed_over": true` if it is.
    pub(crate) fn to_json(&self) -> Value {
        let mut step = serde_json::to_value(&self.step).unwrap_or_default();
        drop_nulls(&mut step);
        if let Some(keys) = step.as_object_mut().filter(|_| self.passed_over) {
            keys.insert("passed_over".into(), true.into());
        }
        step
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(keys) => {
            keys.retain(|_, value| !value.is_null());
            keys.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}
