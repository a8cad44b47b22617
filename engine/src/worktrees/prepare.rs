//! Making a worktree fit to work in: the folder, its ignored files and the project's set-up command.

use std::path::{Path, PathBuf};

use nightdesk_agents::{CommandOutput, CommandSpec, Exit, run_command};
use nightdesk_rules::{Duration, Reason, Why};

use super::{Stored, WorktreeId, load};
use crate::config::{Project, REPOSITORY_FILE};
use crate::engine::Engine;
use crate::error::Result;
use crate::text::last_lines;

const LONGEST_SETUP: Duration = Duration::minutes(20);

pub(crate) struct Workplace {
    pub folder: PathBuf,
    /// With those of its repository's commands that are allowed. `None` for an adviser.
    pub project: Option<Project>,
    /// What the person should know of how it was made.
    pub notes: Vec<String>,
}

fn unusable(what: &str, why: impl std::fmt::Display) -> Why {
    Why::new(Reason::Worktree, format!("{what}: {why}"))
}

impl Engine {
    /// Does what has not been done yet. The set-up command runs as `runner`'s agents do.
    pub(crate) async fn prepare_worktree(
        &self,
        id: WorktreeId,
        runner: &str,
    ) -> Result<Result<Workplace, Why>> {
        let _held = self.worktrees.hold(id).await;
        let Stored { project, folder, request, is_set_up } =
            self.read(move |db| load(db, id)).await?;
        let project = match self.project_as_allowed(Some(&project)).await? {
            Ok(project) => project,
            Err(why) => return Ok(Err(why)),
        };
        let mut place = Workplace { folder, project: Some(project.clone()), notes: Vec::new() };
        if request.is_none() {
            return Ok(Ok(place));
        }
        let request = self.git_worktree(id).await?;
        let made = match self.worktrees.git.ensure(request.clone()).await {
            Ok(made) if is_set_up && !made.is_new => return Ok(Ok(place)),
            Ok(made) => made,
            Err(error) => return Ok(Err(unusable("no worktree could be made", error))),
        };
        let mark = |is_set_up: bool| {
            self.persist(move |tx| {
                tx.db.run("UPDATE worktrees SET is_set_up = ? WHERE id = ?", &[&is_set_up, &id])
            })
        };
        if is_set_up {
            mark(false).await?;
        }
        let Project { setup, copy, own, .. } = &project;
        let lacks_leave = own.setup.is_some() && setup.is_none()
            || own.copy.iter().any(|pattern| !copy.contains(pattern));
        place.notes.extend(made.fetch_problem.map(|problem| {
            format!("the branch starts from the local default branch, since: {problem}")
        }));
        place.notes.extend(lacks_leave.then(|| {
            format!("the set-up in {REPOSITORY_FILE} was left out, since you have not allowed it")
        }));
        if let Err(error) = self.worktrees.git.copy_ignored(request, copy).await {
            return Ok(Err(unusable("the files under `copy` could not be copied", error)));
        }
        if let Err(why) = self.set_up(id, &project, &place.folder, runner).await {
            return Ok(Err(why));
        }
        mark(true).await.map(|_| Ok(place))
    }

    async fn set_up(
        &self,
        id: WorktreeId,
        project: &Project,
        folder: &Path,
        runner: &str,
    ) -> Result<(), Why> {
        let (Some(shell), config) = (project.setup.clone(), self.live().config.clone()) else {
            return Ok(());
        };
        let spec = CommandSpec {
            shell,
            folder: folder.to_owned(),
            environment: self.host.command_environment(&config),
            tag: self.host.tag(&format!("setup-{}", id.0)),
            confinement: self.host.confinement(Some(project), config.runners.get(runner), folder),
        };
        let deadline = self.clock.stay_awake_until(Some(self.clock.awake() + LONGEST_SETUP));
        let ran = run_command(spec, deadline).await;
        let CommandOutput { exit, output } =
            ran.map_err(|error| unusable("the project's `setup` could not start", error))?;
        let how = match exit {
            Exit::Exited(0) => return Ok(()),
            Exit::Exited(code) => format!("exited with {code}"),
            Exit::Signalled => "was killed by a signal".into(),
            Exit::Stopped => format!("ran for over {LONGEST_SETUP}"),
        };
        Err(Why::new(
            Reason::Worktree,
            format!("the project's `setup` {how}\n{}", last_lines(&output)),
        ))
    }
}
