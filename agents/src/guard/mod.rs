//! Judging a tool call by its text, before it runs.
//!
//! A script can hide anything from this, so it is one layer of several. It changes nothing, and
//! asks the file system only where links lead.

mod allowance;
mod paths;
mod publishing;
mod reading;
mod scripts;
mod shell;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::turn::ToolCall;
use crate::{Environment, TurnSpec};
pub(crate) use allowance::{Allowance, LOCAL_GIT, Rule};
use paths::{Closed, Reach};
use reading::Reading;
use scripts::Inspection;
use shell::{Variables, Word};

/// The fields in which tools take shell text.
const SHELL_FIELDS: [&str; 3] = ["command", "cmd", "script"];
/// What the name of a field that holds a path has in it.
const PATH_FIELDS: [&str; 6] = ["path", "file", "dir", "cwd", "folder", "url"];

/// Why a call must not run, in words for the model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Objection {
    #[error(
        "Refused by Nightdesk: it alone pushes and opens or merges pull requests. Commit your \
         work, say in your last message that it is ready, and do not look for another way."
    )]
    Publishes,
    #[error(
        "Refused by Nightdesk: the person's git and tracker credentials are not for agents. Go on \
         without them, and say in your last message what you could not do."
    )]
    Credentials,
    #[error(
        "Refused by Nightdesk: {} is its own folder, and closed to agents. Keep reads, writes and \
         searches inside your working folder.", .0.display()
    )]
    Closed(PathBuf),
    #[error(
        "Refused by Nightdesk: it cannot tell what this would run. Write the command out plainly."
    )]
    Obscure,
    #[error(
        "Refused by Nightdesk: you only advise, so you can run nothing and change nothing. Use \
         the nightdesk tools."
    )]
    OnlyReads,
    #[error(
        "Refused by Nightdesk: that is outside the folders that you were given. Name a path in \
         one of them, from the root and without `..`."
    )]
    OutOfReach,
}

type Verdict = Result<(), Objection>;

#[derive(Default)]
pub(crate) struct Guard {
    folder: PathBuf,
    closed: Closed,
    variables: Variables,
    only_reads: Option<Reading>,
}

impl Guard {
    pub fn for_turn(spec: &TurnSpec) -> Self {
        let guard = Self::new(&spec.folder, &spec.confinement.closed, &spec.environment);
        Self { only_reads: Reading::for_turn(spec), ..guard }
    }

    fn new(folder: &Path, closed: &[PathBuf], environment: &Environment) -> Self {
        let variables = environment
            .iter()
            .filter_map(|(name, value)| Some((name.to_str()?.into(), value.to_str()?.into())));
        Self {
            folder: folder.to_owned(),
            closed: Closed::new(closed),
            variables: variables.collect(),
            only_reads: None,
        }
    }

    /// `cwd` is where the agent says that it is, if it has moved.
    pub fn objection(&self, call: &ToolCall, cwd: Option<&Path>) -> Option<Objection> {
        let mut folder = self.folder.join(cwd.unwrap_or(Path::new("")));
        folder.extend(call.input["cwd"].as_str());
        self.check(call, &folder).err()
    }

    fn check(&self, call: &ToolCall, folder: &Path) -> Verdict {
        match &self.only_reads {
            Some(reading) if reading.is_own(call) => return Ok(()),
            Some(reading) => reading.check(self, call, folder)?,
            None => {}
        }
        publishing::check_tool(&call.tool)?;
        for field in SHELL_FIELDS {
            let mut inspection = Inspection::new(self, folder);
            match &call.input[field] {
                Value::String(text) => inspection.script(text)?,
                _ => inspection
                    .words(&call.texts(field).into_iter().map(Word::plain).collect::<Vec<_>>())?,
            }
        }

        let mut paths = Vec::new();
        // Nothing is known of an MCP tool's fields, so each may be a path.
        collect_paths(&call.input, call.tool.starts_with("mcp__"), &mut paths);
        for path in paths {
            self.closed.check(&folder.join(self.expand(path)), Reach::Itself)?;
        }
        if matches!(&*call.tool, "Grep" | "Glob") {
            let mut tops = call.texts("path");
            tops.extend(tops.is_empty().then_some(""));
            let pattern = call.input[if call.tool == "Glob" { "pattern" } else { "glob" }].as_str();
            for top in tops.into_iter().map(|top| folder.join(self.expand(top))) {
                self.closed.check(&top, Reach::Below)?;
                let pattern = self.expand(pattern.unwrap_or_default());
                self.closed.check(&top.join(pattern), Reach::Pattern)?;
            }
        }
        Ok(())
    }

    /// A path as a tool or a program's own code may read it.
    fn expand(&self, path: &str) -> PathBuf {
        let path = path.strip_prefix("file://").unwrap_or(path);
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let name = match first {
            "~" => Some("HOME"),
            _ => first.strip_prefix('$').map(|name| name.trim_matches(['{', '}'])),
        };
        match name.and_then(|name| self.variables.get(name)) {
            Some(value) => format!("{value}/{rest}").into(),
            None => path.into(),
        }
    }
}

/// `names` are separated by white space.
fn among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|one| one == name)
}

fn collect_paths<'a>(value: &'a Value, is_path: bool, paths: &mut Vec<&'a str>) {
    match value {
        Value::String(text) if is_path => paths.push(text),
        Value::Array(list) => list.iter().for_each(|one| collect_paths(one, is_path, paths)),
        Value::Object(fields) => {
            for (name, one) in fields {
                let named = PATH_FIELDS.iter().any(|part| name.to_lowercase().contains(part));
                collect_paths(one, is_path || named, paths);
            }
        }
        _ => {}
    }
}
