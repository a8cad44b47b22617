//! From a rule's query to the parameters of GitLab's lists. Pure.
//!
//! GitLab passes over a parameter that it does not know, and then lists everything. So only those
//! named here are let through.

use std::collections::BTreeMap;

use nightdesk_rules::{Invalid, Query, Time, shorten, suggest};
use url::form_urlencoded;

use super::place::{Kind, is_path};
use crate::ticket::Identity;
use crate::trackers::syntax::{is_number, refuse};

#[derive(Clone, Copy)]
enum Takes {
    Text,
    OneOf(&'static [&'static str]),
    Path,
    Username,
    UserId,
    Time,
}

const ANY: Option<Kind> = None;
const ISSUES: Option<Kind> = Some(Kind::Issue);
const MERGE_REQUESTS: Option<Kind> = Some(Kind::MergeRequest);
const FLAG: Takes = Takes::OneOf(&["true", "false"]);

/// Each parameter, what it takes, and the one kind of ticket that has it.
const PARAMETERS: &[(&str, Takes, Option<Kind>)] = &[
    ("project", Takes::Path, ANY),
    ("group", Takes::Path, ANY),
    ("scope", Takes::OneOf(&["all", "assigned_to_me", "created_by_me", "reviews_for_me"]), ANY),
    ("state", Takes::OneOf(&["opened", "closed", "merged", "locked", "all"]), ANY),
    ("labels", Takes::Text, ANY),
    ("milestone", Takes::Text, ANY),
    ("search", Takes::Text, ANY),
    ("in", Takes::OneOf(&["title", "description", "title,description"]), ANY),
    ("my_reaction_emoji", Takes::Text, ANY),
    ("assignee_username", Takes::Username, ANY),
    ("assignee_id", Takes::UserId, ANY),
    ("author_username", Takes::Username, ANY),
    ("author_id", Takes::UserId, ANY),
    ("created_after", Takes::Time, ANY),
    ("created_before", Takes::Time, ANY),
    ("updated_after", Takes::Time, ANY),
    ("updated_before", Takes::Time, ANY),
    ("not[labels]", Takes::Text, ANY),
    ("not[milestone]", Takes::Text, ANY),
    ("not[assignee_username]", Takes::Username, ANY),
    ("not[author_username]", Takes::Username, ANY),
    ("issue_type", Takes::OneOf(&["issue", "incident", "test_case", "task"]), ISSUES),
    ("confidential", FLAG, ISSUES),
    ("reviewer_username", Takes::Username, MERGE_REQUESTS),
    ("reviewer_id", Takes::UserId, MERGE_REQUESTS),
    ("source_branch", Takes::Text, MERGE_REQUESTS),
    ("target_branch", Takes::Text, MERGE_REQUESTS),
    ("draft", FLAG, MERGE_REQUESTS),
];
/// They do not change what matches, and would unsettle the pages.
const IGNORED: [&str; 3] = ["order_by", "sort", "per_page"];

#[derive(Debug)]
pub(super) struct Search {
    pub kinds: Vec<Kind>,
    /// `projects` or `groups`, and the path of one.
    pub within: Option<(&'static str, String)>,
    pub parameters: BTreeMap<&'static str, String>,
    pub draft: Option<bool>,
}

pub(super) fn check(text: &str) -> Result<(), Invalid> {
    written(text, &Identity { id: "0".into(), login: "me".into() }).map(drop)
}

pub(super) fn search(query: &Query, me: &Identity) -> Result<Search, Invalid> {
    match query {
        Query::Written(text) => written(text, me),
        Query::Mine { repository } => {
            let mut mine = form_urlencoded::Serializer::new(String::new());
            mine.extend_pairs([("scope", "assigned_to_me"), ("state", "opened")]);
            written(
                &mine.extend_pairs(repository.iter().map(|path| ("project", path))).finish(),
                me,
            )
        }
    }
}

fn written(text: &str, me: &Identity) -> Result<Search, Invalid> {
    let (mut kinds, pairs) = split_kind(text.trim())?;
    let mut parameters = BTreeMap::new();
    // A `+` stays one, as in `c++` or a time's offset.
    for (name, value) in form_urlencoded::parse(pairs.replace('+', "%2B").as_bytes()) {
        let (name, value) = (name.trim(), value.trim());
        if IGNORED.contains(&name) {
            continue;
        }
        let (name, takes, mut only) = parameter(name)?;
        if matches!((name, value), ("state", "merged" | "locked") | ("scope", "reviews_for_me")) {
            only = MERGE_REQUESTS;
        }
        kinds.retain(|kind| only.is_none_or(|only| only == *kind));
        if let (Some(only), true) = (only, kinds.is_empty()) {
            let message =
                format!("`{name}={}` is only for `{}`", shorten(value, 60), only.segment());
            return refuse(message, "remove it, or write a rule for each kind");
        }
        if parameters.insert(name, takes.read(name, value, me)?).is_some() {
            return refuse(
                format!("`{name}` is given twice"),
                "give it once; `labels=a,b` needs both",
            );
        }
    }

    let within = match (parameters.remove("project"), parameters.remove("group")) {
        (Some(_), Some(_)) => return refuse("it has both `project` and `group`", "keep one"),
        (Some(project), None) => Some(("projects", project)),
        (None, group) => group.map(|group| ("groups", group)),
    };
    let names_a_person = parameters.iter().any(|(name, value)| {
        name.ends_with("_username") || (name.ends_with("_id") && is_number(value))
    });
    if within.is_none() && !names_a_person && !parameters.contains_key("scope") {
        return refuse(
            "the query does not say where to look",
            "add `project=acme/app`, `group=acme` or `scope=assigned_to_me`; \
             `scope=all` searches the whole server",
        );
    }
    // Left out, it would mean "created by me".
    let scope = parameters.entry("scope").or_insert_with(|| "all".into());
    // Older servers lack this scope.
    if scope == "reviews_for_me" {
        *scope = "all".into();
        parameters.insert("reviewer_id", me.id.clone());
    }
    let draft = parameters.get("draft").map(|draft| draft == "true");
    Ok(Search { kinds, within, parameters, draft })
}

/// The kinds that a leading `issues?` or `merge_requests?` leaves, and the rest.
fn split_kind(text: &str) -> Result<(Vec<Kind>, &str), Invalid> {
    let (list, pairs) = match text.split_once('?') {
        Some((list, pairs)) if !list.contains('=') => (list.trim_matches('/'), pairs),
        _ => ("", text),
    };
    match Kind::BOTH.into_iter().find(|kind| kind.segment() == list) {
        Some(kind) => Ok((vec![kind], pairs)),
        None if list.is_empty() => Ok((Kind::BOTH.into(), pairs)),
        None => refuse(
            format!("`{}` is not a list", shorten(list, 100)),
            "write it like `issues?project=acme/app` or `merge_requests?group=acme`",
        ),
    }
}

fn parameter(name: &str) -> Result<(&'static str, Takes, Option<Kind>), Invalid> {
    PARAMETERS.iter().find(|(known, ..)| *known == name).copied().ok_or_else(|| {
        let fix = match name {
            _ if name.contains([':', ' ']) => "write it like `project=acme/app&labels=bug`".into(),
            "assignee" | "author" | "reviewer" => format!("did you mean `{name}_username`?"),
            "label_name[]" => "did you mean `labels`?".into(),
            "wip" => "did you mean `draft`?".into(),
            _ => suggest(name, PARAMETERS.iter().map(|(known, ..)| *known)),
        };
        Invalid::new(format!("`{}` is not a filter on GitLab", shorten(name, 100)), fix)
    })
}

impl Takes {
    /// The value to send.
    fn read(self, name: &str, value: &str, me: &Identity) -> Result<String, Invalid> {
        let is_me = matches!(value, "me" | "@me");
        let username = value.trim_start_matches('@');
        let has_pair = |(name, ..): &(&str, _, _)| value.contains(&format!(" {name}="));
        let fix = match self {
            _ if value.is_empty() => format!("write `{name}=` and a value"),
            _ if PARAMETERS.iter().any(has_pair) => "put `&` between filters".into(),
            _ if value.starts_with(['"', '\'', '“']) => "leave the quotes out".into(),
            Self::Username if is_me => return Ok(me.login.clone()),
            Self::UserId if is_me => return Ok(me.id.clone()),
            Self::Username if is_path(username) => return Ok(username.into()),
            Self::Username => "give one username, or `me`".into(),
            Self::OneOf(values) if !values.contains(&value) => {
                suggest(value, values.iter().copied())
            }
            Self::Path if !is_path(value) => "write its path, like `acme/app`".into(),
            Self::UserId if !is_number(value) && !matches!(value, "None" | "Any") => {
                "give a number, `me`, `None` or `Any`".into()
            }
            Self::Time
                if value.parse::<Time>().is_err()
                    && value.parse::<jiff::civil::Date>().is_err() =>
            {
                "write it like `2027-01-04` or `2027-01-04T09:00:00Z`".into()
            }
            _ => return Ok(value.into()),
        };
        refuse(format!("`{name}` cannot be `{}`", shorten(value, 100)), fix)
    }
}

#[cfg(test)]
mod tests;
