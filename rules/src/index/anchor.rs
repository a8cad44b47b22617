//! Chooses what each rule is filed under.

use std::cmp::Ordering;

use foldhash::HashMap;

use super::IndexedRule;
use super::check::{Check, Checks};
use super::paths::Place;
use crate::condition::Needs;
use crate::operator::{Literal, Number, Operator, fold};

/// Something that an event can have, and that can be looked up.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Anchor {
    pub(super) place: Place,
    pub(super) key: Key,
}

/// What some value must be like. Text is folded.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Text(String),
    Scalar(Scalar),
    Prefix(String),
    Suffix(String),
    Part(String),
    AtLeast(Rank),
    AtMost(Rank),
    Exists,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Scalar {
    Bool(bool),
    Whole(i128),
    Other(Rank),
}

/// A number's position among all `f64`. Rounding keeps the order, but can make two numbers equal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Rank(i64);

impl From<Number> for Rank {
    fn from(number: Number) -> Self {
        let float = number.approximate();
        let size = float.abs().to_bits().cast_signed();
        Self(if float < 0.0 { -size } else { size })
    }
}

impl From<Number> for Scalar {
    fn from(number: Number) -> Self {
        match number {
            Number::Whole(whole) => Self::Whole(whole),
            Number::Other(_) => Self::Other(number.into()),
        }
    }
}

impl Key {
    /// A guess at how often an event has it, where 1 is how often it has one given text.
    fn likelihood(&self) -> usize {
        match self {
            Self::Scalar(Scalar::Bool(_)) | Self::AtLeast(_) | Self::AtMost(_) => 100,
            Self::Text(_) | Self::Scalar(_) => 1,
            Self::Prefix(text) | Self::Suffix(text) => 2 + (64 >> text.len().min(7)),
            Self::Part(text) => 4 + (128 >> text.len().min(8)),
            Self::Exists => 200,
        }
    }
}

/// For each of `members`, anchors of which an event needs one, or `None` if it has none.
///
/// Where there is a choice, it avoids what many rules test alike: an event that has such a
/// value would make all of them candidates.
pub(super) fn choose(
    rules: &[IndexedRule],
    members: &[usize],
) -> Vec<(usize, Option<Vec<Anchor>>)> {
    let mut sharing = HashMap::<Anchor, usize>::default();
    for rule in members.iter().map(|&member| &rules[member]) {
        count(&rule.checks, rule.me.as_deref(), &mut sharing);
    }
    let cost = |anchor: &Anchor| {
        anchor.key.likelihood() * sharing.get(&crowd(anchor.clone())).unwrap_or(&1)
    };
    let anchors = |rule: &IndexedRule| cheapest(&rule.checks, rule.me.as_deref(), &cost);
    members.iter().map(|&member| (member, anchors(&rules[member]))).collect()
}

fn count(checks: &Checks, me: Option<&str>, sharing: &mut HashMap<Anchor, usize>) {
    for check in &checks.0 {
        match check {
            Check::Group { members, .. } => members.iter().for_each(|m| count(m, me, sharing)),
            Check::Values { place, operators, .. } => {
                let anchors = operators.iter().filter_map(|operator| needed(*place, operator, me));
                anchors.flatten().for_each(|one| *sharing.entry(crowd(one)).or_default() += 1);
            }
        }
    }
}

/// What an anchor is counted under. One number passes many bounds, so those count as one.
fn crowd(anchor: Anchor) -> Anchor {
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
            Check::Values { place, operators, .. } => {
                choices.extend(operators.iter().filter_map(|one| needed(*place, one, me)));
            }
            Check::Group { needs, members } => {
                let each = members.iter().map(|member| cheapest(member, me, cost));
                match needs {
                    Needs::All => choices.extend(each.flatten()),
                    Needs::Any => {
                        choices.extend(each.collect::<Option<Vec<_>>>().map(|all| all.concat()))
                    }
                    Needs::None => {}
                }
            }
        }
    }
    choices.into_iter().min_by_key(|anchors| anchors.iter().map(cost).sum::<usize>())
}

/// Anchors of which an event needs one for `operator` to hold.
fn needed(place: Place, operator: &Operator, me: Option<&str>) -> Option<Vec<Anchor>> {
    let equal = |literal: &Literal| match literal {
        Literal::Text(text) => Some(Key::Text(text.clone())),
        Literal::Number(number) => Some(Key::Scalar((*number).into())),
        Literal::Bool(flag) => Some(Key::Scalar(Scalar::Bool(*flag))),
        Literal::Me => me.map(|me| Key::Text(fold(me).into_owned())),
    };
    let keys = match operator {
        Operator::NotIn(_) | Operator::Exists(false) => return None,
        Operator::In(literals) => literals.iter().filter_map(equal).collect(),
        // A list's equal element has the text as a part, too.
        Operator::Contains(Literal::Text(part)) => vec![Key::Part(part.clone())],
        Operator::Contains(literal) => equal(literal).into_iter().collect(),
        Operator::Prefix(start) => vec![Key::Prefix(start.clone())],
        Operator::Suffix(end) => vec![Key::Suffix(end.clone())],
        Operator::Compare { bound, side: Ordering::Less, .. } => vec![Key::AtMost((*bound).into())],
        Operator::Compare { bound, .. } => vec![Key::AtLeast((*bound).into())],
        Operator::Matches(_) | Operator::Exists(true) => vec![Key::Exists],
    };
    Some(keys.into_iter().map(|key| Anchor { place, key }).collect())
}
