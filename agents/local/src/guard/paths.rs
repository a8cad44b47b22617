//! Resolves symlinks in a path.

use std::path::{Component, Path, PathBuf};

/// The most symlinks that the system follows in one path.
const MAX_LINKS: usize = 40;

/// Resolves all symlinks, including a link to a file that does not exist yet.
pub(super) fn resolve_links(path: &Path) -> PathBuf {
    let mut links = MAX_LINKS;
    walk(path, &mut links)
}

fn walk(path: &Path, links_left: &mut usize) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            resolved.pop();
            continue;
        }
        resolved.push(part);
        if *links_left > 0
            && let Ok(target) = resolved.read_link()
        {
            *links_left -= 1;
            resolved.pop();
            resolved = walk(&resolved.join(target), links_left);
        }
    }
    resolved
}
