//! `nightdesk init`: the commands of a first set-up, in order. Each step looks before it acts, so
//! running it again goes on where it stopped.

mod daemon;
mod dialog;
mod project;
mod starter;
mod tracker;

use nightdesk_mobile_schema::{DryRun, NewPairing, Pairing, Project, SavedRule};
use nightdesk_rules::Tracker;
use serde::Serialize;

use self::dialog::Dialog;
use super::arguments::one_of;
use super::mcp;
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::Output;

const STEPS: &[&str] = &["project", "tracker", "starter", "mcp", "dry-run", "enable"];

/// Set up a daemon, a project, a tracker and a first rule, step by step
#[derive(clap::Args)]
#[command(after_help = "\
At a terminal it asks for what the options leave open. Otherwise, and with --json, it asks nothing
and does only what they say. Running it again keeps what is there.

Examples:
  nightdesk init
  nightdesk init --skip tracker,mcp
  nightdesk init --daemon service --project ~/code/app --tracker github --token-stdin \\
    --starter propose-ticket --mcp --enable --json < token.txt")]
pub struct Command {
    /// How to start a daemon, if none runs
    #[arg(long, value_name = "HOW")]
    daemon: Option<daemon::Start>,
    #[command(flatten)]
    project: project::Options,
    #[command(flatten)]
    tracker: tracker::Options,
    /// Save this starter rule, switched off; `nightdesk rule starters` lists them
    #[arg(long, value_name = "NAME")]
    starter: Option<String>,
    /// Register with Claude Code, so that it can write rules
    #[arg(long)]
    mcp: bool,
    /// Switch the starter on after its dry run
    #[arg(long, requires = "starter")]
    enable: bool,
    /// Leave these steps out, whatever the other options say
    #[arg(long, value_name = "STEP", value_delimiter = ',', value_parser = one_of::<String>(STEPS))]
    skip: Vec<String>,
}

/// What a program is told. A step that was left out is null, empty or false.
#[derive(Default, Serialize)]
struct Report {
    url: String,
    /// How the daemon was started, unless it was running.
    started: Option<daemon::Start>,
    project: Option<Project>,
    tracker: Option<Tracker>,
    rules: Vec<SavedRule>,
    mcp_registered: bool,
    dry_run: Option<DryRun>,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let dialog = Dialog::new(out);
        let (daemon, started) = daemon::find_or_start(dialog, self.daemon)?;
        let mut report = Report { url: daemon.address(), started, ..Report::default() };
        self.take_steps(dialog, &daemon, &mut report).map_err(|failure| {
            failure.noting("What was set up before this stays, and `nightdesk init` can run again.")
        })?;
        let link = sign_in_link(dialog, &daemon)?;
        dialog.heading("Next")?;
        out.show(&report, |view, report| {
            if !report.rules.iter().any(|rule| rule.enabled) && !dialog.is_attended() {
                view.line("`nightdesk init --help` has an option for each step.");
            }
            view.line("`nightdesk inbox` shows what waits for you, and `nightdesk doctor` tries the set-up.");
            if let Some(link) = link {
                view.line("This link opens the app. It works once, within 10 minutes:");
                view.line(format!("  {link}"));
            }
        })
    }

    fn take_steps(self, dialog: Dialog, daemon: &Daemon, report: &mut Report) -> Result {
        let wanted = |step: &str| !self.skip.iter().any(|skipped| skipped == step);
        if wanted("project") {
            report.project = project::choose(dialog, daemon, &self.project)?;
        }
        let project = report.project.as_ref();
        if wanted("tracker") {
            report.tracker = tracker::connect(dialog, daemon, &self.tracker, project)?;
        }
        let mut saved = None;
        if wanted("starter") {
            saved =
                starter::save(dialog, daemon, self.starter.as_deref(), project, report.tracker)?;
        }
        if wanted("mcp") {
            report.mcp_registered = register(dialog, daemon, self.mcp)?;
        }
        let Some(mut saved) = saved else { return Ok(()) };
        if wanted("dry-run") {
            report.dry_run = saved.try_out(dialog, daemon)?;
        }
        if wanted("enable") {
            saved.offer_to_enable(dialog, daemon, self.enable)?;
        }
        report.rules = saved.rules;
        Ok(())
    }
}

fn register(dialog: Dialog, daemon: &Daemon, is_asked_for: bool) -> Result<bool> {
    dialog.heading("Rules by an agent")?;
    let question = "Register with Claude Code, so that it can write rules for you to approve?";
    if !(is_asked_for || daemon.is_local() && dialog.confirm(question)?) {
        return dialog.left_out("`nightdesk mcp install` does this later.").map(|()| false);
    }
    let registered = dialog.tolerate(mcp::entry().and_then(|entry| mcp::register(&entry)))?;
    if registered.is_some() {
        dialog.say(mcp::REGISTERED)?;
    }
    Ok(registered.is_some())
}

/// Only for a person at the daemon's host, so that no script's log gets one.
fn sign_in_link(dialog: Dialog, daemon: &Daemon) -> Result<Option<String>> {
    if !(dialog.is_attended() && daemon.is_local()) {
        return Ok(None);
    }
    let pairing: Pairing = daemon.post(&[&"pairings"], &NewPairing::default())?;
    Ok(Some(pairing.local_url))
}
