//! Rules filed under their anchors, for an event's values to look up.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::HashMap;
use serde_json::Value;

use super::anchor::{Anchor, Key, Rank, Scalar};
use super::paths::Place;
use super::reading::{Found, Reading};
use crate::operator::{Number, fold};
use crate::selector::values;

pub(super) struct Candidates {
    tables: HashMap<Place, Box<Table>>,
    unanchored: Vec<usize>,
}

impl Candidates {
    pub(super) fn new(rules: Vec<(usize, Option<Vec<Anchor>>)>) -> Self {
        let mut unanchored = Vec::new();
        let mut by_place = HashMap::<Place, HashMap<Key, Vec<usize>>>::default();
        for (rule, anchors) in rules {
            unanchored.extend(anchors.is_none().then_some(rule));
            for Anchor { place, key } in anchors.into_iter().flatten() {
                by_place.entry(place).or_default().entry(key).or_default().push(rule);
            }
        }
        let tables = by_place.into_iter().map(|(place, keys)| (place, Box::new(Table::new(keys))));
        Self { tables: tables.collect(), unanchored }
    }

    /// Adds every rule that may hold, some perhaps more than once.
    pub(super) fn collect(&self, reading: &Reading<'_>, rules: &mut Vec<usize>) {
        rules.extend(&self.unanchored);
        for (place, found) in reading.by_place() {
            if let Some(table) = self.tables.get(&place) {
                table.collect(found, rules);
            }
        }
    }
}

/// Which of a table's lists of rules.
type Shelf = usize;

/// The rules that are anchored at one place.
#[derive(Default)]
struct Table {
    shelves: Vec<Vec<usize>>,
    texts: HashMap<String, Shelf>,
    scalars: HashMap<Scalar, Shelf>,
    prefixes: Affixes,
    suffixes: Affixes,
    /// The shelves are in the order of the automaton's patterns.
    parts: Option<(AhoCorasick, Vec<Shelf>)>,
    at_least: BTreeMap<Rank, Shelf>,
    at_most: BTreeMap<Rank, Shelf>,
    exists: Vec<Shelf>,
}

impl Table {
    fn new(keys: HashMap<Key, Vec<usize>>) -> Self {
        let mut table = Self::default();
        let mut parts = Vec::new();
        for (shelf, (key, rules)) in keys.into_iter().enumerate() {
            table.shelves.push(rules);
            match key {
                Key::Text(text) => _ = table.texts.insert(text, shelf),
                Key::Scalar(scalar) => _ = table.scalars.insert(scalar, shelf),
                Key::Prefix(start) => table.prefixes.insert(start, shelf),
                Key::Suffix(end) => table.suffixes.insert(end, shelf),
                Key::Part(part) if !part.is_empty() => parts.push((part, shelf)),
                Key::AtLeast(bound) => _ = table.at_least.insert(bound, shelf),
                Key::AtMost(bound) => _ = table.at_most.insert(bound, shelf),
                Key::Part(_) | Key::Exists => table.exists.push(shelf),
            }
        }
        if !parts.is_empty() {
            let (parts, shelves): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
            // The default for few patterns is a DFA, whose size is a large multiple of theirs.
            match AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(parts) {
                Ok(automaton) => table.parts = Some((automaton, shelves)),
                Err(_too_large) => table.exists.extend(shelves),
            }
        }
        table
    }

    fn collect(&self, found: &[Found<'_>], rules: &mut Vec<usize>) {
        let selected: Vec<&Value> = found.iter().map(Found::outline).collect();
        // A set, so that a value which an event repeats a million times adds its rules once.
        let mut shelves = BTreeSet::<Shelf>::new();
        let mut extremes: Option<(Rank, Rank)> = None;
        for value in values(&selected) {
            shelves.extend(&self.exists);
            match value {
                Value::String(text) => self.look_up_text(&fold(text), &mut shelves),
                Value::Bool(flag) => shelves.extend(self.scalars.get(&Scalar::Bool(*flag))),
                Value::Number(number) => {
                    let number = Number::from(number);
                    shelves.extend(self.scalars.get(&number.into()));
                    let rank = Rank::from(number);
                    let (least, most) = extremes.unwrap_or((rank, rank));
                    extremes = Some((least.min(rank), most.max(rank)));
                }
                _ => {}
            }
        }
        if let Some((least, most)) = extremes {
            let passed = self.at_least.range(..=most).chain(self.at_most.range(least..));
            shelves.extend(passed.map(|(_, shelf)| shelf));
        }
        rules.extend(shelves.into_iter().flat_map(|shelf| &self.shelves[shelf]));
    }

    fn look_up_text(&self, text: &str, shelves: &mut BTreeSet<Shelf>) {
        shelves.extend(self.texts.get(text));
        shelves.extend(self.prefixes.look_up(text, |length| text.get(..length)));
        shelves.extend(self.suffixes.look_up(text, |length| text.get(text.len() - length..)));
        if let Some((automaton, of_pattern)) = &self.parts {
            shelves
                .extend(automaton.find_overlapping_iter(text).map(|hit| of_pattern[hit.pattern()]));
        }
    }
}

/// Beginnings or ends of text. It takes one look-up for each length in use.
#[derive(Default)]
struct Affixes {
    lengths: BTreeSet<usize>,
    shelves: HashMap<String, Shelf>,
}

impl Affixes {
    fn insert(&mut self, affix: String, shelf: Shelf) {
        self.lengths.insert(affix.len());
        self.shelves.insert(affix, shelf);
    }

    fn look_up<'a>(
        &self,
        text: &str,
        cut: impl Fn(usize) -> Option<&'a str>,
    ) -> impl Iterator<Item = &Shelf> {
        self.lengths.range(..=text.len()).filter_map(move |&length| self.shelves.get(cut(length)?))
    }
}
