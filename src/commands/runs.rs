use nightdesk_mobile_schema::{Page, Run, RunFilter, RunId};
use nightdesk_rules::{Outcome, Reason, RuleId};

use super::arguments::{Amount, one_of};
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::{Output, Table, View, cell, dollars, exact, length, maybe, relative, state};

const OUTCOMES: &[&str] =
    &["running", "waiting", "ran", "failed", "cancelled", "blocked", "skipped"];

/// See what rules did with events, step by step
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nightdesk runs --rule ticket --outcome failed
  nightdesk runs show 41

An event that failed a rule's conditions makes no run: `nightdesk rule skipped ID` lists those.")]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    list: List,
}

#[derive(clap::Args)]
struct List {
    /// Only this rule's runs
    #[arg(long, value_name = "ID")]
    rule: Option<RuleId>,
    /// Only runs with this outcome
    #[arg(long, value_parser = one_of::<Outcome>(OUTCOMES))]
    outcome: Option<Outcome>,
    #[command(flatten)]
    amount: Amount,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the runs, newest first (the default)
    List(List),
    /// Show a run and its steps
    Show {
        /// The run's number
        id: RunId,
    },
    /// End a run that has not finished
    Cancel {
        /// The run's number
        id: RunId,
    },
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let daemon = Daemon::find()?;
        match self.verb.unwrap_or(Verb::List(self.list)) {
            Verb::List(List { rule, outcome, amount }) => {
                let filter =
                    RunFilter { rule: rule.map(|rule| rule.to_string()), outcome, item: None };
                let runs = daemon.list(&[&"runs"], &filter, amount.count(out))?;
                out.show(&runs, |view, runs| draw_list(view, &filter, runs))
            }
            Verb::Show { id } => out.show(&daemon.get(&[&"runs", &id])?, draw_one),
            Verb::Cancel { id } => out.show(&daemon.order(&[&"runs", &id, &"cancel"])?, draw_brief),
        }
    }
}

/// A reason's word, and the sentence that goes with it.
pub(super) fn why(reason: Option<Reason>, message: Option<&str>) -> String {
    let parts =
        reason.map(|reason| reason.to_string()).into_iter().chain(message.map(String::from));
    parts.collect::<Vec<_>>().join(": ")
}

fn draw_list(view: &mut View, filter: &RunFilter, runs: &Page<Run>) {
    let rows = runs.items.iter().map(|run| {
        let why = why(run.reason, run.message.as_deref());
        let detail = if why.is_empty() { format!("event {}", run.event) } else { why };
        [
            cell(run.id),
            cell(relative(run.created)),
            cell(&run.rule),
            state(run.outcome),
            cell(detail),
        ]
    });
    let empty = match filter {
        RunFilter { outcome: Some(_), .. } => "No run fits. `nightdesk runs` lists all.".into(),
        RunFilter { rule: Some(rule), .. } => {
            format!("No runs of {rule}. `nightdesk rule why {rule}` says why.")
        }
        _ => "No runs yet. `nightdesk rule run ID` starts one now.".into(),
    };
    view.list(Table::new(["ID", "WHEN", "RULE", "OUTCOME", "DETAIL"], rows), &empty);
    view.more(runs.next.as_ref());
}

pub(super) fn draw_brief(view: &mut View, run: &Run) {
    let why = why(run.reason, run.message.as_deref());
    let why = if why.is_empty() { why } else { format!(" ({why})") };
    view.line(format!("Run {} of {}: {}{why}.", run.id, run.rule, run.outcome));
    if let Some(item) = run.item {
        view.hint(format!("It waits for you: `nightdesk inbox show {item}`."));
    } else if matches!(run.outcome, Outcome::Running | Outcome::Waiting) {
        view.hint(format!("`nightdesk runs show {}` follows it.", run.id));
    }
}

fn draw_one(view: &mut View, run: &Run) {
    let version =
        if run.version == 0 { "not saved".into() } else { format!("version {}", run.version) };
    view.heading(format!("Run {} of {}, {version}", run.id, run.rule));
    view.facts([
        ("Outcome", state(run.outcome)),
        ("Because", cell(why(run.reason, run.message.as_deref()))),
        ("Event", cell(format!("{}, from {}", run.event, run.source))),
        ("Proposed by", maybe(run.parent.map(|parent| format!("run {parent}")))),
        ("Decided", cell(exact(run.created))),
        ("Took", maybe(run.started.zip(run.ended).map(|(start, end)| length(end.since(start))))),
        ("Cost", maybe(dollars(run.cost))),
    ]);
    if !run.steps.is_empty() {
        let rows = (1..).zip(&run.steps).map(|(number, step): (u32, _)| {
            let took = step.started.zip(step.ended).map(|(start, end)| length(end.since(start)));
            let detail = maybe(step.message.as_ref());
            [
                cell(number),
                cell(&step.kind),
                state(step.state),
                maybe(step.task),
                maybe(took),
                maybe(dollars(step.cost)),
                detail,
            ]
        });
        view.gap();
        view.table(
            Table::new(["#", "STEP", "STATE", "TASK", "TOOK", "COST", "DETAIL"], rows).wrapping(),
        );
    }
    for (number, step) in (1..).zip(&run.steps) {
        if let Some(value) = step.value.as_deref().filter(|value| !value.trim().is_empty()) {
            view.heading(format!("Step {number} gave"));
            view.quote(value);
        }
    }
    if let Some(item) = run.item {
        view.gap();
        view.hint(format!("It waits for you: `nightdesk inbox show {item}`."));
    }
}
