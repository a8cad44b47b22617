//! A rule's switch. Only a person turns it on.

use nightdesk_mobile_schema::{Disable, Enable, Resolution, SavedRule};
use nightdesk_rules::RuleId;

use super::obstacles::check_runnable;
use super::{approval, head};
use crate::engine::Engine;
use crate::error::{Error, Result, checked_remark};
use crate::live::Versioned;
use crate::store::Tx;

const REASON_CHARS: usize = 500;

impl Engine {
    pub fn is_on(&self, id: &RuleId) -> bool {
        self.live().rules.contains_key(id)
    }

    pub async fn enable_rule(&self, id: RuleId, request: Enable) -> Result<SavedRule> {
        let rule = id.clone();
        self.write(move |tx| enable(tx, &rule, request.version)).await?;
        self.rule(id).await
    }

    pub async fn disable_rule(&self, id: RuleId, Disable { reason }: Disable) -> Result<SavedRule> {
        let (rule, reason) = (id.clone(), checked_remark("reason", reason, REASON_CHARS)?);
        self.write(move |tx| disable(tx, &rule, reason.as_deref())).await?;
        self.rule(id).await
    }
}

/// Refuses if the person has `seen` another version than the newest.
pub(crate) fn enable(tx: &mut Tx<'_>, id: &RuleId, seen: Option<u32>) -> Result<()> {
    let head = head(tx.db, id)?;
    match seen {
        Some(seen) if seen != head.version => {
            Err(Error::VersionChanged { seen, current: head.version })
        }
        _ if head.enabled => Ok(()),
        _ => {
            tx.db.run("UPDATE rules SET off_reason = NULL WHERE id = ?", &[id])?;
            approval::settle(tx, id, Resolution::Accepted, "it was switched on")?;
            switch_on(tx, tx.live.version(tx.db, id, head.version)?)
        }
    }
}

pub(super) fn switch_on(tx: &mut Tx<'_>, version: Versioned) -> Result<()> {
    check_runnable(&version.rule, &tx.live)?;
    tx.set_rule(&version.rule.id.clone(), Some(version))
}

pub(crate) fn disable(tx: &mut Tx<'_>, id: &RuleId, reason: Option<&str>) -> Result<()> {
    if head(tx.db, id)?.enabled {
        tx.set_rule(id, None)?;
    }
    let explain = "UPDATE rules SET off_reason = coalesce(?, off_reason) WHERE id = ?";
    tx.db.run(explain, &[&reason, id]).map(drop)
}
