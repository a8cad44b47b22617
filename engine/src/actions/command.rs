//! The `run` action.

use futures_util::future::BoxFuture;
use nightdesk_agents::{CommandOutput, CommandSpec, Exit, run_command};
use nightdesk_rules::action::{Place, Run};
use nightdesk_rules::{Action, Problem, Reason, Rule, Why};

use super::{Begun, Executor, Performance, project_of};
use crate::config::{Config, suggest_or_add};
use crate::engine::Engine;
use crate::error::Result;
use crate::runs::{RunRecord, StepEnd};
use crate::store::Tx;
use crate::text::last_lines;
use crate::worktrees;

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
            let prepared = tokio::select! {
                prepared = prepare(self, &step.engine, &step.run) => prepared?,
                () = step.orders.stop() => return Ok(None),
            };
            let spec = match prepared {
                Ok(spec) => spec,
                Err(why) => return Ok(Some(why.into())),
            };
            if !step.commit_to_it().await? {
                return Ok(None);
            }
            let (clock, mut timed_out) = (&step.engine.clock, false);
            let deadline = clock.now() + self.timeout();
            let stop = async {
                tokio::select! {
                    () = clock.sleep_until(deadline) => timed_out = true,
                    () = step.orders.stop() => {}
                }
            };
            Ok(Some(match run_command(spec, stop).await {
                Ok(output) if output.exit == Exit::Stopped && !timed_out => StepEnd::interrupted(),
                Ok(output) => judge(self, output),
                Err(error) => StepEnd::failed(
                    Reason::Settings,
                    format!("the command could not start: {error}"),
                ),
            }))
        })
    }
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

async fn prepare(
    action: &Run,
    engine: &Engine,
    run: &RunRecord,
) -> Result<Result<CommandSpec, Why>> {
    let config = engine.live().config.clone();
    if let Some(problem) = unknown_command(action, &run.rule, &config) {
        return Ok(Err(Why::new(Reason::Settings, problem.to_string())));
    }
    let project = match engine.project_as_allowed(run.rule.project.as_ref()).await? {
        Ok(project) => project,
        Err(why) => return Ok(Err(why)),
    };
    let Some(shell) = action
        .command
        .as_ref()
        .and_then(|name| project.commands.get(name))
        .or(action.shell.as_ref())
    else {
        let message = "that command is the repository's own, and you have not allowed it: answer in the Inbox, \
or to be asked again, repeat `nightdesk project add`";
        return Ok(Err(Why::new(Reason::Settings, message)));
    };
    let variables = action.env.iter().map(|(name, value)| (name, run.render(value)));
    let environment = engine.host.command_environment(&config).with(variables);
    // What runs in a worktree may be an agent's code, so it is held as that agent is.
    let (folder, runner) = match run.worktree.filter(|_| action.place != Some(Place::Checkout)) {
        Some(worktree) => {
            let place = engine.prepare_worktree(worktree, run.rule.runner()).await?;
            (place.map(|place| place.folder), config.runners.get(run.rule.runner()))
        }
        None => (Ok(project.path.clone()), None),
    };
    let tag = engine.host.tag(&format!("run-{}", run.id));
    Ok(folder.map(|folder| {
        let confinement = engine.host.confinement(Some(&project), runner, &folder);
        CommandSpec { shell: shell.clone(), folder, environment, tag, confinement }
    }))
}

fn judge(action: &Run, CommandOutput { exit, output }: CommandOutput) -> StepEnd {
    let (exit_code, reason, how) = match exit {
        Exit::Exited(code) => (code, Reason::CommandFailed, format!("exited with {code}")),
        Exit::Signalled => (SIGNALLED, Reason::CommandFailed, "was killed by a signal".into()),
        Exit::Stopped => (TIMED_OUT, Reason::Timeout, format!("ran for over {}", action.timeout())),
    };
    let output = output.trim_end();
    let message = format!("the command {how}\n{}", last_lines(output)).trim_end().to_owned();
    StepEnd {
        value: Some(output.to_owned()),
        exit_code: Some(exit_code),
        message: Some(format!("the command {how}")),
        failure: (exit_code != 0).then(|| Why::new(reason, message)),
        ..StepEnd::default()
    }
}
