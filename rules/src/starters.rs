//! Ready-made rules, fitted to a project and a tracker.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::catalog::Family;
use crate::check::{CheckedRule, check_rule};
use crate::document::Syntax;
use crate::explain::Description;
use crate::name::ProjectName;
use crate::poll::Tracker;
use crate::problem::Problems;
use crate::rule::Rule;

macro_rules! files {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../starters/", $name, ".toml")))),+]
    };
}

const FILES: &[(&str, &str)] = files![
    "propose-ticket",
    "urgent-ticket",
    "red-check",
    "review-comment",
    "slack-thread",
    "slack-thread-replies",
    "slack-handover",
    "nightly-tests",
    "desk-walk",
    "desk-stretch",
];

#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Starter {
    pub name: String,
    /// Ready to be saved. Where it works in a project, its id ends with that project's name.
    #[schema(value_type = Object)]
    pub rule: Value,
    pub description: Description,
}

/// Those with a query of their own are for GitHub, whatever `tracker` is.
pub fn starters(project: &ProjectName, tracker: Tracker) -> Result<Vec<Starter>, Problems> {
    let fitted = FILES.iter().map(|(name, text)| {
        let CheckedRule { rule, document } = fit(name, text, project, tracker)?;
        Ok(Starter { name: (*name).into(), rule: document, description: rule.describe() })
    });
    fitted.collect()
}

fn fit(
    name: &str,
    text: &str,
    project: &ProjectName,
    tracker: Tracker,
) -> Result<CheckedRule, Problems> {
    let mut document = json!({"id": name, "name": null, "project": null});
    for (key, value) in Syntax::Toml.parse(text)?.as_object().into_iter().flatten() {
        document[key] = value.clone();
    }
    let Ok(rule) = Rule::from_saved(&document) else { return check_rule(document) };
    if rule.all_steps().any(|step| step.action.needs_project()) {
        document["project"] = json!(project);
        if !project.is_auto() {
            document["id"] = format!("{name}-{project}").into();
        }
    }
    if rule.trigger.family() == Family::Ticket && rule.trigger.query.is_none() {
        document["trigger"]["tracker"] = json!(tracker);
    }
    check_rule(document)
}
