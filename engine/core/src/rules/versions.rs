//! A rule's versions, which outlive its removal.

use nightdesk_mobile_schema::{Page, Paging, RuleVersion};
use nightdesk_rules::{RuleId, changes};

use super::not_saved;
use crate::context::rule_document;
use crate::error::{Error, Record, Result};
use crate::sql::{Db, Listing};

const SELECT: &str = "SELECT version, document, author, created,
                             version IN (SELECT version FROM rule_spans WHERE rule = own.rule) AS was_on
                      FROM rule_versions AS own";

pub fn versions(db: Db<'_>, id: &RuleId, paging: &Paging) -> Result<Page<RuleVersion>> {
    if !db.exists("SELECT 1 FROM rules WHERE id = ?", &[id])? {
        return Err(not_saved(id));
    }
    Listing::new(SELECT, "version").with("rule = ?", id).page(db, paging, |row| {
        let version: u32 = row.get("version")?;
        let rule =
            row.json("document").map_err(|error| error.in_record(Record::Rule(id.clone())))?;
        let changes = match rule_document(db, id, version.saturating_sub(1)) {
            Ok(previous) => changes(&previous, &rule),
            Err(Error::NotFound(_) | Error::BadRecord { .. }) => Vec::new(),
            Err(error) => return Err(error),
        };
        Ok(RuleVersion {
            version,
            changes,
            rule,
            author: row.get("author")?,
            created: row.get("created")?,
            was_on: row.get("was_on")?,
        })
    })
}
