//! Exporting a review as files.

use nightdesk_core::{Db, Result};
use nightdesk_mobile_schema::{Page, Review, ReviewFile, ReviewId, Ruling};
use nightdesk_runtime::Engine;
use serde_json::{Value, json};

use super::analysis::{self, ReviewerResult};
use super::read;

pub async fn files(engine: &Engine, id: ReviewId) -> Result<Page<ReviewFile>> {
    let items = engine.read(move |db| export(db, id)).await?;
    Ok(Page { items, next: None })
}

fn export(db: Db<'_>, id: ReviewId) -> Result<Vec<ReviewFile>> {
    let mut review = read::view(db, id)?;
    let results = read::reviewer_results(db, id)?;
    let mut first_round_files = Vec::new();
    if review.round > 1 {
        let count = results.partition_point(|result| result.reviewer.round == 1);
        let first_round = analysis::analyse(&results[..count], &[]);
        let reasons = first_round.reasons.iter().map(|reason| format!("in round 1, {reason}"));
        review.reasons.splice(..0, reasons);
        first_round_files = vec![
            json_file("round-1/findings.json", &json!(first_round.findings)),
            json_file("round-1/conflicts.json", &json!(first_round.decisions)),
        ];
    }

    let mut files = summary_files(&review);
    let select = "SELECT last_message FROM reviewers WHERE review = ? ORDER BY id";
    let last_messages: Vec<Option<String>> = db.values(select, &[&id])?;
    for (ReviewerResult { reviewer, opinion }, last_message) in results.iter().zip(last_messages) {
        // The name contains the runner's, which may have any character.
        let name = reviewer.name.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "_");
        let contents =
            json!({"reviewer": reviewer, "review": opinion, "last_message": last_message});
        files.push(json_file(&format!("round-{}/{name}.json", reviewer.round), &contents));
    }
    files.extend(first_round_files);
    Ok(files)
}

fn summary_files(review: &Review) -> Vec<ReviewFile> {
    let rulings: Vec<String> = review.rulings.iter().map(describe_ruling).collect();
    let decision = format!(
        "State: {}. Risk: {}.\n\n## Why a ruling was needed\n\n{}\n\n## Rulings\n\n{}",
        review.state,
        review.risk,
        bullet_list(&review.reasons).trim_end(),
        bullet_list(&rulings)
    );
    vec![
        ReviewFile { path: "topic.md".into(), text: review.topic.clone() },
        markdown_file("recommendation.md", &review.title, &review.recommendation),
        markdown_file("decision.md", "Decision", &decision),
        markdown_file("open-questions.md", "Open questions", &bullet_list(&review.open_questions)),
        markdown_file("next-actions.md", "Next actions", &bullet_list(&review.next_actions)),
        json_file("findings.json", &json!(review.findings)),
        json_file("conflicts.json", &json!(review.decisions)),
    ]
}

fn json_file(path: &str, value: &Value) -> ReviewFile {
    ReviewFile { path: path.into(), text: format!("{value:#}\n") }
}

fn markdown_file(path: &str, heading: &str, body: &str) -> ReviewFile {
    ReviewFile { path: path.into(), text: format!("# {heading}\n\n{}\n", body.trim_end()) }
}

fn bullet_list(lines: &[String]) -> String {
    if lines.is_empty() {
        return "None.".into();
    }
    lines.iter().map(|line| format!("- {line}\n")).collect()
}

fn describe_ruling(Ruling { verdict, choices, note, time }: &Ruling) -> String {
    let mut text = format!("{time}: {verdict}");
    for (decision, option) in choices {
        text += &format!("; {decision}: {option}");
    }
    if let Some(note) = note {
        text += &format!(" ({note})");
    }
    text
}
