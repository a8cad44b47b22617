//! What is fetched for a playbook before its model starts. A source that cannot answer drops out.

use nightdesk_engine::Engine;
use nightdesk_engine::extension::{
    BranchEvidence, Landed, ListedTicket, PullStanding, PullState, Result, RunRecord,
};
use nightdesk_rules::action::Signal;
use nightdesk_rules::{Poll, ProjectName, Query, Time, Tracker};

use crate::advice::document::{Document, Exposure, ago, counted, one_line};
use crate::advice::surroundings::describe_ticket;

/// Each costs several requests.
const MOST_PULLS_LOOKED_AT: usize = 20;
const NEWEST_COMMENTS: usize = 5;

const REVIEW_REQUESTS: [(Tracker, &str); 2] = [
    (Tracker::Github, "is:pr is:open review-requested:@me"),
    (Tracker::Gitlab, "merge_requests?scope=reviews_for_me&state=opened"),
];
const MY_PULL_REQUESTS: [(Tracker, &str); 2] = [
    (Tracker::Github, "is:pr is:open author:@me"),
    (Tracker::Gitlab, "merge_requests?scope=created_by_me&state=opened"),
];

pub(super) struct Scope<'a> {
    pub engine: &'a Engine,
    pub run: &'a RunRecord,
    pub projects: &'a [ProjectName],
    /// The playbook names its projects, so what belongs to others is left out.
    pub is_narrowed: bool,
    /// Comments from then on are new.
    pub since: Time,
}

impl Scope<'_> {
    pub async fn add(
        &self,
        signal: &Signal,
        document: &mut Document,
        exposure: &mut Exposure,
        dropped: &mut Vec<String>,
        room: usize,
    ) -> Result<()> {
        let now = self.engine.now();
        let (heading, polls) = match signal {
            Signal::Output { name } => {
                document.data(
                    &format!("What the step `{name}` gave"),
                    &self.output(name, room),
                    room,
                );
                return Ok(());
            }
            Signal::Branches => {
                let lines = self.branches(dropped).await;
                document.list("Branches, oldest first", &lines, lines.len(), room);
                return Ok(());
            }
            Signal::Tickets { tracker, query: Some(query) } => (
                format!("Tickets found by `{query}`"),
                vec![Poll {
                    tracker: tracker.unwrap_or_default(),
                    query: Query::Written(query.clone()),
                }],
            ),
            Signal::Tickets { tracker, query: None } => {
                let trackers =
                    tracker.map_or_else(|| self.engine.connected_trackers(), |one| vec![one]);
                let polls = trackers
                    .into_iter()
                    .map(|tracker| Poll { tracker, query: Query::Mine { repository: None } });
                ("Assigned tickets".into(), polls.collect())
            }
            Signal::ReviewRequests => {
                ("Requests for a review".into(), self.on_forges(REVIEW_REQUESTS))
            }
            Signal::MyPullRequests => {
                ("Own open pull requests".into(), self.on_forges(MY_PULL_REQUESTS))
            }
        };
        let Some(listed) = self.list(&heading, &polls, dropped).await else { return Ok(()) };
        let mut lines = Vec::new();
        for one in &listed {
            let mut line = format!(
                "{} {}",
                describe_ticket(one, now, exposure),
                one_line(&one.ticket.url, 200)
            );
            if matches!(signal, Signal::MyPullRequests) && lines.len() < MOST_PULLS_LOOKED_AT {
                line += &match self.engine.pull_standing(one, self.since).await {
                    Ok(standing) => describe_standing(&standing, now, exposure),
                    Err(error) => format!(
                        "\n  - its checks and comments could not be read: {}",
                        one_line(&error.to_string(), 200)
                    ),
                };
            }
            lines.push(line);
        }
        document.list(&heading, &lines, lines.len(), room);
        Ok(())
    }

    fn on_forges(&self, queries: [(Tracker, &str); 2]) -> Vec<Poll> {
        let connected = self.engine.connected_trackers();
        let asked = queries.into_iter().filter(|(tracker, _)| connected.contains(tracker));
        asked
            .map(|(tracker, query)| Poll { tracker, query: Query::Written(query.into()) })
            .collect()
    }

    /// `None` if no tracker answered.
    async fn list(
        &self,
        heading: &str,
        polls: &[Poll],
        dropped: &mut Vec<String>,
    ) -> Option<Vec<ListedTicket>> {
        dropped.extend(
            polls.is_empty().then(|| format!("{heading}: no tracker that has them is connected")),
        );
        let mut listed: Option<Vec<_>> = None;
        for poll in polls {
            match self.engine.list_tickets(poll).await {
                Ok(found) => listed.get_or_insert_default().extend(found),
                Err(error) => dropped.push(format!("{heading}: {error}")),
            }
        }
        let is_elsewhere = |one: &ListedTicket| {
            self.is_narrowed && one.project.as_ref().is_some_and(|its| !self.projects.contains(its))
        };
        Some(listed?.into_iter().filter(|one| !is_elsewhere(one)).collect())
    }

    /// Its end, where a command says what went wrong.
    fn output(&self, name: &str, room: usize) -> String {
        let given = |name: &str| self.run.scope().given.and_then(|given| given.get(name));
        let text =
            given(name).and_then(|value| value.as_str()).unwrap_or("That step was passed over.");
        let start = text.char_indices().nth_back(room.saturating_sub(400)).map_or(0, |(at, _)| at);
        let exit = given(&format!("{name}_exit")).map(|code| format!("Exit code: {code}\n"));
        format!(
            "{}{}{}",
            exit.unwrap_or_default(),
            if start > 0 { "(its start is left out)\n" } else { "" },
            &text[start..]
        )
    }

    async fn branches(&self, dropped: &mut Vec<String>) -> Vec<String> {
        let (mut lines, now) = (Vec::new(), self.engine.now());
        for project in self.projects {
            match self.engine.branches_in(project).await {
                Ok(branches) => lines.extend(
                    branches.iter().map(|one| format!("{project}: {}", describe_branch(one, now))),
                ),
                Err(error) => dropped.push(format!("Branches of {project}: {error}")),
            }
        }
        lines
    }
}

fn describe_standing(
    PullStanding { branches, ci, failed, comments }: &PullStanding,
    now: Time,
    exposure: &mut Exposure,
) -> String {
    let branch =
        branches.iter().map(|branches| format!("branch {}", one_line(&branches.branch, 150)));
    let checks = format!(
        "checks: {} passed, {} unfinished, {} failed",
        ci.passed.len(),
        ci.unfinished.len(),
        ci.failed.len()
    );
    let red = ci.failed.iter().take(10).map(|name| {
        let url =
            failed.iter().rfind(|check| check.name == *name).and_then(|check| check.url.as_deref());
        one_line(&format!("failed: {name} {}", url.unwrap_or_default()), 400)
    });
    let said =
        comments.iter().skip(comments.len().saturating_sub(NEWEST_COMMENTS)).map(|comment| {
            let author =
                one_line(comment.author.as_ref().map_or("somebody", |author| &author.login), 40);
            let (verdict, body) = (
                comment.review_state.as_deref().unwrap_or("comment"),
                exposure.line(&comment.body, 400, !comment.author_trusted),
            );
            format!(
                "new {verdict} by {author}, {}, {}: {body}",
                ago(now, comment.created),
                one_line(&comment.url, 200)
            )
        });
    branch.chain([checks]).chain(red).chain(said).map(|line| format!("\n  - {line}")).collect()
}

fn describe_branch(BranchEvidence { facts, pulls, task }: &BranchEvidence, now: Time) -> String {
    let landed = match facts.landed {
        Some(Landed::Ancestry) => "all its commits are in the default branch".into(),
        Some(Landed::SamePatches) => "the default branch has the same patches".into(),
        None => format!("{} not in the default branch", counted(facts.ahead as usize, "commit")),
    };
    let pull = match pulls.as_deref() {
        None => "its pull requests are unknown".into(),
        Some([]) => "no pull request".into(),
        Some([newest, ..]) => format!(
            "{} {}",
            newest.url,
            match newest.state {
                PullState::Open => "is open",
                PullState::Merged if newest.head == facts.tip => "was merged at this very commit",
                PullState::Merged => "was merged, but the branch has moved since",
                PullState::Closed => "was closed unmerged",
            }
        ),
    };
    let folder = facts
        .folder
        .as_ref()
        .map(|folder| format!("; checked out in {}", folder.display()))
        .unwrap_or_default();
    let task = task.map(|task| format!("; task {task} is open on it")).unwrap_or_default();
    one_line(
        &format!(
            "{}, last commit {}; {landed}; {pull}{folder}{task}",
            facts.name,
            ago(now, facts.last_commit.into())
        ),
        600,
    )
}
