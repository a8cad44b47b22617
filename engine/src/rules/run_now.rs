//! Running a rule by hand.

use std::sync::Arc;

use nightdesk_mobile_schema::{Run, RunNow};
use nightdesk_rules::gate::Occasion;
use nightdesk_rules::{Data, Family, Fire, Reason, Rule, RuleId};
use serde_json::{Value, json};

use super::head;
use super::obstacles::check_runnable;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::events;
use crate::runs::{self, RunRecord};

impl Engine {
    /// Puts an event made for the purpose through the gate, even if the rule or the master switch
    /// is off.
    pub async fn run_now(&self, id: RuleId, request: RunNow) -> Result<Run> {
        let (live, named) = (self.live(), id.clone());
        let version =
            self.read(move |db| live.version(db, &named, head(db, &named)?.version)).await?;
        check_runnable(&version.rule, &self.live())?;
        let data = match request.data {
            Some(data) => (&Value::Object(data)).into(),
            None => self.data_of_now(&version.rule).await?,
        };
        let run = self.write(move |tx| {
            let event = Arc::new(events::store_by_hand(tx, &version.rule, data)?);
            let mut run = RunRecord::create(tx, version, event, None)?;
            crate::admission::judge(tx, &mut run, Occasion::Arrived)?;
            runs::view(tx.db, run.id)
        });
        match run.await? {
            Run { reason: Some(Reason::Overlap), id, .. } => Err(Error::conflict(
                format!(
                    "run {id} was skipped for `overlap`, since the rule's last run is still at work"
                ),
                "wait for that one, or cancel it",
            )),
            run => Ok(run),
        }
    }

    async fn data_of_now(&self, rule: &Rule) -> Result<Data> {
        if let Some(poll) = self.live().policy.poll(rule) {
            let newest = self.sources.tickets(&poll, &rule.trigger.kind, 1).await?.pop();
            let fix = "change the query, or give the event's `data`";
            return newest
                .ok_or_else(|| Error::conflict("the rule's query finds no ticket that fits", fix));
        }
        Ok(match rule.trigger.family() {
            Family::Cron => {
                Fire { time: self.clock.now(), shifted: false }.tick(&rule.id, false).data
            }
            _ => Data::from(&json!({})),
        })
    }
}
