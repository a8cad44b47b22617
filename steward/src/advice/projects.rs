//! Describing projects, with their tasks, commits and tickets, to plans and playbooks.

use futures_util::{StreamExt, stream};
use nightdesk_core::{Db, Result, inbox, tasks};
use nightdesk_local::Commit;
use nightdesk_mobile_schema::{ItemKind, Task, TaskState};
use nightdesk_rules::{ProjectName, Time};
use nightdesk_runtime::Engine;

use super::text::{one_line, time_ago, with_count};
use super::trust::{TrustFilter, WithTrust};
use crate::Advisers;
use crate::listings::{self, ListedTicket};

const MAX_COMMITS: usize = 10;
/// Inspecting a worktree takes several git commands.
const MAX_WORKTREES_INSPECTED: usize = 30;
const MAX_CONCURRENT_GIT: usize = 4;

#[derive(Debug, Clone)]
pub(crate) struct ProjectFacts {
    pub name: ProjectName,
    pub tasks: Vec<WithTrust<TaskFacts>>,
    /// `None` if they cannot be read.
    pub commits: Option<Vec<Commit>>,
}

#[derive(Debug, Clone)]
pub(crate) struct TaskFacts {
    pub task: Task,
    /// What the task is asking the user.
    pub request: Option<String>,
    pub uncommitted_files: usize,
}

/// The open tasks of these projects, and their commits since `since`.
pub(crate) async fn gather_projects(
    engine: &Engine,
    names: Vec<ProjectName>,
    since: Time,
) -> Result<Vec<ProjectFacts>> {
    let mut tasks = engine.read(open_tasks).await?;
    tasks
        .retain(|facts| facts.value.task.project.as_ref().is_some_and(|name| names.contains(name)));
    let mut inspected = 0;
    for WithTrust { value: facts, .. } in &mut tasks {
        if matches!(facts.task.state, TaskState::Idle | TaskState::Failed)
            && inspected < MAX_WORKTREES_INSPECTED
        {
            facts.uncommitted_files = engine.uncommitted_paths(facts.task.id).await?.len();
            inspected += 1;
        }
    }
    let tasks = &tasks;
    let projects = stream::iter(names).map(|name| async move {
        let commits = listings::commits(engine, &name, since, MAX_COMMITS + 1).await.ok();
        let tasks = tasks
            .iter()
            .filter(|facts| facts.value.task.project.as_ref() == Some(&name))
            .cloned()
            .collect();
        ProjectFacts { name, tasks, commits }
    });
    Ok(projects.buffered(MAX_CONCURRENT_GIT).collect().await)
}

fn open_tasks(db: Db<'_>) -> Result<Vec<WithTrust<TaskFacts>>> {
    let (items, _) = inbox::newest_open(db, &Advisers, 1000)?;
    let mut facts = Vec::new();
    for task in tasks::list_open(db)? {
        let item = items
            .iter()
            .find(|item| item.task == Some(task.id) && item.kind == ItemKind::Permission);
        let request = item.map(|item| item.body.clone());
        let run = Some(task.run);
        facts.push(WithTrust::from_run(
            db,
            TaskFacts { task, request, uncommitted_files: 0 },
            run,
        )?);
    }
    Ok(facts)
}

impl ProjectFacts {
    pub fn is_quiet(&self) -> bool {
        self.tasks.is_empty() && self.commits.as_ref().is_some_and(Vec::is_empty)
    }

    /// The project's name, followed by as many tasks and commits as fit in `max_chars`.
    pub fn describe(&self, now: Time, trust: &mut TrustFilter, max_chars: usize) -> String {
        let commits = match &self.commits {
            Some(commits) if commits.len() > MAX_COMMITS => {
                format!("over {MAX_COMMITS} new commits")
            }
            Some(commits) => with_count(commits.len(), "new commit"),
            None => "its commits cannot be read".into(),
        };
        let mut text =
            format!("{}: {}, {commits}", self.name, with_count(self.tasks.len(), "open task"));
        let mut lines: Vec<String> =
            self.tasks.iter().map(|task| describe_task(task, now, trust)).collect();
        for commit in self.commits.iter().flatten().take(MAX_COMMITS) {
            let author = one_line(&commit.author, 40);
            let age = time_ago(now, commit.time.into());
            let subject = one_line(&commit.subject, 100);
            lines.push(format!("commit {} by {author}, {age}: {subject}", commit.hash));
        }
        for (shown, line) in lines.iter().enumerate() {
            if text.chars().count() + line.chars().count() + 40 > max_chars {
                return format!("{text}\n  - ({} omitted for length)", lines.len() - shown);
            }
            text += &format!("\n  - {line}");
        }
        text
    }
}

fn describe_task(facts: &WithTrust<TaskFacts>, now: Time, trust: &mut TrustFilter) -> String {
    let is_untrusted = facts.is_untrusted;
    let TaskFacts { task, request, uncommitted_files } = &facts.value;
    let title = trust.line(&task.title, 120, is_untrusted);
    let age = time_ago(now, task.updated);
    let mut parts = vec![format!("task {}, {} since {age}: {title}", task.id, task.state)];
    if !is_untrusted && let Some(branch) = &task.branch {
        parts.push(format!("branch {branch}"));
    }
    parts.extend(task.pull_request.clone());
    if *uncommitted_files > 0 {
        parts.push(with_count(*uncommitted_files, "uncommitted file"));
    }
    let (label, latest) = match task.state {
        TaskState::Waiting => ("it asks the user", request),
        TaskState::Failed => ("it failed", &task.message),
        _ => ("its last message", &task.last_message),
    };
    if let Some(text) = latest {
        parts.push(format!("{label}: {}", trust.line(text, 200, is_untrusted)));
    }
    parts.join("; ")
}

pub(crate) fn describe_ticket(listed: &ListedTicket, now: Time, trust: &mut TrustFilter) -> String {
    let ticket = &listed.ticket;
    let mut notes = vec![one_line(&ticket.status, 40)];
    if let Some(priority) = &ticket.priority {
        notes.push(format!("priority {}", one_line(priority, 40)));
    }
    if !ticket.labels.is_empty() {
        notes.push(format!("labels {}", one_line(&ticket.labels.join(", "), 100)));
    }
    if let Some(project) = &listed.project {
        notes.push(format!("project {project}"));
    }
    notes.push(format!("changed {}", time_ago(now, ticket.updated)));
    let title = trust.line(&ticket.title, 150, !ticket.author_trusted);
    format!("{} ({}): {title}", one_line(&ticket.key, 100), notes.join("; "))
}
