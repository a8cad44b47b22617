//! The in-memory history that a replay uses in place of the database.

use std::collections::{BTreeMap, HashSet};
use std::convert::Infallible;

use crate::gate::{GateInput, History, LimitRecord, LimitRecordKind, OpenTaskQuery};
use crate::name::{ProjectName, RuleId};
use crate::policy::Policy;
use crate::preview::PreviewedStep;
use crate::rule::Rule;
use crate::time::Time;

#[derive(Default)]
pub(super) struct MemoryHistory {
    /// Oldest first.
    marks: BTreeMap<(RuleId, LimitRecordKind, String), Vec<Time>>,
    task_starts: Vec<Time>,
    open_keys: HashSet<(Option<ProjectName>, String)>,
    open_branches: HashSet<(Option<ProjectName>, String)>,
}

impl MemoryHistory {
    pub fn record_marks(&mut self, rule: &Rule, marks: Vec<LimitRecord>, now: Time) {
        for LimitRecord { kind, key, .. } in marks {
            self.marks.entry((rule.id.clone(), kind, key)).or_default().push(now);
        }
    }

    pub fn start_tasks(
        &mut self,
        GateInput { rule, data, now, .. }: GateInput<'_>,
        steps: &[PreviewedStep],
        policy: &Policy,
    ) {
        for previewed in steps.iter().filter(|step| !step.is_skipped) {
            let Some(task) = previewed.step.action.task() else { continue };
            let address = OpenTaskQuery::of(task, rule, data, policy);
            if !task.only_follow_up && self.has_open_task(&address) == Ok(false) {
                let OpenTaskQuery { project, key, branch } = address;
                self.task_starts.push(now);
                self.open_keys.extend(key.map(|key| (project.clone(), key)));
                self.open_branches.extend(branch.map(|branch| (project, branch)));
            }
        }
    }
}

impl History for MemoryHistory {
    type Error = Infallible;

    fn recorded_at(
        &self,
        rule: &RuleId,
        mark: &LimitRecord,
        nth: u32,
    ) -> Result<Option<Time>, Infallible> {
        let times = self.marks.get(&(rule.clone(), mark.kind, mark.key.clone()));
        Ok(times.and_then(|times| times.iter().rev().nth(nth.saturating_sub(1) as usize)).copied())
    }

    fn is_working(&self, _: &RuleId) -> Result<bool, Infallible> {
        Ok(false)
    }

    fn has_open_task(&self, address: &OpenTaskQuery) -> Result<bool, Infallible> {
        let contains = |open: &HashSet<_>, name: &Option<String>| {
            name.clone().is_some_and(|name| open.contains(&(address.project.clone(), name)))
        };
        Ok(contains(&self.open_keys, &address.key)
            || contains(&self.open_branches, &address.branch))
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
