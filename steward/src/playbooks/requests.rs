//! What a person asks of playbooks, beside running a rule.

use nightdesk_engine::extension::{Result, check_text};
use nightdesk_engine::{Caller, Engine, Error, Written};
use nightdesk_mobile_schema::{
    AskForBetter, AskedForBetter, Feedback, ItemId, Page, QuickRun, Report, ReportId, Run,
    SaveAsRule, SavedRule, TemplateChoice,
};
use nightdesk_rules::{PlaybookTemplate, Template, limits, playbook_templates};
use serde_json::json;

use super::{QUICK, Running, Sitting, playbook_at, reports};
use crate::advice::{self, document::one_line};

const NOTE_CHARS: usize = 2000;

pub fn templates(
    engine: &Engine,
    TemplateChoice { project }: TemplateChoice,
) -> Result<Page<PlaybookTemplate>> {
    let project = match (project, engine.live().config.project_names().next()) {
        (Some(named), _) => engine.known_project(&named)?,
        (None, Some(first)) => first.clone(),
        (None, None) => "auto".parse()?,
    };
    Ok(Page { items: playbook_templates(&project).map_err(Error::InvalidRule)?, next: None })
}

/// Its report appears once its signals are fetched.
pub async fn run_once(
    engine: &Engine,
    QuickRun { instructions, projects, signals, runner }: QuickRun,
) -> Result<Run> {
    check_text("instructions", &instructions, limits::TEXT_CHARS)?;
    let data = json!({"title": one_line(&instructions, 80), "instructions": instructions});
    let step = json!({"type": "playbook", "instructions": "${instructions}", "projects": projects, "signals": signals});
    let run = engine.write(move |tx| {
        let runner = advice::choose_runner(tx, runner)?;
        let rule = json!({"id": QUICK, "name": "Quick run", "trigger": {"type": "custom.quick"}, "runner": runner, "actions": [step]});
        advice::run_on_request(tx, &Running, rule, &data)
    });
    engine.run(run.await?).await
}

/// The new rule is off, and has no schedule.
pub async fn save_as_rule(
    engine: &Engine,
    report: ReportId,
    SaveAsRule { id, name }: SaveAsRule,
) -> Result<SavedRule> {
    let named = id.clone();
    let document = engine.write(move |tx| {
        let step = Sitting::behind(tx.db, report)?.step;
        let run = tx.run(step.run)?;
        if &*run.rule.id != QUICK {
            return Err(Error::conflict(format!("report {report} comes from the rule `{}`", run.rule.id), "edit that one"));
        }
        if tx.db.has_rule(&named)? {
            return Err(Error::conflict(format!("there is a rule `{named}`"), "choose another id"));
        }
        let (playbook, data) = (playbook_at(&run, step.position)?, &run.event.data);
        let instructions = Template::escape(data["instructions"].as_str().unwrap_or_default());
        Ok(json!({
            "id": named, "name": name.map_or(data["title"].clone(), Into::into), "trigger": {"type": "manual"}, "runner": run.rule.runner,
            "actions": [{"type": "playbook", "instructions": instructions, "projects": playbook.projects, "signals": playbook.signals}],
        }))
    });
    engine
        .save_rule(
            Written { document: document.await?, id: Some(id), project: None },
            &Caller::Person,
        )
        .await
}

/// Hands the note to the conversation that made the report.
pub async fn give_feedback(
    engine: &Engine,
    id: ReportId,
    Feedback { note, may_remove }: Feedback,
) -> Result<Report> {
    check_text("note", &note, NOTE_CHARS)?;
    engine.write(move |tx| {
        let report = reports::view(tx.db, id)?;
        if !report.takes_feedback {
            return Err(Error::conflict(format!("report {id} is being written, was cancelled, or its conversation is closed"), "wait, or run the playbook again"));
        }
        let leave = match may_remove {
            true => "For this turn you may withdraw and supersede proposals.",
            false => "You may add proposals, and remove none.",
        };
        let text = format!(
            "The person has read your report, and says:\n\n{note}\n\nCheck again what you claimed, and hand in the whole \
             report corrected, with `report`. If this is a wish that will last, save it as a `feedback` memory. {leave}"
        );
        let prompt = tx.ask_adviser(report.task, None, text)?;
        let insert = "INSERT INTO feedback (report, prompt, note, may_remove, time) VALUES (?, ?, ?, ?, ?)";
        tx.db.run(insert, &[&id, &prompt, &note, &may_remove, &tx.now])?;
        reports::view(tx.db, id)
    }).await
}

/// Keeps the note with the proposal, and runs the step that made it again if that can run now.
pub async fn ask_for_better(
    engine: &Engine,
    id: ItemId,
    AskForBetter { note }: AskForBetter,
) -> Result<AskedForBetter> {
    check_text("note", &note, NOTE_CHARS)?;
    engine
        .write(move |tx| {
            let item = tx.db.item(id)?;
            if let Some(how) = item.resolution {
                return Err(Error::AlreadyAnswered(format!(
                    "item {id} is no longer open: it is {how}"
                )));
            }
            let report = item.report.filter(|_| item.proposal.is_some());
            let report = report.ok_or_else(|| {
                Error::conflict(
                    format!("no playbook proposed item {id}"),
                    "accept it with a note, or dismiss it with a reason",
                )
            })?;
            tx.amend_proposal(id, |facts| facts.note = Some(note))?;
            let step = Sitting::behind(tx.db, report)?.step;
            let run = tx.run(step.run)?;
            let message = match tx.why_busy(&run.rule.id)? {
                Some(why) => format!("its next run will read your note, since {why}"),
                None => match run.repeat_step(tx, step.position)? {
                    Some(again) => format!("run {again} reads your note now"),
                    None => "its next run will read your note, since its steps have changed".into(),
                },
            };
            Ok(AskedForBetter { item: tx.db.item(id)?, message })
        })
        .await
}
