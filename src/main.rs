//! The `nightdesk` command. `serve` is the daemon; nearly all the rest are clients of its API.

mod commands;
mod daemon;
mod demo;
mod failure;
mod files;
mod program;
mod serve;
mod service;
mod terminal;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser};

use crate::commands::Command;
use crate::failure::Failure;
use crate::terminal::Output;

/// Starts coding agents when something happens, and asks you only when it must
#[derive(Parser)]
#[command(
    version,
    max_term_width = 100,
    after_help = "\
To begin:
  nightdesk init    From nothing to a first rule
  nightdesk demo    A look around, with samples and no account

Environment:
  NIGHTDESK_HOME    The daemon's folder; by default in the platform's data folder
  NIGHTDESK_URL     A daemon other than that folder's
  NIGHTDESK_TOKEN   The token to show it
  RUST_LOG          What the daemon logs, like `nightdesk=debug`

Exit status: 0 done, 1 refused or failed, 2 wrong usage"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON for programs
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

fn main() -> ExitCode {
    // Before anything else, since a process that has threads cannot enter a user namespace.
    if let [_, command, arguments @ ..] = &std::env::args_os().collect::<Vec<_>>()[..]
        && command == nightdesk_local::WORKER_ARGUMENT
    {
        return nightdesk_local::run_worker(arguments);
    }
    let (out, result) = match parse() {
        Ok(Cli { command, json }) => (Output::new(json), command.run(Output::new(json))),
        Err(usage) if usage.use_stderr() && std::env::args_os().any(|word| word == "--json") => {
            (Output::new(true), Err(Failure::Usage(usage)))
        }
        Err(usage) => usage.exit(),
    };
    let Err(failure) = result else { return ExitCode::SUCCESS };
    let status = if matches!(failure, Failure::Usage(_)) { 2 } else { 1 };
    out.refuse(&failure.into());
    ExitCode::from(status)
}

fn parse() -> Result<Cli, clap::Error> {
    let mut cli = Cli::command();
    let matches = cli.try_get_matches_from_mut(std::env::args_os())?;
    // A group's own options are for its bare list, and would be lost before a subcommand. Clap's
    // `args_conflicts_with_subcommands` would refuse `--json` there too.
    if let Some((name, given)) = matches.subcommand()
        && let Some(subcommand) = given.subcommand_name()
        && let Some(group) = cli.find_subcommand_mut(name)
    {
        let own = group.get_arguments().filter(|option| !option.is_global_set());
        let misplaced =
            own.filter(|option| given.ids().any(|id| id == option.get_id())).find(|option| {
                given.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine)
            });
        if let Some(message) = misplaced.map(|o| format!("'{o}' cannot come before '{subcommand}'"))
        {
            return Err(group.error(ErrorKind::ArgumentConflict, message));
        }
    }
    Cli::from_arg_matches(&matches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_well_formed_and_explained() {
        fn check(command: &clap::Command) {
            assert!(command.get_about().is_some(), "{command}");
            for argument in command.get_arguments() {
                assert!(argument.get_help().is_some(), "{command} {}", argument.get_id());
            }
            command.get_subcommands().for_each(check);
        }
        Cli::command().debug_assert();
        check(&Cli::command());
    }
}
