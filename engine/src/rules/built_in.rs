//! Rules of the daemon's own. They have versions, so that their runs can be read, and nobody
//! else can save or switch them.

use std::sync::Arc;

use nightdesk_mobile_schema::{Author, RunId};
use nightdesk_rules::gate::Occasion;
use nightdesk_rules::{Invalid, Outcome, ProjectName, RuleId};
use serde_json::{Value, json};

use super::is_saved_as;
use crate::error::{Error, Result};
use crate::events;
use crate::live::Versioned;
use crate::runs::{Go, RunRecord};
use crate::store::{Json, Tx};

const PREFIX: &str = "nightdesk.";
pub(crate) const TASK: &str = "nightdesk.task";
pub(crate) const EDIT_RULE: &str = "nightdesk.edit-rule";

pub(crate) fn is_one(id: &RuleId) -> bool {
    id.starts_with(PREFIX)
}

pub(super) fn check_not_reserved(id: &RuleId) -> Result<(), Invalid> {
    match is_one(id) {
        true => Err(Invalid::new(
            format!("ids that start with `{PREFIX}` are reserved"),
            "choose another",
        )),
        false => Ok(()),
    }
}

/// Whether its tasks are a person's own, which no guardrail holds.
pub(crate) fn is_the_persons(id: &RuleId) -> bool {
    [TASK, EDIT_RULE].contains(&&**id)
}

pub(crate) fn starting_a_task(tx: &Tx<'_>, id: &str) -> Result<Versioned> {
    let document = json!({
        "id": id, "name": "Started by you", "project": "auto", "trigger": {"type": "custom.task"},
        "actions": [{"type": "task.create", "title": "${title}", "prompt": "${prompt}"}],
    });
    version_of(tx, &document)
}

/// The newest version of a built-in rule, which this makes `document` if it is not.
fn version_of(tx: &Tx<'_>, document: &Value) -> Result<Versioned> {
    let id: RuleId = document["id"].as_str().unwrap_or_default().parse()?;
    let mut version =
        tx.db.count("SELECT max(version) FROM rule_versions WHERE rule = ?", &[&id])?;
    if !is_saved_as(tx.db, &id, version, document)? {
        version += 1;
        tx.db.run(
            "INSERT INTO rule_versions (rule, version, document, author, created) VALUES (?, ?, ?, ?, ?)",
            &[&id, &version, &Json(document), &Author::Person, &tx.now],
        )?;
    }
    tx.live.version(tx.db, &id, version)
}

/// No limit holds back a person's own word. They are there to be told, so a failure at once is an
/// error, which undoes it all.
pub(crate) fn start_by_hand(
    tx: &mut Tx<'_>,
    version: Versioned,
    data: &Value,
    project: Option<ProjectName>,
) -> Result<RunRecord> {
    let event = events::store_by_hand(tx, &version.rule, data.into())?;
    let mut run = RunRecord::create(tx, version, Arc::new(event), None)?;
    if let Some(project) = project {
        run.place_in(project);
    }
    run.progress.go = Some(Go::default());
    run.start(tx)?;
    match run.why.as_ref().filter(|_| run.outcome == Outcome::Failed) {
        Some(why) => Err(Error::conflict("it could not start", &why.message)),
        None => Ok(run),
    }
}

impl Tx<'_> {
    /// Has a built-in rule be on as `document`. Gives its version.
    pub fn keep_built_in(&mut self, document: &Value) -> Result<u32> {
        let wanted = version_of(self, document)?;
        let (id, version) = (wanted.rule.id.clone(), wanted.version);
        if self.live.rules.get(&id).is_none_or(|on| on.version != version) {
            self.set_rule(&id, Some(wanted))?;
        }
        Ok(version)
    }

    pub fn switch_off_built_in(&mut self, id: &RuleId) -> Result<()> {
        match self.live.rules.contains_key(id) {
            true => self.set_rule(id, None),
            false => crate::holds::cancel_all(self, id),
        }
    }

    /// Runs a built-in rule on a person's word.
    pub fn run_by_hand(&mut self, document: &Value, data: &Value) -> Result<RunId> {
        let version = version_of(self, document)?;
        start_by_hand(self, version, data, None).map(|run| run.id)
    }

    /// Puts a run of a built-in rule before the gate.
    pub fn run_unasked(&mut self, document: &Value, data: &Value) -> Result<()> {
        let version = version_of(self, document)?;
        let event = events::made_for(&version.rule, events::OWN_SOURCE, data.into(), self.now);
        let event = Arc::new(events::store_new(self, event)?);
        let mut run = RunRecord::create(self, version, event, None)?;
        crate::admission::judge(self, &mut run, Occasion::Arrived)
    }
}
