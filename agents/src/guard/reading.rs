//! All that an adviser may do: use the daemon's tools, and read in the folders that it was given.

use std::path::{Component, Path, PathBuf};

use super::paths::resolve;
use super::{Guard, Objection, Verdict};
use crate::TurnSpec;
use crate::turn::ToolCall;

pub(super) struct Reading {
    /// What the names of the daemon's tools begin with.
    own_tools: Option<String>,
    folders: Vec<PathBuf>,
}

impl Reading {
    pub fn for_turn(spec: &TurnSpec) -> Option<Self> {
        let folders = spec.only_reads.as_ref()?.iter().chain([&spec.folder]);
        Some(Self {
            own_tools: spec.tools.as_ref().map(|tools| format!("mcp__{}__", tools.name)),
            folders: folders.map(|folder| resolve(folder)).collect(),
        })
    }

    /// Their arguments are text for a person, so nothing in them is a path or a command.
    pub fn is_own(&self, call: &ToolCall) -> bool {
        self.own_tools.as_ref().is_some_and(|own| call.tool.starts_with(own))
    }

    pub fn check(&self, guard: &Guard, call: &ToolCall, cwd: &Path) -> Verdict {
        let (paths, patterns) = match &*call.tool {
            "Read" if !call.texts("file_path").is_empty() => (call.texts("file_path"), Vec::new()),
            "Grep" => (call.texts("path"), call.texts("glob")),
            "Glob" => (call.texts("path"), call.texts("pattern")),
            "TodoWrite" => return Ok(()),
            _ => return Err(Objection::OnlyReads),
        };
        let is_inside = |path: &&str| {
            let real = resolve(&cwd.join(guard.expand(path)));
            self.folders.iter().any(|folder| real.starts_with(folder))
        };
        // After a wildcard or a link, nobody can tell where `..` leads.
        let climbs =
            |path: &&str| Path::new(path).components().any(|part| part == Component::ParentDir);
        let leaves = |pattern: &&str| {
            pattern.contains("..") || pattern.contains("{/") || pattern.contains(",/")
        };
        let stays = paths.iter().chain(&patterns).all(is_inside)
            && !paths.iter().any(climbs)
            && !patterns.iter().any(leaves);
        if stays { Ok(()) } else { Err(Objection::OutOfReach) }
    }
}
