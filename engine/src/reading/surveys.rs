//! Listings of trackers, repositories and runs, for those who brief a model.

use nightdesk_connectors::{Branches, Ci, Comment, FailedCheck, Pull, Ticket, list};
use nightdesk_local::{BranchFacts, Commit, GitError};
use nightdesk_mobile_schema::{RunId, TaskId};
use nightdesk_rules::gate::TaskAddress;
use nightdesk_rules::{Outcome, Poll, ProjectName, Reason, RuleId, Time, Tracker, Trigger};

use crate::config::TRACKERS;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::store::Db;
use crate::worktrees::Network;

/// Each costs a request.
const MOST_BRANCHES_ASKED_ABOUT: usize = 40;

#[derive(Debug, Clone)]
pub struct ListedTicket {
    pub tracker: Tracker,
    pub ticket: Ticket,
    /// The one that `"project":"auto"` would choose.
    pub project: Option<ProjectName>,
}

#[derive(Debug, Clone)]
pub struct PullStanding {
    pub branches: Option<Branches>,
    pub ci: Ci,
    /// With their addresses, where the tracker gives those.
    pub failed: Vec<FailedCheck>,
    /// Those of other people.
    pub comments: Vec<Comment>,
}

#[derive(Debug, Clone)]
pub struct BranchEvidence {
    pub facts: BranchFacts,
    /// Newest first. `None` if the forge was not asked, or did not answer.
    pub pulls: Option<Vec<Pull>>,
    /// The open task that owns it.
    pub task: Option<TaskId>,
}

#[derive(Debug, Clone)]
pub struct RunTally {
    pub rule: RuleId,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    pub count: u32,
}

impl Engine {
    pub fn connected_trackers(&self) -> Vec<Tracker> {
        TRACKERS.into_iter().filter(|tracker| self.sources.is_connected(*tracker)).collect()
    }

    /// The most recently changed first.
    pub async fn list_tickets(&self, poll: &Poll) -> Result<Vec<ListedTicket>> {
        let (tracker, live) = (poll.tracker, self.live());
        let tickets = list(&*self.sources.usable(tracker)?, poll).await?;
        let listed = tickets.into_iter().map(|ticket| {
            let fitting = live
                .policy
                .projects_for(&Trigger::on_tickets(tracker), &ticket.data(&[], None).parse());
            let project =
                fitting.first().filter(|_| fitting.len() == 1).map(|name| ProjectName::clone(name));
            ListedTicket { tracker, ticket, project }
        });
        Ok(listed.collect())
    }

    /// A pull request's checks, and what others have said on it `since`.
    pub async fn pull_standing(
        &self,
        ListedTicket { tracker, ticket, .. }: &ListedTicket,
        since: Time,
    ) -> Result<PullStanding> {
        let source = self.sources.usable(*tracker)?;
        let (me, branches) = tokio::try_join!(source.whoami(), source.branches(ticket))?;
        let ci = match (source.forge(), &ticket.repo, &branches) {
            (Some(forge), Some(repository), Some(branches)) => {
                forge.ci(repository, &branches.sha).await?
            }
            _ => Ci::default(),
        };
        let checks = if ci.failed.is_empty() { None } else { source.checks(ticket).await? };
        let mut comments = source.comments(&me, ticket, Some(since)).await?;
        comments.retain(|comment| {
            comment.created >= since
                && comment.author.as_ref().is_none_or(|author| author.id != me.id)
        });
        Ok(PullStanding {
            branches,
            ci,
            failed: checks.map(|checks| checks.failed).unwrap_or_default(),
            comments,
        })
    }

    /// Newest first. A project that is no git repository has none.
    pub async fn commits_in(
        &self,
        project: &ProjectName,
        since: Time,
        most: usize,
    ) -> Result<Vec<Commit>> {
        self.live().config.check_project(project)?;
        let Some(repository) = self.repository(project, Network::Offline).await? else {
            return Ok(Vec::new());
        };
        repository.commits(since.timestamp(), most).await.map_err(failed)
    }

    /// `None` for the default branch, and for one that is not there.
    pub async fn branch_in(
        &self,
        project: &ProjectName,
        name: &str,
    ) -> Result<Option<BranchFacts>> {
        self.live().config.check_project(project)?;
        let Some(repository) = self.repository(project, Network::Offline).await? else {
            return Ok(None);
        };
        match repository.branch(name).await.map_err(failed)? {
            Some(facts) => self.with_own_worktree(project, facts).await.map(Some),
            None => Ok(None),
        }
    }

    pub async fn branches_in(&self, name: &ProjectName) -> Result<Vec<BranchEvidence>> {
        let project = self.live().config.project(name)?.clone();
        let Some(repository) = self.repository(name, Network::Online).await? else {
            return Ok(Vec::new());
        };
        let branches = repository.branches().await.map_err(failed)?;
        let (host, mut evidence) = (self.host_of(&project).await.ok(), Vec::new());
        for facts in branches {
            let facts = self.with_own_worktree(name, facts).await?;
            let asked = host.as_ref().filter(|_| evidence.len() < MOST_BRANCHES_ASKED_ABOUT);
            let pulls =
                async { asked?.forge().ok()?.pulls(&asked?.repository, &facts.name).await.ok() }
                    .await;
            let address = TaskAddress {
                project: Some(name.clone()),
                key: None,
                branch: Some(facts.name.clone()),
            };
            let task = self.read(move |db| crate::tasks::find_open(db, &address)).await?;
            evidence.push(BranchEvidence { facts, pulls, task });
        }
        Ok(evidence)
    }

    /// Git does not know Nightdesk's worktrees, which are clones of their own.
    async fn with_own_worktree(
        &self,
        project: &ProjectName,
        mut facts: BranchFacts,
    ) -> Result<BranchFacts> {
        if facts.folder.is_none() {
            facts.folder = self.worktree_on(project, &facts.name).await?.map(|own| own.folder);
        }
        Ok(facts)
    }
}

fn failed(error: GitError) -> Error {
    Error::Service(error.to_string())
}

impl Db<'_> {
    /// Of the newest 50,000 runs, what went wrong first.
    pub fn runs_since(self, since: Time) -> Result<Vec<RunTally>> {
        let tally = "SELECT rule, outcome, reason, count(*) FROM (SELECT rule, outcome, reason, created FROM runs ORDER BY id DESC LIMIT 50000)
                     WHERE created >= ? AND outcome != 'dry_run'
                     GROUP BY 1, 2, 3 ORDER BY outcome NOT IN ('failed', 'blocked'), 1, 2, 3";
        self.rows(tally, &[&since], |row| {
            Ok(RunTally {
                rule: row.get(0)?,
                outcome: row.get(1)?,
                reason: row.get(2)?,
                count: row.get(3)?,
            })
        })
    }

    /// Like [`crate::runs::RunRecord::is_from_outside`]. Of a run that is pruned, nobody can tell.
    pub fn is_from_outside(self, run: RunId) -> Result<bool> {
        let is_trusted = "SELECT 1 FROM runs CROSS JOIN events ON seq = event WHERE runs.id = ?
                          AND progress ->> 'has_read_outsiders' IS NULL AND json_type(data, '$.author_trusted') IS NOT 'false'";
        Ok(!self.exists(is_trusted, &[&run])?)
    }
}
