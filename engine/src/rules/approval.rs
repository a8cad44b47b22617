//! What the Inbox shows when somebody other than the person writes or removes a rule.

use nightdesk_mobile_schema::{ItemKind, Resolution};
use nightdesk_rules::{RuleId, changes};
use serde_json::Value;

use super::save::Editor;
use super::{Head, document, obstacles};
use crate::error::Result;
use crate::inbox::{self, Alert, Detail, NewItem};
use crate::live::Versioned;
use crate::store::Tx;

fn key(id: &RuleId) -> String {
    format!("rule {id}")
}

fn removal_key(id: &RuleId) -> String {
    format!("removed {id}")
}

impl Editor {
    fn name(&self) -> String {
        match (&self.file, self.task) {
            (Some(file), _) => format!("The file {file}"),
            (_, Some(task)) => format!("Task {task}"),
            _ => "An agent".into(),
        }
    }
}

/// Each version gets an item of its own, so accepting one cannot switch on another.
pub(super) fn ask(
    tx: &mut Tx<'_>,
    saved: &Versioned,
    written: &Value,
    editor: &Editor,
    was_on: bool,
) -> Result<()> {
    let Versioned { rule, version } = saved;
    // Against what the person last stood behind, so that a second rewrite cannot hide the first.
    let base: Option<u32> = tx.db.cell(
        "SELECT version FROM rule_versions AS earlier WHERE rule = ?1 AND version < ?2
         ORDER BY author = 'person' OR version IN (SELECT version FROM rule_spans WHERE rule = ?1) DESC,
                  version DESC",
        &[&rule.id, version],
    )?;
    let mut parts =
        Vec::from_iter(was_on.then(|| "The rule was on, and is off until you accept.".to_owned()));
    if let Some(base) = base {
        let lines = changes(&document(tx.db, &rule.id, base)?, written);
        let lines: String = lines.iter().map(|change| format!("\n  {change}")).collect();
        parts.push(match lines.as_str() {
            "" => format!("It does what version {base} does."),
            _ => format!("Since version {base}:{lines}"),
        });
    }
    parts.push(rule.describe().to_string());
    parts.extend(
        obstacles(rule, &tx.live).iter().map(|problem| format!("It cannot be on yet: {problem}")),
    );

    let verb = if base.is_some() { "rewrote the" } else { "proposes the" };
    let actions = vec![format!("switch on version {version} of the rule `{}`", rule.id)];
    let item = NewItem {
        key: Some(key(&rule.id)),
        body: parts.join("\n\n"),
        detail: Detail { actions, version: Some(*version), ..Detail::default() },
        ..NewItem::of_rule(
            ItemKind::Rule,
            format!("{} {verb} rule {}", editor.name(), rule.title()),
            rule,
        )
    };
    // Whoever edits a file is at their desk, unless their edit has stopped a rule unnoticed.
    item.raise(tx, if editor.file.is_none() || was_on { Alert::Push } else { Alert::Silent })
        .map(drop)
}

/// Resolves the rule's approval item, if it has one.
pub(super) fn settle(tx: &mut Tx<'_>, id: &RuleId, how: Resolution, why: &str) -> Result<bool> {
    inbox::resolve_by_key(tx, &key(id), how, why)
}

/// A rule that a rewrite has just switched off counts as on: it must not vanish unseen either.
pub(super) fn tell_of_removal(
    tx: &mut Tx<'_>,
    id: &RuleId,
    head: &Head,
    editor: &Editor,
) -> Result<()> {
    let awaited_approval = settle(tx, id, Resolution::Withdrawn, "the rule was removed")?;
    let last_on = "SELECT version FROM rule_spans WHERE rule = ? ORDER BY begins DESC";
    let Some(version) = tx.db.cell(last_on, &[id])?.filter(|_| head.enabled || awaited_approval)
    else {
        return Ok(());
    };
    let rule = tx.live.version(tx.db, id, version)?.rule;
    let did = if editor.file.is_some() { "no longer has" } else { "removed" };
    let title = format!("{} {did} the rule {}, which was on", editor.name(), rule.title());
    let body =
        format!("`nightdesk rule restore {id} {version}` brings it back.\n\n{}", rule.describe());
    NewItem { key: Some(removal_key(id)), body, ..NewItem::of_rule(ItemKind::Notice, title, &rule) }
        .raise(tx, Alert::Push)
        .map(drop)
}

pub(super) fn forget_removal(tx: &mut Tx<'_>, id: &RuleId) -> Result<()> {
    inbox::withdraw(tx, &removal_key(id), "the rule is back")
}
