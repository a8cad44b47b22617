//! Ready-made playbooks. A saved one names its template, so it follows the installed release.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::VariantArray;

use crate::check::check_rule;
use crate::name::ProjectName;
use crate::playbook::Stock;
use crate::problem::Problems;

#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct PlaybookTemplate {
    pub name: String,
    /// What it is for, in a sentence.
    pub about: String,
    /// Ready to be saved.
    #[schema(value_type = Object)]
    pub rule: Value,
    /// What its `template` stands for in this release.
    pub instructions: String,
}

/// `project` is for the one that runs tests.
pub fn playbook_templates(project: &ProjectName) -> Result<Vec<PlaybookTemplate>, Problems> {
    let fitted = Stock::VARIANTS.iter().map(|stock| {
        let instructions = stock.instructions();
        Ok(PlaybookTemplate {
            name: stock.to_string(),
            about: instructions.lines().next().unwrap_or_default().into(),
            rule: check_rule(stock.rule(project))?.document,
            instructions: instructions.into(),
        })
    });
    fitted.collect()
}

impl Stock {
    pub fn instructions(self) -> &'static str {
        match self {
            Self::StandupDigest => include_str!("../playbooks/standup-digest.md"),
            Self::MorningTriage => include_str!("../playbooks/morning-triage.md"),
            Self::EasyTickets => include_str!("../playbooks/easy-tickets.md"),
            Self::PullRequestShepherd => include_str!("../playbooks/pull-request-shepherd.md"),
            Self::NightlyRegression => include_str!("../playbooks/nightly-regression.md"),
            Self::BranchCleanUp => include_str!("../playbooks/branch-clean-up.md"),
            Self::DependencyWatch => include_str!("../playbooks/dependency-watch.md"),
        }
    }

    fn rule(self, project: &ProjectName) -> Value {
        let (name, schedule, signals): (_, _, &[_]) = match self {
            Self::StandupDigest => {
                ("Standup digest", "weekdays 09:00", &["my_pull_requests", "review_requests"])
            }
            Self::MorningTriage => {
                ("Morning triage", "weekdays 07:30", &["tickets", "review_requests"])
            }
            Self::EasyTickets => ("Easy tickets", "weekdays 08:00", &["tickets"]),
            Self::PullRequestShepherd => {
                ("Pull request shepherd", "every 30 minutes", &["my_pull_requests"])
            }
            Self::NightlyRegression => ("Nightly regression run", "daily 02:00", &[]),
            Self::BranchCleanUp => ("Branch clean-up", "daily 03:00", &["branches"]),
            Self::DependencyWatch => ("Dependency watch", "mon 09:00", &[]),
        };
        let signals: Value = signals.iter().map(|kind| json!({"type": kind})).collect();
        let mut playbook = json!({"type": "playbook", "template": self, "signals": signals});
        let mut rule = json!({"id": self, "name": name, "trigger": {"type": "cron.tick", "schedule": schedule}});
        let mut steps = Vec::new();
        if matches!(self, Self::EasyTickets | Self::PullRequestShepherd | Self::NightlyRegression) {
            rule["autonomy"] = "draft".into();
        }
        if self == Self::NightlyRegression {
            (rule["id"], rule["project"]) = (format!("{self}-{project}").into(), json!(project));
            // By morning it would be stale.
            rule["trigger"]["catch_up"] = false.into();
            steps.push(json!({"type": "run", "command": "test", "gives": "tests", "continue_on_failure": true}));
            playbook["signals"] = json!([{"type": "output", "name": "tests"}]);
        }
        steps.push(playbook);
        rule["actions"] = steps.into();
        rule
    }
}
