//! What a replay remembers, in place of the database.

use std::collections::{BTreeMap, HashSet};
use std::convert::Infallible;

use crate::action::Action;
use crate::gate::{Case, History, Mark, MarkKind, TaskAddress};
use crate::name::{ProjectName, RuleId};
use crate::policy::Policy;
use crate::preview::PreviewedStep;
use crate::rule::Rule;
use crate::time::Time;

#[derive(Default)]
pub(super) struct Past {
    /// Oldest first.
    marks: BTreeMap<(RuleId, MarkKind, String), Vec<Time>>,
    task_starts: Vec<Time>,
    open_keys: HashSet<(Option<ProjectName>, String)>,
    open_branches: HashSet<(Option<ProjectName>, String)>,
}

impl Past {
    pub fn remember(&mut self, rule: &Rule, marks: Vec<Mark>, now: Time) {
        for Mark { kind, key, .. } in marks {
            self.marks.entry((rule.id.clone(), kind, key)).or_default().push(now);
        }
    }

    pub fn start_tasks(
        &mut self,
        Case { rule, data, now, .. }: Case<'_>,
        steps: &[PreviewedStep],
        policy: &Policy,
    ) {
        for previewed in steps.iter().filter(|step| !step.passed_over) {
            let Action::TaskCreate(task) = &previewed.step.action else { continue };
            let address = TaskAddress::of(task, rule, data, policy);
            if !task.only_follow_up && self.has_open_task(&address) == Ok(false) {
                let TaskAddress { project, key, branch } = address;
                self.task_starts.push(now);
                self.open_keys.extend(key.map(|key| (project.clone(), key)));
                self.open_branches.extend(branch.map(|branch| (project, branch)));
            }
        }
    }
}

impl History for Past {
    type Error = Infallible;

    fn marked_at(&self, rule: &RuleId, mark: &Mark, nth: u32) -> Result<Option<Time>, Infallible> {
        let made = self.marks.get(&(rule.clone(), mark.kind, mark.key.clone()));
        Ok(made.and_then(|times| times.iter().rev().nth(nth.saturating_sub(1) as usize)).copied())
    }

    fn is_working(&self, _: &RuleId) -> Result<bool, Infallible> {
        Ok(false)
    }

    fn has_open_task(&self, address: &TaskAddress) -> Result<bool, Infallible> {
        let among = |open: &HashSet<_>, name: &Option<String>| {
            name.clone().is_some_and(|name| open.contains(&(address.project.clone(), name)))
        };
        Ok(among(&self.open_keys, &address.key) || among(&self.open_branches, &address.branch))
    }

    fn tasks_since(&self, start: Time) -> Result<u32, Infallible> {
        let earlier = self.task_starts.partition_point(|started| *started < start);
        Ok(u32::try_from(self.task_starts.len() - earlier).unwrap_or(u32::MAX))
    }

    fn spent_since(&self, _: Time) -> Result<f64, Infallible> {
        Ok(0.0)
    }

    fn awaiting_review(&self) -> Result<u32, Infallible> {
        Ok(0)
    }
}
