//! From a rule's query to the searches that GitHub will accept. Pure.

use nightdesk_rules::{Invalid, Query, shorten};

use super::remote::is_repository;
use crate::ticket::Identity;
use crate::trackers::syntax::{check_length, refuse};

const LONGEST_FREE_TEXT: usize = 256;
const MOST_OPERATORS: usize = 5;
/// With more, one listing might not fit into the 30 searches that GitHub allows a minute.
const MOST_SCOPES: usize = 10;
const KINDS: [&str; 2] = ["is:issue", "is:pr"];
/// Nightdesk's own qualifier. GitHub's `status:failure` does not see check runs.
const FAILED_CHECKS: &str = "checks:failure";

#[derive(Debug, PartialEq)]
pub(super) struct Search {
    pub text: String,
    /// It uses `AND`, `OR` or parentheses, which older servers do not know.
    pub advanced: bool,
}

/// A word, a quoted phrase, a qualifier, an operator or a parenthesis.
#[derive(Clone, Copy)]
struct Term<'a> {
    text: &'a str,
    /// How many parentheses are open around it.
    depth: usize,
}

pub(super) fn searches(query: &Query, me: &Identity) -> Result<Vec<Search>, Invalid> {
    let mine = format!("assignee:{} is:open", me.login);
    match query {
        Query::Written(text) => written(text),
        Query::Mine { repository: None } => written(&mine),
        Query::Mine { repository: Some(name) } if is_repository(name) => {
            written(&format!("{mine} repo:{name}"))
        }
        Query::Mine { repository: Some(name) } => Err(Invalid::new(
            format!("`{}` is not a repository", shorten(name, 100)),
            "write it like `acme/app`",
        )),
    }
}

pub(super) fn watches_checks(query: &Query) -> bool {
    let Query::Written(text) = query else { return false };
    split(text).is_ok_and(|terms| terms.iter().any(|term| term.is("checks")))
}

/// The searches whose results together are those of `text`.
pub(super) fn written(text: &str) -> Result<Vec<Search>, Invalid> {
    let mut terms = split(text)?;
    // GitHub's own search box adds `sort:`, which would unsettle the pages.
    terms.retain(|term| !term.is("sort"));
    check(&terms)?;
    replace_checks(&mut terms)?;

    let advanced = terms.iter().any(|term| matches!(term.text, "AND" | "OR" | "("));
    let alternatives = terms.iter().any(|term| term.depth == 0 && term.text == "OR");
    let binding = || terms.iter().filter(|term| term.depth == 0 && !alternatives);
    let names = |kind| binding().any(|term| term.kind() == Some(kind));
    // Most tokens are refused a search that names no kind.
    let kinds: &[&str] = match KINDS.map(names) {
        [true, true] => {
            return refuse(
                "nothing is both an issue and a pull request",
                "name neither to get both",
            );
        }
        [false, false] => &KINDS,
        _ => &[""],
    };

    // Repeated scopes mean "any" in GitHub's old syntax and "all" in its new one, and one that the
    // token cannot see is dropped in silence. A search for each has neither trouble.
    let is_scope = |term: &Term| !advanced && ["repo", "org", "user"].iter().any(|n| term.is(n));
    let mut scopes: Vec<&str> = terms.iter().filter(|t| is_scope(t)).map(|t| t.text).collect();
    if scopes.len() > MOST_SCOPES {
        let message = format!("the query names more than {MOST_SCOPES} repositories or owners");
        return refuse(message, "name their `org:` instead, or split the rule");
    }
    if scopes.is_empty() {
        scopes.push("");
    }

    let mut rest = join(terms.iter().filter(|term| !is_scope(term)).map(|term| term.text));
    if alternatives {
        rest = format!("({rest})");
    }
    let search = |scope, kind| Search { text: join([rest.as_str(), scope, kind]), advanced };
    Ok(scopes.iter().flat_map(|scope| kinds.iter().map(|kind| search(scope, kind))).collect())
}

fn split(text: &str) -> Result<Vec<Term<'_>>, Invalid> {
    check_length(text)?;
    let mut terms = Vec::new();
    let (mut start, mut depth, mut quoted, mut escaped) = (0, 0, false, false);
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        match c {
            _ if escaped => escaped = false,
            '\\' if quoted => escaped = true,
            '"' => quoted = !quoted,
            _ if quoted => {}
            '“' | '”' => {
                return refuse("the query has a curly quote", "use a straight one, `\"`");
            }
            _ if c.is_whitespace() || c == '(' || c == ')' => {
                terms.push(Term { text: &text[start..at], depth });
                start = at + c.len_utf8();
                match c {
                    '(' => depth += 1,
                    ')' if depth == 0 => return refuse("a `)` closes nothing", "remove it"),
                    ')' => depth -= 1,
                    _ => continue,
                }
                terms.push(Term { text: &text[at..start], depth });
            }
            _ => {}
        }
    }
    if quoted {
        return refuse("a quote is never closed", "add the closing `\"`");
    }
    if depth > 0 {
        return refuse("a `(` is never closed", "add the closing `)`");
    }
    terms.retain(|term| !term.text.is_empty());
    Ok(terms)
}

fn check(terms: &[Term]) -> Result<(), Invalid> {
    if terms.is_empty() {
        return refuse("the query is empty", "leave it out to get what is assigned to you");
    }
    for (name, value) in terms.iter().filter_map(Term::qualifier) {
        if value.is_empty() {
            let fix = "put the value right after the colon, or quote the word to search for it";
            return refuse(format!("`{name}:` has no value"), fix);
        }
    }
    let texts = || terms.iter().map(|term| term.text);
    for (before, after) in ["("].into_iter().chain(texts()).zip(texts().chain([")"])) {
        if matches!(before, "(" | "AND" | "OR" | "NOT") && matches!(after, ")" | "AND" | "OR") {
            let message = "an operator or a pair of parentheses has nothing to work on";
            return refuse(message, "add the missing term, or remove it");
        }
    }
    if terms.iter().filter(|term| term.is_operator()).count() > MOST_OPERATORS {
        let message = format!("GitHub takes at most {MOST_OPERATORS} of `AND`, `OR` and `NOT`");
        return refuse(message, "write `label:a,b` for either label, or split the rule");
    }
    let words = terms.iter().filter(|term| term.qualifier().is_none() && !term.is_operator());
    if words.map(|term| term.text.chars().count()).sum::<usize>() > LONGEST_FREE_TEXT {
        let message = format!("GitHub searches for at most {LONGEST_FREE_TEXT} characters of text");
        return refuse(message, "use fewer words");
    }
    Ok(())
}

/// Turns `checks:failure` into the pull requests whose checks are to be read.
fn replace_checks(terms: &mut [Term]) -> Result<(), Invalid> {
    let alternatives = terms.iter().any(|term| term.depth == 0 && term.text == "OR");
    let mut before = "";
    for term in terms {
        if term.is("checks") || term.is("-checks") {
            if !term.text.eq_ignore_ascii_case(FAILED_CHECKS) || before == "NOT" {
                let message = "only failed checks can be watched";
                return refuse(message, "write `checks:failure`, and do not negate it");
            }
            if term.depth > 0 || alternatives {
                let message = "`checks:failure` must hold for the whole query";
                return refuse(message, "write it like `checks:failure (a OR b)`");
            }
            term.text = "is:pr";
        }
        before = term.text;
    }
    Ok(())
}

impl<'a> Term<'a> {
    /// The name, with its `-` if it is negated, and the value.
    fn qualifier(&self) -> Option<(&'a str, &'a str)> {
        self.text.split_once(':').filter(|(name, _)| !name.is_empty() && !name.contains('"'))
    }

    fn is(&self, qualifier: &str) -> bool {
        self.qualifier().is_some_and(|(name, _)| name.eq_ignore_ascii_case(qualifier))
    }

    fn is_operator(&self) -> bool {
        matches!(self.text, "AND" | "OR" | "NOT")
    }

    /// Which of [`KINDS`] it asks for.
    fn kind(&self) -> Option<&'static str> {
        match self.text.to_ascii_lowercase().as_str() {
            "is:issue" | "type:issue" => Some("is:issue"),
            "is:pr" | "type:pr" | "is:pull-request" => Some("is:pr"),
            _ => None,
        }
    }
}

/// Terms with a space between them, except on the inside of a parenthesis.
fn join<'a>(terms: impl IntoIterator<Item = &'a str>) -> String {
    let mut text = String::new();
    for term in terms.into_iter().filter(|term| !term.is_empty()) {
        let negates_group = term == "(" && (text == "-" || text.ends_with(" -"));
        if !(text.is_empty() || text.ends_with('(') || term == ")" || negates_group) {
            text.push(' ');
        }
        text.push_str(term);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn sends(query: &str, advanced: bool, expected: &[&str]) {
        let expected = expected.iter().map(|text| Search { text: text.to_string(), advanced });
        assert_eq!(written(query).unwrap(), expected.collect::<Vec<_>>());
    }

    #[test]
    fn every_search_names_one_kind() {
        sends("label:bug", false, &["label:bug is:issue", "label:bug is:pr"]);
        sends(" Is:PR\n label:\"to  do\" sort:updated-desc", false, &["Is:PR label:\"to  do\""]);
        sends("\"is:pr (x\"", false, &["\"is:pr (x\" is:issue", "\"is:pr (x\" is:pr"]);
        sends(r#"is:pr "a \" b" "checks: red""#, false, &[r#"is:pr "a \" b" "checks: red""#]);
    }

    #[test]
    fn an_or_cannot_escape_the_kind() {
        sends("is:pr a OR b", true, &["(is:pr a OR b) is:issue", "(is:pr a OR b) is:pr"]);
        sends("is:pr ( repo:a/b OR repo:a/c )", true, &["is:pr (repo:a/b OR repo:a/c)"]);
        sends("is:pr -(a OR b)", true, &["is:pr -(a OR b)"]);
    }

    #[test]
    fn checks_are_never_sent_and_mean_pull_requests() {
        sends("author:@me Checks:Failure", false, &["author:@me is:pr"]);
        sends("checks:failure AND (a OR b)", true, &["is:pr AND (a OR b)"]);
        let watches = |text: &str| watches_checks(&Query::Written(text.into()));
        assert!(watches("a checks:failure") && !watches("\"checks:failure\""));
    }

    #[test]
    fn each_scope_is_searched_by_itself() {
        let expected = ["is:pr -repo:c/d repo:a/b", "is:pr -repo:c/d org:c"];
        sends("repo:a/b is:pr org:c -repo:c/d", false, &expected);
    }

    #[test]
    fn the_default_is_mine_and_open() {
        let me = Identity { id: "1".into(), login: "octocat".into() };
        let mine = |name: &str| searches(&Query::Mine { repository: Some(name.into()) }, &me);
        assert_eq!(
            mine("acme/app").unwrap()[1].text,
            "assignee:octocat is:open repo:acme/app is:pr"
        );
        assert!(mine("acme/app OR is:public").is_err());
    }

    #[test]
    fn a_query_that_cannot_work_is_refused_with_its_cause() {
        for (query, cause) in [
            ("  ", "empty"),
            ("is:pr checks:success", "only failed checks"),
            ("-Checks:failure", "only failed checks"),
            ("a NOT checks:failure", "only failed checks"),
            ("(a checks:failure)", "the whole query"),
            ("a OR checks:failure", "the whole query"),
            ("is:issue checks:failure", "both"),
            ("label: bug", "`label:` has no value"),
            ("label:\"bug", "quote is never closed"),
            ("label:\"bug\\", "quote is never closed"),
            ("label:“to do”", "curly"),
            ("(a OR b", "`(` is never closed"),
            ("a) OR (b", "closes nothing"),
            ("a OR", "nothing to work on"),
            ("a ()", "nothing to work on"),
            ("is:issue is:pr", "both"),
            ("a OR b OR c OR d OR e OR f OR g", "at most 5"),
            (&"é".repeat(257), "256"),
            (&"repo:a/b ".repeat(11), "more than 10"),
            (&"label:a ".repeat(300), "2000"),
        ] {
            let message = written(query).unwrap_err().message;
            assert!(message.contains(cause), "{query}: {message}");
        }
    }
}
