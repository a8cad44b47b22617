//! Pushing a branch. An agent may have changed the repository's git settings, which could
//! send a push and its token anywhere. So the push is made from an empty repository that only
//! borrows the objects.

use std::path::Path;
use std::time::Duration;

use tokio::fs;

use super::checkout::common_folder;
use super::worktrees::{Job, to_the_end};
use super::{GitError, WorktreeRequest, Worktrees};

const TIME_LIMIT: Duration = Duration::from_secs(10 * 60);

impl Worktrees {
    /// Makes `commit` the tip of the branch on the remote. It never forces.
    pub async fn push(&self, request: WorktreeRequest, commit: String) -> Result<(), GitError> {
        let job = self.take_turn(request).await?;
        to_the_end(async move {
            // In here, the person's settings for repositories under this path still apply.
            let common = common_folder(&job.git).await?;
            let empty = common.join("nightdesk-push");
            fs::remove_dir_all(&empty).await.ok();
            let pushed = job.push_from(&empty, &common, &commit).await;
            fs::remove_dir_all(&empty).await.ok();
            pushed
        })
        .await
    }
}

impl Job {
    async fn push_from(&self, empty: &Path, common: &Path, commit: &str) -> Result<(), GitError> {
        let remote = self.request.remote.as_ref().ok_or(GitError::EmptyRemote)?;
        let format = self.git.run(&["rev-parse", "--show-object-format"]).await?;
        let git = self.git.within(TIME_LIMIT).with([("GIT_DIR", empty)]);
        git.run(&[
            "init",
            "--quiet",
            "--bare",
            "--template=",
            &format!("--object-format={format}"),
        ])
        .await?;
        let shallow = common.join("shallow");
        if shallow.exists() {
            fs::copy(&shallow, empty.join("shallow")).await.map_err(GitError::file(shallow))?;
        }
        let git = git.with([("GIT_OBJECT_DIRECTORY", common.join("objects"))]);
        let refspec = format!("{commit}:refs/heads/{}", self.request.branch.name());
        let push = [
            "push",
            "--quiet",
            "--no-follow-tags",
            "--recurse-submodules=no",
            "--",
            &remote.url,
            &refspec,
        ];
        remote.run(&git, &push).await.map(drop)
    }
}
