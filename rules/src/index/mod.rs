//! Finds the rules that an event matches, at a cost that does not grow with those that cannot.
//!
//! The paths that a type's rules mention form one tree ([`paths`]), and one pass over an event's
//! text notes what lies at each ([`reading`]). Every rule is filed under a test that it cannot hold
//! without ([`anchor`]), so the event's values look up a few candidates ([`candidates`]). Only
//! those are checked, with the plain evaluator's operators ([`check`]).

mod anchor;
mod candidates;
mod check;
mod cursor;
mod paths;
mod reading;
#[cfg(test)]
mod tests;

use foldhash::HashMap;

use self::candidates::Candidates;
use self::check::Checks;
use self::paths::Paths;
use self::reading::Reading;
use crate::condition::Conditions;
use crate::event::Event;

/// What the index needs to know of one rule.
pub(crate) struct Entry<'a> {
    /// The event type.
    pub(crate) kind: &'a str,
    pub(crate) subject: Option<String>,
    pub(crate) when: &'a Conditions,
    pub(crate) me: Option<&'a str>,
}

pub(crate) struct Index {
    by_kind: HashMap<String, KindIndex>,
}

impl Index {
    pub(crate) fn build<'a>(entries: impl IntoIterator<Item = Entry<'a>>) -> Self {
        let mut by_kind = HashMap::<_, Vec<_>>::default();
        for (position, entry) in entries.into_iter().enumerate() {
            by_kind.entry(entry.kind).or_default().push((position, entry));
        }
        let by_kind = by_kind.into_iter();
        Self { by_kind: by_kind.map(|(kind, all)| (kind.into(), KindIndex::build(all))).collect() }
    }

    /// The ascending positions of the entries that fit `event` and whose conditions hold.
    pub(crate) fn matching(&self, event: &Event) -> Vec<usize> {
        let Some(index) = self.by_kind.get(&event.kind) else {
            return Vec::new();
        };
        let reading = Reading::of(event.data.json(), &index.paths);
        let candidates = index.candidates(event.subject.as_deref(), &reading);
        candidates
            .into_iter()
            .map(|candidate| &index.rules[candidate])
            .filter(|rule| rule.checks.hold(&reading, rule.me.as_deref()))
            .map(|rule| rule.position)
            .collect()
    }
}

/// The rules of one event type.
struct KindIndex {
    paths: Paths,
    rules: Vec<IndexedRule>,
    without_subject: Candidates,
    by_subject: HashMap<String, Candidates>,
    /// All of `by_subject` together, for events that name no subject.
    with_subject: Candidates,
}

struct IndexedRule {
    position: usize,
    checks: Checks,
    me: Option<String>,
}

impl KindIndex {
    fn build(entries: Vec<(usize, Entry<'_>)>) -> Self {
        let mut paths = Paths::default();
        let mut rules = Vec::with_capacity(entries.len());
        let (mut without_subject, mut with_subject) = (Vec::new(), Vec::new());
        let mut by_subject = HashMap::<_, Vec<_>>::default();
        for (position, Entry { subject, when, me, .. }) in entries {
            if let Some(subject) = subject {
                by_subject.entry(subject).or_default().push(rules.len());
                with_subject.push(rules.len());
            } else {
                without_subject.push(rules.len());
            }
            let checks = Checks::new(when, &mut paths);
            rules.push(IndexedRule { position, checks, me: me.map(str::to_owned) });
        }
        let file = |members: Vec<usize>| Candidates::new(anchor::choose(&rules, &members));
        // Many subjects are one rule's own id, and tables for each of those would only cost memory.
        let by_subject = by_subject.into_iter().map(|(subject, members)| match members[..] {
            [only] => (subject, Candidates::new(vec![(only, None)])),
            _ => (subject, file(members)),
        });
        Self {
            without_subject: file(without_subject),
            with_subject: file(with_subject),
            by_subject: by_subject.collect(),
            paths,
            rules,
        }
    }

    /// The ascending indexes into `rules` of those that may hold.
    fn candidates(&self, subject: Option<&str>, reading: &Reading<'_>) -> Vec<usize> {
        let with_subject = match subject {
            Some(subject) => self.by_subject.get(subject),
            None => Some(&self.with_subject),
        };
        let mut found = Vec::new();
        for candidates in with_subject.into_iter().chain([&self.without_subject]) {
            candidates.collect(reading, &mut found);
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
