//! Chooses each rule's anchors: the values under which the index stores the rule.

use std::cmp::Ordering;

use foldhash::HashMap;

use super::IndexedRule;
use super::check::{Check, Checks};
use super::paths::PathId;
use crate::condition::GroupKind;
use crate::operator::{Literal, Number, Operator, fold_case};

/// A value at a path, which the index can look up.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Anchor {
    pub(super) path_id: PathId,
    pub(super) key: Key,
}

/// The test that a value must pass. Text is case-folded.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Text(String),
    Scalar(Scalar),
    Prefix(String),
    Suffix(String),
    Substring(String),
    AtLeast(Rank),
    AtMost(Rank),
    Exists,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Scalar {
    Bool(bool),
    Integer(i128),
    Float(Rank),
}

/// A number's position in the order of all `f64`. Rounding preserves order, but can make two
/// numbers equal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Rank(i64);

impl From<Number> for Rank {
    fn from(number: Number) -> Self {
        let float = number.to_f64();
        let size = float.abs().to_bits().cast_signed();
        Self(if float < 0.0 { -size } else { size })
    }
}

impl From<Number> for Scalar {
    fn from(number: Number) -> Self {
        match number {
            Number::Integer(integer) => Self::Integer(integer),
            Number::Float(_) => Self::Float(number.into()),
        }
    }
}

impl Key {
    /// An estimate of how often an event passes this test, relative to an exact text match.
    fn likelihood(&self) -> usize {
        match self {
            Self::Scalar(Scalar::Bool(_)) | Self::AtLeast(_) | Self::AtMost(_) => 100,
            Self::Text(_) | Self::Scalar(_) => 1,
            Self::Prefix(text) | Self::Suffix(text) => 2 + (64 >> text.len().min(7)),
            Self::Substring(text) => 4 + (128 >> text.len().min(8)),
            Self::Exists => 200,
        }
    }
}

/// Returns the anchors of each rule in `members`. An event must have at least one of a rule's
/// anchors to match it. `None` means that the rule has no anchor, and is always a candidate.
///
/// Anchors that many rules share are avoided, because an event with such a value would make all of
/// those rules candidates.
pub(super) fn choose(
    rules: &[IndexedRule],
    members: &[usize],
) -> Vec<(usize, Option<Vec<Anchor>>)> {
    let mut usage = HashMap::<Anchor, usize>::default();
    for rule in members.iter().map(|&member| &rules[member]) {
        count_usage(&rule.checks, rule.me.as_deref(), &mut usage);
    }
    let cost = |anchor: &Anchor| {
        anchor.key.likelihood() * usage.get(&usage_key(anchor.clone())).unwrap_or(&1)
    };
    let anchors = |rule: &IndexedRule| cheapest(&rule.checks, rule.me.as_deref(), &cost);
    members.iter().map(|&member| (member, anchors(&rules[member]))).collect()
}

fn count_usage(checks: &Checks, me: Option<&str>, usage: &mut HashMap<Anchor, usize>) {
    for check in &checks.0 {
        match check {
            Check::Group { members, .. } => {
                for member in members {
                    count_usage(member, me, usage);
                }
            }
            Check::Values { path_id, operators, .. } => {
                let anchors =
                    operators.iter().filter_map(|operator| anchors_of(*path_id, operator, me));
                for anchor in anchors.flatten() {
                    *usage.entry(usage_key(anchor)).or_default() += 1;
                }
            }
        }
    }
}

/// The key under which an anchor's uses are counted. All numeric bounds on a path share a key,
/// because one number can satisfy many of them.
fn usage_key(anchor: Anchor) -> Anchor {
    match anchor.key {
        Key::AtLeast(_) | Key::AtMost(_) => Anchor { key: Key::Exists, ..anchor },
        _ => anchor,
    }
}

fn cheapest(
    checks: &Checks,
    me: Option<&str>,
    cost: &impl Fn(&Anchor) -> usize,
) -> Option<Vec<Anchor>> {
    let mut choices = Vec::new();
    for check in &checks.0 {
        match check {
            Check::Values { path_id, operators, .. } => {
                choices.extend(
                    operators.iter().filter_map(|operator| anchors_of(*path_id, operator, me)),
                );
            }
            Check::Group { kind, members } => {
                let per_member = members.iter().map(|member| cheapest(member, me, cost));
                match kind {
                    GroupKind::All => choices.extend(per_member.flatten()),
                    GroupKind::Any => choices
                        .extend(per_member.collect::<Option<Vec<_>>>().map(|all| all.concat())),
                    GroupKind::None => {}
                }
            }
        }
    }
    choices.into_iter().min_by_key(|anchors| anchors.iter().map(cost).sum::<usize>())
}

/// The anchors of `operator`. An event must have at least one of them to match.
fn anchors_of(path_id: PathId, operator: &Operator, me: Option<&str>) -> Option<Vec<Anchor>> {
    let equal = |literal: &Literal| match literal {
        Literal::Text(text) => Some(Key::Text(text.clone())),
        Literal::Number(number) => Some(Key::Scalar((*number).into())),
        Literal::Bool(flag) => Some(Key::Scalar(Scalar::Bool(*flag))),
        Literal::Me => me.map(|me| Key::Text(fold_case(me).into_owned())),
    };
    let keys = match operator {
        Operator::NotIn(_) | Operator::Exists(false) => return None,
        Operator::In(literals) => literals.iter().filter_map(equal).collect(),
        // This also covers lists, because an element that equals the text also contains it.
        Operator::Contains(Literal::Text(substring)) => vec![Key::Substring(substring.clone())],
        Operator::Contains(literal) => equal(literal).into_iter().collect(),
        Operator::Prefix(start) => vec![Key::Prefix(start.clone())],
        Operator::Suffix(end) => vec![Key::Suffix(end.clone())],
        Operator::Compare { bound, ordering: Ordering::Less, .. } => {
            vec![Key::AtMost((*bound).into())]
        }
        Operator::Compare { bound, .. } => vec![Key::AtLeast((*bound).into())],
        Operator::Matches(_) | Operator::Exists(true) => vec![Key::Exists],
    };
    Some(keys.into_iter().map(|key| Anchor { path_id, key }).collect())
}
