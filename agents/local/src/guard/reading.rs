//! All that an adviser may do: use the daemon's tools, and read in the folders that it was given.

use std::path::{Component, Path, PathBuf};

use super::Objection;
use super::paths::resolve;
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

    pub fn check(&self, call: &ToolCall, cwd: &Path) -> Result<(), Objection> {
        if self.own_tools.as_ref().is_some_and(|own| call.tool.starts_with(own)) {
            return Ok(());
        }
        let (paths, patterns) = match &*call.tool {
            "Read" if !call.texts("file_path").is_empty() => (call.texts("file_path"), Vec::new()),
            "Grep" => (call.texts("path"), call.texts("glob")),
            "Glob" => (call.texts("path"), call.texts("pattern")),
            "TodoWrite" => return Ok(()),
            _ => return Err(Objection::OnlyReads),
        };
        let is_inside = |path: &&str| {
            // A tool may expand these to a path somewhere else.
            let expands = path.starts_with(['~', '$']) || path.starts_with("file:");
            let real = resolve(&cwd.join(path));
            !expands && self.folders.iter().any(|folder| real.starts_with(folder))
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
