//! Rules, as the API shows them.

use nightdesk_mobile_schema::{LastRun, Page, Paging, SavedRule, SourceState};
use nightdesk_rules::{Fire, Rule, RuleId};

use super::obstacles;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::live::Live;
use crate::store::{Db, Json, Listing, Row};

const SELECT: &str = "SELECT rules.*, document, author, rule_versions.created AS updated
                      FROM rules CROSS JOIN rule_versions ON rule = id AND rule_versions.version = rules.version";
const FIRES_SHOWN: usize = 5;

impl Engine {
    pub async fn rules(&self, paging: Paging) -> Result<Page<SavedRule>> {
        let engine = self.clone();
        self.read(move |db| {
            Listing::new(SELECT, "seq")
                .only("NOT removed")
                .page(db, &paging, |row| engine.saved_rule(db, row))
        })
        .await
    }

    pub async fn rule(&self, id: RuleId) -> Result<SavedRule> {
        let engine = self.clone();
        self.read(move |db| {
            let select = format!("{SELECT} WHERE id = ? AND NOT removed");
            db.row(&select, &[&id], |row| engine.saved_rule(db, row))?
                .ok_or_else(|| Error::not_found("rule", id))
        })
        .await
    }

    fn saved_rule(&self, db: Db<'_>, row: &Row<'_>) -> Result<SavedRule> {
        let (id, version, live): (RuleId, u32, _) =
            (row.get("id")?, row.get("version")?, self.live());
        let rule = live.version(db, &id, version)?.rule;
        let fires = rule.trigger.schedule.iter();
        let fires = fires.flat_map(|schedule| {
            schedule.fires_after(self.clock.now(), live.policy.zone_of(&rule))
        });
        let next_fires: Vec<Fire> = fires.take(FIRES_SHOWN).collect();
        let newest = "SELECT id, outcome, created FROM runs WHERE rule = ? ORDER BY id DESC";
        let last_run = db.row(newest, &[&id], |run| {
            Ok(LastRun { id: run.get(0)?, outcome: run.get(1)?, created: run.get(2)? })
        })?;
        Ok(SavedRule {
            enabled: row.get("enabled")?,
            version,
            rule: row.get::<Json<_>>("document")?.0,
            description: rule.describe(),
            author: row.get("author")?,
            updated: row.get("updated")?,
            off_reason: row.get("off_reason")?,
            warnings: self.warnings(db, &live, &rule, &next_fires)?,
            last_run,
            next_fires,
            id,
        })
    }

    fn warnings(
        &self,
        db: Db<'_>,
        live: &Live,
        rule: &Rule,
        next_fires: &[Fire],
    ) -> Result<Vec<String>> {
        let mut warnings: Vec<_> =
            obstacles(rule, &live.config).iter().map(ToString::to_string).collect();
        let runnable = warnings.is_empty();
        if live.policy.switches.paused {
            warnings.push("the master switch is off: set `enabled` under [limits]".into());
        }
        if let Some(poll) = live.policy.poll(rule).filter(|_| runnable) {
            let source = self.sources.health_of(&poll);
            if matches!(source.state, SourceState::Failing | SourceState::RateLimited) {
                warnings.push(source.message);
            }
        }
        if runnable && rule.starts_tasks() {
            let runner = crate::tasks::usable_runner(&self.host, &live.config, rule.runner());
            warnings.extend(runner.err().map(|why| why.message));
        }
        if rule.trigger.schedule.is_some() && next_fires.is_empty() {
            warnings.push("its schedule has no time left to fire".into());
        }
        if let Some(missed) = crate::scheduler::missed(db, &rule.id)? {
            warnings.push(format!(
                "it missed {missed} while the daemon was away, and `catch_up` is off"
            ));
        }
        Ok(warnings)
    }
}
