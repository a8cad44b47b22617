//! Trying everything that a night's work depends on, now rather than then.

use futures_util::future::join_all;
use nightdesk_connectors::{Failure, Reset, connect};
use nightdesk_local::{Environment, probe};
use nightdesk_mobile_schema::{Check, CheckState, Page, SourceState};
use nightdesk_rules::{DEFAULT_RUNNER, Invalid, ProjectName, Tracker, shorten};
use nightdesk_workspace::{CommandOutput, Exit, WorkspaceError};
use serde_json::Value;

use crate::config::{Project, Protocol, REPOSITORY_FILE, Runner, Sandbox, TRACKERS};
use crate::engine::Engine;
use crate::error::Result;
use crate::live::Live;
use crate::store::{Db, Tx};
use crate::worktrees::{Network, WorktreeError};

const LEAST_FREE_MIB: u64 = 500;

/// What was found, or what is wrong and how badly.
pub(crate) type Finding = Result<String, (CheckState, Invalid)>;

impl Engine {
    pub async fn doctor(&self) -> Result<Page<Check>> {
        let live = self.live();
        let (sandbox, slack, trackers, runners, projects) = tokio::join!(
            self.try_sandbox(&live),
            self.check_slack(),
            join_all(TRACKERS.map(|tracker| self.try_tracker(&live, tracker))),
            join_all(
                live.config.runners.iter().map(|(name, one)| self.try_runner(&live, name, one))
            ),
            join_all(live.config.projects.iter().map(|(name, one)| self.try_project(name, one))),
        );
        let mut items = vec![
            check("database", self.try_database().await),
            check("settings", self.try_settings()),
        ];
        items.extend(sandbox);
        items.extend(projects);
        items.extend(runners);
        items.extend(trackers.into_iter().flatten());
        items.extend(slack.map(|finding| check("slack", finding.map_err(failing))));
        for (name, settings) in &live.config.hooks {
            let finding = match (self.hook_secret(name, settings).await, self.hooks.trouble(name)) {
                (Err(invalid), _) | (_, Some(invalid)) => Err(failing(invalid)),
                (Ok(_), None) => Ok(format!("takes deliveries at {}", self.hook_url(name))),
            };
            items.push(check(format!("webhook {name}"), finding));
        }
        items
            .extend(self.check_pushes().await?.into_iter().map(|(name, found)| check(name, found)));
        let engine = self.clone();
        items.extend(self.read(move |db| engine.check_stored(db, &live)).await?);
        Ok(Page { items, next: None })
    }

    async fn try_database(&self) -> Finding {
        let restore = "stop the daemon, and put a backup in its place";
        let damage = self.read(|db| db.cells::<String>("PRAGMA quick_check(3)", &[])).await;
        let damage = damage.map_or_else(|error| error.to_string(), |lines| lines.join("; "));
        let path = self.host.home.database();
        if damage != "ok" {
            return Err(failing(Invalid::new(
                format!("{} is damaged ({damage})", path.display()),
                restore,
            )));
        }
        let room = "make room on that disk";
        // There and back, since SQLite writes no page for a row that stays the same.
        let shift = "UPDATE home SET extension_format = extension_format + ?";
        let write = |tx: &mut Tx<'_>| {
            [1_i64, -1].iter().try_for_each(|by| tx.db.run(shift, &[by]).map(drop))
        };
        let written = self.write(write).await;
        written.map_err(|error| failing(Invalid::new(error.to_string(), room)))?;
        let disk = nix::sys::statvfs::statvfs(&path);
        let disk =
            disk.map_err(|error| warning(Invalid::new(error.to_string(), "check that disk")))?;
        let free = (u128::from(disk.blocks_available()) * u128::from(disk.fragment_size())) >> 20;
        let message = format!("{} is sound, with {free} MiB free beside it", path.display());
        if free < LEAST_FREE_MIB.into() {
            Err(warning(Invalid::new(message, room)))
        } else {
            Ok(message)
        }
    }

    fn try_settings(&self) -> Finding {
        let path = self.host.home.config();
        match self.config_problem.borrow().as_ref() {
            Some(problem) => {
                Err(failing(Invalid::new(problem, format!("mend {}", path.display()))))
            }
            None => Ok(format!("{} is in force", path.display())),
        }
    }

    async fn try_project(&self, name: &ProjectName, project: &Project) -> Check {
        let path = project.path.clone();
        let finding = async {
            if let Some(problem) = &project.own.problem {
                return Err(failing(Invalid::new(
                    problem,
                    format!("mend {}", path.join(REPOSITORY_FILE).display()),
                )));
            }
            let repository = self.repository(name, Network::Online).await.map_err(|error| {
                let message = match error {
                    WorktreeError::Failed(why) => why.message,
                    WorktreeError::Engine(error) => error.to_string(),
                };
                failing(Invalid::new(message, format!("mend `path` under [projects.{name}]")))
            })?;
            let Some(repository) = repository else {
                return Ok(format!(
                    "{} is no git repository, so tasks work in it directly",
                    path.display()
                ));
            };
            let path = path.canonicalize().unwrap_or(path);
            if project.remote.is_none() {
                return Ok(format!("{} has no remote", path.display()));
            }
            repository.reach_remote().await.map_err(|error| {
                let message = format!("tasks would start from the local branch, since {error}");
                warning(Invalid::new(message, "make `git fetch` work there without a prompt"))
            })?;
            Ok(format!("{} reaches its remote", path.display()))
        };
        check(format!("project {name}"), finding.await)
    }

    /// `None` if no runner has a sandbox.
    async fn try_sandbox(&self, live: &Live) -> Option<Check> {
        if !live.config.runners.values().any(|runner| runner.sandbox == Sandbox::System) {
            return None;
        }
        let finding = match self.backend().try_escapes().await {
            Ok(escapes) if escapes.is_empty() => {
                Ok("it starts, and no try to reach a file, a port, a socket or a process outside worked".into())
            }
            Ok(escapes) => Err(Invalid::new(
                format!("a command got out of it by {}", escapes.join(", and by ")),
                "run `nightdesk settings set limits.enabled false`, and report this",
            )),
            Err(WorkspaceError::SandboxUnavailable { cause, fix }) => {
                Err(Invalid::new(format!("it cannot start ({cause}), so work waits"), fix))
            }
            Err(error) => Err(Invalid::new(format!("it could not be tried ({error})"), "try again")),
        };
        Some(check("sandbox", finding.map_err(failing)))
    }

    async fn try_runner(&self, live: &Live, name: &str, runner: &Runner) -> Check {
        let finding = async {
            let environment = self.host.agent_environment(&live.config, runner);
            let (accounts, mut found) = (runner.accounts(), String::new());
            for account in &accounts {
                let tried =
                    self.try_sign_in(name, runner, environment.clone().with(&account.env)).await;
                found = tried.map_err(|Invalid { message, fix }| match accounts.len() {
                    1 => Invalid::new(message, fix),
                    _ => Invalid::new(format!("on the account `{}`, {message}", account.name), fix),
                })?;
            }
            Ok(found)
        };
        // The default runner is there whether or not the person wants it.
        let is_needed = name != DEFAULT_RUNNER
            || live.rules.values().any(|on| on.rule.needs_runner() && on.rule.runner() == name);
        check(
            format!("runner {name}"),
            finding.await.map_err(if is_needed { failing } else { warning }),
        )
    }

    async fn try_sign_in(
        &self,
        name: &str,
        runner: &Runner,
        environment: Environment,
    ) -> Result<String, Invalid> {
        let command: Vec<&str> =
            runner.command.iter().map(String::as_str).chain(["auth", "status"]).collect();
        let (program, mend) =
            (runner.command.join(" "), format!("mend `command` under [runners.{name}]"));
        if runner.protocol == Protocol::Acp && environment.find_program(command[0]).is_some() {
            return Ok(format!(
                "`{program}` is installed; only a task can tell whether it is signed in"
            ));
        }
        match probe(&command, &environment, &self.host.tag("doctor")).await {
            Ok(None) => Err(Invalid::new(
                format!("`{program}` is not on the daemon's PATH"),
                format!("install it, or {mend}"),
            )),
            Err(error) => Err(Invalid::new(format!("`{program}` cannot start ({error})"), mend)),
            Ok(Some(CommandOutput { exit: Exit::Exited(0), .. })) => {
                Ok(format!("`{program}` is signed in"))
            }
            Ok(Some(CommandOutput { output, .. })) => {
                Err(match serde_json::from_str::<Value>(&output) {
                    Ok(_) => Invalid::new(
                        format!("`{program}` is signed out"),
                        format!("run `{program} auth login` as the daemon's user"),
                    ),
                    Err(_) => Invalid::new(
                        format!("`{program} auth status` failed ({})", shorten(output.trim(), 200)),
                        format!("upgrade it, or {mend}"),
                    ),
                })
            }
        }
    }

    /// `None` if it is not set up, and no rule needs it.
    async fn try_tracker(&self, live: &Live, tracker: Tracker) -> Option<Check> {
        let is_needed = live.polls().iter().any(|poll| poll.tracker == tracker);
        let (settings, token) = self.tracker_with_token(tracker).await;
        let source = match token.map(|token| settings.connection(token?)).transpose() {
            None if !is_needed => return None,
            None => Err(Invalid::new(
                "it is not connected",
                format!("run `nightdesk connect {tracker}`"),
            )),
            Some(connection) => connection.and_then(|connection| connect(tracker, connection)),
        };
        let finding = async {
            let source = source.map_err(failing)?;
            let polled = self.sources.state_of(tracker);
            if let (SourceState::RateLimited, Some(end)) = (polled.state, polled.next_attempt) {
                return Err(limited(Reset::At(end)));
            }
            let me = source.whoami().await.map_err(|failure| match failure {
                Failure::RateLimited(reset) => limited(reset),
                Failure::SignedOut(why)
                | Failure::Unavailable(why)
                | Failure::Down(why, _)
                | Failure::BadQuery(why)
                | Failure::TooMany(why)
                | Failure::Partial(why) => failing(why),
            })?;
            self.sources.refresh(tracker).await;
            let polled = self.sources.state_of(tracker);
            if polled.state == SourceState::Failing {
                let message = format!("the token works, but {}", polled.message);
                return Err(failing(Invalid::new(
                    message,
                    "`nightdesk status` gives the next attempt",
                )));
            }
            Ok(format!("signed in to {} as {}", source.site(), me.login))
        };
        Some(check(tracker.to_string(), finding.await))
    }

    /// Rule files, the desk, and each rule that is on.
    fn check_stored(&self, db: Db<'_>, live: &Live) -> Result<Vec<Check>> {
        let mut checks = Vec::new();
        for file in self.broken_files.borrow().iter() {
            let problems = file.problems.iter().map(|problem| {
                Invalid::new(format!("{}: {}", problem.at, problem.message), &problem.fix)
            });
            checks.extend(
                problems
                    .map(|invalid| check(format!("rules/{}", file.file), Err(failing(invalid)))),
            );
        }
        let desk = self.desk.source(live).filter(|desk| desk.state == SourceState::Connected);
        checks.extend(desk.map(|desk| check("desk", Ok(desk.message))));
        for (id, on) in live.rules.iter().filter(|(id, _)| !crate::rules::built_in::is_one(id)) {
            let warnings = self.warnings(db, &on.rule)?.into_iter();
            checks.extend(warnings.map(|message| {
                check(
                    format!("rule {id}"),
                    Err(warning(Invalid::new(
                        message,
                        format!("`nightdesk rule why {id}` says more"),
                    ))),
                )
            }));
        }
        Ok(checks)
    }
}

fn limited(reset: Reset) -> (CheckState, Invalid) {
    warning(Invalid::new("its rate limit is used up", format!("try again {reset}")))
}

pub(crate) fn failing(invalid: Invalid) -> (CheckState, Invalid) {
    (CheckState::Failing, invalid)
}

pub(crate) fn warning(invalid: Invalid) -> (CheckState, Invalid) {
    (CheckState::Warning, invalid)
}

fn check(name: impl Into<String>, finding: Finding) -> Check {
    let (state, message, fix) = match finding {
        Ok(message) => (CheckState::Ok, message, None),
        Err((state, Invalid { message, fix })) => (state, message, Some(fix)),
    };
    Check { name: name.into(), state, message, fix }
}
