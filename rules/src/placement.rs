//! Choosing the project of a rule that says `"project":"auto"`.

use std::sync::Arc;

use serde_json::Value;

use crate::catalog::{EventType, Family};
use crate::name::ProjectName;
use crate::policy::{Policy, ProjectPolicy};
use crate::poll::Tracker;
use crate::rule::{Rule, Trigger};
use crate::selector::Scope;

/// Where the deliveries of GitHub and GitLab name their repository.
const IN_DELIVERIES: [(Tracker, &str); 2] = [
    (Tracker::Github, "/body/repository/full_name"),
    (Tracker::Gitlab, "/body/project/path_with_namespace"),
];

impl Policy {
    /// `rule` as it applies to an event with this `data`: in the project that fits, if it leaves
    /// the choice to the event and there is one.
    pub fn place(&self, rule: &Arc<Rule>, data: &Value) -> Arc<Rule> {
        let fitting =
            if rule.is_unplaced() { self.projects_for(&rule.trigger, data) } else { Vec::new() };
        match fitting.as_slice() {
            [only] => rule.placed_in((*only).clone()),
            _ => rule.clone(),
        }
    }

    /// The projects that fit best. A `match` says more than a remote, which several may share.
    pub fn projects_for(&self, trigger: &Trigger, data: &Value) -> Vec<&ProjectName> {
        let me = trigger.service().and_then(|service| self.switches.me.get(service));
        let fit = |project: &ProjectPolicy| {
            (
                project.is_matched(trigger, data, me.map(String::as_str)),
                project.is_named(trigger, data),
            )
        };
        let fits: Vec<_> = self.projects.iter().map(|(name, one)| (name, fit(one))).collect();
        let best = fits.iter().map(|(_, fit)| *fit).max().filter(|best| *best != (false, false));
        fits.into_iter().filter(|(_, fit)| Some(*fit) == best).map(|(name, _)| name).collect()
    }
}

impl ProjectPolicy {
    /// Whether an event of `trigger` with this `data` is about this project.
    pub fn fits(&self, trigger: &Trigger, data: &Value, me: Option<&str>) -> bool {
        self.is_matched(trigger, data, me) || self.is_named(trigger, data)
    }

    fn is_matched(&self, trigger: &Trigger, data: &Value, me: Option<&str>) -> bool {
        let mut conditions = self.conditions.clone();
        EventType::named(&trigger.kind).into_iter().for_each(|known| conditions.bind(known));
        !conditions.is_empty()
            && (me.is_some() || !conditions.says_me())
            && conditions.hold(Scope::of(data), me)
    }

    fn is_named(&self, trigger: &Trigger, data: &Value) -> bool {
        let names = |(tracker, pointer): (Tracker, &str)| {
            let named = data.pointer(pointer).and_then(Value::as_str);
            named
                .zip(self.repositories.get(&tracker))
                .is_some_and(|(named, own)| named.eq_ignore_ascii_case(own))
        };
        match trigger.family() {
            Family::Ticket => names((trigger.tracker, "/issue_repo")),
            Family::Webhook => IN_DELIVERIES.into_iter().any(names),
            _ => false,
        }
    }
}

impl Rule {
    /// Whether it says `auto`, and no project has been chosen for it.
    pub fn is_unplaced(&self) -> bool {
        self.project.as_ref().is_some_and(ProjectName::is_auto)
    }

    /// Its project, unless that has yet to be chosen.
    pub fn known_project(&self) -> Option<&ProjectName> {
        self.project.as_ref().filter(|name| !name.is_auto())
    }

    pub fn placed_in(&self, project: ProjectName) -> Arc<Self> {
        Arc::new(Self { project: Some(project), ..self.clone() })
    }
}
