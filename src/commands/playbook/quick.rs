use nightdesk_mobile_schema::{Page, QuickRun, Report, ReportFilter, Run};
use nightdesk_rules::{ProjectName, Tracker};
use serde_json::json;

use crate::commands::arguments::{one_of, tracker_names};
use crate::commands::waiting::{WaitOptions, WaitState, error_if_failed};
use crate::commands::{report, runs};
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::terminal::Output;

#[derive(clap::Args)]
pub struct Quick {
    /// What the agent should find out
    instructions: String,
    /// A project that the agent may read; may be repeated [default: all]
    #[arg(long = "project", value_name = "NAME")]
    projects: Vec<ProjectName>,
    /// Data to fetch before the agent starts; may be repeated
    #[arg(long = "signal", value_name = "KIND", value_parser = ["tickets", "review_requests", "my_pull_requests", "branches"])]
    signals: Vec<String>,
    /// Also fetch the tickets that this query finds
    #[arg(long, value_name = "TEXT")]
    query: Option<String>,
    /// The tracker to run the query on [default: github]
    #[arg(long, requires = "query", value_parser = one_of::<Tracker>(tracker_names()))]
    tracker: Option<Tracker>,
    /// The runner to use [default: `claude`, or the first one installed]
    #[arg(long, value_name = "NAME")]
    runner: Option<String>,
    #[command(flatten)]
    wait_options: WaitOptions,
}

impl Quick {
    pub fn run(self, daemon: &Daemon, out: Output) -> Result {
        let Self { instructions, projects, signals, query, tracker, runner, wait_options } = self;
        let query =
            query.map(|query| json!({"type": "tickets", "query": query, "tracker": tracker}));
        let signals = signals.iter().map(|kind| json!({"type": kind})).chain(query).collect();
        let run: Run = daemon.post(
            &[&"playbooks", &"quick"],
            &QuickRun { instructions, projects, signals, runner },
        )?;
        // The report does not exist until the run has fetched its signals.
        let (run, report) = wait_options.wait(
            (run, None),
            |(run, report)| {
                if run.ended.is_some() || report.is_some() {
                    WaitState::Finished
                } else {
                    WaitState::Working(Some("fetching the playbook's signals".into()))
                }
            },
            |(Run { id, .. }, _)| {
                let run = daemon.get(&[&"runs", id])?;
                let mut reports: Page<Report> =
                    daemon.get_with(&[&"reports"], &ReportFilter { rule: None, run: Some(*id) })?;
                Ok((run, reports.items.pop()))
            },
        )?;
        match report {
            Some(report) => report::follow(daemon, report, &wait_options, out),
            None => {
                out.show(&run, runs::draw_summary)?;
                error_if_failed(&format!("run {}", run.id), run.ended.is_some(), run.message)
            }
        }
    }
}
