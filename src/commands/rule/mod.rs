pub(super) mod draw;
pub(super) mod starters;
pub(super) mod test;

use std::path::PathBuf;

use nightdesk_mobile_schema::{
    Author, Code, Disable, EditRule, Enable, Page, Restore, RuleFilter, RunNow, SavedRule, Status,
};
use nightdesk_rules::{CheckedRule, Description, Invalid, RuleId, rule_schema};
use serde::Serialize;
use serde_json::{Map, Value};

use super::arguments::{Amount, json_object};
use crate::daemon::{ALL, Daemon};
use crate::failure::{Failure, Result};
use crate::files::{FiledRule, read_rule_files};
use crate::terminal::{Output, confirm_in_words, is_attended};

/// Add, check, test, switch and run rules
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  nightdesk rule check rules/
  nightdesk rule test ticket.toml --since 7d
  nightdesk rule add ticket.toml --enable
  nightdesk rule run red-build --data '{"state":"red"}'
  nightdesk rule why ticket"#)]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the rules (the default)
    List {
        /// Only this project's
        #[arg(long, value_name = "NAME")]
        project: Option<String>,
        /// List the removed rules, which `restore` brings back
        #[arg(long)]
        removed: bool,
    },
    /// Say in plain words what a rule does
    Show {
        /// The rule's id
        id: RuleId,
    },
    /// Report every problem in rule files; needs no daemon
    Check {
        /// `.toml` or `.json` files, or folders of them
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Show what a rule would do, or would have done; it does nothing
    Test(test::Test),
    /// Save rules, or new versions of them; if any is broken, none is saved
    Add {
        /// `.toml` or `.json` files, or folders of them
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Switch them on too. Without this a new rule is off, and a known one keeps its switch
        #[arg(long)]
        enable: bool,
    },
    /// Have an agent rewrite a rule; its version then waits for your approval
    Edit {
        /// The rule's id
        id: RuleId,
        /// What should change
        wish: String,
    },
    /// Have a model draft a rule from a sentence; only you save it
    Draft(super::drafts::Wish),
    /// List ready-made rules, and add them
    Starters(starters::Starters),
    /// Switch a rule on
    Enable {
        /// The rule's id
        id: RuleId,
        /// The version that you read; refused if the rule has changed since
        #[arg(long, value_name = "N")]
        version: Option<u32>,
    },
    /// Switch a rule off
    Disable {
        /// The rule's id
        id: RuleId,
        /// Shown beside the rule while it is off
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Remove a rule, and dismiss its open Inbox items
    Remove {
        /// The rule's id
        id: RuleId,
    },
    /// Run a rule now, even if it is off; its conditions and limits still apply
    Run {
        /// The rule's id
        id: RuleId,
        /// The event's data [default: for a ticket rule, its query's newest ticket]
        #[arg(long, value_name = "JSON", value_parser = json_object)]
        data: Option<Map<String, Value>>,
    },
    /// Say why a rule does not fire
    Why {
        /// The rule's id
        id: RuleId,
    },
    /// List a rule's versions, and what changed in each
    Versions {
        /// The rule's id
        id: RuleId,
        #[command(flatten)]
        amount: Amount,
    },
    /// Save an earlier version as the newest, also of a rule that was removed
    Restore {
        /// The rule's id
        id: RuleId,
        /// The version's number
        #[arg(value_name = "VERSION")]
        number: u32,
    },
    /// Print the JSON Schema of rule files, for editors; needs no daemon
    Schema,
    /// Say why events that fit a rule's trigger did not start it
    Skipped {
        /// The rule's id
        id: RuleId,
        #[command(flatten)]
        amount: Amount,
    },
}

/// A rule that passed `rule check`.
#[derive(Serialize)]
pub(super) struct Sound {
    file: String,
    id: RuleId,
    description: Description,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        match self.verb.unwrap_or(Verb::List { project: None, removed: false }) {
            Verb::List { project, removed } => {
                list(RuleFilter { project, removed: Some(removed) }, out)
            }
            Verb::Show { id } => out.show(&Daemon::find()?.get(&[&"rules", &id])?, draw::one),
            Verb::Check { files } => check(&files, out),
            Verb::Add { files, enable } => add(&files, enable, out),
            Verb::Edit { id, wish } => {
                let task = Daemon::find()?
                    .post(&[&"rules", &id, &"edit"], &EditRule { wish, project: None })?;
                out.show(&task, super::task::draw_started)
            }
            Verb::Draft(wish) => wish.draft(
                &Daemon::find()?,
                None,
                |draft| draft.rule.clone().unwrap_or_default(),
                out,
            ),
            Verb::Starters(starters) => starters.run(out),
            Verb::Test(test) => test.run(out),
            Verb::Enable { id, version } => enable(&id, version, out),
            Verb::Disable { id, reason } => {
                let rule =
                    Daemon::find()?.post(&[&"rules", &id, &"disable"], &Disable { reason })?;
                out.show(&rule, draw::switched)
            }
            Verb::Remove { id } => {
                Daemon::find()?.delete(&[&"rules", &id])?;
                out.done(&format!("Removed the rule {id}."))
            }
            Verb::Run { id, data } => {
                let run = Daemon::find()?.post(&[&"rules", &id, &"run"], &RunNow { data })?;
                out.show(&run, super::runs::draw_brief)
            }
            Verb::Why { id } => {
                let diagnosis = Daemon::find()?.get(&[&"rules", &id, &"why"])?;
                out.show(&diagnosis, |view, diagnosis| draw::diagnosis(view, &id, diagnosis))
            }
            Verb::Versions { id, amount } => {
                let versions =
                    Daemon::find()?.list(&[&"rules", &id, &"versions"], &(), amount.count(out))?;
                out.show(&versions, draw::versions)
            }
            Verb::Restore { id, number } => {
                let rule = Daemon::find()?
                    .post(&[&"rules", &id, &"restore"], &Restore { version: number })?;
                out.show(&rule, |view, rule| draw::added(view, std::slice::from_ref(rule), false))
            }
            Verb::Schema => {
                out.show(&rule_schema(), |view, schema| view.line(format!("{schema:#}")))
            }
            Verb::Skipped { id, amount } => {
                let events =
                    Daemon::find()?.list(&[&"rules", &id, &"skipped"], &(), amount.count(out))?;
                out.show(&events, |view, events| draw::skipped(view, &id, events))
            }
        }
    }
}

fn list(filter: RuleFilter, out: Output) -> Result {
    let daemon = Daemon::find()?;
    let (rules, status): (_, Status) =
        (daemon.list(&[&"rules"], &filter, ALL)?, daemon.get(&[&"status"])?);
    out.show(&rules, |view, rules| {
        draw::list(view, rules, &filter);
        super::steward::draw_line(view, &daemon);
        draw::broken_files(view, &status.broken_rule_files);
    })
}

/// A version that somebody else wrote is shown first, and only the one shown goes on.
fn enable(id: &RuleId, mut version: Option<u32>, out: Output) -> Result {
    let daemon = Daemon::find()?;
    if version.is_none() && !out.is_json() {
        let saved: SavedRule = daemon.get(&[&"rules", id])?;
        version = Some(saved.version);
        if saved.author != Author::Person && !saved.enabled {
            out.show(&saved, draw::for_approval)?;
            if is_attended() && !confirm_in_words("Switch it on?").map_err(Failure::Output)? {
                return Err(Invalid::new(
                    format!("{id} stays off"),
                    "run this again when you want it on",
                )
                .into());
            }
        }
    }
    out.show(&daemon.post(&[&"rules", id, &"enable"], &Enable { version })?, draw::switched)
}

fn check(files: &[PathBuf], out: Output) -> Result {
    let sound = read_rule_files(files)?.into_iter().map(|FiledRule { file, checked }| Sound {
        file: file.display().to_string(),
        description: checked.rule.describe(),
        id: checked.rule.id,
    });
    out.show(&Page { items: sound.collect(), next: None }, draw::checked)
}

fn add(files: &[PathBuf], enable: bool, out: Output) -> Result {
    let rules: Vec<_> = read_rule_files(files)?.into_iter().map(|filed| filed.checked).collect();
    save_all(&Daemon::find()?, &rules, enable, out)
}

pub(super) fn save_all(
    daemon: &Daemon,
    rules: &[CheckedRule],
    enable: bool,
    out: Output,
) -> Result {
    let mut saved = Page { items: Vec::new(), next: None };
    let (mut obstacles, mut sent) = (Vec::new(), Ok(()));
    for checked in rules {
        let id = &checked.rule.id;
        match save(daemon, checked, enable, &mut saved.items) {
            Ok(()) => {}
            // A rule that cannot run here does not hold up the others.
            Err(Failure::Refused(refusal)) if refusal.code == Code::NotRunnable => {
                obstacles.extend(refusal.problems.into_iter().map(|problem| problem.inside(id)));
            }
            Err(failure) if rules.len() > 1 => {
                sent = Err(failure.noting(&format!("It stopped at the rule {id}.")));
                break;
            }
            Err(failure) => sent = Err(failure),
        }
    }
    if !saved.items.is_empty() {
        out.show(&saved, |view, saved| draw::added(view, &saved.items, enable))?;
    }
    sent?;
    if obstacles.is_empty() {
        return Ok(());
    }
    let detail = "a rule cannot be on while it cannot run here".into();
    Err(Failure::Broken { code: Code::NotRunnable, detail, problems: obstacles })
}

/// Adds the rule to `saved` even if it then cannot be switched on.
fn save(daemon: &Daemon, rule: &CheckedRule, enable: bool, saved: &mut Vec<SavedRule>) -> Result {
    let id = &rule.rule.id;
    let mut rule: SavedRule = daemon.put(&[&"rules", id], &rule.document)?;
    let mut switched = Ok(());
    if enable && !rule.enabled {
        let this_version = Enable { version: Some(rule.version) };
        switched = daemon.post(&[&"rules", id, &"enable"], &this_version).map(|on| rule = on);
    }
    saved.push(rule);
    switched
}
