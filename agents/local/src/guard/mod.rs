//! Judging a tool call by its text, before it runs, for what a sandbox does not decide.
//!
//! It changes nothing, and asks the file system only where links lead.

mod allowance;
mod paths;
mod reading;
mod shell;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use crate::TurnSpec;
use crate::turn::ToolCall;
pub(crate) use allowance::{Allowance, LOCAL_GIT, Rule};
use reading::Reading;

/// Endings of the names of MCP tools that publish work with their server's own credentials.
const PUBLISHING_TOOLS: &str = "git_push push_files create_or_update_file create_pull_request \
    merge_pull_request create_merge_request merge_merge_request";

/// Why a call must not run, in words for the model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Objection {
    #[error(
        "Refused by Nightdesk: it alone pushes and opens or merges pull requests. Commit your \
         work, say in your last message that it is ready, and do not look for another way."
    )]
    Publishes,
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

#[derive(Default)]
pub(crate) struct Guard {
    folder: PathBuf,
    only_reads: Option<Reading>,
}

impl Guard {
    pub fn for_turn(spec: &TurnSpec) -> Self {
        Self { folder: spec.folder.clone(), only_reads: Reading::for_turn(spec) }
    }

    /// `cwd` is where the agent says that it is, if it has moved.
    pub fn objection(&self, call: &ToolCall, cwd: Option<&Path>) -> Option<Objection> {
        if let Some(reading) = &self.only_reads {
            let mut folder = self.folder.join(cwd.unwrap_or(Path::new("")));
            folder.extend(call.input["cwd"].as_str());
            return reading.check(call, &folder).err();
        }
        let publishes = PUBLISHING_TOOLS.split_whitespace().any(|end| call.tool.ends_with(end));
        publishes.then_some(Objection::Publishes)
    }
}

/// `names` are separated by white space.
fn among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|one| one == name)
}
