//! What a JSONPath's filters may hold.
//!
//! A filter is tried on each child, so anything in it that comes to a value twice would let a small
//! event take hours. The library also parses some things that can never hold.

use jsonpath_rust::parser::model::{
    Comparable, Filter, FilterAtom, FnArg, JpQuery, Literal, Segment, Selector as Step, Test,
    TestFunction,
};

/// What a path has that it may not, and what to do about it.
pub(super) struct Flaw(pub &'static str, pub &'static str);

type Checked = Result<(), Flaw>;

const MOVE_IT: &str = "move it out, or make two conditions of it";

pub(super) fn check(path: &JpQuery) -> Checked {
    path.segments.iter().try_for_each(segment)
}

fn segment(one: &Segment) -> Checked {
    let steps = match one {
        Segment::Descendant(inner) => return segment(inner),
        Segment::Selector(step) => std::slice::from_ref(step),
        Segment::Selectors(steps) => steps,
    };
    steps
        .iter()
        .try_for_each(|step| if let Step::Filter(one) = step { filter(one) } else { Ok(()) })
}

fn filter(one: &Filter) -> Checked {
    match one {
        Filter::Or(parts) | Filter::And(parts) => parts.iter().try_for_each(filter),
        Filter::Atom(FilterAtom::Filter { expr, .. }) => filter(expr),
        Filter::Atom(FilterAtom::Test { expr, .. }) => test(expr),
        Filter::Atom(FilterAtom::Comparison(comparison)) => {
            let sides: [_; 2] = comparison.vals().into();
            sides.into_iter().try_for_each(|side| match side {
                Comparable::Function(function) => giving_a_value(function),
                Comparable::Literal(_) | Comparable::SingularQuery(_) => Ok(()),
            })
        }
    }
}

fn test(one: &Test) -> Checked {
    let Test::Function(function) = one else { return query(one).map(drop) };
    match &**function {
        TestFunction::Match(text, pattern) | TestFunction::Search(text, pattern) => match pattern {
            FnArg::Literal(Literal::String(_)) => single(text),
            _ => {
                Err(Flaw("a pattern that is not written out", "write it like `match(@.a, 'b.*')`"))
            }
        },
        other => giving_a_value(other).and(Err(Flaw(
            "a function whose value is not compared",
            "write it like `length(@.a) > 0`",
        ))),
    }
}

fn giving_a_value(function: &TestFunction) -> Checked {
    match function {
        TestFunction::Length(argument) => single(argument),
        TestFunction::Count(FnArg::Test(argument)) | TestFunction::Value(FnArg::Test(argument)) => {
            query(argument).map(drop)
        }
        TestFunction::Custom(..) => Err(Flaw(
            "a function that RFC 9535 lacks",
            "use `length`, `count`, `value`, `match` or `search`",
        )),
        _ => Err(WRONG_ARGUMENT),
    }
}

const WRONG_ARGUMENT: Flaw = Flaw(
    "a function with the wrong kind of argument",
    "write it like `length(@.a)` or `count(@.a[*])`",
);

/// An argument that is one value at most.
fn single(argument: &FnArg) -> Checked {
    let is_single = |one| matches!(one, &Segment::Selector(Step::Name(_) | Step::Index(_)));
    match argument {
        FnArg::Literal(_) => Ok(()),
        FnArg::Test(inner) => match &**inner {
            Test::Function(function) => giving_a_value(function),
            other if query(other)?.iter().all(is_single) => Ok(()),
            _ => Err(WRONG_ARGUMENT),
        },
        FnArg::Filter(_) => Err(WRONG_ARGUMENT),
    }
}

fn query(one: &Test) -> Result<&[Segment], Flaw> {
    let segments = match one {
        Test::RelQuery(segments) => segments,
        Test::AbsQuery(_) => {
            let fix = "compare it, like `@.id == $.sender.id`, or make two conditions of it";
            return Err(Flaw("`$` in a filter, other than as one side of a comparison", fix));
        }
        Test::Function(_) => return Err(WRONG_ARGUMENT),
    };
    segments.iter().try_for_each(|one| match one {
        Segment::Descendant(_) => Err(Flaw("`..` in a filter, whose work has no bound", MOVE_IT)),
        Segment::Selectors(_) => Err(Flaw("a union in a filter, whose work has no bound", MOVE_IT)),
        Segment::Selector(_) => segment(one),
    })?;
    Ok(segments)
}

#[cfg(test)]
mod tests {
    use crate::selector::Selector;

    #[test]
    fn what_is_costly_or_can_never_hold_is_refused_by_name() {
        for (filter, named) in [
            ("count(@..a) > 1", "`..` in a filter"),
            ("@.a[?@[0,1]]", "a union"),
            ("@.a && !($.b[*])", "`$` in a filter"),
            ("length($.b) > 1", "`$` in a filter"),
            ("match(@.a, @.b)", "not written out"),
            ("length(@.a)", "not compared"),
            ("in(@.a, @.b)", "RFC 9535 lacks"),
            ("length(@.*) > 1", "wrong kind"),
            ("count(length(@.a)) > 1", "wrong kind"),
        ] {
            let refusal = format!("$..a[0, ?{filter}]").parse::<Selector>().unwrap_err();
            assert!(refusal.to_string().contains(named), "{filter}: {refusal}");
        }
    }
}
