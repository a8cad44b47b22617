use std::num::NonZeroUsize;

use nightdesk_mobile_schema::{
    ChangedFile, FollowUp, LineKind, NewTask, Page, Task, TaskFilter, TaskId, TaskState,
    TranscriptLine,
};
use nightdesk_rules::ProjectName;

use crate::daemon::{ALL, Daemon};
use crate::failure::Result;
use crate::terminal::{Output, Table, View, cell, dollars, exact, maybe, relative, state, usage};

/// Follow, message and stop the agents at work
#[derive(clap::Args)]
#[command(
    visible_alias = "tasks",
    after_help = "\
Examples:
  nightdesk task
  nightdesk task log 3
  nightdesk task send 3 'Add a test for the empty case.'"
)]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    list: List,
}

#[derive(clap::Args)]
struct List {
    /// List closed tasks too
    #[arg(long)]
    all: bool,
    /// List the read-only agents of plans, playbooks and reviews instead
    #[arg(long)]
    advisers: bool,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the open tasks (the default)
    List(List),
    /// Show a task's branch, folder, cost and last message
    Show {
        /// The task's number
        id: TaskId,
    },
    /// Print the conversation with the agent, oldest first
    Log {
        /// The task's number
        id: TaskId,
        /// Only the last N entries
        #[arg(long, short = 'n', value_name = "N")]
        limit: Option<NonZeroUsize>,
        /// Print tool calls and their results whole
        #[arg(long)]
        full: bool,
    },
    /// List the files that it has changed, committed or not
    Changes {
        /// The task's number
        id: TaskId,
    },
    /// Start an agent in a worktree of its own
    Start {
        /// The project to work in
        project: ProjectName,
        /// What to tell it
        prompt: String,
    },
    /// Send the agent a follow-up
    Send {
        /// The task's number
        id: TaskId,
        /// What to tell it
        text: String,
    },
    /// Continue the conversation yourself, in the agent's own program
    Attach {
        /// The task's number
        id: TaskId,
    },
    /// End the agent's turn; the task stays open for follow-ups
    Stop {
        /// The task's number
        id: TaskId,
    },
    /// Stop a task for good; its worktree stays for at least `worktree_days`
    Close {
        /// The task's number
        id: TaskId,
    },
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let daemon = Daemon::find()?;
        let (did, task): (&str, Task) = match self.verb.unwrap_or(Verb::List(self.list)) {
            Verb::List(List { all, advisers }) => {
                let filter = TaskFilter {
                    open: (!all).then_some(true),
                    project: None,
                    advisers: Some(advisers),
                };
                let tasks = daemon.list(&[&"tasks"], &filter, ALL)?;
                return out.show(&tasks, |view, tasks| draw_list(view, tasks, all));
            }
            Verb::Show { id } => return out.show(&daemon.get(&[&"tasks", &id])?, draw_one),
            Verb::Log { id, limit, full } => {
                let count = limit.map_or(ALL, usize::from);
                let log = daemon.list(&[&"tasks", &id, &"transcript"], &(), count)?;
                return out.show(&log, |view, log| draw_log(view, log, full));
            }
            Verb::Changes { id } => {
                return out.show(&daemon.get(&[&"tasks", &id, &"changes"])?, draw_changes);
            }
            Verb::Start { project, prompt } => {
                return out.show(
                    &daemon.post(&[&"tasks"], &NewTask { project, prompt, title: None })?,
                    draw_started,
                );
            }
            Verb::Send { id, text } => {
                ("Sent to", daemon.post(&[&"tasks", &id, &"messages"], &FollowUp { text })?)
            }
            Verb::Attach { id } => return super::attach::run(&daemon, id, out),
            Verb::Stop { id } => ("Stopped", daemon.order(&[&"tasks", &id, &"stop"])?),
            Verb::Close { id } => ("Closed", daemon.order(&[&"tasks", &id, &"close"])?),
        };
        out.show(&task, |view, task| view.line(format!("{did} task {}: {}", task.id, task.title)))
    }
}

pub(super) fn draw_started(view: &mut View, task: &Task) {
    view.line(format!("Started task {}: {}", task.id, task.title));
    view.hint(format!("`nightdesk task log {}` shows what it does.", task.id));
}

fn draw_changes(view: &mut View, files: &Page<ChangedFile>) {
    let rows = files.items.iter().map(|file| {
        let lines = match file.lines_added.zip(file.lines_removed) {
            Some((added, removed)) => format!("+{added} -{removed}"),
            None => if file.untracked { "new" } else { "binary" }.into(),
        };
        [cell(lines), cell(&file.path)]
    });
    view.list(Table::new(["LINES", "FILE"], rows), "It has changed no file.");
}

fn draw_list(view: &mut View, tasks: &Page<Task>, all: bool) {
    let rows = tasks.items.iter().map(|task| {
        [
            cell(task.id),
            state(task.state),
            cell(place_of(task)),
            cell(relative(task.updated)),
            maybe(dollars(task.cost)),
            cell(&task.title),
        ]
    });
    let empty = if all {
        "No tasks yet. A rule's `task.create` step starts one; `nightdesk rule` lists the rules."
    } else {
        "No task is open. `nightdesk task --all` lists closed ones too."
    };
    view.list(Table::new(["ID", "STATE", "PROJECT", "ACTIVE", "COST", "TITLE"], rows), empty);
}

/// An adviser works in no project.
fn place_of(task: &Task) -> String {
    match task.purpose {
        Some(purpose) => format!("({purpose})"),
        None => task.project.as_deref().unwrap_or_default().into(),
    }
}

fn draw_one(view: &mut View, task: &Task) {
    let id = task.id;
    view.heading(format!("Task {id}: {}", task.title));
    view.facts([
        ("State", state(task.state)),
        ("Because", maybe(task.message.as_ref())),
        ("Project", cell(place_of(task))),
        ("Rule", cell(format!("{}, in run {}", task.rule, task.run))),
        ("Key", maybe(task.dedupe_key.as_ref())),
        ("Runner", cell(&task.runner)),
        ("Account", maybe(task.account.as_ref().filter(|account| *account != "default"))),
        ("Branch", maybe(task.branch.as_ref())),
        ("Pull request", maybe(task.pull_request.as_ref())),
        ("Folder", maybe(task.worktree.as_ref())),
        ("Used", maybe(usage(task.turns, task.cost))),
        ("Started", cell(exact(task.created))),
        ("Active", cell(relative(task.updated))),
    ]);
    if let Some(message) = &task.last_message {
        view.heading("Last message");
        view.quote(message);
    }
    view.gap();
    view.hint(match task.state {
        TaskState::Waiting => "It waits for your answer in `nightdesk inbox`.".to_owned(),
        TaskState::Closed => format!("`nightdesk task log {id}` prints the conversation."),
        _ => format!("Next: `nightdesk task log {id}`, or `nightdesk task send {id} TEXT`."),
    });
}

fn draw_log(view: &mut View, log: &Page<TranscriptLine>, full: bool) {
    if log.items.is_empty() {
        view.line("Nothing has been said yet. `nightdesk task` shows whether it is queued.");
    }
    for line in log.items.iter().rev() {
        let tool = line.tool.as_deref().unwrap_or("Tool");
        let (speaker, is_tool) = match line.kind {
            LineKind::Prompt => (Some("Prompt"), false),
            LineKind::Reply => (Some("Agent"), false),
            LineKind::Note => (Some("Nightdesk"), false),
            LineKind::ToolCall => (Some(tool), true),
            LineKind::ToolResult | LineKind::ToolError => (None, true),
        };
        match speaker {
            Some(speaker) => view.heading(format!("{speaker}, {}", relative(line.time))),
            None if line.kind == LineKind::ToolError => view.hint("The tool failed:"),
            None => view.hint("The tool answered:"),
        }
        if is_tool && !full { view.preview(&line.text) } else { view.quote(&line.text) }
    }
}
