//! A rule's conditions, bound to places in the tree of paths.

use jsonpath_rust::parser::model::{JpQuery, Segment};
use serde_json::Value;

use super::paths::{Paths, Place};
use super::reading::{Found, Reading};
use crate::condition::{Clause, Conditions, Needs, Test};
use crate::operator::Operator;
use crate::selector::{Scope, Selector, unquoted};

/// Checks that must all hold.
pub(super) struct Checks(pub(super) Vec<Check>);

pub(super) enum Check {
    /// `place` has all that the key selects, and with a `refinement` maybe more.
    Values {
        place: Place,
        refinement: Option<Refinement>,
        operators: Vec<Operator>,
    },
    Group {
        needs: Needs,
        members: Vec<Checks>,
    },
}

/// A path that the pass can follow only as far as `from`. What lies there is parsed for the `rest`.
pub(super) struct Refinement {
    from: Place,
    rest: Selector,
}

impl Checks {
    pub(super) fn new(conditions: &Conditions, paths: &mut Paths) -> Self {
        let mut checks: Vec<_> =
            conditions.clauses().iter().map(|clause| Check::new(clause, paths)).collect();
        // Those that parse go last, where a cheaper failure spares them.
        checks.sort_by_key(|check| !matches!(check, Check::Values { refinement: None, .. }));
        Self(checks)
    }

    pub(super) fn hold(&self, reading: &Reading<'_>, me: Option<&str>) -> bool {
        self.0.iter().all(|check| check.holds(reading, me))
    }
}

impl Check {
    fn new(clause: &Clause, paths: &mut Paths) -> Self {
        match &clause.test {
            Test::Group { needs, members } => {
                let members = members.iter().map(|member| Checks::new(member, paths)).collect();
                Self::Group { needs: *needs, members }
            }
            Test::Values { selector, operators } => {
                let (place, refinement) = match selector {
                    Selector::Field(name) => (paths.add(&[Segment::name(name)]), None),
                    Selector::Path(path) => {
                        (paths.add(&path.segments), Refinement::new(path, &clause.key, paths))
                    }
                };
                Self::Values { place, refinement, operators: operators.clone() }
            }
        }
    }

    fn holds(&self, reading: &Reading<'_>, me: Option<&str>) -> bool {
        match self {
            Self::Values { place, refinement, operators } => {
                let selected: Vec<&Value> = match refinement {
                    None => reading.at(*place).map(Found::outline).collect(),
                    Some(Refinement { from, rest }) => reading
                        .at(*from)
                        .flat_map(|found| rest.select(Scope::of(found.whole())))
                        .collect(),
                };
                operators.iter().all(|operator| operator.holds(&selected, me))
            }
            Self::Group { needs, members } => {
                let mut results = members.iter().map(|member| member.hold(reading, me));
                match needs {
                    Needs::Any => results.any(|holds| holds),
                    Needs::All => results.all(|holds| holds),
                    Needs::None => !results.any(|holds| holds),
                }
            }
        }
    }
}

impl Refinement {
    fn new(path: &JpQuery, written: &str, paths: &mut Paths) -> Option<Self> {
        let exact = path.segments.iter().position(|segment| !Paths::follows_exactly(segment))?;
        // A filter that starts again from `$` needs the whole event.
        let looks_back = unquoted(written).any(|(offset, c)| c == '$' && offset > 0);
        // What `..` finds may lie within each other, and each would be parsed by itself.
        let apart =
            path.segments[..exact].iter().take_while(|one| !matches!(one, Segment::Descendant(_)));
        let (lead, rest) = path.segments.split_at(if looks_back { 0 } else { apart.count() });
        Some(Self { from: paths.add(lead), rest: Selector::Path(JpQuery::new(rest.to_vec())) })
    }
}
