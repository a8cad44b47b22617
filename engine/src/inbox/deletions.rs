//! A proposal to delete a branch or a worktree. The daemon words what would be lost from what git
//! says, and deletes only if git still says the same when the person confirms.

use nightdesk_agents::{BranchFacts, GitError};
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
                let paths = self.worktrees.git.uncommitted_in(&folder).await.map_err(undone)?;
                let loss = match paths.len() {
                    0 => "no uncommitted change".into(),
                    count => format!(
                        "uncommitted changes ({count}: {})",
                        shorten(&paths.join(", "), 300)
                    ),
                };
                let confirmation = format!(
                    "remove {}, which has {loss}, with its ignored files, and keep the branch `{name}`",
                    folder.display()
                );
                Ok(Some(Deletion { deed: Deed::RemoveWorktree { branch }, confirmation }))
            }
            (Doomed::Worktree, None) => Ok(None),
        }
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
        let (git, path) = (&self.worktrees.git, self.live().config.project(&project)?.path.clone());
        if let Deed::DeleteBranch { tip, .. } = &now.deed {
            return git.delete_branch(&path, branch, tip).await.map_err(undone);
        }
        let address =
            TaskAddress { project: Some(project), key: None, branch: Some(branch.clone()) };
        self.write(move |tx| close_owner(tx, &address)).await?;
        git.remove_worktree_of(&path, branch).await.map_err(undone)
    }
}

fn undone(error: GitError) -> Error {
    Error::conflict("nothing was deleted", error.to_string())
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
