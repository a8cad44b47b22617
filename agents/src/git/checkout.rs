//! The folder of one worktree.
//!
//! It is filled under another name and then moved into place. So a folder at the final path is
//! always whole and may hold work, while a half-made one was never handed out and can go.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tokio::fs;

use super::GitError;
use super::client::Git;

/// What a worktree was made as. Kept in git's own folder for it, out of the way of commits.
#[derive(Serialize, Deserialize)]
struct Record {
    branch: String,
    base: String,
}

const RECORD_FILE: &str = "nightdesk.json";

pub(super) struct Checkout<'a> {
    git: &'a Git,
    /// Without symbolic links, as git lists it.
    folder: String,
    partial: String,
}

impl<'a> Checkout<'a> {
    pub async fn new(git: &'a Git, folder: &Path) -> Result<Self, GitError> {
        let folder = std::path::absolute(folder).map_err(GitError::file(folder))?;
        let (Some(parent), Some(name)) = (folder.parent(), folder.file_name()) else {
            return Err(GitError::FolderInUse(folder));
        };
        fs::create_dir_all(parent).await.map_err(GitError::file(parent))?;
        let folder = fs::canonicalize(parent).await.map_err(GitError::file(parent))?.join(name);
        let not_text = || GitError::file(&folder)(ErrorKind::InvalidFilename.into());
        let folder = folder.to_str().ok_or_else(not_text)?.to_owned();
        Ok(Self { git, partial: format!("{folder}.partial"), folder })
    }

    /// The base commit of the finished worktree, or `None` if its place is free.
    pub async fn existing_base(&self, branch: &str) -> Result<Option<String>, GitError> {
        let folder = Path::new(&self.folder);
        // This removes a folder only if it is empty.
        if !folder.exists() || fs::remove_dir(folder).await.is_ok() {
            return Ok(None);
        }
        let record = self.read_record().await.filter(|record| record.branch == branch);
        let record = record.ok_or_else(|| GitError::FolderInUse(folder.to_owned()))?;
        if !self.is_listed(&self.folder).await? {
            // The move into place was cut short before git noted the new path.
            self.git.run(&["worktree", "repair", &self.folder]).await?;
        }
        Ok(Some(record.base))
    }

    /// The same, without mending or removing anything.
    pub async fn base(&self) -> Option<String> {
        Some(self.read_record().await?.base)
    }

    /// Clears away a half-made worktree, and git's note of one whose folder was deleted.
    /// Unlike `git worktree prune`, it leaves the person's own worktrees alone.
    pub async fn clear_remains(&self) -> Result<(), GitError> {
        if Path::new(&self.partial).exists() {
            fs::remove_dir_all(&self.partial).await.map_err(GitError::file(&self.partial))?;
        }
        for (folder, _) in self.list().await? {
            if (folder == self.partial || folder == self.folder) && !Path::new(&folder).exists() {
                self.git.run(&["worktree", "remove", "--force", "--force", &folder]).await?;
            }
        }
        Ok(())
    }

    /// The folder in which `branch` is checked out, if any.
    pub async fn holder_of(&self, branch: &str) -> Result<Option<PathBuf>, GitError> {
        let holder = self.list().await?.into_iter().find(|(_, on)| on.as_deref() == Some(branch));
        Ok(holder.map(|(folder, _)| folder.into()))
    }

    pub async fn create(&self, branch: &str, base: &str) -> Result<(), GitError> {
        self.git.run(&["worktree", "add", "--quiet", "--", &self.partial, branch]).await?;
        let file = self.record_file(&self.partial).await?;
        let record = Record { branch: branch.to_owned(), base: base.to_owned() };
        let text = serde_json::json!(record).to_string();
        fs::write(&file, text).await.map_err(GitError::file(&file))?;
        self.git.run(&["worktree", "move", &self.partial, &self.folder]).await.map(drop)
    }

    /// Whether it is still at `base`, with no modified or untracked file. Submodules are not looked
    /// into, since git never removes a worktree that has one checked out.
    pub async fn is_untouched(&self, base: &str) -> Result<bool, GitError> {
        let git = self.git.at(Path::new(&self.folder));
        let status =
            ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty"];
        Ok(git.commit("HEAD").await?.as_deref() == Some(base) && git.run(&status).await?.is_empty())
    }

    pub async fn remove(&self) -> Result<(), GitError> {
        self.git.run(&["worktree", "remove", &self.folder]).await.map(drop)
    }

    async fn read_record(&self) -> Option<Record> {
        let file = self.record_file(&self.folder).await.ok()?;
        // It must be a worktree of this very repository, and not a mere folder inside one.
        let ours = file.starts_with(common_folder(self.git).await.ok()?)
            && Path::new(&self.folder).join(".git").is_file();
        serde_json::from_slice(&fs::read(file).await.ok()?).ok().filter(|_| ours)
    }

    async fn record_file(&self, folder: &str) -> Result<PathBuf, GitError> {
        let own = self.git.at(Path::new(folder)).run(&["rev-parse", "--absolute-git-dir"]).await?;
        Ok(Path::new(&own).join(RECORD_FILE))
    }

    async fn is_listed(&self, folder: &str) -> Result<bool, GitError> {
        Ok(self.list().await?.iter().any(|(listed, _)| listed == folder))
    }

    /// The folder and branch of each of the repository's worktrees.
    async fn list(&self) -> Result<Vec<(String, Option<String>)>, GitError> {
        let listing = self.git.run(&["worktree", "list", "--porcelain"]).await?;
        let entries = listing.split("\n\n").filter_map(|entry| {
            let field = |name| entry.lines().find_map(|line| line.strip_prefix(name));
            Some((field("worktree ")?.to_owned(), field("branch refs/heads/").map(String::from)))
        });
        Ok(entries.collect())
    }
}

/// The git folder that all worktrees of a repository share.
pub(super) async fn common_folder(git: &Git) -> Result<PathBuf, GitError> {
    let folder = git.folder.join(git.run(&["rev-parse", "--git-common-dir"]).await?);
    fs::canonicalize(&folder).await.map_err(GitError::file(&folder))
}
