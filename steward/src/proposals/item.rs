//! A proposal as an Inbox item: a task to start, a link to open, or something to delete.

use nightdesk_core::inbox::{self, Alert, Payload, StoredItem};
use nightdesk_core::{Result, Tx};
use nightdesk_mobile_schema::{Item, ItemId, Proposal, ReportId, RunId};
use nightdesk_rules::{Autonomy, ProjectName, RuleId};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Advisers;
use crate::items::ItemData;

pub(crate) struct NewProposal {
    pub title: String,
    pub summary: String,
    pub rule: RuleId,
    /// The run whose adviser proposes it.
    pub run: RunId,
    pub project: Option<ProjectName>,
    pub data: ProposalData,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ProposalData {
    pub facts: Proposal,
    pub action: ProposalAction,
    /// The report of the playbook run that proposed it.
    pub report: Option<ReportId>,
}

/// What accepting a proposal does.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum ProposalAction {
    Start(ProposedTask),
    Link {
        url: String,
    },
    /// Only while the branch is still at `tip`.
    DeleteBranch {
        branch: String,
        tip: String,
    },
    RemoveWorktree {
        branch: String,
    },
    None,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ProposedTask {
    pub title: String,
    pub brief: String,
    pub branch: Option<String>,
    /// The rule whose runner and guardrails the task gets.
    pub rule: RuleId,
    pub version: u32,
    /// How far the task may go. If the user accepts it, it gets at least `draft`.
    pub rung: Autonomy,
}

impl NewProposal {
    pub(super) fn raise(self, tx: &mut Tx<'_>) -> Result<ItemId> {
        let mut item = ItemData::Proposal(Box::new(self.data)).into_item(self.title, self.summary);
        item.rule = Some(self.rule);
        item.run = Some(self.run);
        item.project = self.project;
        item.raise(tx, Alert::Silent)
    }
}

impl ProposalData {
    /// `None` if the item is not an adviser's proposal.
    pub fn of(stored: &StoredItem) -> Result<Option<Self>> {
        if let Payload::Extension { data } = &stored.payload
            && let ItemData::Proposal(proposal) = ItemData::parse(data)?
        {
            return Ok(Some(*proposal));
        }
        Ok(None)
    }

    /// Changes the data of item `id`, if it is an adviser's proposal.
    pub fn update(tx: &Tx<'_>, id: ItemId, change: impl FnOnce(&mut Self)) -> Result<()> {
        let Some(mut proposal) = Self::of(&inbox::load(tx.db, &Advisers, id)?)? else {
            return Ok(());
        };
        change(&mut proposal);
        inbox::set_extension_data(tx, id, json!(ItemData::Proposal(Box::new(proposal))))
    }

    pub fn describe(self, item: &mut Item) {
        match (self.action, &item.project) {
            (ProposalAction::Start(task), Some(project)) => {
                item.actions = task.describe_steps(project);
                item.brief = Some(task.brief);
            }
            (ProposalAction::Link { url }, _) => {
                item.actions = vec![format!("open {url}")];
                item.url = Some(url);
            }
            _ => item.actions = Vec::from_iter(self.facts.confirmation.clone()),
        }
        item.proposal = Some(self.facts);
        item.report = self.report;
    }
}

impl ProposedTask {
    fn describe_steps(&self, project: &ProjectName) -> Vec<String> {
        let mut steps = vec![match &self.branch {
            Some(branch) => format!("start a task in `{project}`, on the branch `{branch}`"),
            None => format!("start a task in `{project}`"),
        }];
        match self.rung {
            Autonomy::Propose | Autonomy::Draft => {}
            Autonomy::Pr => steps.push("open a draft pull request".into()),
            Autonomy::Merge => steps.push("open a pull request, and merge it".into()),
        }
        steps
    }
}
