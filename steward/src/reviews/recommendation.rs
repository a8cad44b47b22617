//! The text of a review's recommendation.
//!
//! Both the user and the agents of later steps read it, so it addresses neither.

use nightdesk_mobile_schema::{Decision, ReviewFinding, Reviewer, Ruling, Stance, Verdict};

use super::analysis::is_severe_remark;
use super::opinion::Opinion;
use crate::advice::text::{one_line, with_count};

pub(super) fn write(
    opinions: &[(&Reviewer, &Opinion)],
    findings: &[ReviewFinding],
    decisions: &[Decision],
    rulings: &[Ruling],
) -> String {
    let choices: Vec<String> =
        decisions.iter().filter_map(|decision| describe_choice(decision, rulings)).collect();
    let mut notes = Vec::new();
    for ruling in rulings {
        if ruling.verdict != Verdict::Defer
            && let Some(note) = &ruling.note
        {
            notes.push(format!("- {note}"));
        }
    }
    let mut objections = Vec::new();
    for finding in findings {
        if finding.stance == Stance::Block || is_severe_remark(finding) {
            objections.push(format!(
                "- {} objects: {}",
                finding.reviewer,
                one_line(&finding.claim, 1000)
            ));
        }
    }
    let mut views = Vec::new();
    for (reviewer, opinion) in opinions {
        views.push(format!("- {}: {}", reviewer.name, one_line(&opinion.summary, 2000)));
    }

    let mut sections = Vec::new();
    for (heading, lines) in [
        ("Recommended", choices),
        ("Notes from the ruling", notes),
        ("Objections", objections),
        ("The reviewers' views", views),
    ] {
        if !lines.is_empty() {
            sections.push(format!("{heading}:\n{}", lines.join("\n")));
        }
    }
    sections.join("\n\n")
}

/// The user's choice for a decision, or else its leading option. `None` if it has no option.
fn describe_choice(decision: &Decision, rulings: &[Ruling]) -> Option<String> {
    let name = &decision.name;
    if let Some(chosen) = rulings.iter().rev().find_map(|ruling| ruling.choices.get(name)) {
        return Some(format!("- {name}: {chosen} (chosen in the ruling)"));
    }
    let (leading, others) = decision.options.split_first()?;
    if leading.reviewers.is_empty() {
        return Some(format!("- {name}: no option is backed; see the objections"));
    }
    let mut votes = format!("{} for it", with_count(leading.reviewers.len(), "reviewer"));
    for other in others {
        votes += &match other.reviewers.len() {
            0 => format!("; {} is named in an objection", other.option),
            count => format!("; {count} for {}", other.option),
        };
    }
    Some(format!("- {name}: {} ({votes})", leading.option))
}
