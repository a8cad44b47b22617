//! The limits that stop a run once it is under way. Each keeps the work, and a person can lift it.

use std::collections::BTreeSet;

use nightdesk_local::CiChanges;
use nightdesk_mobile_schema::RunId;
use nightdesk_rules::{Reason, Why, shorten};

use crate::error::Result;
use crate::inbox::{Alert, NewItem};
use crate::live::Live;
use crate::rules::built_in;
use crate::runs::RunRecord;
use crate::spend;
use crate::store::{Json, Tx};
use crate::worktrees::{self, Changes, Worktree, WorktreeId};

const PATHS_NAMED: usize = 100;
const MAX_DIFF_CHARS: usize = 20_000;

/// Whether the run has cost more than it may.
pub(crate) fn cost(tx: &Tx<'_>, run: &RunRecord) -> Result<Option<Why>> {
    let cap = tx.live.policy.bounds(&run.rule).cost_usd;
    let Some(cap) = cap.filter(|_| !built_in::is_the_persons(&run.rule.id)) else {
        return Ok(None);
    };
    let excused: f64 =
        tx.db.cell("SELECT excused_usd FROM runs WHERE id = ?", &[&run.id])?.unwrap_or_default();
    let spent = spend::of_run(tx.db, run.id)?.cost_usd.unwrap_or_default();
    Ok((spent - excused > cap).then(|| {
        let message =
            format!("run {} has cost about ${spent:.2}, and `max_cost_usd` is ${cap}", run.id);
        Why::new(Reason::CostLimit, message)
    }))
}

/// Whether the run's rule has gone off since the run began.
pub(crate) fn rule_off(live: &Live, run: &RunRecord) -> Option<Why> {
    let is_off = !live.rules.contains_key(&run.rule.id) && !run.event.event.is_run_now();
    is_off.then(|| Why::new(Reason::RuleOff, "its rule has been switched off since the run began"))
}

/// For what would go wrong every night, like a run that is too dear.
pub(crate) fn switch_off(tx: &mut Tx<'_>, run: &RunRecord, why: &Why) -> Result<()> {
    let id = &run.rule.id;
    if !tx.live.rules.contains_key(id) || built_in::is_one(id) {
        return Ok(());
    }
    crate::rules::disable(tx, id, Some(&why.message))?;
    let body = format!("{}. It stays off until you switch it on.", why.message);
    let notice = NewItem::notice(
        &format!("switched off {id}"),
        format!("Switched off: {}", run.rule.title()),
        body,
    );
    NewItem { rule: Some(id.clone()), project: run.rule.known_project().cloned(), ..notice }
        .raise(tx, Alert::Silent)
        .map(drop)
}

/// Whether the changes in the worktree's newest snapshot, committed or not, are more than the run
/// may make, or are not known.
pub(crate) fn changes(tx: &Tx<'_>, run: &RunRecord, worktree: WorktreeId) -> Result<Option<Why>> {
    if built_in::is_the_persons(&run.rule.id) {
        return Ok(None);
    }
    match Changes::load(tx.db, worktree)? {
        Some(Changes::Known(paths)) => changed_paths(tx, run, worktree, &paths),
        Some(Changes::Unknown(cause)) => Ok(Some(worktrees::unknown_changes(&cause))),
        None if tx.live.policy.bounds(&run.rule).denied_paths.is_empty() => Ok(None),
        None if Worktree::load(tx.db, worktree)?.branch.is_some() => Ok(None),
        None => Ok(Some(worktrees::unknown_changes(
            "the project is no git repository. Make it one and repeat `nightdesk project add`, or \
             remove `path_denylist`",
        ))),
    }
}

/// Whether the run may not change all of `paths`.
pub(crate) fn changed_paths(
    tx: &Tx<'_>,
    run: &RunRecord,
    worktree: WorktreeId,
    paths: &BTreeSet<String>,
) -> Result<Option<Why>> {
    let (bounds, excused) = (tx.live.policy.bounds(&run.rule), excused(tx, worktree)?);
    let changed = paths.difference(&excused);
    let (denied, others): (Vec<_>, Vec<_>) =
        changed.partition(|path| bounds.denied_paths.iter().any(|pattern| pattern.covers(path)));
    let (why, questioned) = if !denied.is_empty() {
        let message = format!("it has changed what `path_denylist` forbids: {}", named(&denied));
        (Why::new(Reason::DeniedPath, message), denied.into_iter().take(PATHS_NAMED).collect())
    } else if others.len() > bounds.files_changed as usize {
        let (count, most) = (others.len(), bounds.files_changed);
        let message = format!(
            "it has changed {count} files, and `max_files_changed` is {most}: {}",
            named(&others)
        );
        (Why::new(Reason::FileLimit, message), others)
    } else {
        return Ok(None);
    };
    tx.db.run("UPDATE runs SET questioned = ? WHERE id = ?", &[&Json(questioned), &run.id])?;
    Ok(Some(why))
}

/// Whether a push would change the project's CI in a way that the user has not seen.
pub(crate) fn ci_changes(
    tx: &Tx<'_>,
    run: RunId,
    worktree: WorktreeId,
    changes: &CiChanges,
) -> Result<Option<Why>> {
    // With the content's id, so that the next change to the same file is shown too. No path
    // begins with `/`.
    let versions = changes.files.iter().map(|(path, content)| format!("/{content}/{path}"));
    let versions: BTreeSet<String> = versions.collect();
    if versions.is_subset(&excused(tx, worktree)?) {
        return Ok(None);
    }
    tx.db.run("UPDATE runs SET questioned = ? WHERE id = ?", &[&Json(versions), &run])?;
    let paths: Vec<&String> = changes.files.keys().collect();
    let mut message = format!(
        "nothing was pushed, since it changes the project's CI, which runs with your secrets: {}",
        named(&paths)
    );
    if changes.diff.chars().nth(MAX_DIFF_CHARS).is_some() {
        message += "\nOnly the start of the change fits here. Read the rest on its branch before you accept.";
    }
    message += &format!("\n\n{}", shorten(&changes.diff, MAX_DIFF_CHARS));
    Ok(Some(Why::new(Reason::CiChanged, message)))
}

/// What the user has let pass in this worktree.
fn excused(tx: &Tx<'_>, worktree: WorktreeId) -> Result<BTreeSet<String>> {
    let excused = tx.db.cell("SELECT excused FROM worktrees WHERE id = ?", &[&worktree])?;
    Ok(excused.map(|Json(paths)| paths).unwrap_or_default())
}

fn named(paths: &[&String]) -> String {
    let first: Vec<&str> = paths.iter().take(PATHS_NAMED).map(|path| path.as_str()).collect();
    match paths.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// Lets a run go on past the limit that stopped it: for as much again, or with the paths that the
/// person was shown. Every other limit still holds.
pub(crate) fn excuse(
    tx: &Tx<'_>,
    reason: Reason,
    run: RunId,
    worktree: Option<WorktreeId>,
) -> Result<()> {
    match reason {
        Reason::CostLimit => {
            let spent = spend::of_run(tx.db, run)?.cost_usd.unwrap_or_default();
            tx.db.run("UPDATE runs SET excused_usd = ? WHERE id = ?", &[&spent, &run])?
        }
        Reason::TimeLimit => tx.db.run("UPDATE prompts SET worked = 0 WHERE run = ?", &[&run])?,
        Reason::ChangesUnknown => {
            return worktree.map_or(Ok(()), |id| worktrees::forget_unknown_changes(tx, id));
        }
        Reason::FileLimit | Reason::DeniedPath | Reason::CiChanged => tx.db.run(
            "UPDATE worktrees SET excused = (SELECT json_group_array(value)
                 FROM (SELECT value FROM json_each(excused)
                     UNION SELECT value FROM runs, json_each(questioned) WHERE runs.id = ?))
             WHERE id = ?",
            &[&run, &worktree],
        )?,
        _ => 0,
    };
    Ok(())
}

/// What accepting does, in plain words, if this is a limit.
pub(crate) fn offer(reason: Reason) -> Option<String> {
    let how = match reason {
        Reason::CostLimit => "for as much money again",
        Reason::TimeLimit => "for as long again",
        Reason::FileLimit | Reason::DeniedPath | Reason::CiChanged => "with these changes",
        Reason::ChangesUnknown => "if its changes can be read now",
        Reason::Budget => "past today's budget",
        Reason::Autonomy => "above its autonomy",
        Reason::RuleOff => "although its rule is off",
        _ => return None,
    };
    Some(format!("let it go on {how}"))
}
