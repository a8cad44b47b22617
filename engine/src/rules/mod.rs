//! Saving rules, and switching them. Every change is a new version, and old ones stay.

mod approval;
pub(crate) mod built_in;
mod diagnosis;
mod files;
mod guide;
mod obstacles;
mod read;
mod run_now;
mod save;
mod skipped;
mod starters;
mod switch;
mod versions;

use nightdesk_rules::RuleId;
use serde_json::Value;

pub(crate) use self::files::follow_files;
use self::obstacles::obstacles;
pub use self::save::Written;
pub(crate) use self::save::{editable, is_saved_as};
pub(crate) use self::switch::{disable, enable};
use crate::error::{Error, Result};
use crate::store::{Db, Json};

/// Where a rule stands.
#[derive(Debug, Clone)]
pub(crate) struct Head {
    pub version: u32,
    pub enabled: bool,
    /// The file in the home's `rules/` that holds it.
    pub file: Option<String>,
}

/// `None` for a rule that was never saved, or was removed.
pub(crate) fn find(db: Db<'_>, id: &RuleId) -> Result<Option<Head>> {
    let select = "SELECT version, enabled, file FROM rules WHERE id = ? AND NOT removed";
    db.row(select, &[id], |row| {
        Ok(Head { version: row.get(0)?, enabled: row.get(1)?, file: row.get(2)? })
    })
}

fn head(db: Db<'_>, id: &RuleId) -> Result<Head> {
    find(db, id)?.ok_or_else(|| not_saved(id))
}

/// Runs name the daemon's own rules too, so people do look them up.
fn not_saved(id: &RuleId) -> Error {
    match built_in::is_one(id) {
        true => Error::NotFound(format!(
            "saved rule `{id}`: such ids are the daemon's own, and `nightdesk runs --rule {id}` lists their runs"
        )),
        false => Error::not_found("rule", id),
    }
}

pub(crate) fn document(db: Db<'_>, id: &RuleId, version: u32) -> Result<Value> {
    let select = "SELECT document FROM rule_versions WHERE rule = ? AND version = ?";
    let found: Option<Json<Value>> = db.cell(select, &[id, &version])?;
    Ok(found.ok_or_else(|| Error::NotFound(format!("version {version} of the rule `{id}`")))?.0)
}
