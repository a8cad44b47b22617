//! Giving a worktree files that git ignores, like `.env`.

use std::io;
use std::path::Path;

use tokio::fs;

use super::{GitError, WorktreeRequest, Worktrees};

impl Worktrees {
    /// Copies the checkout's ignored files that fit `patterns`, unless the worktree has them.
    pub async fn copy_ignored(
        &self,
        request: WorktreeRequest,
        patterns: &[String],
    ) -> Result<(), GitError> {
        let patterns =
            patterns.iter().map(|pattern| format!(":(glob){}", pattern.trim_start_matches('/')));
        let patterns: Vec<_> = patterns.collect();
        if patterns.is_empty() {
            return Ok(());
        }
        let job = self.take_turn(request).await?;
        let mut list = vec!["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"];
        list.extend(patterns.iter().map(String::as_str));
        let WorktreeRequest { repository, folder, .. } = &job.request;
        for path in job.git.paths(&list).await? {
            copy(repository, folder, Path::new(&path))
                .await
                .map_err(GitError::file(folder.join(path)))?;
        }
        Ok(())
    }
}

async fn copy(from: &Path, to: &Path, path: &Path) -> io::Result<()> {
    // A link on the branch could lead the file out of the worktree.
    let mut above = path.ancestors().filter(|part| !part.as_os_str().is_empty());
    let is_taken = above.any(|part| to.join(part).is_symlink()) || to.join(path).exists();
    if is_taken || !from.join(path).is_file() {
        return Ok(());
    }
    fs::create_dir_all(to.join(path).with_file_name("")).await?;
    fs::copy(from.join(path), to.join(path)).await.map(drop)
}
