//! The failed checks of a commit: check runs, or else workflow runs, and commit statuses.

use std::collections::HashSet;
use std::sync::Mutex;

use nightdesk_rules::{Invalid, Time};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::client::Client;
use super::wire::Place;
use crate::forge::Ci;
use crate::lock::lock;
use crate::source::Failure;
use crate::ticket::{Branches, Checks, FailedCheck};

const RED: [&str; 4] = ["failure", "timed_out", "startup_failure", "error"];

/// The lists that the token was refused, by repository. Each refusal costs quota.
#[derive(Default)]
pub(super) struct Refused(Mutex<HashSet<String>>);

#[derive(Deserialize)]
struct CheckRuns {
    check_runs: Vec<CheckRun>,
}

#[derive(Clone, Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    completed_at: Option<Time>,
    html_url: Option<String>,
    details_url: Option<String>,
    check_suite: Option<Numbered>,
    app: Option<Numbered>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
struct Numbered {
    id: u64,
}

#[derive(Deserialize)]
struct WorkflowRuns {
    workflow_runs: Vec<WorkflowRun>,
}

#[derive(Clone, Deserialize)]
struct WorkflowRun {
    id: u64,
    name: Option<String>,
    workflow_id: u64,
    event: String,
    run_attempt: Option<u64>,
    check_suite_id: Option<u64>,
    conclusion: Option<String>,
    html_url: String,
    updated_at: Time,
}

#[derive(Deserialize)]
struct Statuses {
    statuses: Vec<Status>,
}

#[derive(Deserialize)]
struct Status {
    id: u64,
    context: String,
    state: String,
    target_url: Option<String>,
    updated_at: Time,
}

struct Commit<'a> {
    client: &'a Client,
    refused: &'a Refused,
    place: Place<'a>,
    sha: &'a str,
}

pub(super) async fn read(
    client: &Client,
    refused: &Refused,
    place: Place<'_>,
    branches: Branches,
) -> Result<Checks, Failure> {
    let commit = Commit { client, refused, place, sha: &branches.sha };
    let (mut failed, runs): (Vec<_>, _) = if let Some(runs) = commit.check_runs(is_red).await? {
        (
            runs.iter()
                .filter(|run| is_red(run.conclusion.as_deref()))
                .map(CheckRun::failure)
                .collect(),
            "checks",
        )
    } else {
        (
            commit
                .standing_workflow_runs()
                .await?
                .iter()
                .filter_map(WorkflowRun::failure)
                .collect(),
            "actions",
        )
    };
    let statuses = commit.statuses().await?;
    let read_from = if statuses.is_some() { format!("{runs} statuses") } else { runs.into() };
    failed.extend(statuses.into_iter().flatten().filter_map(Status::failure));
    failed.sort_by_key(|check| check.finished);
    Ok(Checks { branches, read_from, failed })
}

/// How every check of a commit stands.
pub(super) async fn ci(client: &Client, place: Place<'_>, sha: &str) -> Result<Ci, Failure> {
    let commit = Commit { client, refused: &Refused::default(), place, sha };
    let mut checks: Vec<_> = match commit.check_runs(is_not_green).await? {
        Some(runs) => runs.into_iter().map(|run| (run.name, run.conclusion)).collect(),
        None => {
            let runs = commit.standing_workflow_runs().await?.into_iter();
            runs.map(|run| (run.name.unwrap_or_default(), run.conclusion)).collect()
        }
    };
    let statuses = commit.statuses().await?.ok_or_else(|| {
        let fix = "give it read access to commit statuses";
        Failure::BadQuery(Invalid::new("the token cannot see whether every check is green", fix))
    })?;
    checks.extend(statuses.into_iter().map(|one| (one.context, Some(one.state))));
    let mut ci = Ci::default();
    for (name, conclusion) in checks {
        match conclusion.as_deref() {
            None | Some("pending") => ci.unfinished.push(name),
            Some("success") => ci.passed.push(name),
            other => ci.failed.extend(is_not_green(other).then_some(name)),
        }
    }
    Ok(ci)
}

fn is_not_green(conclusion: Option<&str>) -> bool {
    !matches!(conclusion, None | Some("success" | "neutral" | "skipped"))
}

impl Commit<'_> {
    /// GitHub lists the newest run of each suite, and a workflow that is started again is another
    /// suite. So a later run of the same name replaces a failure, unless it is another workflow's.
    async fn check_runs(
        &self,
        has_failed: fn(Option<&str>) -> bool,
    ) -> Result<Option<Vec<CheckRun>>, Failure> {
        let url = self.client.url(self.place, &["commits", self.sha, "check-runs"]);
        let runs = self.list("checks", url, |page: CheckRuns| page.check_runs).await?;
        let Some(runs) = runs else { return Ok(None) };
        let later_namesakes = |run: &CheckRun| -> Vec<&CheckRun> {
            let is_one = |other: &&CheckRun| {
                other.id > run.id
                    && (&other.name, other.app) == (&run.name, run.app)
                    && other.check_suite != run.check_suite
            };
            runs.iter().filter(is_one).collect()
        };
        let (mut red, others): (Vec<_>, Vec<_>) =
            runs.iter().partition(|run| has_failed(run.conclusion.as_deref()));
        if red.iter().any(|run| !later_namesakes(run).is_empty())
            && let Some(workflows) = self.workflow_runs().await?
        {
            let workflow = |run: &CheckRun| {
                let suite = run.check_suite?.id;
                workflows
                    .iter()
                    .find(|one| one.check_suite_id == Some(suite))
                    .map(WorkflowRun::line)
            };
            red.retain(|run| later_namesakes(run).iter().all(|one| workflow(one) != workflow(run)));
        }
        Ok(Some(red.into_iter().chain(others).cloned().collect()))
    }

    /// For a token that may not read check runs.
    async fn standing_workflow_runs(&self) -> Result<Vec<WorkflowRun>, Failure> {
        let Some(runs) = self.workflow_runs().await? else {
            let Place { owner, name, .. } = self.place;
            return Err(Failure::BadQuery(Invalid::new(
                format!("the token may read neither the checks nor the Actions of {owner}/{name}"),
                "give a fine-grained token read access to Actions, or use a classic one with `repo`",
            )));
        };
        Ok(runs
            .iter()
            .filter(|run| !runs.iter().any(|other| other.replaces(run)))
            .cloned()
            .collect())
    }

    /// Their combined state is of no use: it is `pending` where there are none.
    async fn statuses(&self) -> Result<Option<Vec<Status>>, Failure> {
        let url = self.client.url(self.place, &["commits", self.sha, "status"]);
        self.list("statuses", url, |page: Statuses| page.statuses).await
    }

    async fn workflow_runs(&self) -> Result<Option<Vec<WorkflowRun>>, Failure> {
        let mut url = self.client.url(self.place, &["actions", "runs"]);
        url.query_pairs_mut().append_pair("head_sha", self.sha);
        self.list("actions", url, |page: WorkflowRuns| page.workflow_runs).await
    }

    /// `None` if the token is refused. A commit that is not found has nothing.
    async fn list<Page: DeserializeOwned, T>(
        &self,
        what: &str,
        url: Url,
        items: fn(Page) -> Vec<T>,
    ) -> Result<Option<Vec<T>>, Failure> {
        let name = format!("{}/{} {what}", self.place.owner, self.place.name);
        if lock(&self.refused.0).contains(&name) {
            return Ok(None);
        }
        match self.client.pages(url, 1, items).await {
            Err(Failure::BadQuery(_)) => {
                lock(&self.refused.0).insert(name);
                Ok(None)
            }
            other => Ok(Some(other?.unwrap_or_default())),
        }
    }
}

impl Refused {
    pub fn forget(&self) {
        lock(&self.0).clear();
    }
}

pub(super) fn is_red(conclusion: Option<&str>) -> bool {
    conclusion.is_some_and(|conclusion| RED.contains(&conclusion))
}

impl CheckRun {
    fn failure(&self) -> FailedCheck {
        let finished = self.completed_at.unwrap_or_default();
        FailedCheck {
            // Actions numbers a repeated run anew, but other apps may reset the same one.
            id: format!("check-{}-{}", self.id, finished.millis() / 1000),
            name: self.name.clone(),
            conclusion: self.conclusion.clone().unwrap_or_default(),
            url: self.html_url.clone().or_else(|| self.details_url.clone()),
            finished,
        }
    }
}

impl WorkflowRun {
    /// What it has in common with the runs that it repeats.
    fn line(&self) -> (u64, &str) {
        (self.workflow_id, &self.event)
    }

    fn replaces(&self, other: &Self) -> bool {
        self.line() == other.line() && self.id > other.id
    }

    fn failure(&self) -> Option<FailedCheck> {
        is_red(self.conclusion.as_deref()).then(|| FailedCheck {
            id: format!("workflow-{}-{}", self.id, self.run_attempt.unwrap_or(1)),
            name: self.name.clone().unwrap_or_else(|| format!("workflow {}", self.workflow_id)),
            conclusion: self.conclusion.clone().unwrap_or_default(),
            url: Some(self.html_url.clone()),
            finished: self.updated_at,
        })
    }
}

impl Status {
    fn failure(self) -> Option<FailedCheck> {
        is_red(Some(&self.state)).then(|| FailedCheck {
            id: format!("status-{}", self.id),
            name: self.context,
            conclusion: self.state,
            url: self.target_url,
            finished: self.updated_at,
        })
    }
}
