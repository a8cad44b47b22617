//! Writing and removing rules, as a person, an agent or a file.

use std::sync::Arc;

use nightdesk_mobile_schema::{Author, Resolution, SavedRule, TaskId};
use nightdesk_rules::{
    CheckedRule, Problem, ProjectName, Rule, RuleId, check_rule, limits, only_narrows,
};
use serde_json::Value;

use super::switch::{disable, switch_on};
use super::{Head, approval, document, find, head, obstacles};
use crate::callers::Caller;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::live::Versioned;
use crate::store::{Db, Json, Tx};

/// An agent that has lost its way must not fill the Inbox.
const MOST_VERSIONS_PER_TASK: u32 = 20;

/// Who changes a rule.
pub(super) struct Editor {
    pub author: Author,
    /// Whether the change needs nobody's approval.
    pub trusted: bool,
    pub task: Option<TaskId>,
    pub file: Option<String>,
}

impl From<&Caller> for Editor {
    fn from(caller: &Caller) -> Self {
        Self {
            author: caller.author(),
            trusted: *caller == Caller::Person,
            task: caller.task(),
            file: None,
        }
    }
}

/// A rule as it was sent.
#[derive(Debug, Clone, Default)]
pub struct Written {
    pub document: Value,
    /// The id that it was sent under, if that is known apart from the document.
    pub id: Option<RuleId>,
    /// For a document that names no project.
    pub project: Option<ProjectName>,
}

impl Engine {
    /// A new rule is off. A person's change keeps the switch, and an agent's only if the rule can
    /// do no more than before.
    pub async fn save_rule(&self, written: Written, caller: &Caller) -> Result<SavedRule> {
        let checked = self.complete(written, caller).await?;
        let (id, editor) = (checked.rule.id.clone(), Editor::from(caller));
        self.write(move |tx| save(tx, checked, &editor)).await?;
        self.rule(id).await
    }

    /// Its history and its versions stay.
    pub async fn remove_rule(&self, id: RuleId, caller: &Caller) -> Result<()> {
        if caller.task().is_some() {
            return Err(only_proposes());
        }
        let editor = Editor::from(caller);
        self.write(move |tx| remove(tx, &id, &editor)).await
    }

    /// Fills in the id and the project, and checks the rule.
    pub(crate) async fn complete(&self, written: Written, caller: &Caller) -> Result<CheckedRule> {
        let Written { mut document, id, project } = written;
        if let Some((keys, id)) = document.as_object_mut().zip(id.as_ref())
            && !keys.contains_key("id")
        {
            keys.shift_insert(0, "id".into(), id.to_string().into());
        }
        if let Some((its, named)) =
            document["project"].as_str().zip(project.as_deref()).filter(|(its, named)| its != named)
        {
            let message = format!("the rule says `{its}`, but it was sent for `{named}`");
            return Err(Error::InvalidRule(
                Problem::new("project", message, "make them the same").into(),
            ));
        }
        if document.is_object() && document["project"].is_null() {
            let project = match project {
                None if *caller != Caller::Person => {
                    self.implied_project(&document, caller).await?
                }
                named => named,
            };
            document["project"] = project.map(|name| name.to_string()).into();
        }
        let checked = check_rule(document).map_err(Error::InvalidRule)?;
        if let Some(id) = id.filter(|id| *id != checked.rule.id) {
            let message =
                format!("the rule's id is `{}`, but it was sent as `{id}`", checked.rule.id);
            return Err(Error::InvalidRule(
                Problem::new("id", message, "make them the same").into(),
            ));
        }
        caller.check_project(checked.rule.project.as_deref())?;
        Ok(checked)
    }

    /// A rewrite stays in its project, or in none if it needs none. A new rule is in the caller's.
    async fn implied_project(
        &self,
        document: &Value,
        caller: &Caller,
    ) -> Result<Option<ProjectName>> {
        let id = document["id"].as_str().and_then(|id| id.parse::<RuleId>().ok());
        let live = self.live();
        let saved = self.read(move |db| {
            let Some(id) = id else { return Ok(None) };
            find(db, &id)?
                .map(|head| Ok(live.version(db, &id, head.version)?.rule.project.clone()))
                .transpose()
        });
        match saved.await?.filter(|_| caller.task().is_none()) {
            Some(Some(its)) => match self.project_of(caller).await? {
                // More likely a new rule whose id happens to be taken than a rewrite.
                Some(own) if own != its => Err(Error::conflict(
                    format!(
                        "that id belongs to a rule in the project `{its}`, and you are in `{own}`"
                    ),
                    format!(
                        "choose another id, or to rewrite that rule, give it `\"project\": \"{its}\"`"
                    ),
                )),
                _ => Ok(Some(its)),
            },
            Some(None) if check_rule(document.clone()).is_ok() => Ok(None),
            _ => self.project_of(caller).await,
        }
    }
}

pub(super) fn save(tx: &mut Tx<'_>, checked: CheckedRule, editor: &Editor) -> Result<()> {
    let CheckedRule { rule, document: written } = checked;
    let id = &rule.id.clone();
    let head = find(tx.db, id)?;
    check_may_write(tx.db, id, head.as_ref(), editor)?;
    if let Some(head) = &head
        && is_saved_as(tx.db, id, head.version, &written)?
    {
        return tx.db.run("UPDATE rules SET file = ? WHERE id = ?", &[&editor.file, id]).map(drop);
    }

    let version = tx.db.count(
        "INSERT INTO rules (id, version, created, file) VALUES (?, 1, ?, ?3)
         ON CONFLICT (id) DO UPDATE SET version = version + 1, removed = 0, file = ?3
         RETURNING version",
        &[id, &tx.now, &editor.file],
    )?;
    tx.db.run(
        "INSERT INTO rule_versions (rule, version, document, author, task, created) VALUES (?, ?, ?, ?, ?, ?)",
        &[id, &version, &Json(&written), &editor.author, &editor.task, &tx.now],
    )?;
    approval::settle(tx, id, Resolution::Withdrawn, &format!("version {version} took its place"))?;

    approval::forget_removal(tx, id)?;
    let saved = Versioned { rule: Arc::new(rule), version };
    let on = head
        .filter(|head| head.enabled)
        .map(|head| document(tx.db, id, head.version))
        .transpose()?;
    let runnable = || obstacles(&saved.rule, &tx.live).is_empty();
    match on {
        Some(on) if editor.trusted || (only_narrows(&on, &written) && runnable()) => {
            switch_on(tx, saved)
        }
        None if editor.trusted => Ok(()),
        _ => {
            let reason = format!("version {version} waits for your approval");
            disable(tx, id, on.is_some().then_some(&reason))?;
            approval::ask(tx, &saved, &written, editor, on.is_some())
        }
    }
}

pub(super) fn remove(tx: &mut Tx<'_>, id: &RuleId, editor: &Editor) -> Result<()> {
    let head = head(tx.db, id)?;
    check_may_write(tx.db, id, Some(&head), editor)?;
    if editor.trusted {
        crate::inbox::dismiss_all_of(tx, id, "the rule was removed")?;
    } else {
        approval::tell_of_removal(tx, id, &head, editor)?;
    }
    disable(tx, id, None)?;
    // It is shown if the file comes back.
    let reason =
        editor.file.as_ref().filter(|_| head.enabled).map(|_| "its file was gone for a while");
    tx.db
        .run(
            "UPDATE rules SET removed = 1, off_reason = ?, file = NULL WHERE id = ?",
            &[&reason, id],
        )
        .map(drop)
}

fn check_may_write(db: Db<'_>, id: &RuleId, head: Option<&Head>, editor: &Editor) -> Result<()> {
    super::built_in::check_not_reserved(id)?;
    if let Some(task) = editor.task {
        // It may mend its own proposal for as long as nobody else has touched it.
        let anothers = "SELECT 1 FROM rule_versions WHERE rule = ?1 AND task IS NOT ?2
                        UNION ALL SELECT 1 FROM rule_spans WHERE rule = ?1";
        if db.exists(anothers, &[id, &task])? {
            return Err(only_proposes());
        }
        if db.count("SELECT count(*) FROM rule_versions WHERE task = ?", &[&task])?
            >= MOST_VERSIONS_PER_TASK
        {
            let message = format!("a task may write {MOST_VERSIONS_PER_TASK} rules or versions");
            return Err(Error::forbidden(message, "describe the rest in your last message"));
        }
    }
    match head {
        Some(Head { file: Some(file), .. }) if editor.file.is_none() => Err(Error::conflict(
            format!("the rule `{id}` is kept in the file rules/{file} of the daemon's home"),
            "edit or delete that file",
        )),
        None if db.count("SELECT count(*) FROM rules WHERE NOT removed", &[])? as usize
            >= limits::RULES =>
        {
            Err(Error::conflict(
                format!("there are {} rules, which is the limit", limits::RULES),
                "remove some",
            ))
        }
        _ => Ok(()),
    }
}

/// The rule, if an agent could rewrite it.
pub(crate) fn editable(tx: &Tx<'_>, id: &RuleId) -> Result<Arc<Rule>> {
    let head = head(tx.db, id)?;
    check_may_write(tx.db, id, Some(&head), &Editor::from(&Caller::Agent { folder: None }))?;
    Ok(tx.live.version(tx.db, id, head.version)?.rule)
}

fn only_proposes() -> Error {
    let fix = "choose an id that is not taken, or ask for the change in your last message";
    Error::forbidden("a task may propose new rules, and change or remove none", fix)
}

/// Compares text, since the order of conditions matters.
pub(crate) fn is_saved_as(db: Db<'_>, id: &RuleId, version: u32, document: &Value) -> Result<bool> {
    let same = "SELECT 1 FROM rule_versions WHERE rule = ? AND version = ? AND document = ?";
    db.exists(same, &[id, &version, &Json(document)])
}
