//! Who sits on a panel, and what each is told.

use nightdesk_engine::extension::{Result, Tx};
use nightdesk_mobile_schema::{DecisionState, Review};
use nightdesk_rules::Rule;
use nightdesk_rules::action::{self, ReviewMode};

use crate::advice::document::{ABOUT_DATA, Document, one_line};

const ORDERS: &str = "You are one of several reviewers, who work apart from each other. Judge the topic \
    below from your role, on evidence, and hand in your findings with `submit_review`. Nothing else that \
    you write counts. Code sets the reviews side by side, so name each decision and each option in one to \
    three words, and where the topic has a name for it, use exactly that.";

pub(super) struct Seat {
    pub name: String,
    pub runner: String,
    pub role: &'static str,
    looks_at: &'static str,
}

fn roles(mode: ReviewMode) -> [(&'static str, &'static str); 3] {
    match mode {
        ReviewMode::Architecture => [
            (
                "architect",
                "where the boundaries lie, what depends on what, and what will be hard to change later",
            ),
            (
                "operator",
                "how it fails, how it is watched, upgraded and recovered, and what it exposes to attack",
            ),
            (
                "sceptic",
                "whether something simpler would do, and which assumptions nobody has checked",
            ),
        ],
        ReviewMode::TechStack => [
            (
                "builder",
                "how well each option fits the work, the code and the skills that are there",
            ),
            ("operator", "what each option costs to run, how it scales, and how it fails"),
            (
                "maintainer",
                "each option's maturity, licence and upkeep, and the price of leaving it",
            ),
        ],
        ReviewMode::Debugging => [
            ("investigator", "the likeliest root cause, traced through the code"),
            (
                "sceptic",
                "what else could explain the evidence, and what would tell the causes apart",
            ),
            (
                "tester",
                "how to reproduce it, the smallest safe fix, and the test that would prove it",
            ),
        ],
    }
}

/// Those that `named` stands for, each once.
pub(super) fn runners(tx: &Tx<'_>, rule: &Rule, named: &[String]) -> Result<Vec<String>> {
    let auto = rule.runner.clone().map_or_else(|| crate::advice::choose_runner(tx, None), Ok)?;
    let mut runners = Vec::new();
    for name in named {
        let installed = tx.live.config.runner_names().filter(|name| tx.check_runner(name).is_ok());
        let meant: Vec<String> = match name.as_str() {
            "auto" => vec![auto.clone()],
            "all" => installed.map(String::from).collect(),
            _ => vec![name.clone()],
        };
        runners.extend(meant.into_iter().filter(|one| !runners.contains(one)).collect::<Vec<_>>());
    }
    runners.truncate(action::Review::MOST_REVIEWERS);
    Ok(if runners.is_empty() { vec![auto] } else { runners })
}

/// Every role and every runner has a seat.
pub(super) fn seats(mode: ReviewMode, runners: &[String]) -> Vec<Seat> {
    let roles = roles(mode);
    let pairs =
        roles.into_iter().cycle().zip(runners.iter().cycle()).take(roles.len().max(runners.len()));
    pairs
        .map(|((role, looks_at), runner)| Seat {
            name: format!("{runner}-{role}"),
            runner: runner.clone(),
            role,
            looks_at,
        })
        .collect()
}

pub(super) fn first_prompt(
    Seat { role, looks_at, .. }: &Seat,
    topic: &str,
    folder: Option<&str>,
) -> String {
    let files =
        folder.map(|folder| format!(" You may read the project in {folder}.")).unwrap_or_default();
    let mut document = Document::new(&format!(
        "{ORDERS}\n\n{ABOUT_DATA}\n\nYour role is the {role}: look at {looks_at}.{files}"
    ));
    document.data("The topic", topic, usize::MAX);
    document.into_text()
}

pub(super) fn second_prompt(review: &Review, note: Option<&str>) -> String {
    let mut document = Document::new(
        "The panel is in conflict, and the person has asked for one more round. Weigh the positions below against \
         your own. Change your mind if the evidence calls for it, and not for the sake of agreeing. Hand in one \
         finding for each of these decisions with `submit_review`, under the same names. Your other findings stand.",
    );
    if let Some(note) = note {
        document.orders("The person adds", note, usize::MAX);
    }
    for decision in review.decisions.iter().filter(|decision| decision.state == DecisionState::Open)
    {
        let positions =
            review.findings.iter().filter(|finding| decision.findings.contains(&finding.id)).map(
                |finding| {
                    let (option, said) = (
                        finding.option.as_deref().unwrap_or("no option"),
                        format!("{} Evidence: {}", finding.claim, finding.evidence),
                    );
                    format!(
                        "{} ({}, {option}): {}",
                        finding.reviewer,
                        finding.stance,
                        one_line(&said, 2000)
                    )
                },
            );
        let positions: Vec<_> = positions.collect();
        document.list(&format!("Decision: {}", decision.name), &positions, positions.len(), 15_000);
    }
    document.into_text()
}
