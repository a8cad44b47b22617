//! Following links in a path, and matching text against a pattern.

use std::path::{Component, Path, PathBuf};

/// The system refuses more.
const MAX_LINKS: usize = 40;

/// Whether `text` is these pieces in order, with anything between them.
pub(super) fn fits(pieces: &[impl AsRef<str>], text: &str) -> bool {
    let [first, middle @ .., last] = pieces else {
        return pieces.first().is_some_and(|only| only.as_ref() == text);
    };
    let inner = text.strip_prefix(first.as_ref()).and_then(|rest| rest.strip_suffix(last.as_ref()));
    let mut middle = middle.iter().map(AsRef::as_ref);
    inner
        .and_then(|inner| middle.try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}

/// Follows links, also one to a file that does not exist yet.
pub(super) fn resolve(path: &Path) -> PathBuf {
    let mut links = MAX_LINKS;
    walk(path, &mut links)
}

fn walk(path: &Path, links_left: &mut usize) -> PathBuf {
    let mut reached = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            reached.pop();
            continue;
        }
        reached.push(part);
        if *links_left > 0
            && let Ok(target) = reached.read_link()
        {
            *links_left -= 1;
            reached.pop();
            reached = walk(&reached.join(target), links_left);
        }
    }
    reached
}
