//! The `run` action.

use futures_util::future::BoxFuture;
use nightdesk_agents::{CommandOutput, CommandSpec, Exit, run_command};
use nightdesk_rules::action::{Place, Run};
use nightdesk_rules::{Problem, Reason, Rule, Why};

use super::{Begun, Executor, Performance, project_of};
use crate::config::{Config, suggest_or_add};
use crate::error::Result;
use crate::runs::{RunRecord, StepEnd};
use crate::store::Tx;
use crate::worktrees;

const LAST_LINES: usize = 20;
/// What `timeout` and a shell report for these, so that `<name>_exit` is never missing or zero.
const TIMED_OUT: i32 = 124;
const SIGNALLED: i32 = 128;

impl Executor for Run {
    fn obstacle(&self, rule: &Rule, config: &Config) -> Option<Problem> {
        let commands = &project_of(rule, config).ok()?.commands;
        let name = self.command.as_ref().filter(|name| !commands.contains_key(*name))?;
        let add = format!("`nightdesk project add PATH --command {name}=LINE`");
        let fix = if name.contains(char::is_whitespace) {
            "put a command line under `shell`; `command` takes a name from the project".into()
        } else {
            suggest_or_add(name, commands.keys().map(String::as_str), &add)
        };
        Some(Problem::new("command", format!("the project has no command `{name}`"), fix))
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
            let spec = match prepare(self, step).await? {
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

async fn prepare(action: &Run, step: &Performance) -> Result<Result<CommandSpec, Why>> {
    let Performance { engine, run, .. } = step;
    let config = engine.live().config.clone();
    let project = match (project_of(&run.rule, &config), action.obstacle(&run.rule, &config)) {
        (Err(why), _) => return Ok(Err(why)),
        (_, Some(problem)) => return Ok(Err(Why::new(Reason::Settings, problem.to_string()))),
        (Ok(project), None) => project,
    };
    let named = action.command.as_ref().and_then(|name| project.commands.get(name));
    let shell = named.or(action.shell.as_ref()).cloned().unwrap_or_default();
    let variables = action.env.iter().map(|(name, value)| (name, run.render(value)));
    let environment = engine.host.command_environment(&config).with(variables);
    let folder = match run.worktree.filter(|_| action.place != Some(Place::Checkout)) {
        Some(worktree) => engine.ensure_worktree(worktree).await?.map(|made| made.folder),
        None => Ok(project.path.clone()),
    };
    let tag = engine.host.tag(&format!("run-{}", run.id));
    Ok(folder.map(|folder| CommandSpec { shell, folder, environment, tag }))
}

fn judge(action: &Run, CommandOutput { exit, output }: CommandOutput) -> StepEnd {
    let (exit_code, reason, how) = match exit {
        Exit::Exited(code) => (code, Reason::CommandFailed, format!("exited with {code}")),
        Exit::Signalled => (SIGNALLED, Reason::CommandFailed, "was killed by a signal".into()),
        Exit::Stopped => (TIMED_OUT, Reason::Timeout, format!("ran for over {}", action.timeout())),
    };
    let output = output.trim_end();
    let lines: Vec<&str> = output.lines().collect();
    let last_lines = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
    let message = format!("the command {how}\n{last_lines}").trim_end().to_owned();
    StepEnd {
        value: Some(output.to_owned()),
        exit_code: Some(exit_code),
        message: Some(format!("the command {how}")),
        failure: (exit_code != 0).then(|| Why::new(reason, message)),
    }
}
