use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nightdesk_engine::Config;
use nightdesk_mobile_schema::Code;
use nightdesk_rules::{Outcome, Policy, Replayed, replay};
use serde_json::Value;

use super::runs::why;
use crate::failure::{Failure, Result};
use crate::files::{read_event_file, read_rule_files};
use crate::terminal::{Output, Table, View, cell, count, state};

/// Show what rules would do with a file of events; performs nothing and needs no daemon
#[derive(clap::Args)]
#[command(after_help = "\
Every rule counts as on, the clock is each event's own, a run ends at once and a task stays open.
With --json it prints one line for each event and each rule whose trigger fits it.

Examples:
  nightdesk replay --rules rules/ --events events.jsonl --config config.toml
  nightdesk events --all --json | nightdesk replay --rules ticket.toml --events -")]
pub struct Command {
    /// `.toml` or `.json` files, or folders of them
    #[arg(long, value_name = "FILE_OR_FOLDER", required = true, num_args = 1..)]
    rules: Vec<PathBuf>,
    /// Events as JSON Lines, oldest first; `-` is standard input
    #[arg(long, value_name = "FILE")]
    events: PathBuf,
    /// Settings for the limits, the time zone and "me" [default: the defaults, not the daemon's]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let rules = read_rule_files(&self.rules)?;
        let policy = policy(self.config.as_deref())?;
        let events = read_event_file(&self.events, None)?;
        let read = events.len();
        let rules = rules.into_iter().map(|filed| Arc::new(filed.checked.rule));
        let decisions = replay(rules.collect(), &policy, events);
        out.show_each(&decisions, |view| draw(view, read, &decisions))
    }
}

fn policy(file: Option<&Path>) -> Result<Policy> {
    let config = file.map_or_else(|| Ok(Config::default()), Config::read).map_err(|error| {
        let detail = error.to_string();
        Failure::Broken { code: Code::InvalidSettings, detail, problems: Vec::new() }
    })?;
    Ok(config.policy())
}

fn draw(view: &mut View, events: usize, decisions: &[Replayed]) {
    let events = count(events, "event");
    if decisions.is_empty() {
        return view.line(format!(
            "Read {events}, and no rule's trigger fits any. A trigger goes by an event's `type`, \
             and by its `subject` if it has one."
        ));
    }
    let rows = decisions.iter().map(|line| {
        let detail = match line.outcome {
            Outcome::Ran => steps(line.actions.as_deref().unwrap_or_default()),
            _ => why(line.reason, line.message.as_deref()),
        };
        [cell(&line.event), cell(&line.rule), state(line.outcome), cell(detail)]
    });
    view.table(Table::new(["EVENT", "RULE", "OUTCOME", "DETAIL"], rows).wrapping());

    let mut totals = BTreeMap::<Outcome, usize>::new();
    decisions.iter().for_each(|line| *totals.entry(line.outcome).or_default() += 1);
    let totals: Vec<_> = totals.iter().rev().map(|(outcome, n)| format!("{n} {outcome}")).collect();
    view.gap();
    view.line(format!("Read {events}: {}. Nothing was performed.", totals.join(", ")));
}

/// The type of each step that would run, and how its text begins.
fn steps(actions: &[Value]) -> String {
    const MAIN_TEXTS: [&str; 6] = ["title", "prompt", "text", "question", "command", "shell"];
    let lines = actions.iter().filter(|step| step["passed_over"] != true).map(|step| {
        let kind = step["type"].as_str().unwrap_or_default();
        match MAIN_TEXTS.iter().find_map(|key| step[key].as_str()?.trim().lines().next()) {
            Some(text) => format!("{kind}: {}\n", nightdesk_rules::shorten(text, 120)),
            None => format!("{kind}\n"),
        }
    });
    lines.collect()
}
