//! Which outcomes of a run are pushed, as its rule's `notify` says.

use nightdesk_rules::{Notify, Outcome};

use crate::error::Result;
use crate::outbox::{self, NewPush};
use crate::runs::RunRecord;
use crate::store::Tx;
use crate::tasks::has_unfinished_prompts;

/// Whether the person wants to hear of the outcome that `run` has now.
pub(crate) fn is_news(tx: &Tx<'_>, run: &RunRecord) -> Result<bool> {
    Ok(match (run.rule.notify, run.outcome) {
        (Notify::Never, _) | (Notify::Failure, Outcome::Ran) => false,
        (Notify::Change, Outcome::Ran | Outcome::Failed) => {
            let before = tx.db.cell(
                "SELECT outcome FROM runs WHERE rule = ? AND id < ? AND outcome IN ('ran', 'failed')
                   AND NOT EXISTS (SELECT 1 FROM prompts WHERE run = runs.id AND state IN ('queued', 'sent'))
                 ORDER BY id DESC LIMIT 1",
                &[&run.rule.id, &run.id],
            )?;
            before.unwrap_or(Outcome::Ran) != run.outcome
        }
        _ => true,
    })
}

/// Pushes a run that went well, if that is news, with what its agent `said` if it did not wait for
/// that. A run whose agent still works may yet fail. The other outcomes are pushed with their item.
pub(crate) fn went_well(tx: &mut Tx<'_>, run: &RunRecord, said: Option<String>) -> Result<()> {
    if run.outcome != Outcome::Ran || !is_news(tx, run)? || has_unfinished_prompts(tx.db, run.id)? {
        return Ok(());
    }
    let verb = if run.rule.notify == Notify::Change { "Works again" } else { "Ran" };
    let last_step = run.progress.steps.iter().rev().find(|step| step.ended.is_some());
    // A card's number means nothing by itself.
    let said = said.or_else(|| {
        let step = last_step?;
        step.value.clone().filter(|_| step.kind != "board.add").or(step.message.clone())
    });
    let push = NewPush {
        collapse_key: format!("run-{}", run.id),
        title: format!("{verb}: {}", run.caption()),
        body: said.unwrap_or_default(),
        task: tx.db.cell("SELECT task FROM prompts WHERE run = ? ORDER BY id DESC", &[&run.id])?,
        run: Some(run.id),
        ..NewPush::default()
    };
    outbox::add(tx, push).map(drop)
}
