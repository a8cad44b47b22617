//! The actions that start or follow up a task.

use nightdesk_mobile_schema::{TaskId, TaskState};
use nightdesk_rules::action::{PaneSend, TaskCreate};
use nightdesk_rules::gate::{History, TaskAddress};
use nightdesk_rules::{Autonomy, Policy, Reason, Rule, Why, limits, shorten};

use super::{Begun, Executor, project_of};
use crate::error::Result;
use crate::runs::{RunRecord, StepEnd, StepRef};
use crate::store::Tx;
use crate::tasks::{self, Grants, NewPrompt, NewTask, Setup, TaskRecord};
use crate::{sources, worktrees};

impl Executor for TaskCreate {
    fn begin(&self, tx: &mut Tx<'_>, run: &mut RunRecord, position: u32) -> Result<Begun> {
        let variables = run.rule.variables(run.scope());
        let mut branch = run.render_any(&self.branch);
        let foreign = branch
            .take_if(|name| tx.live.policy.is_foreign_branch(&run.rule, &run.event.data, name))
            .map(|name| {
                format!(
                    "the branch `{}` is in another repository than the project's",
                    shorten(&name, 100)
                )
            });
        let address = TaskAddress {
            project: run.rule.project.clone(),
            key: self.dedupe_key.as_ref().and_then(|key| key.render_key(variables)),
            branch,
        };
        let prompt = with_what_the_person_said(run, position, run.render(&self.prompt));
        if let Err(why) = check_prompt(&prompt) {
            return Ok(why.into());
        }

        // When a failed step is tried again, its task is still there.
        let earlier = run.record(position).and_then(|record| record.task);
        let earlier = earlier.map(|id| tasks::find(tx.db, id)).transpose()?.flatten();
        let earlier = earlier.filter(|task| task.state != TaskState::Closed).map(|task| task.id);
        let (task, did) = match earlier.or(tasks::find_open(tx.db, &address)?) {
            Some(task) => (task, "followed up"),
            None if self.only_follow_up => {
                let none = || "there is no open task to follow up".into();
                return Ok(Begun::PassedOver(foreign.unwrap_or_else(none)));
            }
            None if foreign.is_some() => {
                let message = format!(
                    "{}: hold the rule to the project's own, as with a condition on `pr_repo`",
                    foreign.unwrap_or_default()
                );
                return Ok(Why::new(Reason::BadValue, message).into());
            }
            None => match start(self, tx, run, address, &prompt)? {
                Ok(task) => (task, "started"),
                Err(why) => return Ok(why.into()),
            },
        };
        let grants = Grants { allow: self.allow.clone(), hosts: self.hosts.clone() };
        send(tx, run, position, task, prompt, grants, did)
    }
}

impl Executor for PaneSend {
    fn begin(&self, tx: &mut Tx<'_>, run: &mut RunRecord, position: u32) -> Result<Begun> {
        let text = run.render(&self.text);
        if let Err(why) = check_prompt(&text) {
            return Ok(why.into());
        }
        let rule = run.rule.clone();
        let own = run.progress.steps.iter().rev().filter_map(|step| step.task);
        let own = own.map(|id| tasks::find(tx.db, id)).collect::<Result<Vec<_>>>()?;
        let own = own.into_iter().flatten().find(|task| task.purpose.is_none());
        let task = match own.filter(|task| task.state != TaskState::Closed) {
            Some(task) => Some(task),
            None => tasks::newest_open(tx.db, &rule, run.event.ticket())?,
        };
        let Some(task) = task else {
            let message =
                "no task is open to send to; `task.create` with a `dedupe_key` would start one";
            return Ok(Why::new(Reason::NoTask, message).into());
        };
        let rung = rung_of(&rule, &tx.live.policy);
        if !rule.starts_tasks() && task.setup.rung > rung {
            let (id, theirs) = (task.id, task.setup.rung);
            let message =
                format!("task {id} has the autonomy `{theirs}`, above this rule's `{rung}`");
            return Ok(Why::new(Reason::NoTask, message).into());
        }
        send(tx, run, position, task.id, text, Grants::default(), "followed up")
    }
}

fn start(
    action: &TaskCreate,
    tx: &mut Tx<'_>,
    run: &mut RunRecord,
    address: TaskAddress,
    prompt: &str,
) -> Result<Result<TaskId, Why>> {
    let (live, rule) = (tx.live.clone(), run.rule.clone());
    let ready = crate::runners::installed(tx.host, &live.config, rule.runner());
    let project = match ready.and_then(|_| project_of(&rule, &live.config)) {
        Ok(project) => project,
        Err(why) => return Ok(Err(why)),
    };
    // The gate counted on a follow-up, but that task has been closed since.
    let (limit, (today, _)) = (live.policy.tasks_per_day, tx.now.day(&live.policy.zone));
    if run.reserved == 0 && run.progress.go.is_none() && limit > 0 {
        run.save(tx)?;
        if tx.db.tasks_since(today)? >= limit {
            let message = format!("a new task would pass the limit of {limit} on tasks per day");
            return Ok(Err(Why::new(Reason::TasksPerDay, message)));
        }
    }
    run.reserved = run.reserved.saturating_sub(1);

    let title = run.render_any(&action.title).or_else(|| run.event.caption());
    let title = title.as_deref().unwrap_or(prompt).trim().lines().next().unwrap_or_default();
    let worktree = match (run.worktree, address.branch) {
        (Some(shared), None) => shared,
        (_, branch) => worktrees::plan(tx, run, project, title, branch)?,
    };
    let task = NewTask {
        title: shorten(title, limits::NAME_CHARS),
        dedupe_key: address.key,
        purpose: None,
        worktree: Some(worktree),
        setup: Setup {
            runner: rule.runner().to_owned(),
            model: rule.model.clone(),
            effort: rule.effort.clone(),
            allow: action.allow.clone(),
            hosts: action.hosts.clone(),
            rung: rung_of(&rule, &live.policy),
            most_at_once: (!crate::rules::built_in::is_the_persons(&rule.id))
                .then(|| live.policy.bounds(&rule).concurrent_tasks),
            inbox_on_done: rule.inbox_on_done,
            notify: rule.notify,
            advice: None,
        },
    };
    let key = task.dedupe_key.clone().filter(|_| run.progress.go.is_none());
    let task = task.insert(tx, run)?;
    key.map(|key| sources::overtaken(tx, run, &key, task)).transpose()?;
    Ok(Ok(task))
}

fn send(
    tx: &mut Tx<'_>,
    run: &mut RunRecord,
    position: u32,
    task: TaskId,
    text: String,
    grants: Grants,
    did: &str,
) -> Result<Begun> {
    let from = Some((run.rule.id.clone(), StepRef { run: run.id, position }));
    let by_hand = run.is_by_hand();
    let prompt = NewPrompt { task, text, grants, from, by_hand };
    // What a person added is news to the task, even if the post is not.
    let is_amended =
        run.progress.go.as_ref().is_some_and(|go| go.brief.is_some() || go.note.is_some());
    let original = prompt.with_same_post(tx.db, &run.event)?.filter(|_| !is_amended);
    let did = if original.is_some() { "another rule has given this post to" } else { did };
    let shared_end = prompt.queue_unless(tx, original)?;
    if let Some(worktree) = TaskRecord::load(tx.db, task)?.worktree {
        worktrees::adopt(tx, run, worktree)?;
    }
    if let Some(record) = run.record(position) {
        record.task = Some(task);
    }
    let this_and_later = run.plan(&run.rule).get(position as usize..).and_then(<[_]>::split_first);
    Ok(if this_and_later.is_some_and(|(step, later)| step.waits_for_agent(later)) {
        let waits = Begun::Waiting(Why::new(Reason::Agent, format!("it waits for task {task}")));
        shared_end.map_or(waits, Begun::Ended)
    } else {
        StepEnd::saying(format!("{did} task {task}")).into()
    })
}

/// Applies a person's brief and note, if this is the first task that the run has reached.
fn with_what_the_person_said(run: &mut RunRecord, position: u32, prompt: String) -> String {
    let Some(go) = &mut run.progress.go else { return prompt };
    if *go.step.get_or_insert(position) != position {
        return prompt;
    }
    let brief = go.brief.clone().unwrap_or(prompt);
    go.note.iter().fold(brief, |brief, note| format!("{brief}\n\n{note}"))
}

fn check_prompt(prompt: &str) -> Result<(), Why> {
    crate::error::check_text("prompt", prompt, limits::TEXT_CHARS).map_err(|invalid| {
        let message = format!("with its variables filled in, {}: change the rule", invalid.message);
        Why::new(Reason::BadValue, message)
    })
}

fn rung_of(rule: &Rule, policy: &Policy) -> Autonomy {
    rule.rung().min(policy.allowed_rung(rule))
}
