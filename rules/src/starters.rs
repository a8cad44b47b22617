//! Ready-made rules, fitted to a project and a tracker.

use std::collections::BTreeMap;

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
    "urgent-ticket-later",
    "red-check",
    "review-comment",
    "slack-thread",
    "slack-thread-replies",
    "slack-handover",
    "slack-handover-replies",
    "nightly-tests",
    "dependency-audit",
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
    /// The starters that finish its job, and are added with it.
    pub companions: Vec<String>,
}

/// What the starters are fitted to.
pub struct Fitting<'a> {
    pub project: &'a ProjectName,
    /// Where the tickets are.
    pub tracker: Tracker,
    /// The project's repository, on each tracker that its remote is on.
    pub repositories: &'a BTreeMap<Tracker, String>,
}

/// All that can work there. Only GitHub's checks can be watched.
pub fn starters(fitting: &Fitting<'_>) -> Result<Vec<Starter>, Problems> {
    let usable = FILES
        .iter()
        .filter(|(name, _)| *name != "red-check" || fitting.code_host() == Tracker::Github);
    let fitted = usable.map(|(name, text)| {
        let CheckedRule { rule, document } = fitting.fit(name, text)?;
        // A companion is named after the starter that it goes with.
        let companions = FILES.iter().map(|(other, _)| other.to_string());
        let companions =
            companions.filter(|other| other.starts_with(&format!("{name}-"))).collect();
        Ok(Starter {
            name: (*name).into(),
            rule: document,
            description: rule.describe(),
            companions,
        })
    });
    fitted.collect()
}

impl Fitting<'_> {
    fn fit(&self, name: &str, text: &str) -> Result<CheckedRule, Problems> {
        let mut document = json!({"id": name, "name": null, "project": null});
        for (key, value) in Syntax::Toml.parse(text)?.as_object().into_iter().flatten() {
            document[key] = value.clone();
        }
        let Ok(rule) = Rule::from_saved(&document) else { return check_rule(document) };
        if rule.all_steps().any(|step| step.action.needs_project()) {
            document["project"] = json!(self.project);
            if !self.project.is_auto() {
                document["id"] = format!("{name}-{}", self.project).into();
            }
        }
        if let Some(on_github) = &rule.trigger.query {
            document["trigger"]["tracker"] = json!(self.code_host());
            document["trigger"]["query"] = self.my_pull_requests(on_github).into();
        } else if rule.trigger.family() == Family::Ticket {
            document["trigger"]["tracker"] = json!(self.tracker);
        }
        check_rule(document)
    }

    /// Where the pull requests are.
    fn code_host(&self) -> Tracker {
        match self.tracker {
            Tracker::Github | Tracker::Gitlab => self.tracker,
            Tracker::Jira | Tracker::Linear => {
                self.repositories.keys().next().copied().unwrap_or(Tracker::Github)
            }
        }
    }

    /// The starters that have a query ask for my open pull requests, in GitHub's words.
    fn my_pull_requests(&self, on_github: &str) -> String {
        let host = self.code_host();
        let (query, within) = match host {
            Tracker::Gitlab => ("merge_requests?scope=created_by_me&state=opened", "&project="),
            _ => (on_github, " repo:"),
        };
        let scope = self.repositories.get(&host).map(|repository| format!("{within}{repository}"));
        format!("{query}{}", scope.unwrap_or_default())
    }
}
