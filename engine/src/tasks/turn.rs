//! One turn of a task: its agent program runs on one prompt, and all that it does is recorded.

use nightdesk_mobile_schema::{LineKind, TaskId, Usage};
use nightdesk_rules::{Reason, Why};
use nightdesk_workspace::{
    AgentError, Sandbox, TranscriptEntry, TurnEnd, TurnEvent, TurnRequest, Workspace,
};

use super::brief::{Brief, out_of_time, take_prompt};
use super::ending::{Ending, end_turn};
use super::prompts::{Prompt, PromptId};
use super::vigil::{Alarm, LONGEST_LINGER, Vigil};
use super::{AdviserTurn, TaskRecord, add_note, permissions, set_sandbox, transcribe};
use crate::callers::Caller;
use crate::effects::{Order, Orders};
use crate::engine::Engine;
use crate::error::Result;
use crate::runners::{self, accounts};
use crate::sandbox::{self, Requester};
use crate::store::Tx;
use crate::worktrees;

pub(crate) async fn take_turn(engine: Engine, id: TaskId, mut orders: Orders) -> Result<()> {
    let task = engine.persist(move |tx| TaskRecord::load(tx.db, id)).await?;
    if engine.sandbox_obstacle(&task.setup.runner).await?.is_some() {
        return engine.persist(move |tx| end_turn(tx, id, None)).await;
    }
    let prepare = async {
        match task.worktree {
            Some(worktree) => {
                engine.prepare_worktree(worktree, &task.setup.runner, Requester::Task(id)).await
            }
            None => engine.adviser_workplace(id),
        }
    };
    let place = tokio::select! {
        place = prepare => worktrees::split(place)?,
        () = orders.stop() => return engine.persist(move |tx| end_turn(tx, id, None)).await,
    };
    let notes = place.as_ref().map(|place| place.notes.clone()).unwrap_or_default();
    let is_prepared = place.is_ok();
    let Some(brief) = engine.persist(move |tx| take_prompt(tx, id, &notes, is_prepared)).await?
    else {
        return Ok(());
    };
    let caller = match (AdviserTurn::of(&task, &brief.prompt), task.project) {
        (Some(turn), _) => Caller::Adviser(turn),
        (_, Some(project)) if !brief.edits_a_rule => Caller::Task { id, project },
        _ => Caller::Agent { folder: engine.task(id).await?.worktree.map(Into::into) },
    };
    let pass = engine.task_tokens.issue(caller);
    let ready = place.and_then(|place| {
        Ok((brief.request(&engine, place.project.as_ref(), &pass.token)?, place.workspace))
    });
    let ending = match ready {
        Ok((request, workspace)) => {
            converse(&engine, &brief, &*workspace, request, &mut orders).await?
        }
        Err(why) => Ending::Failed(why),
    };
    drop(pass);
    if let Some(worktree) = task.worktree
        && is_prepared
        && let Some(note) = engine.snapshot_after_work(worktree).await?
    {
        engine.persist(move |tx| add_note(tx, id, &note)).await?;
    }
    let prompt = brief.prompt.id;
    engine.persist(move |tx| end_turn(tx, id, Some((prompt, ending.clone())))).await
}

async fn converse(
    engine: &Engine,
    brief: &Brief,
    workspace: &dyn Workspace,
    request: TurnRequest,
    orders: &mut Orders,
) -> Result<Ending> {
    // Only the agent program knows for sure whether it has kept the conversation.
    let resume = brief.has_begun || brief.prompt.resumes;
    let mut end =
        follow(engine, brief, workspace, brief.in_session(&request, resume), orders).await?;
    if let Ok(TurnEnd::Failed(AgentError::NoSuchConversation | AgentError::SessionInUse)) = end {
        end = follow(engine, brief, workspace, brief.in_session(&request, !resume), orders).await?;
    }
    Ok(match end {
        Ok(TurnEnd::Finished { last_message }) => Ending::Finished { last_message },
        Ok(TurnEnd::Failed(AgentError::UsageLimit { resets_at })) => {
            Ending::AtLimit(resets_at.map(Into::into))
        }
        Ok(TurnEnd::Failed(error)) => Ending::Failed(runners::why(&error)),
        Ok(TurnEnd::Stopped) => Ending::CutShort,
        Err(why) => Ending::Failed(why),
    })
}

/// Runs the agent program to its end. Gives an error if it was stopped for taking too long.
async fn follow(
    engine: &Engine,
    brief: &Brief,
    workspace: &dyn Workspace,
    request: TurnRequest,
    orders: &mut Orders,
) -> Result<Result<TurnEnd, Why>> {
    let (clock, prompt) = (&engine.clock, brief.prompt.id);
    let longest_silence = engine.live().config.limits.stall_timeout;
    let mut vigil = Vigil::new(clock.awake(), brief.time_left, longest_silence);
    let sandbox = request.policy.sandbox;
    let mut turn = match workspace.start_turn(request).await {
        Ok(turn) => turn,
        Err(error) => return Ok(Ok(TurnEnd::Failed(error))),
    };
    let (mut stopped, mut overdue, mut has_rung, mut owes_a_cost) = (false, None, false, false);
    let mut tool_calls = 0;
    let end = loop {
        let (due, alarm) = vigil.next_alarm().filter(|_| !has_rung && !stopped).unzip();
        tokio::select! {
            event = turn.next() => {
                vigil.hear(clock.awake(), &event);
                owes_a_cost = match event {
                    TurnEvent::Delivered | TurnEvent::Said(_) => true,
                    TurnEvent::Spent { .. } => false,
                    _ => owes_a_cost,
                };
                let (worked, kept) = (vigil.take_worked(), event.clone());
                engine.persist(move |tx| record(tx, prompt, sandbox, worked, &kept)).await?;
                if let TurnEvent::Ended(end) = event {
                    break end;
                }
                tool_calls += u32::from(matches!(event, TurnEvent::Said(TranscriptEntry::ToolCall { .. })));
                if let Some(remit) = &brief.task.setup.advice && !has_rung && tool_calls > remit.most_turns {
                    (has_rung, overdue) = (true, Some(remit.out_of_turns()));
                    turn.stop();
                }
            }
            () = clock.stay_awake_until(due) => {
                has_rung = true;
                overdue = match alarm {
                    Some(Alarm::OutOfTime) => Some(out_of_time(&brief.task, brief.time_limit)),
                    Some(Alarm::Stalled) => Some(Why::new(
                        Reason::Stalled,
                        format!("its agent showed no sign of life for {longest_silence}, and was stopped"),
                    )),
                    Some(Alarm::Lingered) | None => None,
                };
                if overdue.is_some() {
                    turn.stop();
                } else {
                    let task = brief.task.id;
                    engine.persist(move |tx| add_note(tx, task, "its background work was ended")).await?;
                    turn.wrap_up();
                }
            }
            order = orders.next(), if !stopped => match order {
                Order::Answer(request, answer) => {
                    vigil.answered(clock.awake(), &request);
                    turn.answer(request, answer);
                }
                Order::AllowHost(host) => turn.allow_host(host),
                Order::Stop => {
                    stopped = true;
                    turn.stop();
                }
            },
        }
    };
    if owes_a_cost
        && !matches!(
            end,
            TurnEnd::Failed(AgentError::UsageLimit { .. } | AgentError::SignedOut { .. })
        )
    {
        engine.persist(move |tx| Prompt::load(tx.db, prompt)?.charge(tx, None)).await?;
    }
    Ok(match (end, overdue) {
        (_, Some(why)) if why.reason == Reason::TurnLimit => Err(why),
        (end @ TurnEnd::Finished { .. }, _) => Ok(end),
        (_, Some(why)) => Err(why),
        (TurnEnd::Failed(_), None) if stopped => Ok(TurnEnd::Stopped),
        (end, None) => Ok(end),
    })
}

fn record(
    tx: &mut Tx<'_>,
    prompt: PromptId,
    sandbox: Sandbox,
    worked: i64,
    event: &TurnEvent,
) -> Result<()> {
    tx.db.run("UPDATE prompts SET worked = worked + ? WHERE id = ?", &[&worked, &prompt])?;
    let prompt = Prompt::load(tx.db, prompt)?;
    let task = prompt.task;
    match event {
        TurnEvent::Named(session) => {
            tx.db.run("UPDATE tasks SET session = ? WHERE id = ?", &[session, &task]).map(drop)
        }
        TurnEvent::Delivered => {
            set_sandbox(tx, task, sandbox)?;
            tx.db.run("UPDATE prompts SET delivered = 1 WHERE id = ?", &[&prompt.id]).map(drop)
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
        TurnEvent::Permission(request) => permissions::ask(tx, &prompt, request),
        TurnEvent::PermissionWithdrawn(request) => permissions::withdraw(tx, task, request),
        TurnEvent::Refused(refusal) => sandbox::report_refusal(tx, Requester::Task(task), refusal),
        TurnEvent::Spent { turns, cost_usd } => {
            tx.db.run("UPDATE tasks SET turns = turns + ? WHERE id = ?", &[turns, &task])?;
            prompt.charge(tx, *cost_usd)
        }
        TurnEvent::NearLimit { resets_at } => {
            let TaskRecord { setup, account, .. } = TaskRecord::load(tx.db, task)?;
            accounts::mark(
                tx,
                &setup.runner,
                &account.unwrap_or_default(),
                Usage::NearLimit,
                resets_at.map(Into::into),
            )
        }
        TurnEvent::Lingering(true) => {
            add_note(tx, task, &format!("it waits up to {LONGEST_LINGER} for its background work"))
        }
        TurnEvent::Lingering(false) | TurnEvent::Alive | TurnEvent::Ended(_) => Ok(()),
    }
}
