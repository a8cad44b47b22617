//! The paths that rules mention, merged into one tree.

use foldhash::HashMap;
use jsonpath_rust::parser::model::{Segment, Selector as Step};

/// Where one path ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Place(usize);

impl Place {
    pub(super) const ROOT: Self = Self(0);
}

pub(super) struct Paths(Vec<Node>);

#[derive(Default)]
pub(super) struct Node {
    /// A path ends here.
    pub(super) wanted: bool,
    /// A path goes on from here.
    pub(super) leads_on: bool,
    names: HashMap<String, Place>,
    /// A bit for the length of each name, which rules out most keys without hashing them.
    name_lengths: u64,
    pub(super) indexes: HashMap<usize, Place>,
    /// `*`
    pub(super) wildcard: Option<Place>,
    /// `..`, which stands for this value and for all within it.
    pub(super) descent: Option<Place>,
    /// This node is another's `descent`.
    pub(super) descends: bool,
}

impl Node {
    pub(super) fn named(&self, key: &str) -> Option<&Place> {
        if self.name_lengths & length_bit(key) == 0 { None } else { self.names.get(key) }
    }
}

fn length_bit(name: &str) -> u64 {
    1 << (name.len() % 64)
}

impl Default for Paths {
    fn default() -> Self {
        Self(vec![Node::default()])
    }
}

impl std::ops::Index<Place> for Paths {
    type Output = Node;

    fn index(&self, place: Place) -> &Node {
        &self.0[place.0]
    }
}

impl Paths {
    /// Whether [`add`](Self::add) keeps this segment's meaning.
    pub(super) fn follows_exactly(segment: &Segment) -> bool {
        match segment {
            Segment::Selector(Step::Name(_) | Step::Wildcard | Step::Index(0..)) => true,
            Segment::Descendant(inner) => Self::follows_exactly(inner),
            _ => false,
        }
    }

    /// Adds a path. Filters, slices, unions and indexes from the end are widened to `*`.
    pub(super) fn add(&mut self, segments: &[Segment]) -> Place {
        let end = segments.iter().fold(Place::ROOT, |from, segment| self.extend(from, segment));
        self.0[end.0].wanted = true;
        end
    }

    fn extend(&mut self, from: Place, segment: &Segment) -> Place {
        let fresh = Place(self.0.len());
        let node = &mut self.0[from.0];
        node.leads_on = true;
        let next = *match segment {
            Segment::Descendant(_) => node.descent.get_or_insert(fresh),
            Segment::Selector(Step::Name(name)) => {
                node.name_lengths |= length_bit(name);
                node.names.entry(name.clone()).or_insert(fresh)
            }
            Segment::Selector(Step::Index(index @ 0..)) => {
                node.indexes.entry(usize::try_from(*index).unwrap_or(usize::MAX)).or_insert(fresh)
            }
            _ => node.wildcard.get_or_insert(fresh),
        };
        if next == fresh {
            self.0.push(Node::default());
        }
        let Segment::Descendant(inner) = segment else {
            return next;
        };
        self.0[next.0].descends = true;
        self.extend(next, inner)
    }
}
