//! Removing what a model's draft of a rule may not contain.

use nightdesk_rules::action::Signal;
use nightdesk_rules::{ProjectName, Schedule};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::advice::text::one_line;

/// Keys that grant permissions, which only the user may set.
const RULE_GRANTS: [&str; 4] = ["autonomy", "trust", "guardrails", "ignore_quiet_hours"];
const STEP_GRANTS: [&str; 4] = ["merge", "allow", "hosts", "min_confidence"];

/// Removes grants, and projects, signals and schedules that are not valid. Returns a note for the
/// user on each removal.
pub(super) fn sanitize_rule(
    rule: &mut Map<String, Value>,
    projects: &[ProjectName],
) -> Vec<String> {
    let mut notes = Vec::new();
    remove_grants(rule, &RULE_GRANTS, &mut notes);
    if rule
        .get("project")
        .is_some_and(|name| name != "auto" && !keep_project(name, projects, &mut notes))
    {
        rule.shift_remove("project");
    }
    let schedule = rule.get("trigger").and_then(|trigger| trigger["schedule"].as_str());
    if let Some(Err(invalid)) = schedule.map(str::parse::<Schedule>) {
        notes
            .push(format!("Its schedule could not be used ({invalid}), so it only runs manually."));
        rule.insert("trigger".into(), json!({"type": "manual"}));
    }
    sanitize_steps(rule, projects, &mut notes);
    notes
}

/// `parent` is a rule, or a step that has `actions` of its own.
fn sanitize_steps(
    parent: &mut Map<String, Value>,
    projects: &[ProjectName],
    notes: &mut Vec<String>,
) {
    let Some(steps) = parent.get_mut("actions").and_then(Value::as_array_mut) else { return };
    for step in steps.iter_mut().filter_map(Value::as_object_mut) {
        remove_grants(step, &STEP_GRANTS, notes);
        if let Some(names) = step.get_mut("projects").and_then(Value::as_array_mut)
            && !names.is_empty()
        {
            names.retain(|name| keep_project(name, projects, notes));
            if names.is_empty() {
                let note = "No project is left, so the playbook covers all projects. \
                            Name the ones you want.";
                notes.push(note.into());
            }
        }
        if let Some(signals) = step.get_mut("signals").and_then(Value::as_array_mut) {
            signals.retain(|signal| keep_signal(signal, notes));
        }
        sanitize_steps(step, projects, notes);
    }
}

fn remove_grants(keys: &mut Map<String, Value>, grants: &[&str], notes: &mut Vec<String>) {
    for key in grants {
        if let Some(value) = keys.shift_remove(*key) {
            let value = quote(&value);
            notes.push(format!(
                "It asked for `{key}` = {value}, which only you can grant, so that was left out."
            ));
        }
    }
}

fn keep_project(name: &Value, projects: &[ProjectName], notes: &mut Vec<String>) -> bool {
    let exists = projects.iter().any(|known| *name == **known);
    if !exists {
        notes.push(format!("There is no project {}, so it was left out.", quote(name)));
    }
    exists
}

fn keep_signal(signal: &Value, notes: &mut Vec<String>) -> bool {
    let exists = Signal::deserialize(signal).is_ok();
    if !exists {
        notes.push(format!("There is no signal {}, so it was left out.", quote(signal)));
    }
    exists
}

fn quote(value: &Value) -> String {
    one_line(&value.to_string(), 100)
}
