//! Follows a JSONPath, and takes each value once.
//!
//! The library's own walk keeps every way to a value, each with its path as text, and on a deep
//! event those fill the memory. It is left with single steps and comparisons.

use std::ptr;

use foldhash::HashSet;
use jsonpath_rust::parser::model::{Filter, FilterAtom, JpQuery, Segment, Selector as Step};
use jsonpath_rust::query::state::State;
use jsonpath_rust::query::{JsonPathEvalContext, Query, QueryRef};
use serde_json::Value;

pub(super) fn select<'a>(path: &JpQuery, root: &'a Value) -> Vec<&'a Value> {
    let mut walk = Walk { root, context: JsonPathEvalContext::default() };
    path.segments.iter().fold(vec![root], |from, segment| walk.follow(segment, &from))
}

struct Walk<'a> {
    root: &'a Value,
    context: JsonPathEvalContext,
}

impl<'a> Walk<'a> {
    fn follow(&mut self, segment: &Segment, from: &[&'a Value]) -> Vec<&'a Value> {
        let steps = match segment {
            Segment::Descendant(inner) => return self.follow(inner, &with_descendants(from)),
            Segment::Selector(step) => std::slice::from_ref(step),
            Segment::Selectors(steps) => steps,
        };
        let (mut found, mut seen) = (Vec::new(), HashSet::default());
        for node in from {
            for step in steps {
                let reached = self.take(step, node).into_iter();
                found.extend(reached.filter(|&value| seen.insert(ptr::from_ref(value))));
            }
        }
        found
    }

    fn take(&mut self, step: &Step, node: &'a Value) -> Vec<&'a Value> {
        if let Step::Filter(filter) = step {
            return children(node).filter(|child| self.holds(filter, child)).collect();
        }
        let alone = JpQuery::new(vec![Segment::Selector(step.clone())]);
        let reached = alone.execute_with_context(node, &mut self.context).unwrap_or_default();
        reached.into_iter().map(QueryRef::val).collect()
    }

    fn holds(&mut self, filter: &Filter, node: &Value) -> bool {
        match filter {
            Filter::Or(any) => any.iter().any(|filter| self.holds(filter, node)),
            Filter::And(all) => all.iter().all(|filter| self.holds(filter, node)),
            Filter::Atom(FilterAtom::Filter { expr, not }) => self.holds(expr, node) != *not,
            Filter::Atom(test) => {
                let at_node = State::data(self.root, State::root(node).data);
                test.process_with_context(at_node, &mut self.context).ok_val() == Some(true.into())
            }
        }
    }
}

fn children(node: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    let members = node.as_object().into_iter().flat_map(|object| object.values());
    members.chain(node.as_array().into_iter().flatten())
}

/// The objects and lists at or within `nodes`, each before those that it holds.
fn with_descendants<'a>(nodes: &[&'a Value]) -> Vec<&'a Value> {
    let (mut found, mut seen) = (Vec::new(), HashSet::default());
    let mut ahead: Vec<_> = nodes.iter().rev().copied().collect();
    while let Some(node) = ahead.pop() {
        if (node.is_object() || node.is_array()) && seen.insert(ptr::from_ref(node)) {
            found.push(node);
            ahead.extend(children(node).rev());
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use jsonpath_rust::parser::parse_json_path;
    use serde_json::json;

    use super::*;

    fn selected(path: &str, root: &Value) -> Value {
        select(&parse_json_path(path).unwrap(), root).into_iter().cloned().collect()
    }

    #[test]
    fn it_finds_what_the_library_does() {
        let jobs =
            json!([{"n": 1, "s": "ok", "t": [1, 2]}, {"n": 2, "s": "no", "t": []}, {"n": 3}]);
        let root = json!({"jobs": jobs, "want": 2, "o'k": {"n": 9}});
        let paths = r#"$ ; $..n ; $.*.* ; $["o'k"].n ; $.jobs[-1] ; $.jobs[::-2].n ; $['want','jobs']
            ; $.jobs[?@.t] ; $.jobs[?!@.s] ; $..[?@.n == $.want].s ; $.jobs[?length(@.t) > 1]
            ; $.jobs[?!(@.n == 1 || @.n == 3) && match(@.s, 'n.')] ; $.jobs[?count(@.*) == 1]"#;
        for path in paths.split(';').map(str::trim) {
            let theirs = jsonpath_rust::query::js_path_vals(path, &root).unwrap();
            assert!(!theirs.is_empty(), "{path}");
            assert_eq!(selected(path, &root), json!(theirs), "{path}");
        }
        assert_eq!(selected("$.jobs[?@.t[?@ > 1]].n", &root), json!([1]));
    }

    #[test]
    fn many_ways_to_a_value_give_it_once() {
        let deep = (0..100).fold(json!([7]), |inner, _| json!({"a": inner}));
        assert_eq!(selected("$..*..*..*..*..*[0]", &deep), json!([7]));
        assert_eq!(selected(&format!("${}..[0]", "[*,*]".repeat(90)), &deep), json!([7]));
    }
}
