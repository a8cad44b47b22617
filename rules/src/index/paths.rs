//! The paths that rules use, merged into one tree.

use foldhash::HashMap;
use jsonpath_rust::parser::model::{Segment, Selector as Step};

/// Identifies a path by the index of its last node in the tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct PathId(usize);

impl PathId {
    pub(super) const ROOT: Self = Self(0);
}

pub(super) struct Paths(Vec<Node>);

#[derive(Default)]
pub(super) struct Node {
    /// A path ends here.
    pub(super) is_path_end: bool,
    /// A path continues below this node.
    pub(super) has_children: bool,
    names: HashMap<String, PathId>,
    /// A bit for the length of each name, which rules out most keys without hashing them.
    name_lengths: u64,
    pub(super) indexes: HashMap<usize, PathId>,
    /// `*`
    pub(super) wildcard: Option<PathId>,
    /// `..`, which selects this value and all its descendants.
    pub(super) descent: Option<PathId>,
    /// This node is another node's `descent`.
    pub(super) is_descent: bool,
}

impl Node {
    pub(super) fn named(&self, key: &str) -> Option<&PathId> {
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

impl std::ops::Index<PathId> for Paths {
    type Output = Node;

    fn index(&self, path_id: PathId) -> &Node {
        &self.0[path_id.0]
    }
}

impl Paths {
    /// Whether [`add`](Self::add) represents this segment exactly, without widening it.
    pub(super) fn is_exact(segment: &Segment) -> bool {
        match segment {
            Segment::Selector(Step::Name(_) | Step::Wildcard | Step::Index(0..)) => true,
            Segment::Descendant(inner) => Self::is_exact(inner),
            _ => false,
        }
    }

    /// Adds a path. Filters, slices, unions and indexes from the end are widened to `*`.
    pub(super) fn add(&mut self, segments: &[Segment]) -> PathId {
        let end = segments.iter().fold(PathId::ROOT, |from, segment| self.extend(from, segment));
        self.0[end.0].is_path_end = true;
        end
    }

    fn extend(&mut self, from: PathId, segment: &Segment) -> PathId {
        let new_id = PathId(self.0.len());
        let node = &mut self.0[from.0];
        node.has_children = true;
        let next = *match segment {
            Segment::Descendant(_) => node.descent.get_or_insert(new_id),
            Segment::Selector(Step::Name(name)) => {
                node.name_lengths |= length_bit(name);
                node.names.entry(name.clone()).or_insert(new_id)
            }
            Segment::Selector(Step::Index(index @ 0..)) => {
                node.indexes.entry(usize::try_from(*index).unwrap_or(usize::MAX)).or_insert(new_id)
            }
            _ => node.wildcard.get_or_insert(new_id),
        };
        if next == new_id {
            self.0.push(Node::default());
        }
        let Segment::Descendant(inner) = segment else {
            return next;
        };
        self.0[next.0].is_descent = true;
        self.extend(next, inner)
    }
}
