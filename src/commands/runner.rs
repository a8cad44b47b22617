use nightdesk_mobile_schema::{Page, Runner, Settings};
use nightdesk_rules::{InvalidValue, suggest};
use serde_json::json;

use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::{Output, Table, View, cell, exact_time};

/// List, pause and resume runners, the programs that run agents
#[derive(clap::Args)]
#[command(
    visible_alias = "runners",
    after_help = "\
Examples:
  nightdesk runner
  nightdesk runner pause claude"
)]
pub struct Command {
    #[command(subcommand)]
    subcommand: Option<Subcommand>,
}

#[derive(clap::Subcommand)]
enum Subcommand {
    /// List the runners, with their accounts and limitations (the default)
    List,
    /// Skip the rules that use a runner, and hold its queued turns
    Pause {
        /// The runner's name
        name: String,
    },
    /// Resume a paused runner
    Resume {
        /// The runner's name
        name: String,
    },
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let daemon = Daemon::find()?;
        let runners: Page<Runner> = daemon.get(&[&"runners"])?;
        let (name, paused) = match self.subcommand.unwrap_or(Subcommand::List) {
            Subcommand::List => return out.show(&runners, draw),
            Subcommand::Pause { name } => (name, true),
            Subcommand::Resume { name } => (name, false),
        };
        let known = runners.items.iter().map(|runner| runner.name.as_str());
        if known.clone().all(|known| known != name) {
            return Err(InvalidValue::new(
                format!("there is no runner `{name}`"),
                suggest(&name, known),
            )
            .into());
        }
        daemon
            .patch::<Settings>(&[&"settings"], &json!({"runners": {&name: {"paused": paused}}}))?;
        out.done(&format!("{} the runner {name}.", if paused { "Paused" } else { "Resumed" }))
    }
}

fn draw(view: &mut View, runners: &Page<Runner>) {
    let rows = runners.items.iter().map(|runner| {
        let accounts = runner.accounts.iter().map(|account| match account.until {
            Some(until) => {
                format!("{} ({} until {})", account.name, account.usage, exact_time(until))
            }
            None => account.name.clone(),
        });
        let state = if runner.paused { "paused" } else { "on" };
        [
            cell(&runner.name),
            cell(state),
            cell(&runner.protocol),
            cell(&runner.sandbox),
            cell(accounts.collect::<Vec<_>>().join(", ")),
        ]
    });
    view.table(Table::new(["NAME", "STATE", "PROTOCOL", "SANDBOX", "ACCOUNTS"], rows).wrapping());
    for caveat in runners.items.iter().flat_map(|runner| &runner.caveats) {
        view.warning(caveat);
    }
}
