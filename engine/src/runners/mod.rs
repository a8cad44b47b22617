//! The agent programs of the settings.

pub(crate) mod accounts;

use nightdesk_mobile_schema::{self as wire, Page};
use nightdesk_rules::{Reason, Why};
use nightdesk_workspace::AgentError;

use crate::config::{Config, Protocol, Runner, Sandbox};
use crate::engine::Engine;
use crate::error::Result;
use crate::host::Host;
use crate::store::{Db, Tx};

pub(crate) fn named<'a>(config: &'a Config, name: &str) -> Result<&'a Runner, Why> {
    config.runners.get(name).ok_or_else(|| {
        Why::new(
            Reason::Settings,
            format!("there is no runner `{name}`: add [runners.{name}] to the settings"),
        )
    })
}

/// The same, if its program is installed too.
pub(crate) fn installed<'a>(
    host: &Host,
    config: &'a Config,
    name: &str,
) -> Result<&'a Runner, Why> {
    let runner = named(config, name)?;
    let program = runner.command.first().cloned().unwrap_or_default();
    match host.agent_environment(config, runner).find_program(&program) {
        Some(_) => Ok(runner),
        None => Err(why(&AgentError::ProgramMissing { program })),
    }
}

impl Tx<'_> {
    pub fn check_runner(&self, name: &str) -> Result<(), Why> {
        installed(self.host, &self.live.config, name).map(drop)
    }
}

pub(crate) fn why(error: &AgentError) -> Why {
    let reason = match error {
        AgentError::ProgramMissing { .. } => Reason::AgentMissing,
        AgentError::SignedOut { .. } => Reason::SignedOut,
        _ => Reason::AgentFailed,
    };
    Why::new(reason, error.to_string())
}

impl Engine {
    pub fn check_runner(&self, name: &str) -> Result<(), Why> {
        installed(&self.host, &self.live().config, name).map(drop)
    }

    pub async fn runners(&self) -> Result<Page<wire::Runner>> {
        let (config, now) = (self.live().config.clone(), self.clock.now());
        self.read(move |db| {
            let runners = config.runners.iter().map(|(name, runner)| {
                Ok(wire::Runner {
                    name: name.clone(),
                    protocol: runner.protocol.to_string(),
                    paused: runner.paused,
                    sandbox: runner.sandbox.to_string(),
                    caveats: caveats(db, name, runner)?,
                    accounts: accounts::standings(db, name, runner, now)?,
                })
            });
            Ok(Page { items: runners.collect::<Result<_>>()?, next: None })
        })
        .await
    }
}

/// What cannot be known or held with this runner.
fn caveats(db: Db<'_>, name: &str, runner: &Runner) -> Result<Vec<String>> {
    let unconfined = (runner.sandbox == Sandbox::None).then(|| {
        format!("`{name}` has no sandbox, so its agents and commands can do all that you can")
    });
    Ok(unconfined.into_iter().chain(unpriced(db, name, runner)?).collect())
}

/// Over ACP, an agent reports its cost only if it chooses to.
pub(crate) fn unpriced(db: Db<'_>, name: &str, runner: &Runner) -> Result<Option<String>> {
    let has_priced = "SELECT 1 FROM (SELECT * FROM spend ORDER BY id DESC LIMIT 1000) AS recent
         CROSS JOIN tasks ON tasks.id = recent.task WHERE cost_usd NOT NULL AND setup ->> 'runner' = ?";
    let is_unpriced = runner.protocol == Protocol::Acp && !db.exists(has_priced, &[&name])?;
    let effect = "until it does, no cost cap or budget holds it";
    Ok(is_unpriced.then(|| format!("`{name}` has reported no cost so far, and {effect}")))
}
