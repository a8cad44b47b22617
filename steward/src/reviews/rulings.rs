//! A person's word on a review.

use std::collections::BTreeMap;

use nightdesk_engine::extension::{Json, Result, StepRef, Tx, check_length, check_text};
use nightdesk_engine::{Engine, Error};
use nightdesk_mobile_schema::{
    DecisionState, Item, NewRuling, Progress, Resolution, Review, ReviewId, ReviewState, Ruling,
    Verdict,
};
use nightdesk_rules::{Invalid, Reason, Why, suggest};

use super::read::view;
use super::weighing::key;
use super::{complete, panel};
use crate::advice;

const NOTE_CHARS: usize = 2000;

pub async fn rule(engine: &Engine, id: ReviewId, ruling: NewRuling) -> Result<Review> {
    check_length("note", ruling.note.as_deref(), NOTE_CHARS)?;
    engine.write(move |tx| apply(tx, id, ruling).and_then(|()| view(tx.db, id))).await
}

/// In the Inbox, accepting approves and dismissing aborts.
pub(crate) fn answered(tx: &mut Tx<'_>, item: &Item) -> Result<()> {
    let verdict = if item.resolution == Some(Resolution::Accepted) {
        Verdict::Approve
    } else {
        Verdict::Abort
    };
    item.review.map_or(Ok(()), |id| {
        apply(tx, id, NewRuling { verdict, choices: BTreeMap::new(), note: item.remark.clone() })
    })
}

fn apply(
    tx: &mut Tx<'_>,
    id: ReviewId,
    NewRuling { verdict, choices, note }: NewRuling,
) -> Result<()> {
    let (review, note) = (view(tx.db, id)?, note.filter(|note| !note.trim().is_empty()));
    let Some(item) = review.item.filter(|_| review.state == ReviewState::Waiting) else {
        return Err(Error::AlreadyAnswered(format!(
            "review {id} is {}, and waits for no ruling",
            review.state
        )));
    };
    if (verdict == Verdict::Choose) == choices.is_empty() {
        return Err(Invalid::new(
            "`choices` go with `choose`, and only with that",
            "give a decision and its option, or another verdict",
        )
        .into());
    }
    if verdict == Verdict::Revise && note.is_none() {
        return Err(Invalid::new("`revise` needs a `note`", "say what must change").into());
    }
    let ruling = Ruling {
        verdict,
        choices: as_spelled(&review, choices)?,
        note: note.clone(),
        time: tx.now,
    };
    tx.db.run(
        "UPDATE reviews SET rulings = json_insert(rulings, '$[#]', json(?)) WHERE id = ?",
        &[&Json(ruling), &id],
    )?;
    let position = tx.db.count("SELECT step FROM reviews WHERE id = ?", &[&id])?;
    let (step, remark) = (
        StepRef { run: review.run, position },
        note.clone().unwrap_or_else(|| verdict.to_string().replace('_', " ")),
    );
    match verdict {
        Verdict::Revise => Ok(()),
        Verdict::Defer => tx.snooze_item(item, None),
        Verdict::Approve | Verdict::Choose => {
            tx.resolve_item(item, Resolution::Accepted, &remark)?;
            complete(tx, id, step)
        }
        Verdict::Abort => {
            tx.resolve_item(item, Resolution::Dismissed, &remark)?;
            let because = note.map(|note| format!(": {note}")).unwrap_or_default();
            tx.run(step.run)?
                .cancel(tx, Why::new(Reason::Dismissed, format!("you aborted the review{because}")))
        }
        Verdict::AnotherRound => {
            tx.resolve_item(item, Resolution::Accepted, &remark)?;
            another_round(tx, &review, step, note.as_deref())
        }
    }
}

/// With each decision, and each option that a reviewer named, as the review spells it.
fn as_spelled(
    review: &Review,
    choices: BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>, Invalid> {
    let spelled = choices.into_iter().map(|(name, option)| {
        check_text("choices", &option, 200)?;
        let decision =
            review.decisions.iter().find(|decision| key(&decision.name) == key(&name)).ok_or_else(
                || {
                    Invalid::new(
                        "the review has no such decision",
                        suggest(&name, review.decisions.iter().map(|decision| &*decision.name)),
                    )
                },
            )?;
        let named =
            decision.options.iter().map(|one| &one.option).find(|named| key(named) == key(&option));
        Ok((decision.name.clone(), named.cloned().unwrap_or(option)))
    });
    spelled.collect()
}

fn another_round(
    tx: &mut Tx<'_>,
    review: &Review,
    step: StepRef,
    note: Option<&str>,
) -> Result<()> {
    if !review.can_take_another_round {
        return Err(Error::conflict(
            "one more round is for an open conflict, and only once",
            "approve, choose or abort",
        ));
    }
    let open = || review.decisions.iter().filter(|decision| decision.state == DecisionState::Open);
    let in_conflict = |name: &str| {
        review.findings.iter().any(|finding| {
            finding.reviewer == name
                && open().any(|decision| decision.findings.contains(&finding.id))
        })
    };
    let (prompt, mut asked) = (panel::second_prompt(review, note), 0);
    for (reviewer, task) in review
        .reviewers
        .iter()
        .filter(|one| in_conflict(&one.name))
        .filter_map(|one| Some((one, one.task?)))
    {
        let (state, message) = match tx.ask_adviser(task, Some(step), prompt.clone()) {
            Ok(_) => (Progress::Working, None),
            Err(Error::Conflict(closed)) => (Progress::Failed, Some(closed.message)),
            Err(error) => return Err(error),
        };
        asked += u32::from(state == Progress::Working);
        tx.db.run(
            "INSERT INTO reviewers (review, round, name, role, runner, state, task, message) VALUES (?, 2, ?, ?, ?, ?, ?, ?)",
            &[&review.id, &reviewer.name, &reviewer.role, &reviewer.runner, &state, &task, &message],
        )?;
    }
    if asked == 0 {
        return Err(Error::conflict(
            "the reviewers' conversations are closed by now",
            "approve, choose or abort",
        ));
    }
    tx.db.run(
        "UPDATE reviews SET state = 'reviewing', round = 2, item = NULL WHERE id = ?",
        &[&review.id],
    )?;
    tx.begin_again(step, |_, _| Ok(advice::waiting()))
}
