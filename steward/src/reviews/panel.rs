//! The members of a review panel, and their prompts.

use std::path::Path;

use nightdesk_core::{Result, Tx, runners};
use nightdesk_mobile_schema::{DecisionState, Review, ReviewFinding};
use nightdesk_rules::Rule;
use nightdesk_rules::action::Review as ReviewAction;
use nightdesk_rules::action::ReviewMode;

use crate::advice;
use crate::advice::document::{DATA_WARNING, Document};
use crate::advice::text::one_line;

const FIRST_ROUND_INTRODUCTION: &str = "You are one of several reviewers, who work independently. Judge the \
topic below from your role, on evidence, and submit your findings with `submit_review`. Nothing else that \
you write counts. A program compares the reviews, so name each decision and each option in one to three \
words, and if the topic has a name for it, use exactly that name.";

const SECOND_ROUND_INTRODUCTION: &str = "The panel is in conflict, and the user has asked for one more round. \
Weigh the positions below against your own. Change your mind if the evidence calls for it, but not just to \
agree. Submit one finding for each of these decisions with `submit_review`, under the same names. Your \
other findings are kept.";

pub(super) struct PanelMember {
    pub name: String,
    pub runner: String,
    pub role: Role,
}

#[derive(Clone, Copy)]
pub(super) struct Role {
    pub name: &'static str,
    /// What a reviewer with this role looks at.
    focus: &'static str,
}

fn roles(mode: ReviewMode) -> [Role; 3] {
    let roles = match mode {
        ReviewMode::Architecture => [
            (
                "architect",
                "where the boundaries lie, what depends on what, and what will be hard to change later",
            ),
            (
                "operator",
                "how it fails, how it is monitored, upgraded and recovered, and what it exposes to attack",
            ),
            (
                "sceptic",
                "whether something simpler would do, and which assumptions nobody has checked",
            ),
        ],
        ReviewMode::TechStack => [
            (
                "builder",
                "how well each option fits the work, the existing code and the team's skills",
            ),
            ("operator", "what each option costs to run, how it scales, and how it fails"),
            (
                "maintainer",
                "each option's maturity, licence and upkeep, and the cost of moving away from it",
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
    };
    roles.map(|(name, focus)| Role { name, focus })
}

/// Expands `auto` and `all` in `requested`, and removes duplicates.
pub(super) fn resolve_runners(
    tx: &Tx<'_>,
    rule: &Rule,
    requested: &[String],
) -> Result<Vec<String>> {
    let default = match &rule.runner {
        Some(runner) => runner.clone(),
        None => advice::choose_runner(tx, None)?,
    };
    let is_installed = |name: &&String| runners::find_installed(&tx.live, name).is_ok();
    let mut resolved = Vec::new();
    for name in requested {
        let expanded = match name.as_str() {
            "auto" => vec![&default],
            "all" => tx.live.config.runners.keys().filter(is_installed).collect(),
            _ => vec![name],
        };
        for runner in expanded {
            if !resolved.contains(runner) {
                resolved.push(runner.clone());
            }
        }
    }
    resolved.truncate(ReviewAction::MAX_REVIEWERS);
    Ok(if resolved.is_empty() { vec![default] } else { resolved })
}

/// Pairs roles with runners, so that every role and every runner appears at least once.
pub(super) fn members(mode: ReviewMode, runners: &[String]) -> Vec<PanelMember> {
    let roles = roles(mode);
    let count = roles.len().max(runners.len());
    let mut members = Vec::new();
    for (role, runner) in roles.into_iter().cycle().zip(runners.iter().cycle()).take(count) {
        let name = format!("{runner}-{}", role.name);
        members.push(PanelMember { name, runner: runner.clone(), role });
    }
    members
}

pub(super) fn first_round_prompt(
    member: &PanelMember,
    topic: &str,
    folder: Option<&Path>,
) -> String {
    let Role { name, focus } = member.role;
    let mut introduction = format!(
        "{FIRST_ROUND_INTRODUCTION}\n\n{DATA_WARNING}\n\nYour role is the {name}: look at {focus}."
    );
    if let Some(folder) = folder {
        introduction += &format!(" You may read the project in {}.", folder.display());
    }
    let mut document = Document::new(&introduction);
    document.data("The topic", topic, usize::MAX);
    document.into_text()
}

pub(super) fn second_round_prompt(review: &Review, note: Option<&str>) -> String {
    let mut document = Document::new(SECOND_ROUND_INTRODUCTION);
    if let Some(note) = note {
        document.instructions("The user adds", note, usize::MAX);
    }
    for decision in review.decisions.iter().filter(|decision| decision.state == DecisionState::Open)
    {
        let findings =
            review.findings.iter().filter(|finding| decision.findings.contains(&finding.id));
        let positions: Vec<_> = findings.map(describe_position).collect();
        document.list(&format!("Decision: {}", decision.name), &positions, 15_000);
    }
    document.into_text()
}

fn describe_position(finding: &ReviewFinding) -> String {
    let option = finding.option.as_deref().unwrap_or("no option");
    let argument = one_line(&format!("{} Evidence: {}", finding.claim, finding.evidence), 2000);
    format!("{} ({}, {option}): {argument}", finding.reviewer, finding.stance)
}
