//! Signals: the data that is fetched for a playbook before its model starts.
//!
//! A signal whose source fails is left out and reported. It does not fail the run.

use nightdesk_connectors::PullState;
use nightdesk_core::runs::RunRecord;
use nightdesk_local::MergeKind;
use nightdesk_rules::action::Signal;
use nightdesk_rules::{Poll, ProjectName, Query, Time, Tracker};
use nightdesk_runtime::{Engine, trackers};
use serde_json::Value;

use crate::advice::document::Document;
use crate::advice::projects::describe_ticket;
use crate::advice::text::{one_line, time_ago, with_count};
use crate::advice::trust::TrustFilter;
use crate::listings::{self, BranchStatus, ListedTicket, PullStatus};

/// The checks and comments of each pull request cost several requests.
const MAX_PULLS_WITH_STATUS: usize = 20;
const MAX_COMMENTS: usize = 5;

const REVIEW_REQUEST_QUERIES: [(Tracker, &str); 2] = [
    (Tracker::Github, "is:pr is:open review-requested:@me"),
    (Tracker::Gitlab, "merge_requests?scope=reviews_for_me&state=opened"),
];
const MY_PULL_REQUEST_QUERIES: [(Tracker, &str); 2] = [
    (Tracker::Github, "is:pr is:open author:@me"),
    (Tracker::Gitlab, "merge_requests?scope=created_by_me&state=opened"),
];

pub(super) struct SignalFetcher<'a> {
    pub engine: &'a Engine,
    pub run: &'a RunRecord,
    pub projects: &'a [ProjectName],
    /// The playbook names its projects, so tickets of other projects are left out.
    pub only_named_projects: bool,
    /// Comments from this time on count as new.
    pub since: Time,
    /// What could not be fetched so far, and why.
    pub failures: Vec<String>,
}

impl SignalFetcher<'_> {
    /// Fetches `signal`, and adds it to `document` as one section.
    pub async fn add(
        &mut self,
        signal: &Signal,
        document: &mut Document,
        trust: &mut TrustFilter,
        max_chars: usize,
    ) {
        let (heading, polls) = match signal {
            Signal::Output { name } => {
                let heading = format!("Output of the step `{name}`");
                return document.data(&heading, &self.step_output(name, max_chars), max_chars);
            }
            Signal::Branches => {
                return document.list("Branches, oldest first", &self.branches().await, max_chars);
            }
            Signal::Tickets { tracker, query: Some(query) } => {
                let poll = Poll {
                    tracker: tracker.unwrap_or_default(),
                    query: Query::Written(query.clone()),
                };
                (format!("Tickets found by `{query}`"), vec![poll])
            }
            Signal::Tickets { tracker, query: None } => {
                let trackers = match tracker {
                    Some(tracker) => vec![*tracker],
                    None => trackers::connected(self.engine),
                };
                let assigned = |tracker| Poll { tracker, query: Query::Mine { repository: None } };
                ("Assigned tickets".into(), trackers.into_iter().map(assigned).collect())
            }
            Signal::ReviewRequests => {
                ("Requests for a review".into(), self.forge_polls(REVIEW_REQUEST_QUERIES))
            }
            Signal::MyPullRequests => {
                ("Own open pull requests".into(), self.forge_polls(MY_PULL_REQUEST_QUERIES))
            }
        };
        let Some(tickets) = self.tickets(&heading, &polls).await else { return };
        let now = self.engine.now();
        let mut lines = Vec::new();
        for listed in &tickets {
            let url = one_line(&listed.ticket.url, 200);
            let mut line = format!("{} {url}", describe_ticket(listed, now, trust));
            if matches!(signal, Signal::MyPullRequests) && lines.len() < MAX_PULLS_WITH_STATUS {
                for detail in self.pull_details(listed, trust).await {
                    line += &format!("\n  - {detail}");
                }
            }
            lines.push(line);
        }
        document.list(&heading, &lines, max_chars);
    }

    /// The polls for those of `queries` whose forge is connected.
    fn forge_polls(&self, queries: [(Tracker, &str); 2]) -> Vec<Poll> {
        let connected = trackers::connected(self.engine);
        let queries = queries.into_iter().filter(|(tracker, _)| connected.contains(tracker));
        queries
            .map(|(tracker, query)| Poll { tracker, query: Query::Written(query.into()) })
            .collect()
    }

    /// `None` if no tracker answered.
    async fn tickets(&mut self, heading: &str, polls: &[Poll]) -> Option<Vec<ListedTicket>> {
        if polls.is_empty() {
            self.failures.push(format!("{heading}: no tracker that has them is connected"));
        }
        let mut tickets: Option<Vec<ListedTicket>> = None;
        for poll in polls {
            match listings::tickets(self.engine, poll).await {
                Ok(listed) => tickets.get_or_insert_default().extend(listed),
                Err(error) => self.failures.push(format!("{heading}: {error}")),
            }
        }
        let mut tickets = tickets?;
        if self.only_named_projects {
            tickets.retain(|listed| {
                listed.project.as_ref().is_none_or(|name| self.projects.contains(name))
            });
        }
        Some(tickets)
    }

    async fn pull_details(&self, pull: &ListedTicket, trust: &mut TrustFilter) -> Vec<String> {
        match listings::pull_status(self.engine, pull, self.since).await {
            Ok(status) => describe_pull_status(&status, self.engine.now(), trust),
            Err(error) => {
                let error = one_line(&error.to_string(), 200);
                vec![format!("its checks and comments could not be read: {error}")]
            }
        }
    }

    /// Keeps the end of a long output, which is where a command says what went wrong.
    fn step_output(&self, name: &str, max_chars: usize) -> String {
        let outputs = &self.run.progress.outputs;
        let output = outputs.get(name).and_then(Value::as_str).unwrap_or("That step was skipped.");
        let start = output
            .char_indices()
            .nth_back(max_chars.saturating_sub(400))
            .map_or(0, |(index, _)| index);
        let mut text = String::new();
        if let Some(code) = outputs.get(&format!("{name}_exit")) {
            text += &format!("Exit code: {code}\n");
        }
        if start > 0 {
            text += "(the start is omitted)\n";
        }
        text + &output[start..]
    }

    async fn branches(&mut self) -> Vec<String> {
        let now = self.engine.now();
        let mut lines = Vec::new();
        for project in self.projects {
            match listings::branches(self.engine, project).await {
                Ok(branches) => {
                    for branch in &branches {
                        lines.push(format!("{project}: {}", describe_branch(branch, now)));
                    }
                }
                Err(error) => self.failures.push(format!("Branches of {project}: {error}")),
            }
        }
        lines
    }
}

fn describe_pull_status(status: &PullStatus, now: Time, trust: &mut TrustFilter) -> Vec<String> {
    let PullStatus { branches, ci, failed_checks, comments } = status;
    let mut lines = Vec::new();
    if let Some(branches) = branches {
        lines.push(format!("branch {}", one_line(&branches.branch, 150)));
    }
    lines.push(format!(
        "checks: {} passed, {} unfinished, {} failed",
        ci.passed.len(),
        ci.unfinished.len(),
        ci.failed.len()
    ));
    for name in ci.failed.iter().take(10) {
        let check = failed_checks.iter().rfind(|check| check.name == *name);
        let url = check.and_then(|check| check.url.as_deref()).unwrap_or_default();
        lines.push(one_line(&format!("failed: {name} {url}"), 400));
    }
    for comment in &comments[comments.len().saturating_sub(MAX_COMMENTS)..] {
        let kind = comment.review_state.as_deref().unwrap_or("comment");
        let author =
            one_line(comment.author.as_ref().map_or("somebody", |author| &author.login), 40);
        let age = time_ago(now, comment.created);
        let url = one_line(&comment.url, 200);
        let body = trust.line(&comment.body, 400, !comment.author_trusted);
        lines.push(format!("new {kind} by {author}, {age}, {url}: {body}"));
    }
    lines
}

fn describe_branch(BranchStatus { facts, pulls, task }: &BranchStatus, now: Time) -> String {
    let mut parts =
        vec![format!("{}, last commit {}", facts.name, time_ago(now, facts.last_commit.into()))];
    parts.push(match facts.merged {
        Some(MergeKind::Ancestry) => "all its commits are in the default branch".into(),
        Some(MergeKind::SamePatches) => "the default branch has the same patches".into(),
        None => format!("{} not in the default branch", with_count(facts.ahead as usize, "commit")),
    });
    parts.push(match pulls.as_deref() {
        None => "its pull requests are unknown".into(),
        Some([]) => "no pull request".into(),
        Some([newest, ..]) => {
            let state = match newest.state {
                PullState::Open => "is open",
                PullState::Merged if newest.head == facts.tip => "was merged at this exact commit",
                PullState::Merged => "was merged, but the branch has moved since",
                PullState::Closed => "was closed unmerged",
            };
            format!("{} {state}", newest.url)
        }
    });
    if let Some(folder) = &facts.folder {
        parts.push(format!("checked out in {}", folder.display()));
    }
    if let Some(task) = task {
        parts.push(format!("task {task} is open on it"));
    }
    one_line(&parts.join("; "), 600)
}
