use nightdesk_mobile_schema::{
    Block, Feedback, Item, Page, Report, ReportFilter, ReportId, SaveAsRule, SavedRule,
};
use nightdesk_rules::RuleId;

use super::arguments::Amount;
use super::waiting::{Patience, Standing, check_is_done, has_failed};
use crate::daemon::Daemon;
use crate::failure::{Failure, Result};
use crate::terminal::{Output, Table, View, cell, exact, listed, maybe, relative, state, usage};

/// Read what playbooks have found, and correct them
#[derive(clap::Args)]
#[command(
    visible_alias = "reports",
    after_help = "\
Examples:
  nightdesk report --rule morning-triage
  nightdesk report show 4
  nightdesk report feedback 4 'The billing tickets are not mine.'"
)]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    list: List,
}

#[derive(clap::Args)]
struct List {
    /// Only this playbook's
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    #[command(flatten)]
    amount: Amount,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the reports (the default)
    List(List),
    /// Show a report, which then counts as read
    Show {
        /// The report's number
        id: ReportId,
    },
    /// Have the model that wrote a report correct it
    Feedback {
        /// The report's number
        id: ReportId,
        /// What is wrong or missing
        note: String,
        /// Let it withdraw or supersede proposals, for this one turn
        #[arg(long)]
        may_remove: bool,
        #[command(flatten)]
        patience: Patience,
    },
    /// Save the quick run behind a report as a rule that is off, and has no schedule
    Save {
        /// The report's number
        id: ReportId,
        /// The new rule's id
        rule: RuleId,
        /// The new rule's name
        #[arg(long, value_name = "TEXT")]
        name: Option<String>,
    },
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let daemon = Daemon::find()?;
        match self.verb.unwrap_or(Verb::List(self.list)) {
            Verb::List(List { rule, amount }) => {
                let filter = ReportFilter { rule, run: None };
                out.show(&daemon.list(&[&"reports"], &filter, amount.count(out))?, draw_list)
            }
            Verb::Show { id } => open(&daemon, &daemon.get(&[&"reports", &id])?, out),
            Verb::Feedback { id, note, may_remove, patience } => {
                let report =
                    daemon.post(&[&"reports", &id, &"feedback"], &Feedback { note, may_remove })?;
                follow(&daemon, report, &patience, out)
            }
            Verb::Save { id, rule, name } => {
                let saved: SavedRule =
                    daemon.post(&[&"reports", &id, &"save"], &SaveAsRule { id: rule, name })?;
                out.show(&saved, |view, SavedRule { id, .. }| {
                    view.line(format!("Saved the rule {id}. `nightdesk rule run {id}` runs it."));
                })
            }
        }
    }
}

pub(super) fn follow(daemon: &Daemon, report: Report, patience: &Patience, out: Output) -> Result {
    let report = patience.wait(
        report,
        |report| Standing::of(report.state, &report.message),
        |report| daemon.get(&[&"reports", &report.id]),
    )?;
    open(daemon, &report, out)?;
    check_is_done(&format!("report {}", report.id), has_failed(report.state), report.message)
}

/// A program that reads a report leaves it unread for the person.
fn open(daemon: &Daemon, report: &Report, out: Output) -> Result {
    let items = report.proposals.iter().map(|item| daemon.get(&[&"inbox", item]));
    let proposals = items.collect::<Result<Vec<Item>>>()?;
    out.show(report, |view, report| draw(view, report, &proposals))?;
    if out.is_json() || !report.unread {
        return Ok(());
    }
    match daemon.order::<Report>(&[&"reports", &report.id, &"read"]) {
        // A monitor's token may read, and no more.
        Err(Failure::Refused(refusal)) if refusal.status == 403 => Ok(()),
        marked => marked.map(drop),
    }
}

fn draw_list(view: &mut View, page: &Page<Report>) {
    let rows = page.items.iter().map(|report| {
        [
            cell(report.id),
            state(report.state),
            maybe(report.unread.then_some("unread")),
            cell(relative(report.created)),
            cell(if report.quick { "quick run" } else { &report.rule }),
            cell(&report.title),
        ]
    });
    let table = Table::new(["ID", "STATE", "NEW", "WHEN", "PLAYBOOK", "TITLE"], rows);
    view.list(
        table,
        "No report yet. `nightdesk playbook templates` lists playbooks to begin with.",
    );
    view.more(page.next.as_ref());
}

fn draw(view: &mut View, report: &Report, proposals: &[Item]) {
    let id = report.id;
    let with_its_end = |item: &Item| match item.resolution {
        Some(resolution) => format!("{} ({resolution})", item.id),
        None => item.id.to_string(),
    };
    let proposals: Vec<_> = proposals.iter().map(with_its_end).collect();
    view.heading(format!("Report {id}: {}", report.title));
    view.facts([
        ("State", state(report.state)),
        ("Because", maybe(report.message.as_ref())),
        (
            "Playbook",
            cell(format!(
                "{}, in run {}",
                if report.quick { "a quick one" } else { &report.rule },
                report.run
            )),
        ),
        ("Made", cell(exact(report.created))),
        ("Proposals", maybe(listed("item", &proposals))),
        ("Used", maybe(usage(report.turns, report.cost))),
        ("Conversation", cell(format!("nightdesk task log {}", report.task))),
    ]);
    report
        .dropped_signals
        .iter()
        .for_each(|why| view.warning(format!("a signal dropped out: {why}")));
    report.blocks.iter().for_each(|block| draw_block(view, block));
    for feedback in &report.feedback {
        view.heading(format!("Your feedback, {}", relative(feedback.time)));
        view.quote(&feedback.note);
    }
    view.gap();
    if report.takes_feedback {
        view.hint(format!("`nightdesk report feedback {id} NOTE` has it corrected."));
    }
    if report.quick {
        view.hint(format!("`nightdesk report save {id} RULE_ID` keeps it as a rule."));
    }
}

fn draw_block(view: &mut View, block: &Block) {
    let (title, text) = match block {
        Block::Markdown { text } => (&None, text.clone()),
        Block::Figures { title, figures } => {
            let rows = figures.iter().map(|one| {
                vec![one.label.clone(), one.value.clone(), one.note.clone().unwrap_or_default()]
            });
            (title, aligned(&rows.collect::<Vec<_>>()))
        }
        Block::Table { title, columns, rows } => {
            (title, aligned(&[std::slice::from_ref(columns), rows].concat()))
        }
        Block::List { title, items } => {
            (title, items.iter().map(|item| format!("- {item}\n")).collect())
        }
        Block::Tasks { title, tasks } => (title, listed("task", tasks).unwrap_or_default()),
    };
    match title {
        Some(title) => view.heading(title),
        None => view.gap(),
    }
    view.quote(&text);
}

/// The model chooses the columns, so they are laid out as its text.
fn aligned(rows: &[Vec<String>]) -> String {
    let width = |text: &String| textwrap::core::display_width(text);
    let widest =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(width).max().unwrap_or(0);
    let lines = rows.iter().map(|row| {
        let cells = row.iter().enumerate().map(|(column, text)| {
            text.replace('\n', " ")
                + &" ".repeat((widest(column).min(60) + 2).saturating_sub(width(text)).max(2))
        });
        cells.collect::<String>().trim_end().to_owned() + "\n"
    });
    lines.collect()
}
