//! The `playbook` action, and the rule that one of its proposals runs under.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::action::Action;
use crate::condition::Conditions;
use crate::limits;
use crate::name::ProjectName;
use crate::poll::Tracker;
use crate::rule::{Autonomy, Rule, Trigger, Trust, WhenBlocked};
use crate::template::Template;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Playbook {
    /// The standing order. Give this or `template`.
    #[schemars(length(min = 1))]
    pub instructions: Option<Template>,
    /// Ready-made instructions, as the installed release words them.
    pub template: Option<Stock>,
    /// More instructions, which win over the first.
    pub extra: Option<Template>,
    /// The projects that it looks at. By default the rule's, or else all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub projects: Vec<ProjectName>,
    /// What is fetched for it beforehand.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 10))]
    pub signals: Vec<Signal>,
    /// A proposal with less confidence never starts by itself. 0.8 by default.
    #[schemars(range(min = 0, max = 1))]
    pub min_confidence: Option<f64>,
    /// How many tool calls it may make. 60 by default.
    #[schemars(range(min = 1, max = 1000))]
    pub max_turns: Option<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schemars(extend("title" = "a signal"))]
pub enum Signal {
    /// The tickets that a query finds.
    Tickets {
        /// By default `github` for a query, and without one, all that are connected.
        tracker: Option<Tracker>,
        /// In the tracker's syntax. By default, assigned to me and not done.
        #[schemars(length(min = 1, max = 1000))]
        query: Option<String>,
    },
    /// The open pull requests that ask for my review.
    ReviewRequests,
    /// My open pull requests, with their checks and new comments.
    MyPullRequests,
    /// What an earlier step gave.
    Output {
        /// That step's `gives`.
        #[schemars(length(min = 1, max = limits::NAME_CHARS))]
        name: String,
    },
    /// Each branch of its projects, with the evidence that it is merged.
    Branches,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Stock {
    StandupDigest,
    MorningTriage,
    EasyTickets,
    PullRequestShepherd,
    NightlyRegression,
    BranchCleanUp,
    DependencyWatch,
}

impl Playbook {
    pub(crate) fn describe(&self) -> String {
        let projects = crate::problem::quoted(self.projects.iter().map(|name| &**name));
        let signals: Vec<_> = self.signals.iter().map(Signal::describe).collect();
        let details = [
            (!self.projects.is_empty()).then(|| format!(" on {projects}")),
            self.template.map(|stock| format!(" with the template `{stock}`")),
            (!signals.is_empty()).then(|| format!(", given {}", signals.join(" and "))),
            self.max_turns.map(|most| format!(", in {most} tool calls at most")),
            self.min_confidence.map(|least| format!(", taking a confidence of {least} as enough")),
        ];
        let details: String = details.into_iter().flatten().collect();
        format!("have a read-only agent propose and report{details}")
    }
}

impl Signal {
    fn describe(&self) -> String {
        match self {
            Self::Tickets { tracker, query } => {
                let tracker = tracker.map(|tracker| format!(" on {tracker}")).unwrap_or_default();
                match query {
                    Some(query) => format!("the tickets `{query}`{tracker}"),
                    None => format!("your tickets{tracker}"),
                }
            }
            Self::ReviewRequests => "the reviews asked of you".into(),
            Self::MyPullRequests => "your pull requests".into(),
            Self::Output { name } => format!("the result `{name}`"),
            Self::Branches => "the branches".into(),
        }
    }
}

impl Rule {
    pub(crate) fn has_playbook(&self) -> bool {
        self.all_steps().any(|step| matches!(step.action, Action::Playbook(_)))
    }

    /// Whatever its other steps need, a playbook only proposes unless its rule says more.
    pub fn playbook_rung(&self) -> Autonomy {
        self.autonomy.unwrap_or(Autonomy::Propose)
    }

    /// The rule that one of its model's proposals runs under, at `rung`. It has this one's runner
    /// and guardrails, and takes `title`, `prompt`, `ticket` and `on_branch` from its event.
    pub fn for_proposal(&self, project: ProjectName, rung: Autonomy) -> Arc<Self> {
        let task = json!({
            "type": "task.create", "title": "${title}", "prompt": "${prompt}",
            "dedupe_key": "${ticket}", "branch": "${on_branch}",
        });
        let publish = json!({"type": "pr.open", "merge": rung == Autonomy::Merge});
        let steps = [task].into_iter().chain((rung >= Autonomy::Pr).then_some(publish));
        Arc::new(Self {
            project: Some(project),
            trigger: Trigger::of_type("manual"),
            when: Conditions::default(),
            actions: steps.filter_map(|step| serde_json::from_value(step).ok()).collect(),
            dedupe: None,
            debounce: None,
            throttle: None,
            when_blocked: WhenBlocked::Ask,
            trust: Trust::Members,
            autonomy: Some(rung),
            ..self.clone()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proposal_goes_as_far_as_its_rung() {
        let rule = json!({"id": "r", "trigger": {"type": "manual"}, "actions": []});
        let rule = Rule::from_saved(&rule).unwrap();
        let needs = |rung| {
            let steps = rule.for_proposal("app".parse().unwrap(), rung).actions.clone();
            steps.iter().map(|step| step.action.rung()).collect::<Vec<_>>()
        };
        use Autonomy::*;
        let expected = [&[Draft][..], &[Draft], &[Draft, Pr], &[Draft, Merge]];
        assert_eq!([Propose, Draft, Pr, Merge].map(needs), expected);
    }
}
