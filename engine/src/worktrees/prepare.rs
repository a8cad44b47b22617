//! Making a worktree fit to work in: its files, its ignored files and the project's `setup`.

use nightdesk_local::{Branch, Start};
use nightdesk_rules::Duration;
use nightdesk_workspace::{
    CheckoutRequest, CommandOutput, CommandRequest, CommitId, Exit, Host, OpenRequest, Workspace,
};

use super::record::Stage;
use super::{Network, Worktree, WorktreeError, WorktreeId};
use crate::config::{Project, REPOSITORY_FILE};
use crate::engine::Engine;
use crate::sandbox::{self, Requester};
use crate::text::last_lines;

const SETUP_TIMEOUT: Duration = Duration::minutes(20);

/// A workspace that is ready for a turn or a command.
pub(crate) struct Workplace {
    pub workspace: Box<dyn Workspace>,
    /// With those of its repository's commands that are allowed. `None` for an adviser.
    pub project: Option<Project>,
    /// What the user should know of how it was made just now.
    pub notes: Vec<String>,
    /// Why the commit that it started at may not be the expected one, whenever it was made.
    pub start_note: Option<String>,
}

/// One worktree while it is prepared.
struct Preparation<'a> {
    engine: &'a Engine,
    worktree: Worktree,
    workspace: &'a dyn Workspace,
    project: &'a Project,
    requester: Requester,
    notes: Vec<String>,
}

impl Engine {
    /// Does what has not been done yet, and takes a snapshot for the guardrails.
    pub(crate) async fn prepare_worktree(
        &self,
        id: WorktreeId,
        runner: &str,
        requester: Requester,
    ) -> Result<Workplace, WorktreeError> {
        let _lock = self.worktree_locks.lock(id).await;
        let mut worktree = self.load_worktree(id).await?;
        let project = self.project_as_allowed(Some(&worktree.project)).await??;
        if worktree.runner != runner {
            runner.clone_into(&mut worktree.runner);
            self.save_worktree(&worktree).await?;
        }
        let workspace = self.workspace_of(&worktree)?;
        let (mut notes, mut start_note) = (Vec::new(), None);
        if let Some(branch) = worktree.branch.clone() {
            let mut preparation = Preparation {
                engine: self,
                worktree,
                workspace: &*workspace,
                project: &project,
                requester,
                notes,
            };
            start_note = preparation.run(&branch).await?.note;
            notes = preparation.notes;
        }
        Ok(Workplace { workspace, project: Some(project), notes, start_note })
    }
}

impl Preparation<'_> {
    async fn run(&mut self, branch: &Branch) -> Result<Start, WorktreeError> {
        let engine = self.engine;
        let start = match self.worktree.start.clone() {
            Some(start) => start,
            None => self.choose_start(branch).await?,
        };
        if self.worktree.stage != Stage::New && !self.workspace.exists().await? {
            self.notes.push("its folder was gone, and was made anew from its last commit".into());
            self.set_stage(Stage::New).await?;
        }
        self.workspace.open(open_request(&start)).await?;
        if self.worktree.stage == Stage::Ready {
            let note = engine.record_snapshot(&mut self.worktree).await?;
            self.notes.extend(note);
            return Ok(start);
        }

        self.notes.extend(start.note.clone());
        let last_head = self.worktree.snapshot.as_ref().map(|snapshot| snapshot.head.clone());
        let target = last_head.unwrap_or(start.base.clone());
        let mut checked_out = None;
        if self.worktree.stage == Stage::New {
            self.note_missing_approval();
            if let Some(setup) = &self.project.setup {
                self.check_out(branch, &start.default_commit).await?;
                self.run_setup(setup).await?;
                self.set_stage(Stage::SetUp).await?;
                checked_out = Some(&start.default_commit);
            }
        }
        if checked_out != Some(&target) {
            self.check_out(branch, &target).await?;
        }
        let repository = engine.repository_of(&self.worktree, Network::Offline).await?;
        repository.move_branch(branch, &start, &target).await?;
        self.set_stage(Stage::Ready).await?;
        Ok(start)
    }

    async fn choose_start(&mut self, branch: &Branch) -> Result<Start, WorktreeError> {
        let repository = self.engine.repository_of(&self.worktree, Network::Online).await?;
        let start = repository.choose_start(branch).await?;
        (self.worktree.start, self.worktree.snapshot) = (Some(start.clone()), None);
        self.set_stage(Stage::New).await?;
        Ok(start)
    }

    async fn set_stage(&mut self, stage: Stage) -> Result<(), WorktreeError> {
        self.worktree.stage = stage;
        Ok(self.engine.save_worktree(&self.worktree).await?)
    }

    async fn check_out(&mut self, branch: &Branch, commit: &CommitId) -> Result<(), WorktreeError> {
        let repository = self.engine.repository_of(&self.worktree, Network::Online).await?;
        self.notes.extend(repository.fetch_contents(commit).await?);
        let request = CheckoutRequest {
            branch: branch.name().to_owned(),
            commit: commit.clone(),
            copy: self.project.copy.clone(),
            sandbox: self.engine.live().config.sandbox_of(&self.worktree.runner),
        };
        Ok(self.workspace.check_out(request).await?)
    }

    fn note_missing_approval(&mut self) {
        let Project { setup, copy, own, .. } = self.project;
        if own.setup.is_some() && setup.is_none()
            || own.copy.iter().any(|pattern| !copy.contains(pattern))
        {
            let note = format!(
                "the set-up in {REPOSITORY_FILE} was left out, since you have not allowed it"
            );
            self.notes.push(note);
        }
    }

    async fn run_setup(&self, shell: &str) -> Result<(), WorktreeError> {
        let (engine, requester, id) = (self.engine, self.requester, self.worktree.id);
        let granted = engine.read(move |db| sandbox::granted_hosts(db, id, requester)).await?;
        let hosts = self.project.hosts.iter().chain(&granted);
        let mut policy = sandbox::policy(&engine.live().config, &self.worktree.runner, hosts);
        policy.hosts.push(Host::any_public());
        let request = CommandRequest {
            shell: shell.to_owned(),
            variables: Default::default(),
            runner: self.worktree.runner.clone(),
            policy,
        };
        let timeout = engine.clock.stay_awake_until(Some(engine.clock.awake() + SETUP_TIMEOUT));
        let ran = self.workspace.run_command(request, Box::pin(timeout)).await;
        let CommandOutput { exit, output, refusals } = ran.map_err(|error| {
            WorktreeError::message(format!("the project's `setup` could not start: {error}"))
        })?;
        let refused = engine.report_refusals(requester, refusals).await?;
        let how = match exit {
            Exit::Exited(0) => return Ok(()),
            Exit::Exited(code) => format!("exited with {code}"),
            Exit::Signalled => "was killed by a signal".into(),
            Exit::Stopped => format!("ran for over {SETUP_TIMEOUT}"),
        };
        let lines =
            [vec![format!("the project's `setup` {how}")], refused, vec![last_lines(&output)]];
        Err(WorktreeError::message(lines.concat().join("\n")))
    }
}

pub(super) fn open_request(start: &Start) -> OpenRequest {
    let Start { base, default_branch, default_commit, .. } = start.clone();
    OpenRequest { base, default_branch, default_commit }
}
