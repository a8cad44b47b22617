//! What must hold between the keys of a step, and between a step and its rule.

use serde_json::Value;

use super::Checker;
use crate::action::{RUN_VALUES, run_values_after};
use crate::catalog::{Family, FieldKind};
use crate::limits;
use crate::problem::{Invalid, Problem};
use crate::template::Template;

impl Checker {
    pub(super) fn check_step(&mut self, step: &Value, at: &str, problems: &mut Vec<Problem>) {
        let kind = step["type"].as_str().unwrap_or_default();
        let mut found = |key: &str, message: &str, fix: &str| {
            problems.push(Problem::new(format!("{at}.{key}"), message, fix));
        };
        let names_a_task = !step["dedupe_key"].is_null() || !step["branch"].is_null();
        match kind {
            "run" => self.check_run(step, at, problems),
            "playbook" => self.check_playbook(step, at, problems),
            "push" => problems.extend(check_url(step).err().map(|e| e.at(format!("{at}.url")))),
            "task.create" if step["only_follow_up"] == true && !names_a_task => {
                let fix = "add `dedupe_key` or `branch`";
                found("only_follow_up", "nothing says which task to follow up", fix);
            }
            "inbox.propose" if at.contains('.') => {
                found("type", "a proposal cannot hold another", "make it a step of the rule");
            }
            "slack.reply" if self.names.event_type.is_some_and(|t| t.family != Family::Slack) => {
                let fix = "use it in a rule with a Slack trigger";
                found("type", "this event has no Slack thread to answer in", fix);
            }
            _ => {}
        }

        if matches!(kind, "task.create" | "pane.send" | "run" | "pr.open") {
            self.needs_project.get_or_insert_with(|| kind.to_owned());
        }
        if let Some(name) = step["gives"].as_str() {
            let checked = self.check_gives(name, at);
            problems.extend(checked.err().map(|invalid| invalid.at(format!("{at}.gives"))));
            self.names.give(name.to_owned(), FieldKind::Text, at);
            if kind == "run" {
                self.names.give(format!("{name}_exit"), FieldKind::Number, at);
            }
        }
        for name in run_values_after(kind, step["in"] == "checkout") {
            self.names.give(name.to_string(), FieldKind::Text, at);
        }
    }

    fn check_gives(&self, name: &str, at: &str) -> Result<(), Invalid> {
        if !is_identifier(name) {
            let fix = "use letters, digits and `_`, like `tests`";
            return Err(Invalid::new(format!("`{name}` cannot name a value"), fix));
        }
        let taken = ["rule", "project", "any", "all", "none"].contains(&name)
            || RUN_VALUES.contains(&name)
            || self.names.is_given(name, at)
            || self.names.event_type.is_some_and(|known| known.field(name).is_some());
        if taken {
            return Err(Invalid::new(
                format!("`{name}` already means something"),
                "choose another",
            ));
        }
        Ok(())
    }

    fn check_playbook(&self, step: &Value, at: &str, problems: &mut Vec<Problem>) {
        if step["instructions"].is_null() == step["template"].is_null() {
            let fix = "give one of them; `extra` adds to either";
            problems.push(Problem::new(
                at,
                "`playbook` takes either `instructions` or `template`",
                fix,
            ));
        }
        for (position, signal) in step["signals"].as_array().into_iter().flatten().enumerate() {
            if let Some(name) =
                signal["name"].as_str().filter(|name| !self.names.is_given(name, at))
            {
                problems.push(Problem::new(
                    format!("{at}.signals[{position}].name"),
                    format!("no earlier step gives `{name}`"),
                    "name it with `gives` on the step whose output you want",
                ));
            }
        }
    }

    fn check_run(&self, step: &Value, at: &str, problems: &mut Vec<Problem>) {
        if step["command"].is_null() == step["shell"].is_null() {
            let fix = "give `command`, a name from the project's settings, or `shell`, the text";
            problems.push(Problem::new(at, "`run` takes either `command` or `shell`", fix));
        }
        let env = step["env"].as_object();
        if env.is_some_and(|env| env.len() > limits::ENTRIES) {
            let message = format!("it has over {} variables", limits::ENTRIES);
            problems.push(Problem::new(format!("{at}.env"), message, "leave some out"));
        }
        for name in env.into_iter().flat_map(|env| env.keys()).filter(|n| !is_identifier(n)) {
            let message = format!("`{name}` cannot name a variable");
            let fix = "use letters, digits and `_`, like `TITLE`";
            problems.push(Problem::new(format!("{at}.env.{name}"), message, fix));
        }

        // `${HOME}` is the shell's, but `${issue_title}` would silently be empty.
        let shell = step["shell"].as_str().unwrap_or_default();
        let mut mistaken: Vec<&str> = (shell.split("${").skip(1))
            .filter_map(|rest| Some(rest.split_once('}')?.0))
            .filter(|name| {
                let ours = name.starts_with("$.")
                    || self.names.is_given(name, at)
                    || self.names.event_type.is_some_and(|known| known.field(name).is_some());
                let set = env.is_some_and(|env| env.contains_key(*name))
                    || shell.contains(&format!("{name}="));
                ours && !set
            })
            .collect();
        mistaken.dedup();
        problems.extend(mistaken.into_iter().map(|name| {
            Problem::new(
                format!("{at}.shell"),
                format!("`shell` is not a template, so `${{{name}}}` would not be filled in"),
                format!("add `env` with `VALUE` set to `${{{name}}}`, and write `\"$VALUE\"`"),
            )
        }));
    }
}

/// Refuses a `url` that can never come out as http or https.
fn check_url(step: &Value) -> Result<(), Invalid> {
    let Some(Ok(url)) = step["url"].as_str().map(str::parse::<Template>) else { return Ok(()) };
    match url.opening() {
        (text, false) if matches!(text.split_once(':'), None | Some(("http" | "https", _))) => {
            Ok(())
        }
        (text, _) => crate::web_url(text).map(drop),
    }
}

fn is_identifier(name: &str) -> bool {
    name.len() <= crate::limits::NAME_CHARS
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
