//! The `run` action.

use futures_util::future::BoxFuture;
use nightdesk_rules::action::{Place, Run};
use nightdesk_rules::{Action, Problem, Reason, Rule, Why};
use nightdesk_workspace::{
    Backend, CommandOutput, CommandRequest, Exit, Sandbox, SandboxPolicy, Workspace, WorkspaceId,
};

use super::{Begun, Executor, Performance, project_of};
use crate::config::{Config, suggest_or_add};
use crate::engine::Engine;
use crate::error::Result;
use crate::runs::{self, RunRecord, StepEnd};
use crate::sandbox::{self, Requester};
use crate::store::Tx;
use crate::text::last_lines;
use crate::worktrees::{self, WorktreeError, WorktreeId};

/// What `timeout` and a shell report for these, so that `<name>_exit` is never missing or zero.
const TIMED_OUT: i32 = 124;
const SIGNALLED: i32 = 128;

impl Executor for Run {
    fn obstacle(&self, _: &Action, rule: &Rule, config: &Config) -> Option<Problem> {
        unknown_command(self, rule, config)
    }

    fn begin(&self, tx: &mut Tx<'_>, run: &mut RunRecord, _: u32) -> Result<Begun> {
        let config = tx.live.config.clone();
        let project = match project_of(&run.rule, &config) {
            Ok(project) => project,
            Err(why) => return Ok(why.into()),
        };
        if self.place != Some(Place::Checkout) && run.worktree.is_none() {
            let worktree = worktrees::plan(tx, run, project, &run.caption(), None)?;
            worktrees::adopt(tx, run, worktree)?;
        }
        Ok(Begun::ToPerform)
    }

    fn perform<'a>(&'a self, step: &'a mut Performance) -> BoxFuture<'a, Result<Option<StepEnd>>> {
        Box::pin(async move {
            let (engine, requester) = (step.engine.clone(), Requester::Run(step.run.id));
            let worktree = step.run.worktree.filter(|_| self.place != Some(Place::Checkout));
            if worktree.is_some()
                && let Some(why) = engine.sandbox_obstacle(step.run.rule.runner()).await?
            {
                let (step, retry) = (step.step, engine.now() + sandbox::RETRY_INTERVAL);
                engine
                    .persist(move |tx| runs::look_again(tx, step, retry, why.clone(), None))
                    .await?;
                return Ok(None);
            }
            let prepared = tokio::select! {
                prepared = prepare(self, &engine, &step.run, worktree) => worktrees::split(prepared)?,
                () = step.orders.stop() => return Ok(None),
            };
            let Prepared { workspace, request, mut notes } = match prepared {
                Ok(prepared) => prepared,
                Err(why) => return Ok(Some(why.into())),
            };
            if !step.commit_to_it().await? {
                return Ok(None);
            }
            let (deadline, mut timed_out) = (engine.now() + self.timeout(), false);
            let stop = async {
                tokio::select! {
                    () = engine.clock.sleep_until(deadline) => timed_out = true,
                    () = step.orders.stop() => {}
                }
            };
            let mut output = match workspace.run_command(request, Box::pin(stop)).await {
                Ok(output) => output,
                Err(error) => {
                    let message = format!("the command could not start: {error}");
                    return Ok(Some(StepEnd::failed(Reason::Settings, message)));
                }
            };
            if let Some(worktree) = worktree {
                notes.extend(engine.snapshot_after_work(worktree).await?);
            }
            if output.exit == Exit::Stopped && !timed_out {
                return Ok(Some(StepEnd::interrupted()));
            }
            notes.extend(
                engine.report_refusals(requester, std::mem::take(&mut output.refusals)).await?,
            );
            Ok(Some(judge(self, output, &notes)))
        })
    }
}

struct Prepared {
    workspace: Box<dyn Workspace>,
    request: CommandRequest,
    /// What the step's message says beside how the command ended.
    notes: Vec<String>,
}

fn unknown_command(action: &Run, rule: &Rule, config: &Config) -> Option<Problem> {
    let commands = &project_of(rule, config).ok()?.with_own_commands().commands;
    let name = action.command.as_ref().filter(|name| !commands.contains_key(*name))?;
    let add = format!("`nightdesk project add PATH --command {name}=LINE`");
    let fix = if name.contains(char::is_whitespace) {
        "put a command line under `shell`; `command` takes a name from the project".into()
    } else {
        suggest_or_add(name, commands.keys().map(String::as_str), &add)
    };
    Some(Problem::new("command", format!("the project has no command `{name}`"), fix))
}

/// Without a `worktree` the command runs in the project's own folder.
async fn prepare(
    action: &Run,
    engine: &Engine,
    run: &RunRecord,
    worktree: Option<WorktreeId>,
) -> Result<Prepared, WorktreeError> {
    let config = engine.live().config.clone();
    if let Some(problem) = unknown_command(action, &run.rule, &config) {
        return Err(Why::new(Reason::Settings, problem.to_string()).into());
    }
    let project = engine.project_as_allowed(run.rule.project.as_ref()).await??;
    let Some(shell) = action
        .command
        .as_ref()
        .and_then(|name| project.commands.get(name))
        .or(action.shell.as_ref())
    else {
        let message = "that command is the repository's own, and you have not allowed it: answer in the Inbox, \
or to be asked again, repeat `nightdesk project add`";
        return Err(Why::new(Reason::Settings, message).into());
    };
    let variables = action.env.iter().map(|(name, value)| (name.clone(), run.render(value)));
    let (id, runner) = (run.id, run.rule.runner());
    let mut request = CommandRequest {
        shell: shell.clone(),
        variables: variables.collect(),
        runner: runner.to_owned(),
        policy: SandboxPolicy { sandbox: Sandbox::None, hosts: Vec::new() },
    };
    let Some(worktree) = worktree else {
        let project = run.rule.project.as_deref().unwrap_or_default().to_owned();
        let workspace = engine.backend().workspace(WorkspaceId::ProjectFolder { project })?;
        return Ok(Prepared { workspace, request, notes: Vec::new() });
    };

    // What runs in a worktree may be an agent's code, so it is held as that agent is.
    let place = engine.prepare_worktree(worktree, runner, Requester::Run(id)).await?;
    let check = move |tx: &mut Tx<'_>| crate::guardrails::changes(tx, &tx.run(id)?, worktree);
    if let Some(why) = engine.persist(check).await? {
        return Err(why.into());
    }
    let granted = engine.read(move |db| sandbox::granted_hosts(db, worktree, Requester::Run(id)));
    let granted = granted.await?;
    let hosts = project.hosts.iter().chain(&action.hosts).chain(&granted);
    request.policy = sandbox::policy(&config, runner, hosts);
    let mut notes = place.notes;
    if let Some(note) = place.start_note
        && !notes.contains(&note)
    {
        notes.push(note);
    }
    Ok(Prepared { workspace: place.workspace, request, notes })
}

fn judge(
    action: &Run,
    CommandOutput { exit, output, .. }: CommandOutput,
    notes: &[String],
) -> StepEnd {
    let (exit_code, reason, how) = match exit {
        Exit::Exited(code) => (code, Reason::CommandFailed, format!("exited with {code}")),
        Exit::Signalled => (SIGNALLED, Reason::CommandFailed, "was killed by a signal".into()),
        Exit::Stopped => (TIMED_OUT, Reason::Timeout, format!("ran for over {}", action.timeout())),
    };
    let output = output.trim_end();
    let summary = [&[format!("the command {how}")], notes].concat().join("\n");
    let message = format!("{summary}\n{}", last_lines(output)).trim_end().to_owned();
    StepEnd {
        value: Some(output.to_owned()),
        exit_code: Some(exit_code),
        message: Some(summary),
        failure: (exit_code != 0).then(|| Why::new(reason, message)),
        ..StepEnd::default()
    }
}
