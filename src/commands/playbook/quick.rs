use nightdesk_mobile_schema::{Page, QuickRun, Report, ReportFilter, Run};
use nightdesk_rules::{ProjectName, Tracker};
use serde_json::json;

use crate::commands::arguments::{TRACKERS, one_of};
use crate::commands::waiting::{Patience, Standing, check_is_done};
use crate::commands::{report, runs};
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::Output;

#[derive(clap::Args)]
pub struct Quick {
    /// What it should find out
    instructions: String,
    /// A project that it may read; may be repeated [default: all]
    #[arg(long = "project", value_name = "NAME")]
    projects: Vec<ProjectName>,
    /// What to fetch for it beforehand; may be repeated
    #[arg(long = "signal", value_name = "KIND", value_parser = ["tickets", "review_requests", "my_pull_requests", "branches"])]
    signals: Vec<String>,
    /// Also fetch the tickets that this query finds
    #[arg(long, value_name = "TEXT")]
    query: Option<String>,
    /// Where that query is asked [default: github]
    #[arg(long, requires = "query", value_parser = one_of::<Tracker>(TRACKERS))]
    tracker: Option<Tracker>,
    /// The runner to ask [default: `claude`, or the first that is installed]
    #[arg(long, value_name = "NAME")]
    runner: Option<String>,
    #[command(flatten)]
    patience: Patience,
}

impl Quick {
    pub fn run(self, daemon: &Daemon, out: Output) -> Result {
        let Self { instructions, projects, signals, query, tracker, runner, patience } = self;
        let query =
            query.map(|query| json!({"type": "tickets", "query": query, "tracker": tracker}));
        let signals = signals.iter().map(|kind| json!({"type": kind})).chain(query).collect();
        let run: Run = daemon.post(
            &[&"playbooks", &"quick"],
            &QuickRun { instructions, projects, signals, runner },
        )?;
        // It has no report until its signals are fetched.
        let (run, report) = patience.wait(
            (run, None),
            |(run, report)| match run.ended.is_some() || report.is_some() {
                true => Standing::Over,
                false => Standing::Working(Some("its signals are being fetched".into())),
            },
            |(Run { id, .. }, _)| {
                let run = daemon.get(&[&"runs", id])?;
                let mut reports: Page<Report> =
                    daemon.get_with(&[&"reports"], &ReportFilter { rule: None, run: Some(*id) })?;
                Ok((run, reports.items.pop()))
            },
        )?;
        match report {
            Some(report) => report::follow(daemon, report, &patience, out),
            None => {
                out.show(&run, runs::draw_brief)?;
                check_is_done(&format!("run {}", run.id), run.ended.is_some(), run.message)
            }
        }
    }
}
