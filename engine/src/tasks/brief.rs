//! What a turn starts from, and the limits that keep it from starting.

use nightdesk_mobile_schema::{LineKind, TaskId};
use nightdesk_rules::{Duration, HostPattern, Reason, Why};
use nightdesk_workspace::{Role, Session, ToolServer, TurnRequest};

use super::ending::{Ending, end_turn};
use super::prompts::{self, Prompt, PromptState};
use super::{TaskRecord, add_note, set_message, transcribe};
use crate::config::{Project, Runner};
use crate::engine::Engine;
use crate::error::Result;
use crate::runners::{self, accounts};
use crate::sandbox::{self, Requester};
use crate::store::Tx;
use crate::{guardrails, spend, worktrees};

pub(super) struct Brief {
    /// As it was before this turn.
    pub task: TaskRecord,
    pub prompt: Prompt,
    /// The task's first prompt, unless that is this one.
    opening: Option<Prompt>,
    /// Whether the agent has taken any prompt of the task.
    pub has_begun: bool,
    /// It then has the reach of an agent that the person runs.
    pub edits_a_rule: bool,
    pub account: String,
    pub time_limit: Duration,
    pub time_left: Duration,
    spent_usd: f64,
    /// What the user has allowed for this task in the Inbox.
    granted_hosts: Vec<HostPattern>,
}

/// Marks the task's next prompt as sent. If there is none by now, or it may not go, ends the turn.
pub(super) fn take_prompt(
    tx: &mut Tx<'_>,
    id: TaskId,
    notes: &[String],
    is_prepared: bool,
) -> Result<Option<Brief>> {
    notes.iter().try_for_each(|note| add_note(tx, id, note))?;
    let task = TaskRecord::load(tx.db, id)?;
    let next = prompts::unfinished(tx.db, id)?.into_iter().next();
    let Some((prompt, account)) = next.zip(account_for(tx, &task)?) else {
        return end_turn(tx, id, None).map(|()| None);
    };
    prompt.set_state(tx, PromptState::Sent)?;
    let run = tx.run(prompt.step.map_or(task.run, |step| step.run))?;
    let (time_limit, worked) = match &task.setup.advice {
        Some(remit) => (remit.time_limit, prompt.worked_alone(tx.db)?),
        None => (tx.live.policy.bounds(&run.rule).working_time, prompt.worked(tx.db)?),
    };
    let time_left = Duration::from_millis(time_limit.millis() - worked);
    let (is_unattended, policy) = (!prompt.by_hand && !prompt.delivered, &tx.live.policy);
    let action = prompt.step.and_then(|step| run.plan(&run.rule).get(step.position as usize));
    let stops = [
        guardrails::rule_off(&tx.live, &run).filter(|_| is_unattended),
        action
            .and_then(|step| policy.above_its_rung(&run.rule, &step.action))
            .filter(|_| is_unattended),
        prompt.step.map(|_| guardrails::cost(tx, &run)).transpose()?.flatten(),
        (time_left.millis() == 0).then(|| out_of_time(&task, time_limit)),
        spend::over_budget(tx)?.filter(|_| !prompt.by_hand),
        prompt
            .step
            .and(task.worktree)
            .map(|worktree| guardrails::changes(tx, &run, worktree))
            .transpose()?
            .flatten(),
    ];
    if let Some(why) = stops.into_iter().flatten().next() {
        return end_turn(tx, id, Some((prompt.id, Ending::Failed(why)))).map(|()| None);
    }

    set_message(tx, id, None)?;
    tx.db.run("UPDATE tasks SET account = ?, unattended = 0 WHERE id = ?", &[&account, &id])?;
    if task.account.as_ref().is_some_and(|last| *last != account) {
        add_note(tx, id, &format!("it moves to the account `{account}`"))?;
    }
    match prompt.resumes {
        true => add_note(tx, id, "resumed where it was cut off")?,
        false => transcribe(tx, id, LineKind::Prompt, None, &prompt.text)?,
    }
    let mut granted_hosts = Vec::new();
    if let Some(worktree) = task.worktree
        && is_prepared
    {
        worktrees::mark_agent_worked(tx, worktree)?;
        granted_hosts = sandbox::granted_hosts(tx.db, worktree, Requester::Task(id))?;
    }
    Ok(Some(Brief {
        granted_hosts,
        opening: prompts::first(tx.db, id)?.filter(|first| first.id != prompt.id),
        has_begun: prompts::any_delivered(tx.db, id)?,
        edits_a_rule: super::by_hand::only_edits_a_rule(tx.db, id)?,
        spent_usd: spend::of_task(tx.db, id)?.cost_usd.unwrap_or_default(),
        task,
        prompt,
        account,
        time_limit,
        time_left,
    }))
}

/// `None` if every account has reached its limit since the task left the queue.
fn account_for(tx: &Tx<'_>, task: &TaskRecord) -> Result<Option<String>> {
    let (name, gone) = (&task.setup.runner, Runner::default());
    let standings = accounts::standings(
        tx.db,
        name,
        tx.live.config.runners.get(name).unwrap_or(&gone),
        tx.now,
    )?;
    Ok(accounts::choose(&standings, task.account.as_deref(), true).ok())
}

pub(super) fn out_of_time(task: &TaskRecord, limit: Duration) -> Why {
    if task.purpose.is_some() {
        return Why::new(Reason::Timeout, format!("the model took over {limit}, and was stopped"));
    }
    Why::new(
        Reason::TimeLimit,
        format!("its agent has worked for {limit}, which is `max_run_minutes`"),
    )
}

impl Brief {
    pub fn request(
        &self,
        engine: &Engine,
        project: Option<&Project>,
        token: &str,
    ) -> Result<TurnRequest, Why> {
        let (Self { task, prompt, .. }, config) = (self, engine.live().config.clone());
        let runner = runners::named(&config, &task.setup.runner)?;
        let standing = project.map_or(&[][..], |project| &project.allow);
        let mut allow = [task.setup.allow.as_slice(), &prompt.grants.allow, standing].concat();
        allow.sort();
        allow.dedup();
        let hosts = project.iter().flat_map(|project| &project.hosts);
        let hosts =
            hosts.chain(&task.setup.hosts).chain(&prompt.grants.hosts).chain(&self.granted_hosts);
        let tools = engine.door.get().map(|door| ToolServer {
            name: "nightdesk".into(),
            daemon_url: door.url.clone(),
            url: if task.purpose.is_some() { &door.adviser_mcp_url } else { &door.mcp_url }.clone(),
            token: token.to_owned(),
        });
        let role = match &task.setup.advice {
            Some(remit) => {
                Role::Adviser { projects: remit.projects.iter().map(ToString::to_string).collect() }
            }
            None => Role::Worker,
        };
        Ok(TurnRequest {
            agent: task.agent(self.account.clone()),
            role,
            policy: sandbox::policy(&config, &task.setup.runner, hosts),
            tools,
            session: Session::New(task.session.clone()),
            instructions: runner.instructions.clone(),
            prompt: String::new(),
            model: task.setup.model.clone(),
            effort: task.setup.effort.clone(),
            spent_before_usd: 0.0,
            allow,
            commands: project
                .iter()
                .flat_map(|project| project.commands.values().cloned())
                .collect(),
        })
    }

    pub fn in_session(&self, request: &TurnRequest, resume: bool) -> TurnRequest {
        let text = &self.prompt.text;
        let prompt = match &self.opening {
            _ if self.prompt.resumes && (resume || self.has_begun && self.opening.is_none()) => {
                format!(
                    "You were cut off while you were working on the message below. Look at what \
                 is already done, do none of it again, and finish the rest.\n\n{text}"
                )
            }
            Some(opening) if !resume => format!(
                "This task began with the message below, in a conversation that you do not have. \
                 Some of it may be done already.\n\n{}\n\nThe new message is:\n\n{text}",
                opening.text
            ),
            _ => text.clone(),
        };
        let session = if resume { Session::Resume } else { Session::New };
        let spent_before_usd = if resume { self.spent_usd } else { 0.0 };
        TurnRequest {
            session: session(self.task.session.clone()),
            prompt,
            spent_before_usd,
            ..request.clone()
        }
    }
}
