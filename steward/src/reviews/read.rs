//! Reviews, as the API shows them. All but the reviewers' own words is worked out at each read.

use nightdesk_engine::extension::{Db, Json, Listing, Result, Row};
use nightdesk_engine::{Engine, Error};
use nightdesk_mobile_schema::{
    DecisionState, Page, Paging, Review, ReviewId, ReviewState, Reviewer, Ruling,
};

use super::opinion::Opinion;
use super::weighing::{Heard, Weighed, weigh};
use crate::advice::document::one_line;

pub async fn list(engine: &Engine, paging: Paging) -> Result<Page<Review>> {
    engine
        .read(move |db| {
            Listing::new("SELECT * FROM reviews", "id").page(db, &paging, |row| from_row(db, row))
        })
        .await
}

pub async fn review(engine: &Engine, id: ReviewId) -> Result<Review> {
    engine.read(move |db| view(db, id)).await
}

pub(super) fn view(db: Db<'_>, id: ReviewId) -> Result<Review> {
    db.row("SELECT * FROM reviews WHERE id = ?", &[&id], |row| from_row(db, row))?
        .ok_or_else(|| Error::not_found("review", id))
}

/// Its first line, without a heading's marks.
pub(super) fn title_of(topic: &str) -> String {
    let lines = topic.lines().map(|line| line.trim_start_matches(['#', '-', '\u{feff}']).trim());
    one_line(lines.into_iter().find(|line| !line.is_empty()).unwrap_or("a topic"), 120)
}

pub(super) fn heard(db: Db<'_>, id: ReviewId) -> Result<Vec<Heard>> {
    db.rows("SELECT * FROM reviewers WHERE review = ? ORDER BY id", &[&id], |row| {
        let opinion = row.get::<Option<Json<Opinion>>>("opinion")?.map(|Json(opinion)| opinion);
        let reviewer = Reviewer {
            name: row.get("name")?,
            role: row.get("role")?,
            runner: row.get("runner")?,
            round: row.get("round")?,
            state: row.get("state")?,
            task: row.get("task")?,
            message: row.get("message")?,
            unreadable: row.get("unreadable")?,
            summary: opinion.as_ref().map(|opinion| opinion.summary.clone()),
            risk: opinion.as_ref().map(|opinion| opinion.risk),
        };
        Ok(Heard { reviewer, opinion })
    })
}

fn from_row(db: Db<'_>, row: &Row<'_>) -> Result<Review> {
    let (id, state, round, topic): (_, _, u32, String) =
        (row.get("id")?, row.get("state")?, row.get("round")?, row.get("topic")?);
    let (heard, Json::<Vec<Ruling>>(rulings)) = (heard(db, id)?, row.get("rulings")?);
    let Weighed {
        findings,
        decisions,
        reasons,
        risk,
        recommendation,
        open_questions,
        next_actions,
    } = weigh(&heard, &rulings);
    let reviewers: Vec<Reviewer> = heard.into_iter().map(|one| one.reviewer).collect();
    let (_, cost) =
        db.usage_of(&Vec::from_iter(reviewers.iter().filter_map(|reviewer| reviewer.task)))?;
    let has_conflict = decisions.iter().any(|decision| decision.state == DecisionState::Open);
    Ok(Review {
        id,
        state,
        round,
        reviewers,
        findings,
        decisions,
        reasons,
        risk,
        recommendation,
        open_questions,
        next_actions,
        rulings,
        cost,
        can_take_another_round: state == ReviewState::Waiting && round == 1 && has_conflict,
        title: title_of(&topic),
        topic,
        mode: row.get("mode")?,
        run: row.get("run")?,
        item: row.get("item")?,
        message: row.get("message")?,
        created: row.get("created")?,
    })
}
