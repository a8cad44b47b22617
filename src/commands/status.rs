use nightdesk_mobile_schema::{Source, SourceState, Status};

use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::{
    Cell, Output, Table, View, cell, count, dollars, exact, maybe, relative, state,
};

/// Show what the daemon is doing, and whether its sources work
#[derive(clap::Args)]
pub struct Command;

impl Command {
    pub fn run(self, out: Output) -> Result {
        let daemon = Daemon::find()?;
        out.show(&daemon.get(&[&"status"])?, |view, status| draw(view, &daemon.address(), status))
    }
}

fn draw(view: &mut View, address: &str, status: &Status) {
    let Status { version, rules, rules_on, tasks_working, tasks_queued, .. } = status;
    let today = match status.tasks_per_day {
        0 => status.tasks_today.to_string(),
        limit => format!("{} of {limit}", status.tasks_today),
    };
    let budget =
        status.daily_budget_usd.map(|budget| format!(", of ${budget}")).unwrap_or_default();
    let spent = dollars(status.spent_today).map(|spent| spent + &budget);
    view.heading(format!("Nightdesk {version} at {address}, started {}", relative(status.started)));
    view.facts([
        ("Projects", cell(status.projects)),
        ("Rules", cell(format!("{rules_on} on, {} off", rules.saturating_sub(*rules_on)))),
        ("Tasks", cell(format!("{tasks_working} working, {tasks_queued} queued, {today} today"))),
        ("Spent today", maybe(spent)),
        ("Inbox", cell(count(status.inbox, "item"))),
        ("Quiet until", maybe(status.quiet_until.map(exact))),
    ]);
    if !status.sources.is_empty() {
        view.gap();
        let header = ["SOURCE", "STATE", "DETAIL"];
        view.table(Table::new(header, status.sources.iter().map(source_row)).wrapping());
    }
    if !status.enabled {
        view.gap();
        view.warning(
            "the master switch is off, so no rule fires: \
             `nightdesk settings set limits.enabled true` switches it on",
        );
    }
    if let Some(problem) = &status.config_problem {
        view.gap();
        view.warning(format!(
            "config.toml has problems, so the last good settings hold:\n{problem}"
        ));
    }
    super::rule::draw::broken_files(view, &status.broken_rule_files);
    if let Some(next) = next_step(status) {
        view.gap();
        view.hint(next);
    }
}

fn source_row(source: &Source) -> [Cell; 3] {
    let retry = source.next_attempt.filter(|_| source.state != SourceState::Connected);
    let times = [("last worked", source.last_success), ("next attempt", retry)];
    let times = times.iter().filter_map(|(what, at)| Some(format!("{what} {}", relative((*at)?))));
    let detail = format!("{}\n{}", source.message, times.collect::<Vec<_>>().join(", "));
    [cell(&source.name), state(source.state), cell(detail.trim())]
}

fn next_step(status: &Status) -> Option<&'static str> {
    Some(match status {
        Status { inbox: 1.., .. } => "`nightdesk inbox` shows what waits for you.",
        Status { projects: 0, rules: 0, .. } => "Next: `nightdesk init`.",
        Status { rules: 0, .. } => "Next: `nightdesk rule add FILE --enable`.",
        Status { rules_on: 0, .. } => "No rule is on. Next: `nightdesk rule enable ID`.",
        _ => return None,
    })
}
