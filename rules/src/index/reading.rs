//! One pass over an event's text that notes what lies at each path, and decodes it only on demand.

use std::cell::OnceCell;
use std::ops::Range;

use foldhash::HashMap;
use serde_json::{Map, Value};

use super::cursor::Cursor;
use super::paths::{Node, Paths, Place};

/// Where `serde_json` gives up, so no accepted event is deeper.
const DEEPEST: usize = 128;

/// What one event has at the ends of the paths, ordered by place.
pub(super) struct Reading<'a>(Vec<Found<'a>>);

pub(super) struct Found<'a> {
    pub(super) place: Place,
    json: &'a str,
    outline: OnceCell<Value>,
    whole: OnceCell<Box<Value>>,
}

impl<'a> Reading<'a> {
    pub(super) fn of(json: &'a str, paths: &Paths) -> Self {
        let root = &paths[Place::ROOT];
        if !root.wanted && !root.leads_on {
            return Self(Vec::new());
        }
        let mut pass = Pass {
            paths,
            cursor: Cursor::new(json),
            places: Vec::with_capacity(16),
            found: Vec::with_capacity(16),
        };
        pass.reach(Place::ROOT, 0);
        pass.read_value(0, 0);
        let mut found: Vec<_> = pass.found.into_iter().flatten().collect();
        found.sort_unstable_by_key(|(place, _)| *place);
        let undecoded =
            |(place, json)| Found { place, json, outline: OnceCell::new(), whole: OnceCell::new() };
        Self(found.into_iter().map(undecoded).collect())
    }

    pub(super) fn at(&self, place: Place) -> impl Iterator<Item = &Found<'a>> {
        let first = self.0.partition_point(|found| found.place < place);
        self.0[first..].iter().take_while(move |found| found.place == place)
    }

    /// A group for each place that has something.
    pub(super) fn by_place(&self) -> impl Iterator<Item = (Place, &[Found<'a>])> {
        self.0.chunk_by(|left, right| left.place == right.place).map(|all| (all[0].place, all))
    }
}

impl Found<'_> {
    /// As much of the value as an operator can see: objects, and lists within lists, are empty.
    pub(super) fn outline(&self) -> &Value {
        self.outline.get_or_init(|| {
            if !self.json.starts_with('[') {
                return emptied(self.json);
            }
            let mut cursor = Cursor::new(self.json);
            cursor.enter();
            std::iter::from_fn(|| cursor.has_more().then(|| emptied(cursor.value()))).collect()
        })
    }

    pub(super) fn whole(&self) -> &Value {
        self.whole.get_or_init(|| serde_json::from_str(self.json).unwrap_or_default())
    }
}

fn emptied(json: &str) -> Value {
    match json.as_bytes().first() {
        Some(b'{') => Value::Object(Map::new()),
        Some(b'[') => Value::Array(Vec::new()),
        _ => serde_json::from_str(json).unwrap_or_default(),
    }
}

struct Pass<'a, 'p> {
    paths: &'p Paths,
    cursor: Cursor<'a>,
    /// A stack with a run of places for each value being read: all those that lead to it.
    places: Vec<Place>,
    /// `None` where a repeated key has replaced the value.
    found: Vec<Option<(Place, &'a str)>>,
}

impl<'p> Pass<'_, 'p> {
    /// Reads the next value, whose run of places begins at `first`, and pops that run.
    fn read_value(&mut self, first: usize, depth: usize) {
        let run = first..self.places.len();
        let leads_on = self.places[first..].iter().any(|&place| self.paths[place].leads_on);
        let start = self.cursor.start_of_next();
        match self.cursor.peek() {
            Some(b'{') if leads_on && depth < DEEPEST => self.read_object(run, depth + 1),
            Some(b'[') if leads_on && depth < DEEPEST => self.read_list(run, depth + 1),
            _ => self.cursor.skip(),
        }
        let json = self.cursor.since(start);
        let wanted = self.places.drain(first..).filter(|&place| self.paths[place].wanted);
        self.found.extend(wanted.map(|place| Some((place, json))));
    }

    fn read_object(&mut self, run: Range<usize>, depth: usize) {
        let mut found_under = HashMap::default();
        self.cursor.enter();
        while self.cursor.has_more() {
            let key = self.cursor.key();
            if !self.step(run.clone(), |node| node.named(&key)) {
                self.cursor.skip();
                continue;
            }
            let before = self.found.len();
            self.read_value(run.end, depth);
            // Of two equal keys the last counts, as it does in a parsed value.
            let replaced = match before..self.found.len() {
                nothing if nothing.is_empty() => found_under.remove(&key),
                added => found_under.insert(key, added),
            };
            self.found[replaced.unwrap_or_default()].fill(None);
        }
    }

    fn read_list(&mut self, run: Range<usize>, depth: usize) {
        let mut index = 0;
        self.cursor.enter();
        while self.cursor.has_more() {
            if self.step(run.clone(), |node| node.indexes.get(&index)) {
                self.read_value(run.end, depth);
            } else {
                self.cursor.skip();
            }
            index += 1;
        }
    }

    /// Pushes the run of places for one member of the value at `run`. Returns whether there is any.
    fn step(&mut self, run: Range<usize>, named: impl Fn(&'p Node) -> Option<&'p Place>) -> bool {
        for position in run.clone() {
            let place = self.places[position];
            let node = &self.paths[place];
            if let Some(&next) = named(node) {
                self.reach(next, run.end);
            }
            if let Some(next) = node.wildcard {
                self.reach(next, run.end);
            }
            if node.descends {
                self.reach(place, run.end);
            }
        }
        self.places.len() > run.end
    }

    fn reach(&mut self, place: Place, first: usize) {
        for place in [place].into_iter().chain(self.paths[place].descent) {
            if !self.places[first..].contains(&place) {
                self.places.push(place);
            }
        }
    }
}
