//! What a model's draft may not hold.

use nightdesk_rules::action::Signal;
use nightdesk_rules::{ProjectName, Schedule};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::advice::document::one_line;

/// Takes out what only a person may grant and what does not exist, and says what that was.
pub(super) fn tame(rule: &mut Map<String, Value>, projects: &[ProjectName]) -> Vec<String> {
    let mut notes = Vec::new();
    take_grants(rule, &["autonomy", "trust", "guardrails", "ignore_quiet_hours"], &mut notes);
    if rule
        .get("project")
        .is_some_and(|name| name != "auto" && !is_known(name, projects, &mut notes))
    {
        rule.shift_remove("project");
    }
    let schedule = rule.get("trigger").and_then(|trigger| trigger["schedule"].as_str());
    if let Some(Err(invalid)) = schedule.map(str::parse::<Schedule>) {
        notes.push(format!("Its schedule could not be used ({invalid}), so it runs only by hand."));
        rule.insert("trigger".into(), json!({"type": "manual"}));
    }
    tame_steps(rule, projects, &mut notes);
    notes
}

fn tame_steps(holder: &mut Map<String, Value>, projects: &[ProjectName], notes: &mut Vec<String>) {
    let steps = holder.get_mut("actions").and_then(Value::as_array_mut).into_iter().flatten();
    for step in steps.filter_map(Value::as_object_mut) {
        take_grants(step, &["merge", "allow", "hosts", "min_confidence"], notes);
        if let Some(named) = step.get_mut("projects").and_then(Value::as_array_mut) {
            let had_some = !named.is_empty();
            named.retain(|name| is_known(name, projects, notes));
            if had_some && named.is_empty() {
                notes.push(
                    "With no project left, the playbook covers all: name those you mean.".into(),
                );
            }
        }
        if let Some(signals) = step.get_mut("signals").and_then(Value::as_array_mut) {
            signals.retain(|signal| {
                let exists = Signal::deserialize(signal).is_ok();
                notes.extend((!exists).then(|| {
                    format!(
                        "There is no signal {}, so it was left out.",
                        one_line(&signal.to_string(), 100)
                    )
                }));
                exists
            });
        }
        tame_steps(step, projects, notes);
    }
}

fn take_grants(keys: &mut Map<String, Value>, grants: &[&str], notes: &mut Vec<String>) {
    for (key, value) in grants.iter().filter_map(|key| Some((key, keys.shift_remove(*key)?))) {
        notes.push(format!(
            "It asked for `{key}` = {}, which only you can grant, so that was left out.",
            one_line(&value.to_string(), 100)
        ));
    }
}

fn is_known(name: &Value, projects: &[ProjectName], notes: &mut Vec<String>) -> bool {
    let is_known = projects.iter().any(|known| *name == **known);
    notes.extend((!is_known).then(|| {
        format!("There is no project {}, so it was left out.", one_line(&name.to_string(), 100))
    }));
    is_known
}
