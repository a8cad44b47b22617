//! A proposal to delete a branch or a worktree. The daemon words what would be lost from what git
//! says, and deletes only if git still says the same when the person confirms.

use std::path::Path;

use nightdesk_local::{BranchFacts, Repository};
use nightdesk_mobile_schema::{ItemId, TaskState};
use nightdesk_rules::gate::TaskAddress;
use nightdesk_rules::{ProjectName, shorten};

use super::Deed;
use super::answer::open;
use super::read::Stored;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::store::{Json, Tx};
use crate::tasks;
use crate::worktrees::{self, Network, WorktreeError};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doomed {
    Branch,
    Worktree,
}

pub struct Deletion {
    pub deed: Deed,
    /// What follows "accepting would".
    pub confirmation: String,
}

impl Engine {
    /// As things stand now. `None` if there is no such thing, or it is the default branch.
    pub async fn deletion(
        &self,
        project: &ProjectName,
        name: &str,
        doomed: Doomed,
    ) -> Result<Option<Deletion>> {
        let Some(facts) = self.branch_in(project, name).await? else { return Ok(None) };
        let BranchFacts { name: branch, tip, ahead, landed, folder, .. } = facts;
        let checkout = self.live().config.project(project)?.path.canonicalize().ok();
        match (doomed, folder) {
            (_, Some(folder)) if folder.canonicalize().ok() == checkout => {
                Err(Error::conflict(format!("`{name}` is checked out in the project"), "leave it"))
            }
            (Doomed::Branch, Some(_)) => Err(Error::conflict(
                format!("a worktree holds `{name}`"),
                "have that removed first",
            )),
            (Doomed::Branch, None) => {
                let loss = match landed {
                    Some(_) => "whose work is in the default branch".into(),
                    None => format!("with {ahead} of its commits not in the default branch"),
                };
                let confirmation = format!(
                    "run `git branch -D {name}` in {project}, on a branch at {tip:.7} {loss}"
                );
                Ok(Some(Deletion { deed: Deed::DeleteBranch { branch, tip }, confirmation }))
            }
            (Doomed::Worktree, Some(folder)) => {
                let loss =
                    self.describe_loss(project, name, &tip, &folder).await.map_err(undone)?;
                let confirmation = format!(
                    "remove {}, which has {loss}, with its ignored files, and keep the branch `{name}`",
                    folder.display()
                );
                Ok(Some(Deletion { deed: Deed::RemoveWorktree { branch }, confirmation }))
            }
            (Doomed::Worktree, None) => Ok(None),
        }
    }

    /// What removing the worktree in `folder` would lose, if its branch stays at `tip`.
    async fn describe_loss(
        &self,
        project: &ProjectName,
        branch: &str,
        tip: &str,
        folder: &Path,
    ) -> Result<String, WorktreeError> {
        let (paths, has_other_commits): (Vec<String>, _) =
            match self.worktree_on(project, branch).await? {
                Some(own) => {
                    let current =
                        self.current_state(own.id).await?.ok_or_else(worktrees::removed)?;
                    let paths = self.work_in(&current).await?.uncommitted.into_iter().collect();
                    (paths, current.snapshot.has_other_commits || *current.snapshot.head != *tip)
                }
                None => {
                    (self.repository_to_change(project).await?.uncommitted_in(folder).await?, false)
                }
            };
        let mut loss = match paths.len() {
            0 => "no uncommitted change".to_owned(),
            count => format!("uncommitted changes ({count}: {})", shorten(&paths.join(", "), 300)),
        };
        if has_other_commits {
            loss += ", and commits or stashes that its branch lacks";
        }
        Ok(loss)
    }

    async fn repository_to_change(
        &self,
        project: &ProjectName,
    ) -> Result<Repository, WorktreeError> {
        self.repository(project, Network::Offline).await?.ok_or_else(worktrees::removed)
    }

    /// Nightdesk's worktree on that branch, or else the user's own linked one.
    async fn remove_worktree_on(
        &self,
        project: &ProjectName,
        branch: &str,
    ) -> Result<(), WorktreeError> {
        if let Some(own) = self.worktree_on(project, branch).await? {
            return self.remove_worktree(own.id).await;
        }
        let repository = self.repository_to_change(project).await?;
        if let Some(folder) = repository.branch(branch).await?.and_then(|facts| facts.folder) {
            repository.remove_linked_worktree(&folder).await?;
        }
        Ok(())
    }

    /// Does nothing for an item that proposes no deletion, or whose thing is gone.
    pub(super) async fn delete_as_proposed(
        &self,
        Stored { item, detail, .. }: Stored,
    ) -> Result<()> {
        let id = item.id;
        let (project, branch, doomed) = match (item.project, &detail.deed) {
            (Some(project), Some(Deed::DeleteBranch { branch, .. })) => {
                (project, branch, Doomed::Branch)
            }
            (Some(project), Some(Deed::RemoveWorktree { branch })) => {
                (project, branch, Doomed::Worktree)
            }
            _ => return Ok(()),
        };
        let Some(now) = self.deletion(&project, branch, doomed).await? else { return Ok(()) };
        if item.proposal.and_then(|facts| facts.confirmation).as_ref() != Some(&now.confirmation) {
            let message = format!(
                "nothing was deleted, since things have changed, and accepting would now {}",
                now.confirmation
            );
            self.write(move |tx| reword(tx, id, now)).await?;
            return Err(Error::conflict(message, "if you are sure, confirm again"));
        }
        if let Deed::DeleteBranch { tip, .. } = &now.deed {
            let repository = self.repository_to_change(&project).await.map_err(undone)?;
            return repository.delete_branch(branch, tip).await.map_err(undone);
        }
        let address =
            TaskAddress { project: Some(project.clone()), key: None, branch: Some(branch.clone()) };
        self.write(move |tx| close_owner(tx, &address)).await?;
        self.remove_worktree_on(&project, branch).await.map_err(undone)
    }
}

fn undone(error: impl Into<WorktreeError>) -> Error {
    match error.into() {
        WorktreeError::Failed(why) => Error::conflict("nothing was deleted", why.message),
        WorktreeError::Engine(error) => error,
    }
}

fn reword(tx: &Tx<'_>, id: ItemId, Deletion { deed, confirmation }: Deletion) -> Result<()> {
    let mut detail = open(tx, id)?.detail;
    (detail.deed, detail.actions) = (Some(deed), vec![confirmation.clone()]);
    if let Some(facts) = &mut detail.proposal {
        facts.confirmation = Some(confirmation);
    }
    let update = "UPDATE items SET detail = ?, revision = revision + 1 WHERE id = ?";
    tx.db.run(update, &[&Json(detail), &id]).map(drop)
}

fn close_owner(tx: &mut Tx<'_>, address: &TaskAddress) -> Result<()> {
    let Some(task) = tasks::find_open(tx.db, address)? else { return Ok(()) };
    match tasks::view(tx.db, task)?.state {
        TaskState::Idle | TaskState::Failed => {
            tasks::close_because(tx, task, "you removed its worktree")
        }
        _ => Err(Error::conflict(
            format!("task {task} is at work in that worktree"),
            "stop it first",
        )),
    }
}
