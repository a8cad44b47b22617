//! A subset of GitHub's search syntax. Unknown qualifiers are refused, so that no test passes
//! because one was ignored.

use std::collections::{BTreeSet, VecDeque};

use super::{ME, Ticket, User};

type Filter = Box<dyn Fn(&Ticket) -> bool>;

struct Parser<'a> {
    words: VecDeque<String>,
    repos: &'a BTreeSet<String>,
}

/// An error is the message of a 422.
pub(super) fn parse(q: &str, advanced: bool, repos: &BTreeSet<String>) -> Result<Filter, String> {
    let words = split(q);
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    if !has(&["is:issue", "is:pr", "is:pull-request", "type:issue", "type:pr"]) {
        return Err("Query must include 'is:issue' or 'is:pull-request'".into());
    }
    if !advanced && has(&["(", ")", "AND", "OR"]) {
        return Err("The search query contains invalid syntax.".into());
    }
    Parser { words, repos }.any()
}

fn split(q: &str) -> VecDeque<String> {
    let mut words = vec![String::new()];
    let mut quoted = false;
    for c in q.chars() {
        match c {
            '"' => quoted = !quoted,
            ' ' if !quoted => words.push(String::new()),
            '(' | ')' if !quoted => words.extend([c.into(), String::new()]),
            _ => words.last_mut().unwrap().push(c),
        }
    }
    words.into_iter().filter(|word| !word.is_empty()).collect()
}

impl Parser<'_> {
    /// Up to the next `)`: groups of terms that must all hold, with `OR` between the groups.
    fn any(&mut self) -> Result<Filter, String> {
        let mut groups: Vec<Vec<Filter>> = vec![vec![]];
        while let Some(word) = self.words.pop_front() {
            match word.as_str() {
                ")" => break,
                "AND" => {}
                "OR" => groups.push(vec![]),
                "(" => groups.last_mut().unwrap().push(self.any()?),
                word => groups.last_mut().unwrap().push(self.term(word)?),
            }
        }
        Ok(Box::new(move |t| groups.iter().any(|all| all.iter().all(|holds| holds(t)))))
    }

    fn term(&self, word: &str) -> Result<Filter, String> {
        if let Some(negated) = word.strip_prefix('-') {
            let holds = self.term(negated)?;
            return Ok(Box::new(move |t| !holds(t)));
        }
        let word = word.to_lowercase();
        let (name, value) = word.split_once(':').unwrap_or(("", &word));
        let wanted = if value == "@me" { ME.login } else { value }.to_owned();
        let is_user = |user: &User, wanted: &str| user.login == wanted;
        let in_scope = |repo: &str, wanted: &str| {
            let repo = repo.to_lowercase();
            repo == wanted || repo.split('/').next() == Some(wanted)
        };
        Ok(match (name, value) {
            ("is" | "type", "issue") => Box::new(|t| t.branch.is_none()),
            ("is" | "type", "pr" | "pull-request") => Box::new(|t| t.branch.is_some()),
            ("is" | "state", "open") => Box::new(|t| t.open),
            ("is" | "state", "closed") => Box::new(|t| !t.open),
            ("is", "merged") => Box::new(|t| t.merged),
            ("no", "assignee") => Box::new(|t| t.assignees.is_empty()),
            ("assignee", _) => Box::new(move |t| t.assignees.iter().any(|u| is_user(u, &wanted))),
            ("author", _) => Box::new(move |t| t.author.is_some_and(|u| is_user(&u, &wanted))),
            ("label", _) => Box::new(move |t| {
                wanted.split(',').any(|label| t.labels.iter().any(|l| l.to_lowercase() == label))
            }),
            ("repo" | "org" | "user", _) if self.repos.iter().any(|repo| in_scope(repo, value)) => {
                Box::new(move |t| in_scope(&t.repo, &wanted))
            }
            ("repo" | "org" | "user", _) => {
                return Err("The listed users and repositories cannot be searched".into());
            }
            ("", _) => Box::new(move |t| {
                t.body.iter().chain([&t.title]).any(|text| text.to_lowercase().contains(&wanted))
            }),
            _ => return Err(format!("The fake does not know `{word}`")),
        })
    }
}
