//! The tools with which a model submits a draft.

use nightdesk_core::runs::RunRecord;
use nightdesk_core::{Db, Error, Json, Result, Tx, rules};
use nightdesk_rules::{InvalidValue, RuleId, Template, check_rule, limits};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::sanitize::sanitize_rule;
use crate::advice::{Tool, ToolCall, ToolContext};

pub(crate) fn tools() -> Vec<Tool> {
    vec![Tool::of::<SubmitRule>(), Tool::of::<SubmitInstructions>()]
}

/// Refuses a rule when a rewrite was requested, and the reverse.
fn check_kind(run: &RunRecord, is_rewrite: bool) -> Result<(), InvalidValue> {
    if run.event.data["rewrites"] != is_rewrite {
        return Err(InvalidValue::new("that is not what you were asked for", "use the other tool"));
    }
    Ok(())
}

/// Submits the rewritten instructions.
#[derive(Deserialize, JsonSchema)]
struct SubmitInstructions {
    #[schemars(length(min = 1, max = limits::MAX_TEXT_CHARS))]
    instructions: String,
}

impl ToolCall for SubmitInstructions {
    const NAME: &str = "submit_instructions";

    async fn call(self, context: ToolContext) -> Result<String> {
        self.instructions.parse::<Template>()?;
        context
            .write(move |tx, run| {
                check_kind(run, true)?;
                let update = "UPDATE drafts SET instructions = ? WHERE run = ?";
                tx.db.execute(update, &[&self.instructions, &run.id])?;
                Ok("The user will read them. You are done.".into())
            })
            .await
    }
}

/// Submits the rule, which is checked at once.
#[derive(Deserialize, JsonSchema)]
struct SubmitRule {
    /// A whole rule: id, name, trigger, actions, and anything else that it needs.
    rule: Map<String, Value>,
}

impl ToolCall for SubmitRule {
    const NAME: &str = "submit_rule";

    async fn call(self, context: ToolContext) -> Result<String> {
        context.write(move |tx, run| self.submit(tx, run)).await
    }
}

impl SubmitRule {
    fn submit(self, tx: &Tx<'_>, run: &RunRecord) -> Result<String> {
        check_kind(run, false)?;
        let mut rule = self.rule;
        let projects = Vec::from_iter(tx.live.config.projects.keys().cloned());
        let mut notes = sanitize_rule(&mut rule, &projects);
        if let Some(id) = rule.get("id").and_then(Value::as_str) {
            rule.insert("id".into(), unused_id(tx.db, id)?.to_string().into());
        }
        let checked = check_rule(rule.into()).map_err(Error::InvalidRule)?;
        let update = "UPDATE drafts SET rule = ?, notes = ? WHERE run = ?";
        tx.db.execute(update, &[&Json(checked.document), &Json(&notes), &run.id])?;
        notes.insert(0, "The user will read it.".into());
        Ok(notes.join(" "))
    }
}

/// Adds a number to `wanted` if it is taken, so that saving the draft replaces no rule.
fn unused_id(db: Db<'_>, wanted: &str) -> Result<RuleId> {
    let wanted = wanted.replace("nightdesk.", "");
    let mut id: RuleId = wanted.parse()?;
    let mut number = 1;
    while rules::find(db, &id)?.is_some() {
        number += 1;
        id = format!("{wanted}-{number}").parse()?;
    }
    Ok(id)
}
