//! Restricts what a JSONPath filter may contain.
//!
//! A filter is evaluated on every child, so a filter that can visit a value more than once could
//! take hours on a small event. The library also parses some filters that can never match.

use jsonpath_rust::parser::model::{
    Comparable, Filter, FilterAtom, FnArg, JpQuery, Literal, Segment, Selector as Step, Test,
    TestFunction,
};

/// The unsupported construct in a path, and the fix.
pub(super) struct FilterError(pub &'static str, pub &'static str);

type Checked = Result<(), FilterError>;

const MOVE_OUT_OF_FILTER: &str = "move it out of the filter, or use two conditions";

pub(super) fn check(path: &JpQuery) -> Checked {
    path.segments.iter().try_for_each(check_segment)
}

fn check_segment(segment: &Segment) -> Checked {
    let steps = match segment {
        Segment::Descendant(inner) => return check_segment(inner),
        Segment::Selector(step) => std::slice::from_ref(step),
        Segment::Selectors(steps) => steps,
    };
    for step in steps {
        if let Step::Filter(filter) = step {
            check_filter(filter)?;
        }
    }
    Ok(())
}

fn check_filter(filter: &Filter) -> Checked {
    match filter {
        Filter::Or(parts) | Filter::And(parts) => parts.iter().try_for_each(check_filter),
        Filter::Atom(FilterAtom::Filter { expr, .. }) => check_filter(expr),
        Filter::Atom(FilterAtom::Test { expr, .. }) => check_test(expr),
        Filter::Atom(FilterAtom::Comparison(comparison)) => {
            let (left, right) = comparison.vals();
            for side in [left, right] {
                if let Comparable::Function(function) = side {
                    check_value_function(function)?;
                }
            }
            Ok(())
        }
    }
}

fn check_test(test: &Test) -> Checked {
    let Test::Function(function) = test else {
        check_query(test)?;
        return Ok(());
    };
    match &**function {
        TestFunction::Match(text, pattern) | TestFunction::Search(text, pattern) => match pattern {
            FnArg::Literal(Literal::String(_)) => check_single_value(text),
            _ => Err(FilterError(
                "a pattern that is not a literal",
                "write it like `match(@.a, 'b.*')`",
            )),
        },
        other => {
            check_value_function(other)?;
            Err(FilterError(
                "a function whose value is not compared",
                "write it like `length(@.a) > 0`",
            ))
        }
    }
}

/// Checks a function that is used for its value.
fn check_value_function(function: &TestFunction) -> Checked {
    match function {
        TestFunction::Length(argument) => check_single_value(argument),
        TestFunction::Count(FnArg::Test(argument)) | TestFunction::Value(FnArg::Test(argument)) => {
            check_query(argument)?;
            Ok(())
        }
        TestFunction::Custom(..) => Err(FilterError(
            "a function that is not in RFC 9535",
            "use `length`, `count`, `value`, `match` or `search`",
        )),
        _ => Err(WRONG_ARGUMENT),
    }
}

const WRONG_ARGUMENT: FilterError = FilterError(
    "a function with the wrong kind of argument",
    "write it like `length(@.a)` or `count(@.a[*])`",
);

/// Checks that an argument selects at most one value.
fn check_single_value(argument: &FnArg) -> Checked {
    let is_single = |segment| matches!(segment, &Segment::Selector(Step::Name(_) | Step::Index(_)));
    match argument {
        FnArg::Literal(_) => Ok(()),
        FnArg::Test(inner) => match &**inner {
            Test::Function(function) => check_value_function(function),
            other if check_query(other)?.iter().all(is_single) => Ok(()),
            _ => Err(WRONG_ARGUMENT),
        },
        FnArg::Filter(_) => Err(WRONG_ARGUMENT),
    }
}

fn check_query(test: &Test) -> Result<&[Segment], FilterError> {
    let segments = match test {
        Test::RelQuery(segments) => segments,
        Test::AbsQuery(_) => {
            let fix = "compare it, like `@.id == $.sender.id`, or use two conditions";
            return Err(FilterError(
                "`$` in a filter, other than as one side of a comparison",
                fix,
            ));
        }
        Test::Function(_) => return Err(WRONG_ARGUMENT),
    };
    segments.iter().try_for_each(|segment| match segment {
        Segment::Descendant(_) => Err(FilterError(
            "`..` in a filter, which could take unbounded time",
            MOVE_OUT_OF_FILTER,
        )),
        Segment::Selectors(_) => Err(FilterError(
            "a union in a filter, which could take unbounded time",
            MOVE_OUT_OF_FILTER,
        )),
        Segment::Selector(_) => check_segment(segment),
    })?;
    Ok(segments)
}

#[cfg(test)]
mod tests {
    use crate::selector::Selector;

    #[test]
    fn costly_and_impossible_filters_are_rejected() {
        let filters = [
            "count(@..a) > 1",
            "@.a[?@[0,1]]",
            "@.a && !($.b[*])",
            "length($.b) > 1",
            "match(@.a, @.b)",
            "length(@.a)",
            "in(@.a, @.b)",
            "length(@.*) > 1",
            "count(length(@.a)) > 1",
        ];
        let error =
            |filter| format!("$..a[0, ?{filter}]").parse::<Selector>().unwrap_err().to_string();
        insta::assert_snapshot!(filters.map(error).join("\n"));
    }
}
