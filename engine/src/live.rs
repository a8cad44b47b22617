//! What is held in memory for deciding events: the settings, and the rules that are on.
//!
//! It is replaced whole, never changed, so undoing a failed write is putting the old one back.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use nightdesk_rules::{Policy, Poll, Rule, RuleId, RuleSet, Switches};

use crate::config::Config;
use crate::error::{Error, Result};
use crate::extension::Extension;
use crate::store::{Db, Json, Tx};

pub struct Live {
    pub config: Arc<Config>,
    pub policy: Policy,
    pub(crate) rules: BTreeMap<RuleId, Versioned>,
    pub(crate) revision: i64,
    pub(crate) extension: &'static dyn Extension,
    /// Built at the first event after a change, so that saving many rules builds it once.
    matcher: OnceLock<RuleSet>,
}

#[derive(Debug, Clone)]
pub(crate) struct Versioned {
    pub rule: Arc<Rule>,
    pub version: u32,
}

impl Live {
    pub(crate) fn load(
        db: Db<'_>,
        config: Config,
        extension: &'static dyn Extension,
    ) -> Result<Self> {
        let on = db.rows("SELECT id, version FROM rules WHERE enabled", &[], |row| {
            let id: RuleId = row.get("id")?;
            Ok((id.clone(), Versioned::load(db, &id, row.get("version")?)?))
        })?;
        Self::new(db, Arc::new(config), on.into_iter().collect(), extension)
    }

    fn new(
        db: Db<'_>,
        config: Arc<Config>,
        rules: BTreeMap<RuleId, Versioned>,
        extension: &'static dyn Extension,
    ) -> Result<Self> {
        let mut policy = config.policy();
        let learned = "SELECT service, id FROM identities";
        policy.switches.me.extend(db.rows(learned, &[], |row| Ok((row.get(0)?, row.get(1)?)))?);
        let revision = db.cell("SELECT max(id) FROM revisions", &[])?.unwrap_or_default();
        Ok(Self { config, policy, rules, revision, extension, matcher: OnceLock::new() })
    }

    pub(crate) fn matcher(&self) -> &RuleSet {
        let rules = || self.rules.values().map(|on| on.rule.clone());
        self.matcher.get_or_init(|| RuleSet::new(rules(), &self.policy))
    }

    pub(crate) fn polls(&self) -> BTreeSet<Poll> {
        self.rules.values().filter_map(|on| self.policy.poll(&on.rule)).collect()
    }

    /// The polls of the rules whose trigger is of this type.
    pub(crate) fn polls_for(&self, kind: &str) -> BTreeSet<Poll> {
        let listening = self.rules.values().filter(|on| on.rule.trigger.kind == kind);
        listening.filter_map(|on| self.policy.poll(&on.rule)).collect()
    }

    /// Any version of any rule, on or not.
    pub(crate) fn version(&self, db: Db<'_>, id: &RuleId, version: u32) -> Result<Versioned> {
        let on = self.rules.get(id).filter(|on| on.version == version);
        on.map_or_else(|| Versioned::load(db, id, version), |on| Ok(on.clone()))
    }
}

impl Versioned {
    fn load(db: Db<'_>, id: &RuleId, version: u32) -> Result<Self> {
        let document = crate::rules::document(db, id, version)?;
        let rule = Rule::from_saved(&document).map_err(|e| Error::Corrupt(format!("{id}: {e}")))?;
        Ok(Self { rule: Arc::new(rule), version })
    }
}

impl Tx<'_> {
    /// Puts new settings in force, or the same ones after "me" has changed.
    pub(crate) fn apply_config(&mut self, config: Arc<Config>) -> Result<()> {
        let mut live = Live::new(self.db, config, self.live.rules.clone(), self.live.extension)?;
        let newest = "SELECT switches FROM revisions ORDER BY id DESC LIMIT 1";
        let recorded: Option<Json<Switches>> = self.db.cell(newest, &[])?;
        if recorded.is_none_or(|Json(switches)| switches != live.policy.switches) {
            live.revision = self.begin_revision(&live.policy.switches)?;
        }
        self.live = Arc::new(live);

        self.live.extension.settings_changed(self)?;
        crate::sources::sync_polls(self)?;
        for id in self.live.clone().rules.keys() {
            crate::scheduler::sync(self, id)?;
        }
        crate::holds::try_blocked_again(self)?;
        crate::inbox::wake_and_expire(self)?;
        crate::outbox::try_again(self)?;
        crate::tasks::fill_slots(self)
    }

    /// Makes `on` the version of `id` that events are decided by, or with `None` switches it off.
    pub(crate) fn set_rule(&mut self, id: &RuleId, on: Option<Versioned>) -> Result<()> {
        let old = self.live.clone();
        let revision = self.begin_revision(&old.policy.switches)?;
        self.db.run("UPDATE rules SET enabled = ? WHERE id = ?", &[&on.is_some(), id])?;
        self.db.run(
            "UPDATE rule_spans SET ends = ? WHERE rule = ? AND ends IS NULL",
            &[&revision, id],
        )?;

        let mut rules = old.rules.clone();
        rules.remove(id);
        if let Some(on) = on {
            let span = "INSERT INTO rule_spans (rule, begins, version) VALUES (?, ?, ?)";
            self.db.run(span, &[id, &revision, &on.version])?;
            rules.insert(id.clone(), on);
        }
        let poll = |rules: &BTreeMap<_, Versioned>| {
            let rule = &rules.get(id)?.rule;
            Some((old.policy.poll(rule)?, rule.trigger.kind.clone()))
        };
        let poll_changed = poll(&old.rules) != poll(&rules);
        let (config, policy) = (old.config.clone(), old.policy.clone());
        self.live = Arc::new(Live {
            config,
            policy,
            rules,
            revision,
            extension: old.extension,
            matcher: OnceLock::new(),
        });

        if poll_changed {
            crate::sources::sync_polls(self)?;
        }
        if !self.live.rules.contains_key(id) {
            crate::holds::cancel_all(self, id)?;
        }
        crate::scheduler::sync(self, id)
    }

    fn begin_revision(&self, switches: &Switches) -> Result<i64> {
        self.db.insert("INSERT INTO revisions (switches) VALUES (?)", &[&Json(switches)])
    }
}
