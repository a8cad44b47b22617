//! Review panels: several models on one decision, and code that says whether a person must rule.

mod export;
mod opinion;
mod panel;
mod read;
mod rulings;
mod weighing;

use nightdesk_engine::extension::{
    AdviserTurn, Begun, Executor, NewAdviser, NewItem, Remit, Result, RunRecord, StepEnd, StepRef,
    Tx, check_text,
};
use nightdesk_engine::{Config, Engine, Error};
use nightdesk_mobile_schema::{
    ItemKind, NewReview, Progress, Purpose, Review, ReviewId, ReviewState,
};
use nightdesk_rules::action::Review as Step;
use nightdesk_rules::{Action, Duration, Problem, Reason, Rule, Why, limits, suggest};
use serde_json::json;

pub use self::export::files;
pub use self::read::{list, review};
pub(crate) use self::rulings::answered;
pub use self::rulings::rule;
use crate::advice::document::Exposure;
use crate::advice::{self, Tool};

/// The rule of a review that a person starts.
const RULE: &str = "nightdesk.review";
const TIME_LIMIT: Duration = Duration::minutes(10);
const MOST_TURNS: u32 = 100;

pub(crate) fn tools() -> Vec<Tool> {
    vec![Tool::of::<opinion::Opinion>()]
}

pub async fn start(
    engine: &Engine,
    NewReview { topic, mode, runners, project, timeout }: NewReview,
) -> Result<Review> {
    check_text("topic", &topic, limits::TEXT_CHARS)?;
    let data = json!({"title": read::title_of(&topic), "topic": topic});
    let step = json!({"type": "review", "topic": "${topic}", "mode": mode, "runners": runners, "timeout": timeout});
    let rule = json!({"id": RULE, "name": "Review", "project": project, "trigger": {"type": "custom.review"}, "actions": [step]});
    let started = engine.write(move |tx| {
        project.iter().try_for_each(|name| tx.live.config.check_project(name))?;
        let run = advice::run_on_request(tx, &Reviewing, rule, &data)?;
        let id = tx.db.cell("SELECT id FROM reviews WHERE run = ?", &[&run])?;
        read::view(tx.db, id.ok_or_else(|| Error::not_found("review of run", run))?)
    });
    started.await
}

pub(crate) struct Reviewing;

impl Executor for Reviewing {
    fn obstacle(&self, action: &Action, _: &Rule, config: &Config) -> Option<Problem> {
        let Action::Review(Step { runners, .. }) = action else { return None };
        let known = config.runner_names().chain(["auto", "all"]);
        let unknown = runners.iter().find(|name| known.clone().all(|one| one != *name))?;
        Some(Problem::new(
            "runners",
            format!("there is no runner `{unknown}`"),
            suggest(unknown, known),
        ))
    }

    fn begin(&self, tx: &mut Tx<'_>, run: &mut RunRecord, position: u32) -> Result<Begun> {
        let Some(Action::Review(step)) = run.action(position).cloned() else {
            return Ok(Begun::PassedOver("it is no review".into()));
        };
        let (topic, mode) = (run.render(&step.topic), step.mode.unwrap_or_default());
        if let Err(invalid) = check_text("topic", &topic, limits::TEXT_CHARS) {
            return Ok(Why::new(
                Reason::BadValue,
                format!("with its variables filled in, {}", invalid.message),
            )
            .into());
        }
        let insert = "INSERT INTO reviews (run, step, state, topic, mode, created) VALUES (?, ?, 'reviewing', ?, ?, ?)";
        let id: ReviewId = tx.db.insert(insert, &[&run.id, &position, &topic, &mode, &tx.now])?;
        let projects = Vec::from_iter(run.rule.known_project().cloned());
        let folder = projects
            .first()
            .and_then(|name| tx.live.config.path_of(name))
            .map(|path| path.display().to_string());
        let (mut has_begun, mut failure) = (false, None);
        for seat in panel::seats(mode, &panel::runners(tx, &run.rule, &step.runners)?) {
            // A model's name means nothing to another runner.
            let own = |setting: &Option<String>| {
                setting.clone().filter(|_| seat.runner == run.rule.runner())
            };
            let adviser = NewAdviser {
                purpose: Purpose::Review,
                title: format!("Review {id}: {}", seat.name),
                prompt: panel::first_prompt(&seat, &topic, folder.as_deref()),
                runner: seat.runner.clone(),
                model: own(&run.rule.model),
                effort: own(&run.rule.effort),
                remit: Remit {
                    projects: projects.clone(),
                    time_limit: step.timeout.unwrap_or(TIME_LIMIT),
                    most_turns: MOST_TURNS,
                },
            };
            let started = advice::start(tx, run, position, adviser, Exposure::default())?;
            let (state, message) = started.as_ref().map_or_else(
                |why| (Progress::Failed, Some(&why.message)),
                |_| (Progress::Working, None),
            );
            tx.db.run(
                "INSERT INTO reviewers (review, round, name, role, runner, state, task, message) VALUES (?, 1, ?, ?, ?, ?, ?, ?)",
                &[&id, &seat.name, &seat.role, &seat.runner, &state, &started.as_ref().ok(), &message],
            )?;
            (has_begun, failure) = (has_begun || started.is_ok(), failure.or(started.err()));
        }
        match failure.filter(|_| !has_begun) {
            Some(why) => {
                close(tx, id, ReviewState::Failed, Some(&why.message)).map(|()| why.into())
            }
            None => Ok(advice::waiting()),
        }
    }

    fn cancelled(&self, tx: &mut Tx<'_>, step: StepRef, why: &Why) -> Result<()> {
        let open = "SELECT id FROM reviews WHERE run = ? AND state IN ('reviewing', 'waiting')";
        tx.db
            .cells(open, &[&step.run])?
            .into_iter()
            .try_for_each(|id| close(tx, id, ReviewState::Cancelled, Some(&why.message)))
    }
}

/// One reviewer's failure is recorded, and the rest go on.
pub(crate) fn advised(tx: &mut Tx<'_>, turn: AdviserTurn, said: Result<String, Why>) -> Result<()> {
    let at_work =
        "SELECT id, review, opinion NOT NULL FROM reviewers WHERE task = ? AND state = 'working'";
    let seat = tx.db.row(at_work, &[&turn.task], |row| {
        Ok((row.get::<i64>(0)?, row.get::<ReviewId>(1)?, row.get::<bool>(2)?))
    })?;
    let Some(((seat, id, has_handed_in), step)) = seat.zip(turn.step) else { return Ok(()) };
    let last_message = said.as_ref().ok().cloned();
    let outcome =
        if has_handed_in { Ok(()) } else { said.and(Err(advice::unfinished("`submit_review`"))) };
    let failure = outcome.as_ref().err();
    let is_unreadable =
        failure.is_some_and(|why| matches!(why.reason, Reason::Unfinished | Reason::BadToolCall));
    tx.db.run(
        "UPDATE reviewers SET state = ?, last_message = ?, message = ?, unreadable = ? WHERE id = ?",
        &[&advice::progress_of(&outcome), &last_message, &failure.map(|why| &why.message), &is_unreadable, &seat],
    )?;
    match tx.db.exists("SELECT 1 FROM reviewers WHERE review = ? AND state = 'working'", &[&id])? {
        true => Ok(()),
        false => end_round(tx, id, step, failure.cloned()),
    }
}

fn end_round(
    tx: &mut Tx<'_>,
    id: ReviewId,
    step: StepRef,
    last_failure: Option<Why>,
) -> Result<()> {
    let review = read::view(tx.db, id)?;
    if let Some(why) =
        last_failure.filter(|_| review.reviewers.iter().all(|one| one.state != Progress::Done))
    {
        let why = Why::new(
            why.reason,
            format!("every reviewer failed, and the last since {}", why.message),
        );
        close(tx, id, ReviewState::Failed, Some(&why.message))?;
        return tx.end_step(step, why.into()).map(drop);
    }
    if review.reasons.is_empty() {
        return complete(tx, id, step);
    }
    tx.begin_again(step, |tx, run| {
        let mut item = NewItem::of_run(ItemKind::Review, format!("Decide: {}", review.title), run)
            .with_review(id);
        item.body = format!(
            "It needs your ruling, since {}.\n\n{}",
            review.reasons.join("; "),
            review.recommendation
        );
        let (item, why) = run.ask(tx, item)?;
        tx.db.run("UPDATE reviews SET state = 'waiting', item = ? WHERE id = ?", &[&item, &id])?;
        Ok(Begun::Waiting(why))
    })
}

fn complete(tx: &mut Tx<'_>, id: ReviewId, step: StepRef) -> Result<()> {
    close(tx, id, ReviewState::Done, None)?;
    let Review { recommendation, rulings, .. } = read::view(tx.db, id)?;
    let how = if rulings.is_empty() { "needed no ruling" } else { "is decided" };
    tx.end_step(step, StepEnd::giving(recommendation).telling(format!("review {id} {how}")))
        .map(drop)
}

fn close(tx: &mut Tx<'_>, id: ReviewId, state: ReviewState, message: Option<&str>) -> Result<()> {
    tx.db.run(
        "UPDATE reviews SET state = ?, message = ?, item = NULL WHERE id = ?",
        &[&state, &message, &id],
    )?;
    tx.db.run(
        "UPDATE reviewers SET state = 'cancelled' WHERE review = ? AND state = 'working'",
        &[&id],
    )?;
    let advisers = tx
        .db
        .cells("SELECT DISTINCT task FROM reviewers WHERE review = ? AND task NOT NULL", &[&id])?;
    advisers.into_iter().try_for_each(|task| tx.close_adviser(task, "its review has ended"))
}
