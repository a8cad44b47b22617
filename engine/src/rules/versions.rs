//! A rule's earlier versions, which outlive its removal.

use nightdesk_mobile_schema::{Page, Paging, Restore, RuleVersion, SavedRule};
use nightdesk_rules::{RuleId, changes};

use super::{Written, document};
use crate::callers::Caller;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::store::{Json, Listing};

const SELECT: &str = "SELECT version, document, author, created,
                             version IN (SELECT version FROM rule_spans WHERE rule = own.rule) AS was_on
                      FROM rule_versions AS own";

impl Engine {
    pub async fn rule_versions(&self, id: RuleId, paging: Paging) -> Result<Page<RuleVersion>> {
        self.read(move |db| {
            if !db.exists("SELECT 1 FROM rules WHERE id = ?", &[&id])? {
                return Err(Error::not_found("rule", id));
            }
            Listing::new(SELECT, "version").with("rule = ?", &id).page(db, &paging, |row| {
                let (version, Json(rule)): (u32, _) = (row.get("version")?, row.get("document")?);
                let before = (version > 1).then(|| document(db, &id, version - 1)).transpose()?;
                Ok(RuleVersion {
                    version,
                    changes: before.map(|before| changes(&before, &rule)).unwrap_or_default(),
                    rule,
                    author: row.get("author")?,
                    created: row.get("created")?,
                    was_on: row.get("was_on")?,
                })
            })
        })
        .await
    }

    /// Saves an earlier version as the newest, as the person's own change.
    pub async fn restore_rule(
        &self,
        id: RuleId,
        Restore { version }: Restore,
    ) -> Result<SavedRule> {
        let document = self.read(move |db| document(db, &id, version)).await?;
        self.save_rule(Written { document, ..Written::default() }, &Caller::Person).await
    }
}
