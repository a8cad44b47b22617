//! Rules of the daemon's own. They have versions, so that their runs can be read, and no switch.

use nightdesk_mobile_schema::Author;
use nightdesk_rules::{Invalid, RuleId};
use serde_json::json;

use super::is_saved_as;
use crate::error::Result;
use crate::live::Versioned;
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

pub(crate) fn starting_a_task(tx: &Tx<'_>, id: &str) -> Result<Versioned> {
    let document = json!({
        "id": id, "name": "Started by you", "project": "auto", "trigger": {"type": "custom.task"},
        "actions": [{"type": "task.create", "title": "${title}", "prompt": "${prompt}"}],
    });
    let id: RuleId = id.parse()?;
    let mut version =
        tx.db.count("SELECT max(version) FROM rule_versions WHERE rule = ?", &[&id])?;
    if !is_saved_as(tx.db, &id, version, &document)? {
        version += 1;
        tx.db.run(
            "INSERT INTO rule_versions (rule, version, document, author, created) VALUES (?, ?, ?, ?, ?)",
            &[&id, &version, &Json(document), &Author::Person, &tx.now],
        )?;
    }
    tx.live.version(tx.db, &id, version)
}
