//! What the gate asks about the past, answered from the database.

use nightdesk_rules::gate::{History, LimitRecord, OpenTaskQuery};
use nightdesk_rules::{RuleId, Time};

use crate::error::{Error, Result};
use crate::sql::Db;
use crate::{spend, tasks};

pub(super) struct StoredHistory<'a>(pub Db<'a>);

/// Whether a run of the rule, or an agent that one started, is still working. The work that its
/// advisers proposed does not count.
pub fn is_rule_working(db: Db<'_>, rule: &RuleId) -> Result<bool> {
    db.exists(
        "SELECT 1 FROM runs INDEXED BY runs_unfinished
         WHERE rule = ?1 AND outcome IN ('running', 'waiting') AND started IS NOT NULL
           AND instr(coalesce(origin, ''), 'adviser_proposal') = 0
         UNION ALL
         SELECT 1 FROM prompts CROSS JOIN runs ON runs.id = run
         WHERE prompts.rule = ?1 AND state IN ('queued', 'sent')
           AND instr(coalesce(origin, ''), 'adviser_proposal') = 0",
        &[rule],
    )
}

impl History for StoredHistory<'_> {
    type Error = Error;

    fn recorded_at(&self, rule: &RuleId, mark: &LimitRecord, nth: u32) -> Result<Option<Time>> {
        self.0.value(
            "SELECT made FROM marks WHERE rule = ? AND kind = ? AND key = ?
             ORDER BY made DESC LIMIT 1 OFFSET ? - 1",
            &[rule, &mark.kind, &mark.key, &nth],
        )
    }

    fn is_working(&self, rule: &RuleId) -> Result<bool> {
        is_rule_working(self.0, rule)
    }

    fn has_open_task(&self, address: &OpenTaskQuery) -> Result<bool> {
        Ok(tasks::find_open(self.0, address)?.is_some())
    }

    fn tasks_since(&self, start: Time) -> Result<u32> {
        tasks::count_since(self.0, start)
    }

    fn spent_since(&self, start: Time) -> Result<f64> {
        Ok(spend::since(self.0, start)?.cost_usd.unwrap_or_default())
    }

    fn awaiting_review(&self) -> Result<u32> {
        self.0
            .count("SELECT count(*) FROM items WHERE resolution IS NULL AND kind = 'finished'", &[])
    }
}
