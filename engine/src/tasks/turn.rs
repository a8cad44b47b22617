//! One turn of a task: its agent program runs on one prompt, and all that it does is recorded.

use std::path::PathBuf;

use nightdesk_agents::{
    AgentError, Session, ToolServer, TranscriptEntry, Turn, TurnEnd, TurnEvent, TurnSpec,
};
use nightdesk_mobile_schema::{LineKind, TaskId};
use nightdesk_rules::{Duration, Why};

use super::ending::{self, Ending, end_turn};
use super::prompts::{self, Prompt, PromptState};
use super::{TaskRecord, permissions, set_message, transcribe};
use crate::callers::Caller;
use crate::effects::{Order, Orders};
use crate::engine::Engine;
use crate::error::Result;
use crate::store::Tx;

/// A server that the agent left running would otherwise hold its slot all night.
const LONGEST_LINGER: Duration = Duration::minutes(20);
const TOKEN_VARIABLE: &str = "NIGHTDESK_TOKEN";

/// What a turn starts from.
struct Brief {
    task: TaskRecord,
    prompt: Prompt,
    /// The task's first prompt, unless that is this one.
    opening: Option<Prompt>,
    /// Whether the agent has taken any prompt of the task.
    has_begun: bool,
    /// It then has the reach of an agent that the person runs.
    edits_a_rule: bool,
}

pub(crate) async fn take_turn(engine: Engine, id: TaskId, mut orders: Orders) -> Result<()> {
    let worktree = engine.persist(move |tx| TaskRecord::load(tx.db, id)).await?.worktree;
    let made = engine.ensure_worktree(worktree).await?;
    let stale = made.as_ref().ok().and_then(|worktree| worktree.fetch_problem.clone());
    let Some(brief) = engine.persist(move |tx| take_prompt(tx, id, stale.as_deref())).await? else {
        return Ok(());
    };
    let folder = made.as_ref().ok().map(|worktree| worktree.folder.clone());
    let pass = engine.task_tokens.issue(match brief.edits_a_rule {
        true => Caller::Agent { folder },
        false => Caller::Task { id, project: brief.task.project.clone() },
    });
    let ending = match made.and_then(|worktree| spec(&engine, &brief, worktree.folder, &pass.token))
    {
        Ok(spec) => converse(&engine, &brief, spec, &mut orders).await?,
        Err(why) => Ending::Failed(why),
    };
    drop(pass);
    let prompt = brief.prompt.id;
    engine.persist(move |tx| end_turn(tx, id, Some((prompt, ending.clone())))).await
}

/// Marks the task's next prompt as sent. If it has been cancelled meanwhile, ends the turn.
fn take_prompt(tx: &mut Tx<'_>, id: TaskId, fetch_problem: Option<&str>) -> Result<Option<Brief>> {
    let Some(prompt) = prompts::unfinished(tx.db, id)?.into_iter().next() else {
        return end_turn(tx, id, None).map(|()| None);
    };
    prompt.set_state(tx, PromptState::Sent)?;
    set_message(tx, id, None)?;
    if let Some(problem) = fetch_problem {
        let note = format!("the branch starts from the local default branch, since: {problem}");
        transcribe(tx, id, LineKind::Note, None, &note)?;
    }
    if prompt.resumes {
        transcribe(tx, id, LineKind::Note, None, "resumed after the daemon restarted")?;
    } else {
        transcribe(tx, id, LineKind::Prompt, None, &prompt.text)?;
    }
    let opening = prompts::first(tx.db, id)?.filter(|first| first.id != prompt.id);
    let (task, has_begun) = (TaskRecord::load(tx.db, id)?, prompts::any_delivered(tx.db, id)?);
    let edits_a_rule = super::by_hand::only_edits_a_rule(tx.db, id)?;
    Ok(Some(Brief { task, prompt, opening, has_begun, edits_a_rule }))
}

fn spec(engine: &Engine, brief: &Brief, folder: PathBuf, token: &str) -> Result<TurnSpec, Why> {
    let (task, config) = (&brief.task, engine.live().config.clone());
    let runner = super::runner(&config, &task.setup.runner)?;
    let commands = config.projects.get(&task.project).map(|project| project.commands.values());
    let mut allow = [task.setup.allow.as_slice(), &brief.prompt.allow].concat();
    allow.sort();
    allow.dedup();
    // With these, a `nightdesk` that the agent runs is the task too, and not the owner.
    let door = engine.door.get();
    let variables =
        door.into_iter().flat_map(|door| [("NIGHTDESK_URL", &*door.url), (TOKEN_VARIABLE, token)]);
    let tools = door.map(|door| ToolServer {
        name: "nightdesk".into(),
        url: door.mcp_url.clone(),
        token_variable: TOKEN_VARIABLE.into(),
    });
    Ok(TurnSpec {
        tools,
        command: runner.command.clone(),
        environment: engine.host.agent_environment(&config, runner).with(variables),
        folder,
        tag: engine.host.tag(&format!("task-{}", task.id)),
        session: Session::New(task.session),
        prompt: String::new(),
        model: task.setup.model.clone(),
        effort: task.setup.effort.clone(),
        allow,
        commands: commands.into_iter().flatten().cloned().collect(),
    })
}

impl Brief {
    fn in_session(&self, spec: &TurnSpec, resume: bool) -> TurnSpec {
        let text = &self.prompt.text;
        let prompt = match &self.opening {
            _ if resume && self.prompt.resumes => format!(
                "A restart cut you off while you were working on the message below. Look at what \
                 is already done, do none of it again, and finish the rest.\n\n{text}"
            ),
            Some(opening) if !resume => format!(
                "This task began with the message below, in a conversation that you do not have. \
                 Some of it may be done already.\n\n{}\n\nThe new message is:\n\n{text}",
                opening.text
            ),
            _ => text.clone(),
        };
        let session = if resume { Session::Resume } else { Session::New };
        TurnSpec { session: session(self.task.session), prompt, ..spec.clone() }
    }
}

async fn converse(
    engine: &Engine,
    brief: &Brief,
    spec: TurnSpec,
    orders: &mut Orders,
) -> Result<Ending> {
    // Only the agent program knows for sure whether it has kept the conversation.
    let resume = brief.has_begun || brief.prompt.resumes;
    let mut end = follow(engine, brief, brief.in_session(&spec, resume), orders).await?;
    if let TurnEnd::Failed(AgentError::NoSuchConversation | AgentError::SessionInUse) = end {
        end = follow(engine, brief, brief.in_session(&spec, !resume), orders).await?;
    }
    Ok(match end {
        TurnEnd::Finished { last_message } => Ending::Finished(last_message),
        TurnEnd::Failed(error) => Ending::Failed(ending::why(&error)),
        TurnEnd::Stopped => Ending::CutShort,
    })
}

/// Runs the agent program to its end.
async fn follow(
    engine: &Engine,
    brief: &Brief,
    spec: TurnSpec,
    orders: &mut Orders,
) -> Result<TurnEnd> {
    let mut turn = match Turn::start(spec) {
        Ok(turn) => turn,
        Err(error) => return Ok(TurnEnd::Failed(error)),
    };
    let (mut stopped, mut lingers_until) = (false, None);
    loop {
        tokio::select! {
            event = turn.next() => match event {
                TurnEvent::Ended(TurnEnd::Failed(_)) if stopped => return Ok(TurnEnd::Stopped),
                TurnEvent::Ended(end) => return Ok(end),
                TurnEvent::Lingering(lingers) => {
                    lingers_until = lingers.then(|| engine.clock.now() + LONGEST_LINGER);
                    if lingers {
                        note(engine, brief, format!("it waits up to {LONGEST_LINGER} for its background work")).await?;
                    }
                }
                event => {
                    // A subagent that still reports is at work.
                    lingers_until = lingers_until.map(|_| engine.clock.now() + LONGEST_LINGER);
                    let (task, prompt) = (brief.task.id, brief.prompt.id);
                    engine.persist(move |tx| record(tx, task, prompt, &event)).await?;
                }
            },
            () = engine.clock.sleep_until_any(lingers_until) => {
                lingers_until = None;
                note(engine, brief, "its background work was ended".into()).await?;
                turn.wrap_up();
            }
            order = orders.next(), if !stopped => match order {
                Order::Answer(request, answer) => turn.answer(request, answer),
                Order::Stop => {
                    stopped = true;
                    turn.stop();
                }
            },
        }
    }
}

async fn note(engine: &Engine, brief: &Brief, text: String) -> Result<()> {
    let task = brief.task.id;
    engine.persist(move |tx| transcribe(tx, task, LineKind::Note, None, &text)).await
}

fn record(
    tx: &mut Tx<'_>,
    task: TaskId,
    prompt: prompts::PromptId,
    event: &TurnEvent,
) -> Result<()> {
    match event {
        TurnEvent::Delivered => {
            tx.db.run("UPDATE prompts SET delivered = 1 WHERE id = ?", &[&prompt]).map(drop)
        }
        TurnEvent::Said(entry) => {
            let (kind, tool, text) = match entry {
                TranscriptEntry::Text { text } => (LineKind::Reply, None, text),
                TranscriptEntry::ToolCall { tool, summary } => {
                    (LineKind::ToolCall, Some(&**tool), summary)
                }
                TranscriptEntry::ToolResult { text, is_error: false } => {
                    (LineKind::ToolResult, None, text)
                }
                TranscriptEntry::ToolResult { text, is_error: true } => {
                    (LineKind::ToolError, None, text)
                }
            };
            transcribe(tx, task, kind, tool, text)
        }
        TurnEvent::Permission(request) => {
            permissions::ask(tx, &Prompt::load(tx.db, prompt)?, request)
        }
        TurnEvent::PermissionWithdrawn(request) => permissions::withdraw(tx, task, request),
        TurnEvent::Spent { turns, cost_usd } => {
            let of_task =
                "UPDATE tasks SET turns = turns + ?, cost_usd = cost_usd + ? WHERE id = ?";
            tx.db.run(of_task, &[turns, cost_usd, &task])?;
            let of_run = "UPDATE runs SET cost_usd = cost_usd + ? WHERE id = (SELECT run FROM prompts WHERE id = ?)";
            tx.db.run(of_run, &[cost_usd, &prompt]).map(drop)
        }
        TurnEvent::Lingering(_) | TurnEvent::Ended(_) => Ok(()),
    }
}
