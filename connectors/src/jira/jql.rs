//! A rule's JQL: what can be checked without Jira, and the search that is sent. Pure.

use nightdesk_rules::{Invalid, Query};

use crate::trackers::syntax::refuse;

const MINE: &str = "assignee = currentUser() AND statusCategory != Done";
/// In this order neither an edit nor a new ticket moves others to another page.
const ORDER: &str = "ORDER BY created ASC, key ASC";
const EXAMPLE: &str = "write JQL, like `project = APP AND assignee = currentUser()`";
const SIGNS: [char; 5] = ['=', '!', '~', '<', '>'];

/// No time is added to the search, so neither the account's zone nor JQL's whole minutes matter.
pub(super) fn search(query: &Query) -> Result<String, Invalid> {
    match query {
        Query::Mine { .. } => Ok(format!("{MINE} {ORDER}")),
        Query::Written(text) => Ok(format!("{} {ORDER}", restriction(text)?)),
    }
}

/// `text` without its `ORDER BY`.
pub(super) fn restriction(text: &str) -> Result<&str, Invalid> {
    let mut tokens = tokens(text)?;
    let is =
        |token: &str, words: &[&str]| words.iter().any(|word| token.eq_ignore_ascii_case(word));
    let order = tokens.windows(2).position(|two| is(two[0].1, &["order"]) && is(two[1].1, &["by"]));
    let end = order.map_or(text.len(), |order| tokens[order].0);
    tokens.truncate(order.unwrap_or(tokens.len()));
    let words: Vec<&str> = tokens.into_iter().map(|(_, token)| token).collect();

    let mut depth = 0_usize;
    for word in &words {
        match *word {
            "(" => depth += 1,
            ")" if depth == 0 => return refuse("a `)` closes nothing", "remove it"),
            ")" => depth -= 1,
            "==" => return refuse("JQL has no `==`", "write `=`"),
            _ => {}
        }
    }
    if depth > 0 {
        return refuse("a `(` is never closed", "add the `)`");
    }
    let compares =
        |word: &str| word.starts_with(SIGNS) || is(word, &["in", "is", "was", "changed"]);
    if !words.iter().any(|word| compares(word)) {
        return refuse("the query compares no field with a value", EXAMPLE);
    }
    let joins = |word: &str| is(word, &["and", "or"]);
    let wants_more =
        |word: &str| joins(word) || word.starts_with(SIGNS) || is(word, &["in", "is", "not"]);
    if words.first().is_some_and(|word| joins(word))
        || words.last().is_some_and(|word| wants_more(word))
        || words.windows(2).any(|two| wants_more(two[0]) && (joins(two[1]) || two[1] == ")"))
    {
        return refuse(
            "an operator has nothing on one side",
            "complete the condition, or remove it",
        );
    }
    // Jira would look for somebody called "me", and find no tickets.
    let is_person = |word| is(word, &["assignee", "reporter", "creator", "watcher"]);
    let is_me = |value: &[&str]| match value {
        [name, rest @ ..] => is(name, &["me", "@me", "currentUser"]) && rest.first() != Some(&"("),
        [] => false,
    };
    if (2..words.len()).any(|at| is_person(words[at - 2]) && is_me(&words[at..])) {
        return refuse("JQL does not call you that", "write `currentUser()`");
    }
    Ok(text[..end].trim())
}

/// Words, quoted texts, runs of signs, commas and parentheses, each with where it starts.
fn tokens(text: &str) -> Result<Vec<(usize, &str)>, Invalid> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let until = |ends: &dyn Fn(char) -> bool| rest.find(ends).unwrap_or(rest.len());
        let length = match first {
            '“' | '”' | '‘' | '’' => {
                return refuse("the query has a curly quote", "use a straight one, `\"`");
            }
            '"' | '\'' => quoted_length(rest, first)?,
            '(' | ')' | ',' => 1,
            _ if SIGNS.contains(&first) => until(&|c| !SIGNS.contains(&c)),
            _ => until(&|c| c.is_whitespace() || SIGNS.contains(&c) || "(),\"'".contains(c)),
        };
        tokens.push((text.len() - rest.len(), &rest[..length]));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn quoted_length(text: &str, quote: char) -> Result<usize, Invalid> {
    let mut characters = text.char_indices().skip(1);
    while let Some((at, c)) = characters.next() {
        if c == quote {
            return Ok(at + 1);
        } else if c == '\\' {
            characters.next();
        }
    }
    refuse("a quote is never closed", format!("add the closing `{quote}`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn good_jql_loses_only_its_order() {
        for jql in [
            "project=APP",
            r#"summary ~ "order by \" (" OR text ~ 'é)'"#,
            "assignee = currentUser() AND NOT (labels in (a, b) OR labels is not EMPTY)",
            "status changed AND cf[10010] >= -15m AND labels = me",
        ] {
            assert_eq!(restriction(jql), Ok(jql));
            assert_eq!(restriction(&format!(" {jql}\norder  BY updated DESC")), Ok(jql));
        }
    }

    #[test]
    fn broken_jql_is_refused_with_a_fix() {
        for (jql, fix) in [
            ("ORDER BY created", "write JQL"),
            ("is:open label:bug", "write JQL"),
            ("status = \"In Review", "closing"),
            ("status = “Done”", "straight"),
            ("(a = 1 ORDER BY x)", "add the `)`"),
            ("a = 1) OR (b = 2", "remove it"),
            ("a == 1", "write `=`"),
            ("a = 1 AND", "complete"),
            ("a = AND b = 2", "complete"),
            ("assignee = me", "currentUser()"),
            ("assignee = currentUser", "currentUser()"),
        ] {
            let refusal = restriction(jql).unwrap_err();
            assert!(refusal.fix.contains(fix), "{jql}: {refusal}");
        }
    }
}
