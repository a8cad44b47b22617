//! What the agent is told before its prompt.
//!
//! Without a sandbox, Claude Code and opencode are kept from a repository's settings, and so from
//! its instructions. Other programs know only their own file's name. So we read them here.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

use crate::programs::Program;
use crate::{Protocol, TurnSpec, untrusted};

const UNATTENDED: &str = "You are working unattended. Your last message is the report that the \
    person will read. Do not push or open pull requests: Nightdesk does that with your commits.";
const BACKGROUND: &str = " Your turn lasts while any background command runs, so stop those that \
    would not end by themselves.";

const SANDBOXED: &str = "\n\nYou work in a sandbox, where nothing needs permission. You can change \
    your working folder, your home folder and /tmp. The network has only the hosts that the user \
    has allowed, through the proxy in your environment. If it refuses a host, the user is asked: go \
    on with what you can do, and say what you needed. `git fetch` works without the network.";

const ADVISING: &str = "You are an adviser to Nightdesk, and nobody is there to answer questions. \
You cannot run commands or change files. Whatever you decide counts only once you have put it \
through one of the nightdesk tools.";
/// For all instruction files together.
const MAX_BYTES: usize = 256 * 1024;

pub(super) fn compose(spec: &TurnSpec) -> String {
    let mut text = match (&spec.only_reads, spec.protocol) {
        (Some(_), _) => ADVISING.to_owned(),
        (None, Protocol::Claude) => format!("{UNATTENDED}{BACKGROUND}"),
        (None, Protocol::Acp) => UNATTENDED.to_owned(),
    };
    if spec.is_free() {
        text += SANDBOXED;
    }
    if !spec.commands.is_empty() {
        text += "\n\nThese commands of the project need no permission:\n";
        text += &spec.commands.join("\n");
    }
    if let Some(standing) = &spec.instructions {
        text += &format!("\n\nThe person's standing instructions:\n\n{standing}");
    }
    let reads_them_itself = matches!(spec.agent().program, Program::Claude | Program::Opencode);
    if spec.is_free() && reads_them_itself {
        return text;
    }
    text + &repository_instructions(&spec.folder)
}

fn repository_instructions(worktree: &Path) -> String {
    let Ok(worktree) = untrusted::open_folder(worktree) else { return String::new() };
    let mut files = Files { worktree: &worktree, seen: HashSet::new(), text: String::new() };
    files.add_with_imports("CLAUDE.md".into());
    files.add_with_imports(".claude/CLAUDE.md".into());
    if files.text.is_empty() {
        files.add_with_imports("AGENTS.md".into());
    }
    files.text
}

struct Files<'a> {
    worktree: &'a Dir,
    seen: HashSet<PathBuf>,
    text: String,
}

impl Files<'_> {
    /// Adds a file, and those that it names as `@path`.
    fn add_with_imports(&mut self, file: PathBuf) {
        let mut pending = vec![file];
        while let Some(file) = pending.pop() {
            let Some((file, content)) = self.read(&file) else { continue };
            let name = file.display();
            self.text += &format!("\n\nInstructions from the repository's {name}:\n\n{content}");
            let imports = content.split_whitespace().filter_map(|word| word.strip_prefix('@'));
            pending.extend(imports.rev().filter_map(|import| Some(file.parent()?.join(import))));
        }
    }

    /// A link or an import must not bring in a file from outside the worktree.
    fn read(&mut self, file: &Path) -> Option<(PathBuf, String)> {
        let file = self.worktree.canonicalize(file).ok()?;
        if !self.seen.insert(file.clone()) {
            return None;
        }
        let room = MAX_BYTES.saturating_sub(self.text.len());
        let mut bytes = Vec::new();
        untrusted::open_file(self.worktree, &file)
            .ok()?
            .take(room as u64)
            .read_to_end(&mut bytes)
            .ok()?;
        (!bytes.is_empty()).then(|| (file, String::from_utf8_lossy(&bytes).into_owned()))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn imports_are_followed_once_and_only_inside_the_worktree() {
        let top = tempfile::tempdir().unwrap();
        let worktree = top.path().join("worktree");
        fs::create_dir_all(worktree.join("docs")).unwrap();
        fs::write(top.path().join("private"), "PRIVATE").unwrap();
        std::os::unix::fs::symlink("../private", worktree.join("link")).unwrap();
        fs::write(worktree.join("CLAUDE.md"), "@docs/style.md @../private @link @docs").unwrap();
        fs::write(worktree.join("docs/style.md"), "STYLE @../CLAUDE.md @more.md").unwrap();
        fs::write(worktree.join("docs/more.md"), "MORE @style.md").unwrap();
        fs::write(worktree.join("AGENTS.md"), "UNUSED").unwrap();

        let text = repository_instructions(&worktree);
        let counts = ["STYLE", "MORE", "PRIVATE", "UNUSED"].map(|mark| text.matches(mark).count());
        assert_eq!(counts, [1, 1, 0, 0]);
    }
}
