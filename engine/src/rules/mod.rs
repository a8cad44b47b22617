//! Saving rules, and switching them. Every change is a new version, and old ones stay.

mod obstacles;
mod read;
mod run_now;
mod skipped;

use std::sync::Arc;

use nightdesk_mobile_schema::{Author, Disable, Enable, SavedRule};
use nightdesk_rules::{CheckedRule, Problem, Problems, RuleId, Syntax, check_rule, limits};
use serde_json::Value;

use self::obstacles::obstacles;
use crate::engine::Engine;
use crate::error::{Error, Result, check_length};
use crate::live::Versioned;
use crate::store::{Db, Json, Tx};

const REASON_CHARS: usize = 500;

/// Where a rule stands.
#[derive(Debug, Clone, Copy)]
struct Head {
    version: u32,
    enabled: bool,
}

impl Engine {
    /// Saves the JSON text of a rule. A new one is off, and a changed one keeps its switch.
    pub async fn save_rule(&self, id: RuleId, json: &str) -> Result<SavedRule> {
        let mut document =
            Syntax::Json.parse(json).map_err(|problem| Error::InvalidRule(problem.into()))?;
        if let Some(keys) = document.as_object_mut().filter(|keys| !keys.contains_key("id")) {
            keys.shift_insert(0, "id".into(), id.to_string().into());
        }
        let checked = check_rule(document).map_err(Error::InvalidRule)?;
        if checked.rule.id != id {
            let message =
                format!("the rule's id is `{}`, but it was sent as `{id}`", checked.rule.id);
            return Err(Error::InvalidRule(
                Problem::new("id", message, "make them the same").into(),
            ));
        }
        self.write(move |tx| save(tx, checked, Author::Person)).await?;
        self.rule(id).await
    }

    pub async fn enable_rule(&self, id: RuleId, request: Enable) -> Result<SavedRule> {
        let rule = id.clone();
        self.write(move |tx| enable(tx, &rule, request.version)).await?;
        self.rule(id).await
    }

    pub async fn disable_rule(&self, id: RuleId, Disable { reason }: Disable) -> Result<SavedRule> {
        check_length("reason", reason.as_deref(), REASON_CHARS)?;
        let (rule, reason) = (id.clone(), reason.filter(|reason| !reason.trim().is_empty()));
        self.write(move |tx| disable(tx, &rule, reason.as_deref())).await?;
        self.rule(id).await
    }

    /// Its history stays, and its open items are dismissed.
    pub async fn remove_rule(&self, id: RuleId) -> Result<()> {
        self.write(move |tx| {
            disable(tx, &id, None)?;
            tx.db.run("UPDATE rules SET removed = 1, off_reason = NULL WHERE id = ?", &[&id])?;
            crate::inbox::dismiss_all_of(tx, &id, "the rule was removed")
        })
        .await
    }
}

fn save(
    tx: &mut Tx<'_>,
    CheckedRule { rule, document }: CheckedRule,
    author: Author,
) -> Result<()> {
    let id = &rule.id.clone();
    let head = find(tx.db, id)?;
    match head {
        Some(head) if is_saved_as(tx.db, id, head.version, &document)? => return Ok(()),
        None if tx.db.count("SELECT count(*) FROM rules WHERE NOT removed", &[])? as usize
            >= limits::RULES =>
        {
            let message = format!("there are {} rules, which is the limit", limits::RULES);
            return Err(Error::conflict(message, "remove some"));
        }
        _ => {}
    }
    let version: u32 = tx.db.count(
        "INSERT INTO rules (id, version, created) VALUES (?, 1, ?)
         ON CONFLICT (id) DO UPDATE SET version = version + 1, removed = 0 RETURNING version",
        &[id, &tx.now],
    )?;
    tx.db.run(
        "INSERT INTO rule_versions (rule, version, document, author, created) VALUES (?, ?, ?, ?, ?)",
        &[id, &version, &Json(&document), &author, &tx.now],
    )?;
    if head.is_some_and(|head| head.enabled) {
        switch_on(tx, Versioned { rule: Arc::new(rule), version })?;
    }
    Ok(())
}

/// Compares text, since the order of conditions matters.
fn is_saved_as(db: Db<'_>, id: &RuleId, version: u32, document: &Value) -> Result<bool> {
    let same = "SELECT 1 FROM rule_versions WHERE rule = ? AND version = ? AND document = ?";
    db.exists(same, &[id, &version, &Json(document)])
}

fn enable(tx: &mut Tx<'_>, id: &RuleId, seen: Option<u32>) -> Result<()> {
    let Head { version: current, enabled } = head(tx.db, id)?;
    match seen {
        Some(seen) if seen != current => Err(Error::VersionChanged { seen, current }),
        _ if enabled => Ok(()),
        _ => {
            tx.db.run("UPDATE rules SET off_reason = NULL WHERE id = ?", &[id])?;
            switch_on(tx, tx.live.version(tx.db, id, current)?)
        }
    }
}

fn switch_on(tx: &mut Tx<'_>, version: Versioned) -> Result<()> {
    let obstacles = obstacles(&version.rule, &tx.live.config);
    if !obstacles.is_empty() {
        return Err(Error::NotRunnable(Problems(obstacles)));
    }
    tx.set_rule(&version.rule.id.clone(), Some(version))
}

fn disable(tx: &mut Tx<'_>, id: &RuleId, reason: Option<&str>) -> Result<()> {
    if head(tx.db, id)?.enabled {
        tx.set_rule(id, None)?;
    }
    tx.db.run(
        "UPDATE rules SET off_reason = coalesce(?, off_reason) WHERE id = ?",
        &[&reason, id],
    )?;
    Ok(())
}

fn find(db: Db<'_>, id: &RuleId) -> Result<Option<Head>> {
    let select = "SELECT version, enabled FROM rules WHERE id = ? AND NOT removed";
    db.row(select, &[id], |row| Ok(Head { version: row.get(0)?, enabled: row.get(1)? }))
}

fn head(db: Db<'_>, id: &RuleId) -> Result<Head> {
    find(db, id)?.ok_or_else(|| Error::not_found("rule", id))
}

pub(crate) fn document(db: Db<'_>, id: &RuleId, version: u32) -> Result<Value> {
    let select = "SELECT document FROM rule_versions WHERE rule = ? AND version = ?";
    let found: Option<Json<Value>> = db.cell(select, &[id, &version])?;
    Ok(found.ok_or_else(|| Error::NotFound(format!("version {version} of the rule `{id}`")))?.0)
}
