//! A review as files.

use nightdesk_engine::Engine;
use nightdesk_engine::extension::Result;
use nightdesk_mobile_schema::{Page, Review, ReviewFile, ReviewId, Ruling};
use serde_json::{Value, json};

use super::read::{heard, view};
use super::weighing::{Heard, weigh};

pub async fn files(engine: &Engine, id: ReviewId) -> Result<Page<ReviewFile>> {
    engine
        .read(move |db| {
            let (mut review, mut heard) = (view(db, id)?, heard(db, id)?);
            if review.round > 1 {
                let first = heard.partition_point(|one| one.reviewer.round == 1);
                let earlier = weigh(&heard[..first], &[]).reasons.into_iter();
                review.reasons.splice(..0, earlier.map(|reason| format!("in round 1, {reason}")));
            }
            let last_messages: Vec<Option<String>> = db
                .cells("SELECT last_message FROM reviewers WHERE review = ? ORDER BY id", &[&id])?;
            let mut items = summaries(&review);
            for (Heard { reviewer, opinion }, last_message) in heard.iter().zip(last_messages) {
                // A runner may have any name.
                let name =
                    reviewer.name.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "_");
                let raw =
                    json!({"reviewer": reviewer, "review": opinion, "last_message": last_message});
                items.push(as_json(format!("round-{}/{name}.json", reviewer.round), &raw));
            }
            if review.round > 1 {
                heard.retain(|one| one.reviewer.round == 1);
                let first = weigh(&heard, &[]);
                items.push(as_json("round-1/findings.json".into(), &json!(first.findings)));
                items.push(as_json("round-1/conflicts.json".into(), &json!(first.decisions)));
            }
            Ok(Page { items, next: None })
        })
        .await
}

fn as_json(path: String, value: &Value) -> ReviewFile {
    ReviewFile { path, text: format!("{value:#}\n") }
}

fn summaries(review: &Review) -> Vec<ReviewFile> {
    let page = |path: &str, heading: &str, body: String| ReviewFile {
        path: path.into(),
        text: format!("# {heading}\n\n{}\n", body.trim_end()),
    };
    let list = |lines: &[String]| match lines {
        [] => "None.".to_owned(),
        _ => lines.iter().map(|line| format!("- {line}\n")).collect(),
    };
    let rulings: Vec<String> = review.rulings.iter().map(describe).collect();
    let decision = format!(
        "State: {}. Risk: {}.\n\n## Why a person had to rule\n\n{}\n\n## Rulings\n\n{}",
        review.state,
        review.risk,
        list(&review.reasons).trim_end(),
        list(&rulings)
    );
    vec![
        ReviewFile { path: "topic.md".into(), text: review.topic.clone() },
        page("recommendation.md", &review.title, review.recommendation.clone()),
        page("decision.md", "Decision", decision),
        page("open-questions.md", "Open questions", list(&review.open_questions)),
        page("next-actions.md", "Next actions", list(&review.next_actions)),
        as_json("findings.json".into(), &json!(review.findings)),
        as_json("conflicts.json".into(), &json!(review.decisions)),
    ]
}

fn describe(Ruling { verdict, choices, note, time }: &Ruling) -> String {
    let choices: String =
        choices.iter().map(|(decision, option)| format!("; {decision}: {option}")).collect();
    format!(
        "{time}: {verdict}{choices}{}",
        note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default()
    )
}
