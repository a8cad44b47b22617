//! Whether a path leads into a closed folder.

use std::path::{Component, Path, PathBuf};

use super::{Objection, Verdict};

/// The system refuses longer paths, and more links.
const MAX_PATH_BYTES: usize = 4096;
const MAX_LINKS: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Itself,
    /// Whatever its wildcards match.
    Pattern,
    /// That, and everything below it.
    Below,
}

#[derive(Default)]
pub(super) struct Closed(Vec<PathBuf>);

impl Closed {
    pub fn new(folders: &[PathBuf]) -> Self {
        Self(folders.iter().flat_map(|folder| [folder.clone(), resolve(folder)]).collect())
    }

    pub fn check(&self, path: &Path, reach: Reach) -> Verdict {
        // Some tools take `..` away before the system follows any link.
        let tidied = tidy(path);
        if tidied.as_os_str().len() > MAX_PATH_BYTES {
            return Ok(());
        }
        for path in [resolve(path), resolve(&tidied), tidied] {
            if let Some(folder) = self.0.iter().find(|folder| touches(&path, reach, folder)) {
                return Err(Objection::Closed(folder.clone()));
            }
        }
        Ok(())
    }
}

/// Ignores case, as some file systems do.
fn touches(path: &Path, reach: Reach, folder: &Path) -> bool {
    let mut parts = path.iter().map(|part| part.to_string_lossy().to_lowercase());
    for name in folder.iter().map(|name| name.to_string_lossy().to_lowercase()) {
        match parts.next() {
            None => return reach == Reach::Below,
            Some(part) if part == name => {}
            Some(_) if reach == Reach::Itself => return false,
            Some(part) if part == "**" => return true,
            Some(part) if could_match(&part, &name) => {}
            Some(_) => return false,
        }
    }
    true
}

/// Takes `?`, `[...]` and `{...}` for `*`, which matches no less.
fn could_match(pattern: &str, name: &str) -> bool {
    let mut pieces = vec![String::new()];
    let mut in_brackets = false;
    for c in pattern.chars() {
        match (c, pieces.last_mut()) {
            ('*' | '?' | '[' | '{', _) => pieces.push(String::new()),
            (_, Some(piece)) if !in_brackets => piece.push(c),
            _ => {}
        }
        in_brackets = "[{".contains(c) || in_brackets && !"]}".contains(c);
    }
    fits(&pieces, name)
}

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

fn tidy(path: &Path) -> PathBuf {
    walk(path, &mut 0)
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
