//! What a rule would do, shown without doing it.

mod backtest;
mod comparison;
mod events;

use std::sync::Arc;

use jiff::tz::TimeZone;
use nightdesk_mobile_schema::{Backtest, Basis, DryRun, DryRunRequest, RunId, Trial};
use nightdesk_rules::{
    CheckedRule, Duration, Event, Invalid, Outcome, Policy, ProjectName, Replay, Rule, Scope,
    Settled, Time, preview,
};
use serde_json::Value;

use self::backtest::for_each_event;
use crate::callers::Caller;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::rules::{self, Written};
use crate::runs::Progress;
use crate::store::{Json, Tx};

const MOST_LISTED: u32 = 10_000;
const ASSUMED: &str =
    "It uses today's settings; a run ends at once, a task stays open and nobody answers the Inbox.";

/// The decisions to list, and where their events came from.
struct Tried {
    basis: Basis,
    /// Completes "Nothing was done. The rule was tried on …".
    on: String,
    items: Vec<Trial>,
    backtest: Option<Backtest>,
    warning: Option<String>,
}

impl Engine {
    /// `project` is for a rule that names none.
    pub async fn dry_run(
        &self,
        request: DryRunRequest,
        project: Option<ProjectName>,
        caller: &Caller,
    ) -> Result<DryRun> {
        let DryRunRequest { rule, event, since, limit } = request;
        if limit.is_some_and(|limit| !(1..=MOST_LISTED).contains(&limit)) {
            return Err(
                Invalid::new("`limit` is out of range", format!("use 1 to {MOST_LISTED}")).into()
            );
        }
        let document = match rule {
            Value::String(id) => {
                let saved = self.rule(id.parse()?).await?.rule;
                caller.check_project(saved["project"].as_str()).map(|()| saved)?
            }
            document => document,
        };
        let CheckedRule { rule, document } =
            self.complete(Written { document, id: None, project }, caller).await?;
        // It is listed in the history of the rule with that id.
        if let Ok(saved) = self.rule(rule.id.clone()).await {
            caller.check_project(saved.rule["project"].as_str())?;
        }
        let rule = Arc::new(rule);

        let tried = match (since, event) {
            (Some(_), Some(_)) => {
                return Err(
                    Invalid::new("`event` and `since` exclude each other", "give one").into()
                );
            }
            (Some(_), None) if caller.task().is_some() => {
                return Err(Error::forbidden(
                    "a task cannot read the history of events",
                    "leave out `since`",
                ));
            }
            (Some(since), None) => {
                let since = read_since(&since, self.clock.now(), &self.live().policy.zone)?;
                self.backtest(rule.clone(), document.clone(), since, limit.unwrap_or(1000)).await?
            }
            (None, event) => {
                self.try_on_events(rule.clone(), event, limit.unwrap_or(5), caller).await?
            }
        };

        let (engine, described) = (self.clone(), rule.clone());
        let mut warnings = self.read(move |db| engine.warnings(db, &described)).await?;
        let Tried { basis, on, items, backtest, warning } = tried;
        warnings.splice(..0, warning);
        let note = format!("Nothing was done. The rule was tried on {on}. {ASSUMED}");
        let (id, description) = (rule.id.clone(), rule.describe());
        let mut dry_run =
            DryRun { rule: id, description, basis, note, warnings, backtest, items, run: RunId(0) };
        self.write(move |tx| {
            dry_run.run = record(tx, &dry_run, &document, &on)?;
            Ok(dry_run)
        })
        .await
    }

    async fn try_on_events(
        &self,
        rule: Arc<Rule>,
        event: Option<Value>,
        most: u32,
        caller: &Caller,
    ) -> Result<Tried> {
        let (basis, on, events) = self.events_to_try(&rule, event, most, caller).await?;
        let (live, sees_history) = (self.live(), caller.task().is_none());
        self.read(move |db| {
            let mut replay = Replay::new(vec![rule.clone()], Vec::new(), &live.policy);
            let is_tried = |event: &Event| {
                events.iter().any(|one| one.id == event.id && one.received == event.received)
            };
            // What came just before is not reported, but its duplicates and throttles count.
            if let Some(first) = events
                .first()
                .and_then(|first| first.received)
                .filter(|_| sees_history && basis != Basis::MadeUp)
            {
                for_each_event(
                    db,
                    [rule.trigger.kind.clone()].into(),
                    first - rule.memory(),
                    |event| {
                        let is_earlier = !is_tried(&event);
                        if is_earlier {
                            replay.feed(&event);
                        }
                        is_earlier
                    },
                )?;
            }
            let mut settled: Vec<_> =
                events.iter().flat_map(|event| replay.feed(&Arc::new(event.clone()))).collect();
            settled.extend(replay.finish());
            settled.retain(|decision| is_tried(&decision.event));
            settled.sort_by_key(|decision| decision.order);
            let items =
                settled.into_iter().map(|decision| trial(&rule, &live.policy, decision)).collect();
            Ok(Tried { basis, on, items, backtest: None, warning: None })
        })
        .await
    }
}

fn read_since(text: &str, now: Time, zone: &TimeZone) -> Result<Time, Invalid> {
    let since = text.parse::<Duration>().map(|ago| now - ago).or_else(|_| text.parse::<Time>());
    let fix =
        "write it like `7d`, `2027-01-04` or `2027-01-04T09:00:00Z`, within the past 365 days";
    let on_the_clock = || Some(zone.to_timestamp(text.parse().ok()?).ok()?.into());
    let since = since
        .ok()
        .or_else(on_the_clock)
        .filter(|since| (now - Duration::days(365)..=now).contains(since));
    since.ok_or_else(|| Invalid::new("`since` cannot be used", fix))
}

fn trial(rule: &Arc<Rule>, policy: &Policy, Settled { event, line, .. }: Settled) -> Trial {
    let (data, me) = (event.data.parse(), policy.switches.me(rule));
    let rule = &policy.place(rule, &data);
    let steps = preview(rule, &rule.actions, Scope::of(&data), me).into_iter().map(|previewed| {
        format!(
            "{}{}",
            if previewed.passed_over { "passed over: " } else { "" },
            previewed.step.describe()
        )
    });
    Trial {
        decision: line,
        about: crate::events::caption(&event, &data),
        conditions: rule.when.report(Scope::of(&data), me),
        steps: steps.collect(),
    }
}

/// Lists the dry run in the history, where it counts toward nothing.
fn record(tx: &mut Tx<'_>, dry_run: &DryRun, document: &Value, on: &str) -> Result<RunId> {
    let id = &dry_run.rule;
    let version = match rules::find(tx.db, id)? {
        Some(head) if rules::is_saved_as(tx.db, id, head.version, document)? => head.version,
        _ => 0,
    };
    let count =
        |outcome| dry_run.items.iter().filter(|trial| trial.decision.outcome == outcome).count();
    let [ran, blocked, skipped] = match &dry_run.backtest {
        Some(Backtest { total, .. }) => {
            [total.ran, total.blocked, total.skipped].map(|n| n as usize)
        }
        None => [Outcome::Ran, Outcome::Blocked, Outcome::Skipped].map(count),
    };
    let message = format!("on {on}: {ran} would run, {blocked} blocked, {skipped} skipped");
    let newest = dry_run
        .items
        .last()
        .map(|trial| (trial.decision.source.clone(), trial.decision.event.clone()));
    tx.db.insert(
        "INSERT INTO runs (rule, version, outcome, message, progress, created, ended) VALUES (?, ?, ?, ?, ?, ?6, ?6)",
        &[id, &version, &Outcome::DryRun, &message, &Json(Progress { tried: newest, ..Progress::default() }), &tx.now],
    )
}
