//! Puts a run before the gate, and carries out the verdict.

use nightdesk_rules::gate::{
    Block, Case, History, Mark, Occasion, TaskAddress, Verdict, decide, place,
};
use nightdesk_rules::{Outcome, RuleId, Time, WhenBlocked};

use crate::error::{Error, Result};
use crate::runs::RunRecord;
use crate::store::{Db, Tx};
use crate::{holds, inbox, tasks};

pub(crate) fn judge(tx: &mut Tx<'_>, run: &mut RunRecord, occasion: Occasion) -> Result<()> {
    let now = tx.gate_clock();
    if run.rule.is_unplaced()
        && let Some(project) =
            place(&run.rule, &run.event.data, &tx.live.policy, &tx.db)?.known_project()
    {
        run.place_in(project.clone());
    }
    let (rule, stored) = (run.rule.clone(), run.event.clone());
    let case = Case { rule: &rule, event: &stored.event, data: &stored.data, occasion, now };
    let decision = decide(case, &tx.live.policy, &tx.db)?;
    for Mark { kind, key, window } in &decision.marks {
        let mark = "INSERT INTO marks (rule, kind, key, made, expires) VALUES (?, ?, ?, ?, ?)";
        tx.db.run(mark, &[&rule.id, kind, key, &now, &(now + *window)])?;
    }
    (run.hold, run.item) = (None, None);
    match decision.verdict {
        Verdict::Skip(why) => run.end(tx, Outcome::Skipped, Some(why)),
        Verdict::Debounce { key } => holds::debounce(tx, run, &key),
        Verdict::Block(block) => {
            if occasion != Occasion::Lifted {
                tx.tally.count_run(Outcome::Blocked);
            }
            hold_back(tx, run, block)
        }
        Verdict::Start { new_tasks } => {
            run.reserved = new_tasks;
            run.start(tx)
        }
    }
}

fn hold_back(tx: &mut Tx<'_>, run: &mut RunRecord, mut block: Block) -> Result<()> {
    let asks = block.why.reason.always_asks();
    match run.rule.when_blocked {
        WhenBlocked::Wait if !asks => holds::wait_for_lift(tx, run, block),
        WhenBlocked::Drop if !asks => {
            block.why.message += ", so it was dropped";
            run.end(tx, Outcome::Blocked, Some(block.why))
        }
        _ => {
            run.set(Outcome::Blocked, Some(block.why));
            inbox::fold_in(tx, run)
        }
    }
}

impl History for Db<'_> {
    type Error = Error;

    fn marked_at(&self, rule: &RuleId, mark: &Mark, nth: u32) -> Result<Option<Time>> {
        self.cell(
            "SELECT made FROM marks WHERE rule = ? AND kind = ? AND key = ?
             ORDER BY made DESC LIMIT 1 OFFSET ? - 1",
            &[rule, &mark.kind, &mark.key, &nth],
        )
    }

    /// The work that a model's proposals started, which has a `rung`, is in nobody's way.
    fn is_working(&self, rule: &RuleId) -> Result<bool> {
        self.exists(
            "SELECT 1 FROM runs INDEXED BY runs_unfinished
             WHERE rule = ?1 AND outcome IN ('running', 'waiting') AND started IS NOT NULL
               AND progress ->> 'rung' IS NULL
             UNION ALL SELECT 1 FROM prompts CROSS JOIN runs ON runs.id = run
             WHERE prompts.rule = ?1 AND state IN ('queued', 'sent') AND progress ->> 'rung' IS NULL",
            &[rule],
        )
    }

    fn has_open_task(&self, address: &TaskAddress) -> Result<bool> {
        Ok(tasks::find_open(*self, address)?.is_some())
    }

    fn tasks_since(&self, start: Time) -> Result<u32> {
        self.count(
            "SELECT (SELECT count(*) FROM tasks WHERE created >= ? AND purpose IS NULL)
                  + (SELECT coalesce(sum(reserved), 0) FROM runs INDEXED BY runs_unfinished
                     WHERE outcome IN ('running', 'waiting'))",
            &[&start],
        )
    }

    fn spent_since(&self, start: Time) -> Result<f64> {
        Ok(crate::spend::since(*self, start)?.cost_usd.unwrap_or_default())
    }

    fn awaiting_review(&self) -> Result<u32> {
        self.count("SELECT count(*) FROM items WHERE resolution IS NULL AND kind = 'finished'", &[])
    }
}
