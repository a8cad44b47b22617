//! `nightdesk rule test`.

use std::path::{Path, PathBuf};

use nightdesk_mobile_schema::{Backtest, Comparison, DryRun, DryRunRequest, Tally, Trial};
use nightdesk_rules::{Invalid, Outcome, Replayed};
use serde_json::{Map, Value, json};

use crate::commands::arguments::json_object;
use crate::commands::runs::why;
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::files::read_rule_files;
use crate::terminal::{Output, Table, Tone, View, cell, count, exact, maybe, relative, state};

const BAR_WIDTH: u32 = 20;

#[derive(clap::Args)]
pub struct Test {
    /// A saved rule's id, or a file with a rule that need not be saved
    #[arg(value_name = "ID_OR_FILE")]
    rule: String,
    /// Try the stored event with this id [default: the newest that fit]
    #[arg(long, value_name = "ID", group = "on")]
    event: Option<String>,
    /// Try an event that you make up
    #[arg(long, value_name = "JSON", value_parser = json_object, group = "on")]
    data: Option<Map<String, Value>>,
    /// Backtest: every event of the past `7d`, or since a time, with throttles and duplicates
    #[arg(long, value_name = "DURATION", group = "on")]
    since: Option<String>,
    /// List N decisions [default: 5; for a backtest none, or with --json the newest 1,000]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u32>,
}

impl Test {
    pub fn run(self, out: Output) -> Result {
        let Self { rule, event, data, since, limit } = self;
        let lists = since.is_none() || limit.is_some() || out.is_json();
        let event = event.map(Value::String).or(data.map(|data| json!({"data": data})));
        let request = DryRunRequest {
            rule: rule_named(rule)?,
            event,
            since,
            limit: if lists { limit } else { Some(1) },
        };
        let dry_run = Daemon::find()?.post(&[&"dry-runs"], &request)?;
        out.show(&dry_run, |view, dry_run| draw(view, dry_run, lists))
    }
}

fn rule_named(name: String) -> Result<Value> {
    let ending = Path::new(&name).extension().map(|ending| ending.to_ascii_lowercase());
    if !name.contains('/') && !ending.is_some_and(|ending| ending == "toml" || ending == "json") {
        return Ok(name.into());
    }
    match <[_; 1]>::try_from(read_rule_files(&[PathBuf::from(&name)])?) {
        Ok([only]) => Ok(only.checked.document),
        Err(all) => Err(Invalid::new(
            format!("{name} holds {} rules", all.len()),
            "test one at a time, or use `nightdesk replay`",
        )
        .into()),
    }
}

pub fn draw(view: &mut View, dry_run: &DryRun, lists: bool) {
    if let Some(backtest) = &dry_run.backtest {
        draw_backtest(view, dry_run, backtest);
    }
    dry_run.items.iter().filter(|_| lists).for_each(|trial| draw_trial(view, trial));
    view.gap();
    dry_run.warnings.iter().for_each(|warning| view.warning(warning));
    view.hint(&dry_run.note);
}

fn draw_trial(view: &mut View, Trial { decision, about, conditions, steps }: &Trial) {
    view.heading(format!(
        "{}, {}",
        about.as_ref().unwrap_or(&decision.event),
        exact(decision.time)
    ));
    let conditions = conditions.iter().map(|one| {
        let mark = if one.holds {
            cell("holds").toned(Tone::Good)
        } else {
            cell("fails").toned(Tone::Bad)
        };
        [mark, cell(format!("{}; saw {}", one.needs, one.saw))]
    });
    let verdict = match decision.outcome {
        Outcome::Ran if decision.started > Some(decision.time) => {
            [cell("would run").toned(Tone::Good), maybe(decision.started.map(exact))]
        }
        Outcome::Ran => [cell("would run").toned(Tone::Good), cell("")],
        outcome => [
            state(outcome),
            cell(why(
                decision.reason,
                decision.message.as_deref().filter(|_| decision.field.is_none()),
            )),
        ],
    };
    // Accepting a blocked run would take these steps too.
    let steps = (1..).zip(steps).filter(|_| decision.outcome != Outcome::Skipped);
    let steps = steps.map(|(number, step): (u32, _)| [cell(format!("{number}.")), cell(step)]);
    view.table(Table::without_header(conditions.chain([verdict]).chain(steps)).wrapping());
}

fn draw_backtest(
    view: &mut View,
    dry_run: &DryRun,
    Backtest { since, total, days, against }: &Backtest,
) {
    view.heading(format!("{} since {}", dry_run.rule, exact(*since)));
    let Tally { events, ran, blocked, skipped, started_later, .. } = total;
    let later = if *started_later > 0 {
        format!(" ({started_later} of them starting later)")
    } else {
        String::new()
    };
    view.line(format!(
        "Of {}, {ran} would have run, {blocked} been blocked{later} and {skipped} skipped.",
        count(events, "event")
    ));

    let busiest =
        days.iter().map(|day| day.tally.ran + day.tally.blocked).max().unwrap_or_default().max(1);
    let bar = |part: &str, count: u32| {
        part.repeat((u64::from(count) * u64::from(BAR_WIDTH)).div_ceil(busiest.into()) as usize)
    };
    let rows = days.iter().skip_while(|day| day.tally.events == 0).map(|day| {
        let Tally { ran, blocked, skipped, reasons, .. } = &day.tally;
        let reasons: Vec<_> =
            reasons.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
        [
            cell(&day.date),
            cell(ran),
            cell(blocked),
            cell(skipped),
            cell(bar("█", *ran) + &bar("░", *blocked)),
            cell(reasons.join(", ")),
        ]
    });
    view.gap();
    view.list(
        Table::new(["DAY", "RAN", "BLOCKED", "SKIPPED", "", "WHY"], rows).wrapping(),
        "No event of that time fits its trigger.",
    );
    against.iter().for_each(|against| draw_comparison(view, against));
}

fn draw_comparison(view: &mut View, against: &Comparison) {
    let Comparison { version, newly_run, no_longer_run, run_differently, total, examples } =
        against;
    view.heading(format!(
        "Against version {version}, which is on and would have run {}",
        count(total.ran, "time")
    ));
    if examples.is_empty() {
        return view.line("Nothing changes.");
    }
    view.line(format!("{newly_run} would newly run, {no_longer_run} no longer, and {run_differently} with other steps."));
    let verdict = |line: &Option<Replayed>| match line {
        Some(line) => {
            cell(line.reason.map_or(line.outcome.to_string(), |reason| reason.to_string()))
                .toned(line.outcome.into())
        }
        None => cell("not its event"),
    };
    let rows = examples.iter().map(|one| {
        [cell(relative(one.time)), verdict(&one.before), verdict(&one.after), cell(&one.event)]
    });
    view.gap();
    view.table(Table::new(["WHEN", "NOW", "WOULD BE", "EVENT"], rows));
}
