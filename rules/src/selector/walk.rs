//! Evaluates a JSONPath, and returns each value only once.
//!
//! The library's evaluator keeps every route to a value, each with its path as text, which exhausts
//! memory on a deeply nested event. So the library evaluates only single steps and regex functions.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ptr;

use foldhash::HashSet;
use jsonpath_rust::parser::model::{
    Comparable, Comparison, Filter, FilterAtom, FnArg, JpQuery, Literal, Segment, Selector as Step,
    SingularQuery, SingularQuerySegment, Test, TestFunction,
};
use jsonpath_rust::query::state::State;
use jsonpath_rust::query::{JsonPathEvalContext, Query, QueryRef};
use serde_json::Value;

use crate::operator::Number;

pub(super) fn select<'a>(path: &JpQuery, root: &'a Value) -> Vec<&'a Value> {
    Evaluator { root, context: JsonPathEvalContext::default() }.apply_path(&path.segments, root)
}

/// What a filter compares. `None` is the RFC's "Nothing", which equals only itself.
type Operand<'a> = Option<Cow<'a, Value>>;

struct Evaluator<'a> {
    root: &'a Value,
    context: JsonPathEvalContext,
}

impl<'a> Evaluator<'a> {
    fn apply_path(&mut self, segments: &[Segment], start: &'a Value) -> Vec<&'a Value> {
        segments.iter().fold(vec![start], |from, segment| self.apply_segment(segment, &from))
    }

    fn apply_segment(&mut self, segment: &Segment, from: &[&'a Value]) -> Vec<&'a Value> {
        let steps = match segment {
            Segment::Descendant(inner) => {
                return self.apply_segment(inner, &with_descendants(from));
            }
            Segment::Selector(step) => std::slice::from_ref(step),
            Segment::Selectors(steps) => steps,
        };
        let mut found = Vec::new();
        let mut seen = HashSet::default();
        for node in from {
            for step in steps {
                let reached = self.apply_step(step, node).into_iter();
                found.extend(reached.filter(|&value| seen.insert(ptr::from_ref(value))));
            }
        }
        found
    }

    fn apply_step(&mut self, step: &Step, node: &'a Value) -> Vec<&'a Value> {
        if let Step::Filter(filter) = step {
            return children(node).filter(|child| self.matches_filter(filter, child)).collect();
        }
        let single_step = JpQuery::new(vec![Segment::Selector(step.clone())]);
        let reached = single_step.execute_with_context(node, &mut self.context).unwrap_or_default();
        reached.into_iter().map(QueryRef::val).collect()
    }

    fn matches_filter(&mut self, filter: &Filter, node: &'a Value) -> bool {
        match filter {
            Filter::Or(any) => any.iter().any(|filter| self.matches_filter(filter, node)),
            Filter::And(all) => all.iter().all(|filter| self.matches_filter(filter, node)),
            Filter::Atom(FilterAtom::Filter { expr, not }) => {
                self.matches_filter(expr, node) != *not
            }
            Filter::Atom(FilterAtom::Test { expr, not }) => self.matches_test(expr, node) != *not,
            Filter::Atom(FilterAtom::Comparison(comparison)) => {
                let (left, right) = comparison.vals();
                compare(comparison, self.side(left, node), self.side(right, node))
            }
        }
    }

    fn matches_test(&mut self, test: &Test, node: &'a Value) -> bool {
        let Test::Function(function) = test else { return !self.nodes(test, node).is_empty() };
        let (constructor, text, pattern): (fn(_, _) -> _, _, _) = match &**function {
            TestFunction::Match(text, pattern) => (TestFunction::Match, text, pattern),
            TestFunction::Search(text, pattern) => (TestFunction::Search, text, pattern),
            _ => return false,
        };
        let Some(text) = self.argument(text, node) else { return false };
        let on_current_node =
            constructor(FnArg::Test(Test::RelQuery(Vec::new()).into()), pattern.clone());
        let result = on_current_node.process_with_context(State::root(&*text), &mut self.context);
        result.ok_val() == Some(true.into())
    }

    fn nodes(&mut self, query: &Test, node: &'a Value) -> Vec<&'a Value> {
        match query {
            Test::RelQuery(segments) => self.apply_path(segments, node),
            Test::AbsQuery(path) => self.apply_path(&path.segments, self.root),
            Test::Function(_) => Vec::new(),
        }
    }

    fn side(&mut self, side: &Comparable, node: &'a Value) -> Operand<'a> {
        let (start, steps) = match side {
            Comparable::Literal(source) => return literal(source),
            Comparable::Function(function) => return self.call(function, node),
            Comparable::SingularQuery(SingularQuery::Current(steps)) => (node, steps),
            Comparable::SingularQuery(SingularQuery::Root(steps)) => (self.root, steps),
        };
        let reached = steps.iter().try_fold(start, |from, step| match step {
            SingularQuerySegment::Name(name) => from.get(name),
            SingularQuerySegment::Index(index) => self.apply_step(&Step::Index(*index), from).pop(),
        });
        reached.map(Cow::Borrowed)
    }

    fn argument(&mut self, argument: &FnArg, node: &'a Value) -> Operand<'a> {
        match argument {
            FnArg::Literal(source) => literal(source),
            FnArg::Test(test) => match &**test {
                Test::Function(function) => self.call(function, node),
                query => match self.nodes(query, node)[..] {
                    [only] => Some(Cow::Borrowed(only)),
                    _ => None,
                },
            },
            FnArg::Filter(_) => None,
        }
    }

    fn call(&mut self, function: &TestFunction, node: &'a Value) -> Operand<'a> {
        let number = match function {
            TestFunction::Value(query) => return self.argument(query, node),
            TestFunction::Count(FnArg::Test(query)) => self.nodes(query, node).len(),
            TestFunction::Length(argument) => match &*self.argument(argument, node)? {
                Value::String(text) => text.chars().count(),
                Value::Array(items) => items.len(),
                Value::Object(members) => members.len(),
                _ => return None,
            },
            _ => return None,
        };
        Some(Cow::Owned(number.into()))
    }
}

fn literal(source: &Literal) -> Operand<'static> {
    Some(Cow::Owned(match source {
        Literal::Int(integer) => (*integer).into(),
        Literal::Float(other) => (*other).into(),
        Literal::String(text) => text.as_str().into(),
        Literal::Bool(flag) => (*flag).into(),
        Literal::Null => Value::Null,
    }))
}

fn compare(comparison: &Comparison, left: Operand<'_>, right: Operand<'_>) -> bool {
    let order = match (left.as_deref(), right.as_deref()) {
        (Some(Value::Number(left)), Some(Value::Number(right))) => {
            Number::from(left).compare(right.into())
        }
        (Some(Value::String(left)), Some(Value::String(right))) => Some(left.cmp(right)),
        (left, right) => (left == right).then_some(Ordering::Equal),
    };
    match comparison {
        Comparison::Eq(..) => order.is_some_and(Ordering::is_eq),
        Comparison::Ne(..) => order.is_none_or(Ordering::is_ne),
        Comparison::Gt(..) => order.is_some_and(Ordering::is_gt),
        Comparison::Gte(..) => order.is_some_and(Ordering::is_ge),
        Comparison::Lt(..) => order.is_some_and(Ordering::is_lt),
        Comparison::Lte(..) => order.is_some_and(Ordering::is_le),
    }
}

fn children(node: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    let members = node.as_object().into_iter().flat_map(|object| object.values());
    members.chain(node.as_array().into_iter().flatten())
}

/// The objects and lists in `nodes` and all those nested in them, parents first.
fn with_descendants<'a>(nodes: &[&'a Value]) -> Vec<&'a Value> {
    let mut found = Vec::new();
    let mut seen = HashSet::default();
    let mut stack: Vec<_> = nodes.iter().rev().copied().collect();
    while let Some(node) = stack.pop() {
        if (node.is_object() || node.is_array()) && seen.insert(ptr::from_ref(node)) {
            found.push(node);
            stack.extend(children(node).rev());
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
    fn results_match_the_library() {
        let jobs =
            json!([{"n": 1, "s": "ok", "t": [1, 2]}, {"n": 2, "s": "no", "t": []}, {"n": 3}]);
        let root = json!({"jobs": jobs, "want": 2, "o'k": {"n": 9}});
        let paths = r#"$ ; $..n ; $.*.* ; $["o'k"].n ; $.jobs[-1] ; $.jobs[::-2].n ; $['want','jobs']
            ; $.jobs[?@.t] ; $.jobs[?!@.s] ; $..[?@.n == $.want].s ; $.jobs[?length(@.t) > 1]
            ; $.jobs[?!(@.n == 1 || @.n == 3) && match(@.s, 'n.')] ; $.jobs[?count(@.*) == 1]
            ; $.jobs[?@.t[-1] >= 2.0] ; $.jobs[?@.s < 'ok'] ; $.jobs[?@.s <= @.x] ; $.jobs[?@.s != 1]
            ; $.jobs[?search(value(@['s']), 'k')] ; $.jobs[?length(@.s) == length('äö')]
            ; $.jobs[?@.t == $.jobs[0].t] ; $[?@["n"] == $["o'k"].n]"#;
        for path in paths.split(';').map(str::trim) {
            let expected = jsonpath_rust::query::js_path_vals(path, &root).unwrap();
            assert!(!expected.is_empty(), "{path}");
            assert_eq!(selected(path, &root), json!(expected), "{path}");
        }
        assert_eq!(selected("$.jobs[?@.t[?@ > 1]].n", &root), json!([1]));
    }

    #[test]
    fn an_empty_selection_counts_as_zero_and_large_ids_compare_exactly() {
        let (id, next) = (1_u64 << 60, (1_u64 << 60) + 1);
        let jobs = json!([{"n": 1, "t": [0], "id": id}, {"n": 2, "t": [], "id": next}, {"n": 3}]);
        let root = json!({"jobs": jobs, "id": id});
        assert_eq!(selected("$.jobs[?count(@.t[*]) == 0].n", &root), json!([2, 3]));
        assert_eq!(selected("$.jobs[?count(@.t[*]) != 0].n", &root), json!([1]));
        assert_eq!(selected("$.jobs[?@.id == $.id].n", &root), json!([1]));
    }

    #[test]
    fn a_value_reached_by_many_routes_is_returned_once() {
        let deep = (0..100).fold(json!([7]), |inner, _| json!({"a": inner}));
        assert_eq!(selected("$..*..*..*..*..*[0]", &deep), json!([7]));
        assert_eq!(selected(&format!("${}..[0]", "[*,*]".repeat(90)), &deep), json!([7]));
    }
}
