//! A host that the proxy refused: telling the user, and allowing it on their word.

use nightdesk_mobile_schema::{ItemKind, RunId, TaskId};
use nightdesk_rules::HostPattern;
use nightdesk_workspace::Refusal;
use serde::{Deserialize, Serialize};

use crate::engine::Engine;
use crate::error::Result;
use crate::inbox::{Detail, NewItem};
use crate::store::{Db, Json, Tx};
use crate::tasks::{self, TaskRecord};
use crate::worktrees::WorktreeId;

/// For one task, so that an agent cannot flood the Inbox. Further refusals are in its transcript.
const MAX_OPEN_ITEMS: u32 = 5;

/// Whose agent, command or `setup` wanted the host.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Requester {
    Task(TaskId),
    Run(RunId),
}

/// What an Inbox item asks the user to allow.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct HostRequest {
    pub host: HostPattern,
    requester: Requester,
}

/// The hosts that the user has allowed for the requester. A run also has those of its tasks.
pub(crate) fn granted_hosts(
    db: Db<'_>,
    worktree: WorktreeId,
    requester: Requester,
) -> Result<Vec<HostPattern>> {
    let lists: Vec<Json<Vec<HostPattern>>> = match requester {
        Requester::Task(task) => db.cells("SELECT hosts FROM tasks WHERE id = ?", &[&task])?,
        Requester::Run(run) => db.cells(
            "SELECT coalesce(progress -> 'hosts', '[]') FROM runs WHERE id = ?1
             UNION ALL SELECT tasks.hosts FROM prompts CROSS JOIN tasks ON tasks.id = task
             WHERE prompts.run = ?1 AND worktree = ?2",
            &[&run, &worktree],
        )?,
    };
    Ok(lists.into_iter().flat_map(|Json(hosts)| hosts).collect())
}

impl Engine {
    /// Reports what a command was refused, and returns a line for each host.
    pub(crate) async fn report_refusals(
        &self,
        requester: Requester,
        refusals: Vec<Refusal>,
    ) -> Result<Vec<String>> {
        let lines = refusals.iter().map(ToString::to_string).collect();
        if !refusals.is_empty() {
            let report = move |tx: &mut Tx<'_>| {
                refusals.iter().try_for_each(|refusal| report_refusal(tx, requester, refusal))
            };
            self.persist(report).await?;
        }
        Ok(lines)
    }
}

pub(crate) fn report_refusal(
    tx: &mut Tx<'_>,
    requester: Requester,
    refusal: &Refusal,
) -> Result<()> {
    if let Requester::Task(task) = requester {
        tasks::add_note(tx, task, &refusal.to_string())?;
    }
    let (Ok(host), true) =
        (refusal.host.to_string().parse::<HostPattern>(), refusal.can_be_allowed())
    else {
        return Ok(());
    };
    let (item, key, effect, notify) = match requester {
        Requester::Task(id) => {
            let (task, key) = (TaskRecord::load(tx.db, id)?, format!("host task {id} {host}"));
            let was_asked =
                "SELECT 1 FROM items INDEXED BY items_by_task WHERE task = ? AND key = ?";
            if task.project.is_none() || tx.db.exists(was_asked, &[&id, &key])? {
                return Ok(());
            }
            let title = format!("Allow {host}? {}", task.title);
            let effect = format!("let this task connect to {host}, and tell its agent");
            (NewItem::of_task(ItemKind::Permission, title, &task), key, effect, task.setup.notify)
        }
        Requester::Run(id) => {
            let run = tx.run(id)?;
            let title = format!("Allow {host}? {}", run.caption());
            let effect =
                format!("let run {id} connect to {host} when it goes on or is tried again");
            let key = format!("host rule {} {host}", run.rule.id);
            (NewItem::of_run(ItemKind::Permission, title, &run), key, effect, run.rule.notify)
        }
    };
    let open =
        "SELECT count(*) FROM items WHERE resolution IS NULL AND key NOT NULL AND key GLOB ?";
    if tx.db.count(open, &[&key.replace(&format!(" {host}"), " *")])? >= MAX_OPEN_ITEMS {
        return Ok(());
    }
    let body = format!(
        "Connect to {host}\n\nThe sandbox refused this connection. A host that \
         takes uploads can carry the project's files out."
    );
    let detail = Detail {
        actions: vec![effect],
        always: Some(host.to_string()),
        host: Some(HostRequest { host, requester }),
        ..Detail::default()
    };
    NewItem { key: Some(key), body, detail, ..item }.raise(tx, notify.into()).map(drop)
}

pub(crate) fn grant(tx: &mut Tx<'_>, HostRequest { host, requester }: HostRequest) -> Result<()> {
    match requester {
        Requester::Task(task) => tasks::allow_host(tx, task, &host, super::host(&host)),
        Requester::Run(id) if tx.db.exists("SELECT 1 FROM runs WHERE id = ?", &[&id])? => {
            let mut run = tx.run(id)?;
            run.progress.hosts.push(host);
            run.save(tx)
        }
        Requester::Run(_) => Ok(()),
    }
}
