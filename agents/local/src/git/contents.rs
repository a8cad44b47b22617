//! Fetches the extra content that a commit needs: submodules, Git LFS files and partial clone
//! blobs.
//!
//! A worktree has no credential and no network, so the project's repository fetches these for it.

use std::path::{Component, Path};
use std::time::Duration;

use nightdesk_workspace::CommitId;

use super::{GitError, Repository};

const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// A submodule that is checked out in the user's repository.
pub(crate) struct Submodule {
    /// Relative to the top-level repository.
    pub path: String,
    pub commit: CommitId,
    pub repository: Repository,
}

impl Repository {
    /// Returns a note for the user about each item that could not be fetched.
    pub async fn fetch_contents(&self, commit: &CommitId) -> Result<Vec<String>, GitError> {
        let mut notes = Vec::new();
        let mut pending = vec![(self.clone(), commit.clone())];
        while let Some((repository, commit)) = pending.pop() {
            repository.fetch_missing_blobs(&commit).await?;
            if let Err(error) = repository.fetch_lfs_files(&commit).await {
                notes.push(format!(
                    "some Git LFS files could not be fetched and may be pointer files: {error}"
                ));
            }
            for Submodule { path, commit, repository } in repository.submodules(&commit).await? {
                match repository.fetch_commit(&commit).await {
                    Ok(()) => pending.push((repository, commit)),
                    Err(error) => notes.push(format!(
                        "the submodule `{path}` could not be fetched and is empty: {error}"
                    )),
                }
            }
        }
        Ok(notes)
    }

    /// The submodules of `commit`, recursively and parents first. Those whose commit is not
    /// available locally are skipped.
    pub(crate) async fn all_submodules(
        &self,
        commit: &CommitId,
    ) -> Result<Vec<Submodule>, GitError> {
        let mut found = Vec::new();
        let mut pending = self.submodules(commit).await?;
        while let Some(submodule) = pending.pop() {
            if submodule.repository.git.commit(&submodule.commit).await?.is_none() {
                continue;
            }
            for nested in submodule.repository.submodules(&submodule.commit).await? {
                pending.push(Submodule {
                    path: format!("{}/{}", submodule.path, nested.path),
                    ..nested
                });
            }
            found.push(submodule);
        }
        Ok(found)
    }

    /// `.gitmodules` is untrusted, so only paths are read from it, never URLs.
    async fn submodules(&self, commit: &CommitId) -> Result<Vec<Submodule>, GitError> {
        let file = format!("{commit}:.gitmodules");
        if self.git.run_optional(&["rev-parse", "--verify", "--quiet", &file]).await?.is_none() {
            return Ok(Vec::new());
        }
        let query = ["config", "-z", "--blob", &file, "--get-regexp", r"^submodule\..*\.path$"];
        let mut submodules = Vec::new();
        for entry in self.git.run_optional(&query).await?.unwrap_or_default().split('\0') {
            let Some((_, path)) = entry.split_once('\n') else { continue };
            let Some(repository) = self.checked_out_submodule(path).await? else { continue };
            let literal = format!(":(literal){path}");
            let listed = self.git.run(&["ls-tree", commit, "--", &literal]).await?;
            let id = listed.strip_prefix("160000 commit ").and_then(|rest| rest.split('\t').next());
            if let Some(Ok(commit)) = id.map(str::parse) {
                submodules.push(Submodule { path: path.to_owned(), commit, repository });
            }
        }
        Ok(submodules)
    }

    pub(crate) async fn checked_out_submodule(&self, path: &str) -> Result<Option<Self>, GitError> {
        let is_simple_path = !path.is_empty()
            && !path.contains('\n')
            && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        let folder = self.git.folder.join(path);
        let is_inside = folder.canonicalize().is_ok_and(|real| real == folder);
        if !is_simple_path || !is_inside || !folder.join(".git").exists() {
            return Ok(None);
        }
        let submodule = self.repositories.open(&folder, None).await?;
        // A nested repository that is not a submodule must not be exposed to an agent.
        let query = ["rev-parse", "--show-superproject-working-tree"];
        if submodule.git.run(&query).await?.is_empty() {
            return Ok(None);
        }
        Ok(Some(submodule))
    }

    /// Fetches a submodule's commit from the `origin` that the user configured.
    async fn fetch_commit(&self, commit: &CommitId) -> Result<(), GitError> {
        let fetch = ["fetch", "--quiet", "--no-recurse-submodules", "origin"];
        if self.git.commit(commit).await?.is_none() {
            self.network.run(&fetch).await?;
        }
        if self.git.commit(commit).await?.is_none() {
            self.network.run(&[&fetch[..], &[commit]].concat()).await?;
        }
        Ok(())
    }

    /// Nightdesk pushes only the project's own repository, so a commit that was made inside a
    /// submodule would be missing for everybody else.
    pub(super) async fn check_submodules_are_published(
        &self,
        on_remote: &[&CommitId],
        head: &CommitId,
    ) -> Result<(), GitError> {
        for entry in self.entries_new_in(on_remote, head).await? {
            if !entry.is_submodule {
                continue;
            }
            let commit = super::client::parse_commit(&entry.object)?;
            let is_published = match self.checked_out_submodule(&entry.path).await? {
                Some(submodule) => submodule.fetch_commit(&commit).await.is_ok(),
                None => false,
            };
            if !is_published {
                return Err(GitError::SubmoduleUnpublished { path: entry.path, commit });
            }
        }
        Ok(())
    }

    pub(crate) async fn uses_lfs(&self, commit: &CommitId) -> Result<bool, GitError> {
        if self.common_folder.join("lfs/objects").is_dir() {
            return Ok(self.setting("filter.lfs.clean").await?.is_some());
        }
        let search = ["grep", "--quiet", "filter=lfs", commit, "--", ".gitattributes"];
        Ok(self.git.run_optional(&search).await?.is_some()
            && self.setting("filter.lfs.clean").await?.is_some())
    }

    async fn fetch_lfs_files(&self, commit: &CommitId) -> Result<(), GitError> {
        let source = match &self.remote {
            Some(remote) => remote.name_in(&self.git).await?,
            None if self.setting("remote.origin.url").await?.is_some() => "origin",
            None => return Ok(()),
        };
        if self.uses_lfs(commit).await? {
            let git = self.git.with_timeout(DOWNLOAD_TIMEOUT);
            self.run_online(&git, &["lfs", "fetch", "--", source, commit]).await?;
        }
        Ok(())
    }

    /// A partial clone fetches blobs on checkout, so this checks out into a temporary folder.
    async fn fetch_missing_blobs(&self, commit: &CommitId) -> Result<(), GitError> {
        if self.setting("remote.origin.promisor").await?.is_none() {
            return Ok(());
        }
        let scratch = tempfile::tempdir_in(&self.common_folder);
        let scratch = scratch.map_err(GitError::file(&self.common_folder))?;
        let files = scratch.path().join("files");
        std::fs::create_dir(&files).map_err(GitError::file(&files))?;
        let git = self.git.with_timeout(DOWNLOAD_TIMEOUT).with([
            ("GIT_DIR", self.git_folder.clone()),
            ("GIT_WORK_TREE", files),
            ("GIT_INDEX_FILE", scratch.path().join("index")),
            ("GIT_LFS_SKIP_SMUDGE", "1".into()),
        ]);
        let checkout = ["read-tree", "--reset", "-u", "--no-recurse-submodules", commit];
        self.run_online(&git, &checkout).await?;
        Ok(())
    }
}
