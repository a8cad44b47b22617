//! Tasks that a person starts. Each is the run of a built-in rule, so it has a history like any other.

use nightdesk_mobile_schema::{EditRule, NewTask, Task, TaskId};
use nightdesk_rules::{Invalid, ProjectName, RuleId, limits};
use serde_json::json;

use super::read::view;
use crate::engine::Engine;
use crate::error::{Error, Result, check_length, check_text};
use crate::rules::built_in::{self, EDIT_RULE, TASK};
use crate::store::{Db, Tx};

impl Engine {
    pub async fn start_task(&self, NewTask { project, prompt, title }: NewTask) -> Result<Task> {
        check_length("title", title.as_deref(), limits::NAME_CHARS)?;
        self.write(move |tx| {
            let task = start(tx, TASK, project, &title.unwrap_or_default(), &prompt)?;
            view(tx.db, task)
        })
        .await
    }

    /// Has an agent rewrite a rule. What it saves needs approval, like any agent's version.
    pub async fn edit_rule(
        &self,
        id: RuleId,
        EditRule { wish, project }: EditRule,
    ) -> Result<Task> {
        check_text("wish", &wish, limits::TEXT_CHARS)?;
        self.write(move |tx| {
            let rule = crate::rules::editable(tx, &id)?;
            let first = || tx.live.config.projects.keys().next().cloned();
            let project = project.or(rule.known_project().cloned()).or_else(first).ok_or_else(|| {
                Invalid::new("an agent needs a project to work in", "add one with `nightdesk project add PATH`")
            })?;
            let prompt = format!(
                "Change my Nightdesk rule `{id}` with the nightdesk tools, and change no file. Read it with \
                 get_automation, try the new version with test_automation, also with since = \"7d\", and save \
                 it under the same id with set_automation. Then tell me in a few lines what differs.\n\n\
                 What I want: {wish}"
            );
            let task = start(tx, EDIT_RULE, project, &format!("Edit the rule {id}"), &prompt)?;
            view(tx.db, task)
        })
        .await
    }
}

/// Like accepting a run, this is the person's own word, so no limit holds it back.
pub(crate) fn start(
    tx: &mut Tx<'_>,
    rule: &str,
    project: ProjectName,
    title: &str,
    prompt: &str,
) -> Result<TaskId> {
    check_text("prompt", prompt, limits::TEXT_CHARS)?;
    tx.live.config.project(&project)?;
    let version = built_in::starting_a_task(tx, rule)?;
    let title = if title.trim().is_empty() { prompt } else { title };
    let data = json!({"title": title.trim().lines().next(), "prompt": prompt});
    let mut run = built_in::start_by_hand(tx, version, &data, Some(project))?;
    let task = run.record(0).and_then(|step| step.task);
    task.ok_or_else(|| {
        Error::conflict("no task could start", run.why.map(|why| why.message).unwrap_or_default())
    })
}

/// Whether it edits a rule for the person, and has had no word from any other rule.
pub(super) fn only_edits_a_rule(db: Db<'_>, task: TaskId) -> Result<bool> {
    let rules = "SELECT DISTINCT rule FROM prompts WHERE task = ? AND rule NOT NULL";
    Ok(db.cells::<String>(rules, &[&task])? == [EDIT_RULE])
}
