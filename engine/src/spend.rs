//! What agents have cost, by step, run, task, rule and day.

use nightdesk_mobile_schema::{Cost, DaySpend, RuleSpend, RunId, Spend, SpendFilter, TaskId};
use nightdesk_rules::{Duration, Invalid, Policy, RuleId, Time, Why};

use crate::engine::Engine;
use crate::error::Result;
use crate::runs::StepRef;
use crate::store::{Db, Json, Param, Row, Tx};

const SUMS: &str = "sum(cost_usd) AS cost_usd, count(*) - count(cost_usd) AS unpriced";
const MOST_DAYS: u32 = 365;

/// `None` is a cost that is not known, which is not the same as none.
pub(crate) fn record(
    tx: &Tx<'_>,
    rule: &RuleId,
    task: TaskId,
    step: Option<StepRef>,
    cost_usd: Option<f64>,
) -> Result<()> {
    let (run, position) = step.map(|step| (step.run, step.position)).unzip();
    let cost_usd = cost_usd.filter(|cost| cost.is_finite() && *cost >= 0.0);
    let insert =
        "INSERT INTO spend (time, rule, run, step, task, cost_usd) VALUES (?, ?, ?, ?, ?, ?)";
    tx.db.run(insert, &[&tx.now, rule, &run, &position, &task, &cost_usd]).map(drop)
}

pub(crate) fn of_run(db: Db<'_>, run: RunId) -> Result<Cost> {
    sum(db, "run = ?", &[&run])
}

pub(crate) fn of_step(db: Db<'_>, StepRef { run, position }: StepRef) -> Result<Cost> {
    sum(db, "run = ? AND step = ?", &[&run, &position])
}

pub(crate) fn of_task(db: Db<'_>, task: TaskId) -> Result<Cost> {
    sum(db, "task = ?", &[&task])
}

pub(crate) fn of_tasks(db: Db<'_>, tasks: &[TaskId]) -> Result<Cost> {
    sum(db, "task IN (SELECT value FROM json_each(?))", &[&Json(tasks)])
}

pub(crate) fn since(db: Db<'_>, start: Time) -> Result<Cost> {
    sum(db, "time >= ?", &[&start])
}

pub(crate) fn budget(policy: &Policy) -> Option<f64> {
    Some(policy.daily_budget_usd).filter(|budget| *budget > 0.0)
}

/// Why nothing more may be spent today, if that is so.
pub(crate) fn over_budget(tx: &Tx<'_>) -> Result<Option<Why>> {
    let policy = &tx.live.policy;
    let today = since(tx.db, tx.now.day(&policy.zone).0)?;
    Ok(policy.over_budget(today.cost_usd.unwrap_or_default()))
}

fn sum(db: Db<'_>, condition: &str, params: &[&dyn Param]) -> Result<Cost> {
    let cost = db.row(&format!("SELECT {SUMS} FROM spend WHERE {condition}"), params, from_row)?;
    Ok(cost.unwrap_or(Cost { cost_usd: Some(0.0), unpriced_turns: 0 }))
}

fn from_row(row: &Row<'_>) -> Result<Cost> {
    let (known, unpriced_turns) = (row.get::<Option<f64>>("cost_usd")?, row.get("unpriced")?);
    Ok(Cost { cost_usd: known.or((unpriced_turns == 0).then_some(0.0)), unpriced_turns })
}

impl Engine {
    pub async fn spend(&self, SpendFilter { days, rule }: SpendFilter) -> Result<Spend> {
        let count = days.unwrap_or(7);
        if !(1..=MOST_DAYS).contains(&count) {
            return Err(Invalid::new(
                format!("`days` is {count}"),
                format!("use 1 to {MOST_DAYS}"),
            )
            .into());
        }
        let (live, now) = (self.live(), self.clock.now());
        self.read(move |db| {
            let (zone, mut days) = (&live.policy.zone, Vec::new());
            let (_, mut start) = now.day(zone);
            for _ in 0..count {
                let end;
                (start, end) = (start - Duration::seconds(1)).day(zone);
                let cost = sum(db, "time >= ? AND time < ? AND coalesce(rule = ?, 1)", &[&start, &end, &rule])?;
                days.push(DaySpend { date: zone.to_datetime(start.timestamp()).date().to_string(), cost });
            }
            let by_rule = format!(
                "SELECT rule, {SUMS} FROM spend WHERE time >= ? AND coalesce(rule = ?, 1) GROUP BY rule ORDER BY 2 DESC, rule"
            );
            let rules = db.rows(&by_rule, &[&start, &rule], |row| Ok(RuleSpend { rule: row.get("rule")?, cost: from_row(row)? }))?;
            Ok(Spend { daily_budget_usd: budget(&live.policy), days, rules })
        })
        .await
    }
}
