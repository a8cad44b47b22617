//! Blocked and failed runs. Those of one rule and reason are one item, and one push.

use nightdesk_mobile_schema::{Item, ItemId, ItemKind, Resolution, RunId};
use nightdesk_rules::gate::Occasion;
use nightdesk_rules::{Invalid, Notify, Outcome, ProjectName, Reason, RuleId};

use super::{Alert, Detail, NewItem, find_open, one_line, resolve};
use crate::error::{Error, Result};
use crate::runs::{Go, RunRecord};
use crate::store::{Json, Tx};

/// Saves a blocked or failed run, and has it wait in the Inbox.
pub(crate) fn fold_in(tx: &mut Tx<'_>, run: &mut RunRecord) -> Result<()> {
    let (reason, message) = run.why.clone().map(|why| (why.reason, why.message)).unzip();
    let mut message = message.unwrap_or_default();
    if reason == Some(Reason::Untrusted) {
        message += &format!("\n\n{}", run.event.as_written());
    }
    // An outsider's text and a forbidden change must each be read, and each event has its own project.
    let folding = reason.filter(|reason| {
        !matches!(
            reason,
            Reason::Untrusted | Reason::DeniedPath | Reason::CiChanged | Reason::NoProject
        )
    });
    let key = folding.map(|reason| format!("{} {} {reason}", run.outcome, run.rule.id));
    let open = key.as_ref().map(|key| find_open(tx.db, key)).transpose()?.flatten();
    let news = crate::notices::is_news(tx, run)?;

    run.item = Some(match open {
        Some(item) => {
            let title = title(run, run.rule.title());
            let grow = "UPDATE items SET count = count + 1, title = ?, updated = ? WHERE id = ?";
            tx.db.run(grow, &[&title, &tx.now, &item])?;
            if news && run.outcome == Outcome::Failed && run.rule.notify != Notify::Failure {
                super::push(tx, item, Some(run.id), &title, &message)?;
            }
            item
        }
        None => {
            let kind =
                if run.outcome == Outcome::Failed { ItemKind::Failed } else { ItemKind::Blocked };
            let bare = NewItem::of_run(kind, title(run, &run.caption()), run);
            let item = NewItem { key, body: message, reason, detail: detail(tx, run), ..bare };
            item.raise(tx, if news { Alert::Push } else { Alert::Silent })?
        }
    });
    run.save(tx)
}

/// Lets the `named` runs go on, or else the oldest, and gives them.
pub(super) fn accept(
    tx: &mut Tx<'_>,
    item: &Item,
    named: Option<Vec<RunId>>,
    go: Go,
    project: Option<ProjectName>,
) -> Result<Vec<RunId>> {
    let mut chosen = named.unwrap_or_else(|| item.runs.iter().copied().take(1).collect());
    chosen.sort();
    chosen.dedup();
    if chosen.is_empty() || chosen.len() > 500 {
        return Err(Invalid::new("`runs` takes 1 to 500 runs", "name some, or leave it out").into());
    }
    for run in &chosen {
        if tx.db.run("UPDATE runs SET item = NULL WHERE id = ? AND item = ?", &[run, &item.id])?
            == 0
        {
            return Err(Error::AlreadyAnswered(format!(
                "run {run} does not wait in item {}",
                item.id
            )));
        }
    }
    recount(tx, item.id, chosen.len() as u32, Resolution::Accepted, None)?;
    for id in &chosen {
        let mut run = tx.run(*id)?;
        project.iter().for_each(|project| run.place_in(project.clone()));
        if go.brief.is_some() || go.note.is_some() || run.progress.go.is_none() {
            run.progress.go = Some(go.clone());
        }
        if let Some(reason) = run.why.as_ref().map(|why| why.reason) {
            crate::guardrails::excuse(tx, reason, run.id, run.worktree)?;
            run.progress.excused.push(reason);
        }
        match run.outcome {
            Outcome::Failed => run.retry(tx)?,
            _ => crate::admission::judge(tx, &mut run, Occasion::Accepted)?,
        }
    }
    Ok(chosen)
}

/// Brings an item up to date after a run was cancelled out of it.
pub(crate) fn run_left(tx: &mut Tx<'_>, item: ItemId, why: &str) -> Result<()> {
    recount(tx, item, 1, Resolution::Withdrawn, Some(why))
}

impl Tx<'_> {
    /// For a rule whose failed runs are no longer worth trying again.
    pub fn withdraw_failures_of(&mut self, rule: &RuleId, why: &str) -> Result<()> {
        let open = "SELECT id FROM items WHERE resolution IS NULL AND kind = 'failed' AND rule = ?";
        for item in self.db.cells(open, &[rule])? {
            resolve(self, item, Resolution::Withdrawn, Some(why))?;
            self.db.run("UPDATE runs SET item = NULL WHERE item = ?", &[&item])?;
        }
        Ok(())
    }
}

/// Has the item show its oldest run, which is the next to be accepted, or resolves it if empty.
fn recount(
    tx: &mut Tx<'_>,
    item: ItemId,
    runs_gone: u32,
    if_empty: Resolution,
    remark: Option<&str>,
) -> Result<()> {
    let oldest: Option<RunId> = tx.db.cell("SELECT min(id) FROM runs WHERE item = ?", &[&item])?;
    let Some(oldest) = oldest else { return resolve(tx, item, if_empty, remark) };
    tx.db.run(
        "UPDATE items SET count = count - ?5, run = ?2, detail = ?3, updated = ?4,
                          body = (SELECT message FROM runs WHERE id = ?2), revision = revision + 1
         WHERE id = ?1",
        &[&item, &oldest, &Json(detail(tx, &tx.run(oldest)?)), &tx.now, &runs_gone],
    )?;
    Ok(())
}

fn title(run: &RunRecord, subject: &str) -> String {
    let verb = match (run.outcome, &run.why) {
        (Outcome::Failed, Some(why)) if why.reason.is_limit() => "Stopped",
        (Outcome::Failed, _) => "Failed",
        _ => "Blocked",
    };
    one_line(&format!("{verb}: {subject}"))
}

fn detail(tx: &Tx<'_>, run: &RunRecord) -> Detail {
    let (steps, brief) = run.outlook(&tx.live, &run.remaining());
    let stopped_by = run.why.as_ref().filter(|_| run.outcome == Outcome::Failed);
    let actions = stopped_by
        .and_then(|why| crate::guardrails::offer(why.reason))
        .into_iter()
        .chain(steps)
        .collect();
    let needs_answer = run.why.as_ref().is_some_and(|why| why.reason == Reason::NoProject);
    let projects = tx.live.config.projects.keys().filter(|_| needs_answer);
    let options = projects.map(ToString::to_string).collect();
    Detail { actions, brief, options, needs_answer, ..Detail::default() }
}
