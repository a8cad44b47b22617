//! Projects and tickets, as plans and playbooks are told of them.

use futures_util::{StreamExt, stream};
use nightdesk_engine::Engine;
use nightdesk_engine::extension::{Commit, Db, ListedTicket, Result};
use nightdesk_mobile_schema::{Item, ItemKind, RunId, Task, TaskState};
use nightdesk_rules::{ProjectName, Time};

use super::document::{Exposure, Sourced, ago, counted, one_line};

const MOST_COMMITS: usize = 10;
/// Looking into a worktree takes several runs of git.
const MOST_WORKTREES_LOOKED_AT: usize = 30;
const GIT_AT_ONCE: usize = 4;

#[derive(Debug, Clone)]
pub(crate) struct ProjectFacts {
    pub name: ProjectName,
    pub tasks: Vec<Sourced<TaskFacts>>,
    /// Or why they cannot be read.
    pub commits: Result<Vec<Commit>, String>,
}

#[derive(Debug, Clone)]
pub(crate) struct TaskFacts {
    pub task: Task,
    /// What it asks of the person.
    pub request: Option<String>,
    pub uncommitted: usize,
}

pub(crate) fn sourced<T>(db: Db<'_>, what: T, run: Option<RunId>) -> Result<Sourced<T>> {
    Ok(Sourced { what, is_outside: run.map_or(Ok(false), |run| db.is_from_outside(run))? })
}

pub(crate) fn sourced_item(db: Db<'_>, item: Item) -> Result<Sourced<Item>> {
    // One that is about a task has that task's title, whichever run raised it.
    let task = item.task.map(|task| db.task(task)).transpose()?.flatten();
    let is_outside = sourced(db, (), task.map(|task| task.run))?.is_outside;
    let run = item.runs.first().copied();
    sourced(db, item, run).map(|own| Sourced { is_outside: own.is_outside || is_outside, ..own })
}

pub(crate) async fn projects(
    engine: &Engine,
    names: Vec<ProjectName>,
    since: Time,
) -> Result<Vec<ProjectFacts>> {
    let mut tasks = engine
        .read(|db| {
            let (items, _) = db.open_items(1000)?;
            let facts = db.open_tasks()?.into_iter().map(|task| {
                let request = items
                    .iter()
                    .find(|item| item.task == Some(task.id) && item.kind == ItemKind::Permission);
                let (request, run) = (request.map(|item| item.body.clone()), task.run);
                sourced(db, TaskFacts { task, request, uncommitted: 0 }, Some(run))
            });
            facts.collect::<Result<Vec<_>>>()
        })
        .await?;
    tasks.retain(|one| one.what.task.project.as_ref().is_some_and(|name| names.contains(name)));
    let at_rest = tasks
        .iter_mut()
        .map(|one| &mut one.what)
        .filter(|one| matches!(one.task.state, TaskState::Idle | TaskState::Failed));
    for facts in at_rest.take(MOST_WORKTREES_LOOKED_AT).collect::<Vec<_>>() {
        facts.uncommitted = engine.uncommitted_paths(facts.task.id).await?.len();
    }
    let tasks = &tasks;
    let facts = stream::iter(names).map(|name| async move {
        let commits = engine
            .commits_in(&name, since, MOST_COMMITS + 1)
            .await
            .map_err(|error| error.to_string());
        let tasks = tasks
            .iter()
            .filter(|one| one.what.task.project.as_ref() == Some(&name))
            .cloned()
            .collect();
        ProjectFacts { name, tasks, commits }
    });
    Ok(facts.buffered(GIT_AT_ONCE).collect().await)
}

impl ProjectFacts {
    pub fn is_quiet(&self) -> bool {
        self.tasks.is_empty() && self.commits.as_ref().is_ok_and(Vec::is_empty)
    }

    /// Its name, and then as many tasks and commits as fit in `room`.
    pub fn describe(&self, now: Time, exposure: &mut Exposure, room: usize) -> String {
        let commits = match &self.commits {
            Ok(commits) if commits.len() > MOST_COMMITS => {
                format!("over {MOST_COMMITS} new commits")
            }
            Ok(commits) => counted(commits.len(), "new commit"),
            Err(_) => "its commits cannot be read".into(),
        };
        let mut text =
            format!("{}: {}, {commits}", self.name, counted(self.tasks.len(), "open task"));
        let tasks = self.tasks.iter().map(|task| describe_task(task, now, exposure));
        let commits = self.commits.iter().flatten().take(MOST_COMMITS).map(|commit| {
            let (author, subject) = (one_line(&commit.author, 40), one_line(&commit.subject, 100));
            format!(
                "commit {} by {author}, {}: {subject}",
                commit.hash,
                ago(now, commit.time.into())
            )
        });
        let lines: Vec<String> = tasks.chain(commits).collect();
        for (shown, line) in lines.iter().enumerate() {
            if text.chars().count() + line.chars().count() + 40 > room {
                return format!("{text}\n  - ({} left out for room)", lines.len() - shown);
            }
            text += &format!("\n  - {line}");
        }
        text
    }
}

fn describe_task(
    Sourced { what, is_outside }: &Sourced<TaskFacts>,
    now: Time,
    exposure: &mut Exposure,
) -> String {
    let TaskFacts { task, request, uncommitted } = what;
    let mut said = |label: &str, text: Option<&String>| {
        text.map(|text| format!("{label}: {}", exposure.line(text, 200, *is_outside)))
    };
    let latest = match task.state {
        TaskState::Waiting => said("it asks the person", request.as_ref()),
        TaskState::Failed => said("it failed", task.message.as_ref()),
        _ => said("its last message", task.last_message.as_ref()),
    };
    let parts = [
        Some(format!(
            "task {}, {} since {}: {}",
            task.id,
            task.state,
            ago(now, task.updated),
            exposure.line(&task.title, 120, *is_outside)
        )),
        task.branch.as_ref().filter(|_| !is_outside).map(|branch| format!("branch {branch}")),
        task.pull_request.clone(),
        (*uncommitted > 0).then(|| counted(*uncommitted, "uncommitted file")),
        latest,
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

pub(crate) fn describe_ticket(
    ListedTicket { ticket, project, .. }: &ListedTicket,
    now: Time,
    exposure: &mut Exposure,
) -> String {
    let notes = [
        Some(one_line(&ticket.status, 40)),
        ticket.priority.as_ref().map(|priority| format!("priority {}", one_line(priority, 40))),
        (!ticket.labels.is_empty())
            .then(|| format!("labels {}", one_line(&ticket.labels.join(", "), 100))),
        project.as_ref().map(|project| format!("project {project}")),
        Some(format!("changed {}", ago(now, ticket.updated))),
    ];
    let notes: Vec<String> = notes.into_iter().flatten().collect();
    format!(
        "{} ({}): {}",
        one_line(&ticket.key, 100),
        notes.join("; "),
        exposure.line(&ticket.title, 150, !ticket.author_trusted)
    )
}
