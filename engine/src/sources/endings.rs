//! What ends with a ticket: its proposals and its tasks.

use std::collections::{BTreeMap, BTreeSet};

use nightdesk_connectors::polling::Awaited;
use nightdesk_mobile_schema::{ItemId, TaskId};
use nightdesk_rules::action::TaskCreate;
use nightdesk_rules::{Action, Poll, Query, Step, Tracker};

use crate::error::Result;
use crate::live::Live;
use crate::runs::RunRecord;
use crate::store::{Db, Row, Tx};
use crate::{inbox, tasks};

/// The columns of a run and its event that [`Tie::read`] needs.
const TIE: &str = "runs.rule, runs.version, data ->> 'issue_key' AS ticket,
                   CAST(data ->> 'issue_status' AS TEXT) AS status";
const ABOUT_A_TICKET: &str =
    "events.type GLOB 'issue.*' AND json_type(data, '$.issue_key') = 'text'";

/// A ticket, as the run that it started had it.
struct Tie {
    poll: Poll,
    ticket: Awaited,
}

impl Tie {
    fn read(db: Db<'_>, live: &Live, row: &Row<'_>) -> Result<Option<Self>> {
        let rule = live.version(db, &row.get("rule")?, row.get("version")?)?.rule;
        let status = row.get::<Option<String>>("status")?.unwrap_or_default();
        let ticket = Awaited { key: row.get("ticket")?, status };
        Ok(live.policy.poll(&rule).map(|poll| Self { poll, ticket }))
    }
}

pub(super) fn awaited(db: Db<'_>, live: &Live, tracker: Tracker) -> Result<Vec<Awaited>> {
    let of_proposals = proposals(db, live)?.into_iter().map(|(_, tie)| tie);
    let ties = of_proposals.chain(open_tasks(db, live)?.into_iter().map(|(_, tie)| tie));
    Ok(ties.filter(|tie| tie.poll.tracker == tracker).map(|tie| tie.ticket).collect())
}

/// What began when the ticket already had this `status` goes on: its rule is about ended tickets.
pub(super) fn ended(tx: &mut Tx<'_>, tracker: Tracker, key: &str, status: &str) -> Result<()> {
    let (live, why) = (tx.live.clone(), format!("{key} is {}", status.to_lowercase()));
    let has_ended = |Tie { poll, ticket }: &Tie| {
        poll.tracker == tracker && ticket.key == key && ticket.status != status
    };
    for (item, _) in proposals(tx.db, &live)?.iter().filter(|(_, tie)| has_ended(tie)) {
        inbox::withdraw_item(tx, *item, &why)?;
    }
    for (task, _) in open_tasks(tx.db, &live)?.iter().filter(|(_, tie)| has_ended(tie)) {
        tasks::close_because(tx, *task, &why)?;
    }
    Ok(())
}

/// Tasks stay: a ticket often leaves a query just because work on it has begun.
pub(super) fn departed(tx: &mut Tx<'_>, from: &Poll, keys: &[String]) -> Result<()> {
    if keys.is_empty() {
        return Ok(());
    }
    let how = match from.query {
        Query::Mine { .. } => "is no longer yours",
        Query::Written(_) => "no longer matches the rule's query",
    };
    for (item, Tie { poll, ticket }) in proposals(tx.db, &tx.live)? {
        if poll == *from && keys.contains(&ticket.key) {
            inbox::withdraw_item(tx, item, &format!("{} {how}", ticket.key))?;
        }
    }
    Ok(())
}

/// A rule has started `task` by itself. Another's proposal to start that very task, for the same
/// ticket, has nothing left to ask.
pub(crate) fn overtaken(tx: &mut Tx<'_>, by: &RunRecord, key: &str, task: TaskId) -> Result<()> {
    let Some(ticket) = by.event.ticket() else { return Ok(()) };
    let select = "SELECT items.id, items.run FROM items INDEXED BY items_open_by_kind
         CROSS JOIN runs ON runs.id = items.run CROSS JOIN events ON seq = runs.event
         WHERE resolution IS NULL AND kind = 'proposal' AND runs.rule != ?
           AND +events.type = 'issue.created' AND data ->> 'issue_key' = ?";
    let open = tx.db.rows(select, &[&by.rule.id, &ticket], |row| Ok((row.get(0)?, row.get(1)?)))?;
    for (item, run) in open {
        let run = tx.run(run)?;
        let variables = run.rule.variables(run.scope());
        let starts_it = |step: &Step| match &step.action {
            Action::TaskCreate(TaskCreate { dedupe_key: Some(theirs), .. }) => {
                theirs.render_key(variables).as_deref() == Some(key)
            }
            _ => false,
        };
        let mut proposed = run.rule.actions.iter().flat_map(|step| step.action.proposed());
        if run.rule.project == by.rule.project && proposed.any(starts_it) {
            let why = format!("the rule `{}` has started task {task} for {ticket}", by.rule.id);
            inbox::withdraw_item(tx, item, &why)?;
        }
    }
    Ok(())
}

fn proposals(db: Db<'_>, live: &Live) -> Result<Vec<(ItemId, Tie)>> {
    let select = format!(
        "SELECT items.id, {TIE} FROM items INDEXED BY items_open_by_kind
         CROSS JOIN runs ON runs.id = items.run CROSS JOIN events ON seq = runs.event
         WHERE resolution IS NULL AND kind = 'proposal' AND {ABOUT_A_TICKET}"
    );
    let rows = db.rows(&select, &[], |row| Ok((row.get("id")?, Tie::read(db, live, row)?)))?;
    Ok(rows.into_iter().filter_map(|(item, tie)| Some((item, tie?))).collect())
}

/// A task ends with a pull request from its branch, and with the ticket that started it unless it
/// has since been given others. The newest event of each ticket counts.
fn open_tasks(db: Db<'_>, live: &Live) -> Result<Vec<(TaskId, Tie)>> {
    let select = format!(
        "SELECT tasks.id, {TIE},
                runs.id AS run, worktrees.branch, data ->> 'pr_branch' IS worktrees.branch AS names_its_branch,
                data ->> 'issue_key' IS tasks.ticket AS started_it
         FROM tasks INDEXED BY tasks_open
         CROSS JOIN worktrees ON worktrees.id = tasks.worktree
         CROSS JOIN prompts ON prompts.task = tasks.id
         CROSS JOIN runs ON runs.id = prompts.run CROSS JOIN events ON seq = runs.event
         WHERE tasks.state != 'closed' AND {ABOUT_A_TICKET} ORDER BY seq"
    );
    let (mut newest, mut shared) = (BTreeMap::new(), BTreeSet::new());
    db.visit(&select, &[], |row| {
        let task: TaskId = row.get("id")?;
        let is_its_pull_request = row.get("names_its_branch")? && {
            let RunRecord { rule, event, .. } = RunRecord::load(db, live, row.get("run")?)?;
            !live.policy.is_foreign_branch(&rule, &event.data, &row.get::<String>("branch")?)
        };
        if !is_its_pull_request && !row.get::<bool>("started_it")? {
            shared.insert(task);
        } else if let Some(tie) = Tie::read(db, live, row)? {
            newest.insert((task, tie.ticket.key.clone()), (tie, is_its_pull_request));
        }
        Ok(true)
    })?;
    newest.retain(|(task, _), (_, is_its_pull_request)| {
        *is_its_pull_request || !shared.contains(task)
    });
    Ok(newest.into_iter().map(|((task, _), (tie, _))| (task, tie)).collect())
}
