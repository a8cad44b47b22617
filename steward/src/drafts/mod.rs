//! A rule from a sentence, or a playbook rewritten. Only a person saves what comes of it.

mod tame;

use nightdesk_engine::extension::{
    AdviserTurn, Begun, Db, Executor, Json, NewAdviser, Remit, Result, RunRecord, StepEnd, StepRef,
    Tx, check_text,
};
use nightdesk_engine::{Caller, Engine, Error};
use nightdesk_mobile_schema::{Draft, DraftId, NewDraft, Purpose};
use nightdesk_rules::{Duration, Invalid, Reason, RuleId, Template, Why, check_rule, limits};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::tame::tame;
use crate::advice::document::{Document, Exposure, one_line};
use crate::advice::{self, Call, Session, Tool};

pub(crate) const RULE: &str = "nightdesk.draft";

const DESCRIBE: &str = "Write one Nightdesk rule that does what the person wishes, and hand it in with \
    `submit_rule`. Where the wish takes judgement, like finding, ranking or summarising, use a `playbook` \
    step, whose instructions must stand alone, with the signals and projects that it needs. Otherwise use \
    fixed steps. Write the narrowest rule that does the job. If the answer names problems, mend them and \
    hand it in again. The person reads the rule before anything is saved.";
const REWRITE: &str = "Rewrite a playbook's instructions so that they follow the person's wish, and hand in \
    all of them with `submit_instructions`. Keep the rest as it is, with every `${variable}`. Do not carry \
    the instructions out.";

pub async fn start(
    engine: &Engine,
    NewDraft { wish, instructions, runner }: NewDraft,
) -> Result<Draft> {
    check_text("wish", &wish, 10_000)?;
    let mut document = Document::new(if instructions.is_some() { REWRITE } else { DESCRIBE });
    document.orders("The wish", &wish, usize::MAX);
    match &instructions {
        Some(text) => {
            check_text("instructions", text, limits::TEXT_CHARS)?;
            document.data("The instructions", text, usize::MAX);
        }
        None => document.orders(
            "The rule language",
            &engine.rule_guide(&Caller::Person, None).to_string(),
            usize::MAX,
        ),
    }
    let data = json!({"title": one_line(&wish, 100), "prompt": document.into_text(), "rewrites": instructions.is_some()});
    engine
        .write(move |tx| {
            let rule = json!({
                "id": RULE, "name": "A draft", "trigger": {"type": "manual"}, "notify": "never",
                "runner": advice::choose_runner(tx, runner)?, "actions": [{"type": "playbook"}],
            });
            let run = tx.run_by_hand(&rule, &data)?;
            view(
                tx.db,
                tx.db
                    .cell("SELECT id FROM drafts WHERE run = ?", &[&run])?
                    .ok_or_else(|| Error::not_found("draft of run", run))?,
            )
        })
        .await
}

pub async fn draft(engine: &Engine, id: DraftId) -> Result<Draft> {
    engine.read(move |db| view(db, id)).await
}

fn view(db: Db<'_>, id: DraftId) -> Result<Draft> {
    let draft = db.row("SELECT * FROM drafts WHERE id = ?", &[&id], |row| {
        Ok(Draft {
            id,
            state: row.get("state")?,
            run: row.get("run")?,
            rule: row.get::<Option<Json<_>>>("rule")?.map(|Json(rule)| rule),
            instructions: row.get("instructions")?,
            notes: row.get::<Json<_>>("notes")?.0,
            message: advice::why_waiting(db, row.get("task")?)?.or(row.get("message")?),
        })
    });
    draft?.ok_or_else(|| Error::not_found("draft", id))
}

pub(crate) struct Drafting;

impl Executor for Drafting {
    fn begin(&self, tx: &mut Tx<'_>, run: &mut RunRecord, position: u32) -> Result<Begun> {
        let said = |key: &str| run.event.data[key].as_str().unwrap_or_default().to_owned();
        let adviser = NewAdviser {
            purpose: Purpose::Draft,
            title: format!("Draft: {}", said("title")),
            prompt: said("prompt"),
            runner: run.rule.runner().into(),
            model: None,
            effort: None,
            remit: Remit { projects: Vec::new(), time_limit: Duration::minutes(5), most_turns: 10 },
        };
        let task = match advice::start(tx, run, position, adviser, Exposure::default())? {
            Ok(task) => task,
            Err(why) => return Ok(why.into()),
        };
        let begin = "INSERT INTO drafts (run, task, state) VALUES (?, ?, 'working')
                     ON CONFLICT (run) DO UPDATE SET task = ?2, state = 'working', message = NULL";
        tx.db.run(begin, &[&run.id, &task]).map(|_| advice::waiting())
    }

    fn cancelled(&self, tx: &mut Tx<'_>, step: StepRef, why: &Why) -> Result<()> {
        tx.db
            .run(
                "UPDATE drafts SET state = 'cancelled', message = ? WHERE run = ?",
                &[&why.message, &step.run],
            )
            .map(drop)
    }
}

pub(crate) fn advised(tx: &mut Tx<'_>, turn: AdviserTurn, said: Result<String, Why>) -> Result<()> {
    let Some(step) = turn.step else { return Ok(()) };
    let handed_in = "SELECT id FROM drafts WHERE run = ? AND coalesce(rule, instructions) NOT NULL";
    let outcome = match (tx.db.cell::<DraftId>(handed_in, &[&step.run])?, said) {
        (Some(id), _) => Ok(format!("draft {id} is ready")),
        (None, Ok(said)) => Err(Why::new(
            Reason::Unfinished,
            format!("the model handed in no draft, and said: {}", one_line(&said, 500)),
        )),
        (None, Err(why)) => Err(why),
    };
    let message = outcome.as_ref().err().map(|why| &why.message);
    tx.db.run(
        "UPDATE drafts SET state = ?, message = ? WHERE run = ?",
        &[&advice::progress_of(&outcome), &message, &step.run],
    )?;
    tx.close_adviser(turn.task, "its draft has ended")?;
    tx.end_step(step, outcome.map_or_else(StepEnd::from, StepEnd::saying)).map(drop)
}

pub(crate) fn tools() -> Vec<Tool> {
    vec![Tool::of::<SubmitRule>(), Tool::of::<SubmitInstructions>()]
}

fn check_is_asked_for(run: &RunRecord, rewrite: bool) -> Result<(), Invalid> {
    match run.event.data["rewrites"] == rewrite {
        true => Ok(()),
        false => Err(Invalid::new("that is not what you were asked for", "use the other tool")),
    }
}

/// Hands in the rewritten instructions.
#[derive(Deserialize, JsonSchema)]
struct SubmitInstructions {
    #[schemars(length(min = 1, max = limits::TEXT_CHARS))]
    instructions: String,
}

impl Call for SubmitInstructions {
    const NAME: &str = "submit_instructions";

    async fn call(self, session: Session) -> Result<String> {
        self.instructions.parse::<Template>()?;
        session
            .write(move |tx, run| {
                check_is_asked_for(run, true)?;
                tx.db.run(
                    "UPDATE drafts SET instructions = ? WHERE run = ?",
                    &[&self.instructions, &run.id],
                )?;
                Ok("The person will read them. You are done.".into())
            })
            .await
    }
}

/// Hands in the rule, which is checked at once.
#[derive(Deserialize, JsonSchema)]
struct SubmitRule {
    /// A whole rule: id, name, trigger, actions, and what else it needs.
    rule: Map<String, Value>,
}

impl Call for SubmitRule {
    const NAME: &str = "submit_rule";

    async fn call(self, session: Session) -> Result<String> {
        session
            .write(move |tx, run| {
                check_is_asked_for(run, false)?;
                let mut rule = self.rule;
                let notes =
                    tame(&mut rule, &Vec::from_iter(tx.live.config.project_names().cloned()));
                if let Some(id) = rule.get("id").and_then(Value::as_str) {
                    rule.insert("id".into(), free_id(tx.db, id)?.to_string().into());
                }
                let checked = check_rule(rule.into()).map_err(Error::InvalidRule)?;
                tx.db.run(
                    "UPDATE drafts SET rule = ?, notes = ? WHERE run = ?",
                    &[&Json(checked.document), &Json(&notes), &run.id],
                )?;
                Ok(["The person will read it.".to_owned()]
                    .into_iter()
                    .chain(notes)
                    .collect::<Vec<_>>()
                    .join(" "))
            })
            .await
    }
}

/// So that saving the draft replaces no rule.
fn free_id(db: Db<'_>, wanted: &str) -> Result<RuleId> {
    let wanted = wanted.replace("nightdesk.", "");
    let (mut id, mut number): (RuleId, _) = (wanted.parse()?, 1);
    while db.has_rule(&id)? {
        number += 1;
        id = format!("{wanted}-{number}").parse()?;
    }
    Ok(id)
}
