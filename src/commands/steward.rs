use std::path::PathBuf;

use nightdesk_mobile_schema::{
    Briefing, NewText, Page, Plan, PlanCause, PlanId, Settings, Steward, StewardFile, StewardState,
};
use serde_json::json;

use super::arguments::Amount;
use super::waiting::{Patience, Standing, check_is_done, has_failed};
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::files::read_prose;
use crate::terminal::{
    Output, Table, View, cell, dollars, exact, listed, maybe, relative, state, usage,
};

/// Have a model plan the day, and look at finished work before you do
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nightdesk steward on
  nightdesk steward instructions --set priorities.md
  nightdesk steward briefing
  nightdesk steward plan
  nightdesk settings set steward.schedule 'weekdays 07:00'")]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Show how it is doing, and its newest plan (the default)
    Status,
    /// Switch it on; from then on it starts a model on its schedule
    On,
    /// Switch it off, and stop what it is doing
    Off,
    /// Plan now
    Plan(Patience),
    /// Stop the plan or the supervision that is under way
    Cancel,
    /// List its plans
    Plans(Amount),
    /// Show a plan
    Show {
        /// The plan's number
        id: PlanId,
    },
    /// Print what a plan would read now; no model is started
    Briefing {
        /// Print what this plan read instead
        #[arg(long, value_name = "ID")]
        plan: Option<PlanId>,
    },
    /// Print or replace your standing instructions to it
    Instructions(Text),
    /// Print or replace what it remembers
    Memory(Text),
}

#[derive(clap::Args)]
struct Text {
    /// Replace all of it with this file's text; `-` is standard input
    #[arg(long, value_name = "FILE")]
    set: Option<PathBuf>,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let daemon = Daemon::find()?;
        let switch = |enabled: bool| {
            daemon.patch::<Settings>(&[&"settings"], &json!({"steward": {"enabled": enabled}}))?;
            daemon.get(&[&"steward"])
        };
        let steward: Steward = match self.verb.unwrap_or(Verb::Status) {
            Verb::Status => daemon.get(&[&"steward"])?,
            Verb::On => switch(true)?,
            Verb::Off => switch(false)?,
            Verb::Cancel => daemon.order(&[&"steward", &"cancel"])?,
            Verb::Plan(patience) => return plan(&daemon, &patience, out),
            Verb::Plans(amount) => {
                return out.show(
                    &daemon.list(&[&"steward", &"plans"], &(), amount.count(out))?,
                    draw_plans,
                );
            }
            Verb::Show { id } => {
                return out.show(&daemon.get(&[&"steward", &"plans", &id])?, draw_plan);
            }
            Verb::Briefing { plan } => {
                let briefing: Briefing = match plan {
                    Some(id) => daemon.get(&[&"steward", &"plans", &id, &"briefing"])?,
                    None => daemon.get(&[&"steward", &"briefing"])?,
                };
                return out.show(&briefing, |view, briefing| view.line(briefing.text.trim_end()));
            }
            Verb::Instructions(text) => return text.run(&daemon, "instructions", out),
            Verb::Memory(text) => return text.run(&daemon, "memory", out),
        };
        out.show(&steward, draw_status)
    }
}

fn plan(daemon: &Daemon, patience: &Patience, out: Output) -> Result {
    let plan: Plan = patience.wait(
        daemon.order(&[&"steward", &"plans"])?,
        |plan: &Plan| Standing::of(plan.state, &plan.message),
        |plan| daemon.get(&[&"steward", &"plans", &plan.id]),
    )?;
    out.show(&plan, draw_plan)?;
    check_is_done(&format!("plan {}", plan.id), has_failed(plan.state), plan.message)
}

impl Text {
    fn run(self, daemon: &Daemon, name: &str, out: Output) -> Result {
        let Some(path) = self.set else {
            // An empty one prints nothing, so that the output can be edited and set again.
            return out.show(&daemon.get(&[&"steward", &name])?, |view, file: &StewardFile| {
                file.text.lines().for_each(|line| view.line(line));
            });
        };
        let saved: StewardFile =
            daemon.put(&[&"steward", &name], &NewText { text: read_prose(&path)? })?;
        out.show(&saved, |view, file| {
            view.line(format!("Saved {}. The next plan reads it.", file.path))
        })
    }
}

/// Its line below the Inbox and the rules, while it is on and the caller may know.
pub(super) fn draw_line(view: &mut View, daemon: &Daemon) {
    let steward = daemon.get::<Steward>(&[&"steward"]).ok();
    let Some(steward) = steward.filter(|steward| steward.state != StewardState::Off) else {
        return;
    };
    let last = steward.last_plan.map(|plan| format!("; plan {} is {}", plan.id, plan.state));
    let next = steward.next_plan.map(|time| format!("; it plans next {}", relative(time)));
    view.gap();
    view.hint(format!(
        "The Steward is {}{}{}. See `nightdesk steward`.",
        steward.state,
        last.unwrap_or_default(),
        next.unwrap_or_default()
    ));
}

fn draw_status(view: &mut View, steward: &Steward) {
    view.facts([
        ("Steward", state(steward.state)),
        ("Plans", cell(steward.schedule.as_deref().unwrap_or("only when asked"))),
        ("Next plan", maybe(steward.next_plan.map(exact))),
    ]);
    steward.warnings.iter().for_each(|warning| view.warning(warning));
    if let Some(plan) = &steward.last_plan {
        draw_plan(view, plan);
    }
    view.gap();
    view.hint(match steward.state {
        StewardState::Off => "`nightdesk steward on` switches it on; `nightdesk steward briefing` shows what it would read.",
        StewardState::Idle => "`nightdesk steward plan` plans now; `nightdesk settings` lists its settings, under `steward`.",
        _ => "`nightdesk steward cancel` stops it.",
    });
}

fn draw_plan(view: &mut View, plan: &Plan) {
    view.heading(format!("Plan {}", plan.id));
    let asker = match plan.cause {
        PlanCause::Person => "you".into(),
        PlanCause::Schedule => "its schedule".into(),
        PlanCause::Rule => format!("a rule, in run {}", plan.run),
    };
    let some = |number: u32| maybe((number > 0).then_some(number));
    view.facts([
        ("State", state(plan.state)),
        ("Because", maybe(plan.message.as_ref())),
        ("Asked for", cell(format!("{}, by {asker}", exact(plan.created)))),
        ("Proposals", maybe(listed("item", &plan.proposals))),
        ("Started unasked", some(plan.started)),
        ("Tasks flagged", some(plan.flagged)),
        ("Took", maybe(plan.minutes.map(|minutes| format!("{minutes:.1} min")))),
        ("Used", maybe(usage(plan.turns, plan.cost))),
        ("Conversation", maybe(plan.task.map(|task| format!("nightdesk task log {task}")))),
    ]);
    if let Some(summary) = &plan.summary {
        view.gap();
        view.quote(summary);
    }
}

fn draw_plans(view: &mut View, page: &Page<Plan>) {
    let rows = page.items.iter().map(|plan| {
        let cells = [
            cell(plan.id),
            state(plan.state),
            cell(relative(plan.created)),
            cell(plan.cause),
            cell(plan.proposals.len()),
            maybe(dollars(plan.cost)),
        ];
        (cells, plan.message.clone().or(plan.summary.clone()).unwrap_or_default())
    });
    let table = Table::with_previews(["ID", "STATE", "WHEN", "CAUSE", "PROPOSALS", "COST"], rows);
    view.list(table, "No plan yet. `nightdesk steward plan` makes one.");
    view.more(page.next.as_ref());
}
