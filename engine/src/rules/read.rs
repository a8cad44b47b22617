//! Rules, as the API shows them.

use nightdesk_mobile_schema::{
    LastRun, Page, Paging, RuleCheck, RuleFilter, SavedRule, SourceState,
};
use nightdesk_rules::{Family, Fire, Problems, Rule, RuleId, Syntax, check_rule};

use super::obstacles;
use crate::engine::Engine;
use crate::error::Result;
use crate::store::{Db, Json, Listing, Row};

const SELECT: &str = "SELECT rules.*, document, author, rule_versions.created AS updated
                      FROM rules CROSS JOIN rule_versions ON rule = id AND rule_versions.version = rules.version";
const FIRES_SHOWN: usize = 5;

impl Engine {
    pub async fn rules(&self, filter: RuleFilter, paging: Paging) -> Result<Page<SavedRule>> {
        let engine = self.clone();
        self.read(move |db| {
            let removed = filter.removed.unwrap_or_default();
            let listing = Listing::new(SELECT, "seq").with("removed = ?", &removed);
            let listing = listing.with_any("document ->> 'project' = ?", &filter.project);
            listing.page(db, &paging, |row| engine.saved_rule(db, row))
        })
        .await
    }

    pub async fn rule(&self, id: RuleId) -> Result<SavedRule> {
        let engine = self.clone();
        self.read(move |db| {
            let select = format!("{SELECT} WHERE id = ? AND NOT removed");
            db.row(&select, &[&id], |row| engine.saved_rule(db, row))?
                .ok_or_else(|| super::not_saved(&id))
        })
        .await
    }

    /// What saving this JSON text would say. Nothing is stored.
    pub async fn check_rule(&self, text: String) -> Result<RuleCheck> {
        let engine = self.clone();
        self.read(move |db| {
            Ok(match Syntax::Json.parse(&text).map_err(Problems::from).and_then(check_rule) {
                Err(Problems(problems)) => RuleCheck { problems, ..RuleCheck::default() },
                Ok(checked) => RuleCheck {
                    problems: Vec::from_iter(
                        super::built_in::check_not_reserved(&checked.rule.id)
                            .err()
                            .map(|why| why.at("id")),
                    ),
                    description: Some(checked.rule.describe()),
                    warnings: engine.warnings(db, &checked.rule)?,
                    next_fires: engine.next_fires(&checked.rule),
                },
            })
        })
        .await
    }

    fn saved_rule(&self, db: Db<'_>, row: &Row<'_>) -> Result<SavedRule> {
        let (id, version, live): (RuleId, u32, _) =
            (row.get("id")?, row.get("version")?, self.live());
        let rule = live.version(db, &id, version)?.rule;
        let file: Option<String> = row.get("file")?;
        let mut warnings = self.warnings(db, &rule)?;
        for broken in
            self.broken_files.borrow().iter().filter(|broken| Some(&broken.file) == file.as_ref())
        {
            warnings.extend(
                broken
                    .problems
                    .iter()
                    .map(|problem| format!("this is its last good version: {problem}")),
            );
        }
        let newest = "SELECT id, outcome, created FROM runs WHERE rule = ? AND outcome != 'dry_run' ORDER BY id DESC";
        let last_run = db.row(newest, &[&id], |run| {
            Ok(LastRun { id: run.get(0)?, outcome: run.get(1)?, created: run.get(2)? })
        })?;
        Ok(SavedRule {
            enabled: row.get("enabled")?,
            version,
            rule: row.get::<Json<_>>("document")?.0,
            description: rule.describe(),
            runnable: obstacles(&rule, &live).is_empty(),
            author: row.get("author")?,
            updated: row.get("updated")?,
            off_reason: row.get("off_reason")?,
            file,
            warnings,
            last_run,
            next_fires: self.next_fires(&rule),
            id,
        })
    }

    fn next_fires(&self, rule: &Rule) -> Vec<Fire> {
        let (live, now) = (self.live(), self.clock.now());
        let fires = rule
            .trigger
            .schedule
            .iter()
            .flat_map(|one| one.fires_after(now, live.policy.zone_of(rule)));
        fires.take(FIRES_SHOWN).collect()
    }

    /// What keeps `rule`, or would keep it, from doing its job.
    pub(crate) fn warnings(&self, db: Db<'_>, rule: &Rule) -> Result<Vec<String>> {
        let (live, next_fires) = (self.live(), self.next_fires(rule));
        let mut warnings: Vec<_> = obstacles(rule, &live).iter().map(ToString::to_string).collect();
        let runnable = warnings.is_empty();
        warnings.extend(rule.doubts());
        if live.policy.switches.paused {
            warnings.push("the master switch is off: set `enabled` under [limits]".into());
        }
        if let Some(poll) = live.policy.poll(rule).filter(|_| runnable) {
            let source = self.sources.health_of(&poll);
            if matches!(source.state, SourceState::Failing | SourceState::RateLimited) {
                warnings.push(source.message);
            }
        }
        warnings.extend(
            rule.trigger.hook.as_ref().and_then(|hook| Some(self.hooks.trouble(hook)?.to_string())),
        );
        if rule.trigger.family() == Family::Desk {
            let blind = self.desk.source(&live).filter(|desk| desk.state == SourceState::Failing);
            warnings.extend(blind.map(|desk| desk.message));
        }
        warnings.extend(self.slack.borrow().warnings(rule));
        if runnable && rule.needs_runner() {
            match crate::runners::installed(&self.host, &live.config, rule.runner()) {
                Ok(runner) => {
                    let is_capped = live
                        .policy
                        .bounds(rule)
                        .cost_usd
                        .or(crate::spend::budget(&live.policy))
                        .is_some();
                    warnings.extend(
                        crate::runners::unpriced(db, rule.runner(), runner)?.filter(|_| is_capped),
                    );
                }
                Err(why) => warnings.push(why.message),
            }
        }
        let allowed = live.policy.allowed_rung(rule);
        if let Some(step) = rule.actions.iter().find(|step| step.action.rung() > allowed) {
            let (name, needs) = (step.action.name(), step.action.rung());
            warnings.push(format!("its runs are blocked: `{name}` needs the autonomy `{needs}`, and `{allowed}` is allowed"));
        }
        if rule.trigger.schedule.is_some() && next_fires.is_empty() {
            warnings.push("its schedule has no time left to fire".into());
        }
        if let Some(hours) = live.policy.quiet_hours_of(rule) {
            let quiet = next_fires
                .iter()
                .filter(|fire| hours.ends(fire.time, &live.policy.zone).is_some())
                .count();
            warnings.extend((quiet > 0).then(|| {
                format!(
                    "the quiet hours, {hours}, will block {quiet} of its next {} times: \
                     move the schedule, or set `ignore_quiet_hours`",
                    next_fires.len()
                )
            }));
        }
        if let Some(missed) = crate::scheduler::missed(db, &rule.id)? {
            warnings.push(format!(
                "it missed {missed} while the daemon was away, and `catch_up` is off"
            ));
        }
        Ok(warnings)
    }
}
