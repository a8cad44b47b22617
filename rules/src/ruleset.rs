//! The rules that are on, arranged so that an event finds its own quickly.

use std::sync::Arc;

use crate::bots;
use crate::catalog::Family;
use crate::event::Event;
use crate::index::{Entry, Index};
use crate::policy::Policy;
use crate::rule::Rule;

pub struct RuleSet {
    /// In the order of their ids, which is the order in which they are decided.
    rules: Vec<Arc<Rule>>,
    index: Index,
}

impl RuleSet {
    pub fn new(rules: impl IntoIterator<Item = Arc<Rule>>, policy: &Policy) -> Self {
        let can_fire = |rule: &Arc<Rule>| {
            rule.trigger.family() != Family::Manual
                && (policy.switches.me(rule).is_some() || !rule.says_me())
        };
        let mut rules: Vec<_> = rules.into_iter().filter(can_fire).collect();
        rules.sort_by(|left, right| left.id.cmp(&right.id));
        let index = Index::build(rules.iter().map(|rule| Entry {
            kind: &rule.trigger.kind,
            subject: Some(policy.subject(rule)),
            when: &rule.when,
            me: policy.switches.me(rule),
        }));
        Self { rules, index }
    }

    /// The rules whose trigger fits `event` and whose conditions hold.
    pub fn matching(&self, event: &Event) -> impl Iterator<Item = &Arc<Rule>> + use<'_> {
        let positions = self.index.matching(event);
        let of_bot =
            (!positions.is_empty() && bots::may_be_from_one(event)).then(|| event.data.parse());
        positions.into_iter().filter_map(|position| self.rules.get(position)).filter(move |rule| {
            of_bot.as_ref().is_none_or(|data| bots::turn_away(&rule.trigger, data).is_none())
        })
    }
}
