//! What has changed in a worktree.

use std::collections::HashSet;

use super::GitError;
use super::client::Git;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    /// Added and removed, unless it is binary or untracked.
    pub lines: Option<(u32, u32)>,
    pub untracked: bool,
}

/// By path, committed or not.
pub(super) async fn since(git: &Git, base: &str) -> Result<Vec<FileChange>, GitError> {
    let diff = [
        "diff",
        "--numstat",
        "-z",
        "--no-renames",
        "--no-ext-diff",
        "--no-textconv",
        // Looking into one would run the filters of its own settings, which an agent can write.
        "--ignore-submodules=dirty",
        "--end-of-options",
        base,
        "--",
    ];
    let tracked = git.run(&diff).await?;
    let tracked = tracked.split('\0').filter_map(|line| {
        let mut fields = line.splitn(3, '\t');
        let lines = fields.next()?.parse().ok().zip(fields.next()?.parse().ok());
        Some(FileChange { path: fields.next()?.into(), lines, untracked: false })
    });
    let mut tracked: Vec<_> = tracked.collect();
    // Since the index is not refreshed, a binary file that was only touched is among them.
    if tracked.iter().any(|file| file.lines.is_none()) {
        let staged = [
            "diff",
            "--cached",
            "--name-only",
            "-z",
            "--no-renames",
            "--end-of-options",
            base,
            "--",
        ];
        let unstaged = git.paths(&["ls-files", "-z", "--modified"]).await?;
        let differing: HashSet<_> = git.paths(&staged).await?.into_iter().chain(unstaged).collect();
        tracked.retain(|file| file.lines.is_some() || differing.contains(&file.path));
    }
    let others = git.paths(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
    let others = others.into_iter().map(|path| FileChange { path, lines: None, untracked: true });
    let mut changes: Vec<_> = tracked.into_iter().chain(others).collect();
    changes.sort_by(|left, right| left.path.cmp(&right.path));
    Ok(changes)
}

/// The paths that are changed or untracked.
pub(super) async fn uncommitted(git: &Git) -> Result<Vec<String>, GitError> {
    Ok(since(git, "HEAD").await?.into_iter().map(|file| file.path).collect())
}
