//! A rule's earlier versions, which outlive its removal.

use nightdesk_mobile_schema::{Author, Page, Paging, Restore, RuleVersion, SavedRule};
use nightdesk_rules::{RuleId, changes, check_rule};

use super::document;
use super::save::{Editor, save};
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
                return Err(super::not_saved(&id));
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

    /// Saves an earlier version as the newest, as the person's own change, unless it is one that
    /// they never approved.
    pub async fn restore_rule(
        &self,
        id: RuleId,
        Restore { version }: Restore,
    ) -> Result<SavedRule> {
        let rule = id.clone();
        let unapproved = "SELECT author FROM rule_versions
                          WHERE rule = ?1 AND version = ?2 AND author != 'person'
                            AND version NOT IN (SELECT version FROM rule_spans WHERE rule = ?1)";
        self.write(move |tx| {
            let checked =
                check_rule(document(tx.db, &rule, version)?).map_err(Error::InvalidRule)?;
            let author = tx.db.cell(unapproved, &[&rule, &version])?.unwrap_or(Author::Person);
            let trusted = author == Author::Person;
            save(tx, checked, &Editor { author, trusted, task: None, file: None })
        })
        .await?;
        self.rule(id).await
    }
}
