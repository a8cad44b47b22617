//! From the reviews to conflicts, a recommendation, and whether a person must rule. Pure.

use std::collections::BTreeSet;

use nightdesk_mobile_schema::{
    Decision, DecisionOption, DecisionState, Level, Progress, ReviewFinding, Reviewer, Ruling,
    Stance, Verdict,
};

use super::opinion::Opinion;
use crate::advice::document::{counted, one_line};

const FEWEST_REVIEWERS: usize = 2;

/// One reviewer in one round.
pub(super) struct Heard {
    pub reviewer: Reviewer,
    pub opinion: Option<Opinion>,
}

pub(super) struct Weighed {
    pub findings: Vec<ReviewFinding>,
    pub decisions: Vec<Decision>,
    pub reasons: Vec<String>,
    pub risk: Level,
    pub recommendation: String,
    pub open_questions: Vec<String>,
    pub next_actions: Vec<String>,
}

/// `heard` has the first round before the second.
pub(super) fn weigh(heard: &[Heard], rulings: &[Ruling]) -> Weighed {
    let opinions = || heard.iter().filter_map(|one| Some((&one.reviewer, one.opinion.as_ref()?)));
    let is_newest = |(reviewer, _): &(&Reviewer, &Opinion)| {
        opinions().all(|(other, _)| other.name != reviewer.name || other.round <= reviewer.round)
    };
    let newest: Vec<_> = opinions().filter(is_newest).collect();
    let mut findings: Vec<ReviewFinding> = Vec::new();
    for (reviewer, opinion) in opinions() {
        let again: BTreeSet<String> = opinion
            .findings
            .iter()
            .filter_map(|finding| finding.decision.as_deref().map(key))
            .collect();
        findings.retain(|old| {
            old.reviewer != reviewer.name
                || old.decision.as_deref().is_none_or(|name| !again.contains(&key(name)))
        });
        findings.extend(listed(reviewer, opinion));
    }
    let decisions: Vec<_> = grouped(findings.iter(), |finding| finding.decision.as_deref())
        .into_iter()
        .map(decide)
        .collect();
    let risks = newest
        .iter()
        .map(|(_, opinion)| opinion.risk)
        .chain(findings.iter().map(|finding| finding.severity));
    let distinct = |of: fn(&Opinion) -> &Vec<String>| {
        grouped(opinions().flat_map(|(_, opinion)| of(opinion)), |text| Some(text))
            .into_iter()
            .map(|(text, _)| text.to_owned())
            .collect()
    };
    Weighed {
        reasons: reasons(heard, &newest, &findings, &decisions),
        risk: risks.max().unwrap_or(Level::Low),
        recommendation: recommend(&newest, &findings, &decisions, rulings),
        open_questions: distinct(|opinion| &opinion.open_questions),
        next_actions: distinct(|opinion| &opinion.next_actions),
        findings,
        decisions,
    }
}

fn listed<'a>(
    reviewer: &'a Reviewer,
    opinion: &'a Opinion,
) -> impl Iterator<Item = ReviewFinding> + 'a {
    (1..).zip(opinion.findings.iter().cloned()).map(|(number, finding): (u32, _)| ReviewFinding {
        id: format!("{}/{}.{number}", reviewer.name, reviewer.round),
        reviewer: reviewer.name.clone(),
        round: reviewer.round,
        decision: finding.decision.map(|name| one_line(&name, 80)).filter(|name| !name.is_empty()),
        option: finding.option.map(|name| one_line(&name, 80)).filter(|name| !name.is_empty()),
        claim: finding.claim,
        evidence: finding.evidence,
        severity: finding.severity,
        stance: finding.stance,
        confidence: finding.confidence,
    })
}

/// What two spellings of one name share. C++ and C# stay apart, and so do 1.10 and 11.0.
pub(super) fn key(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_alphanumeric() && !"+#".contains(c));
    words.filter(|word| !word.is_empty()).fold(String::new(), |key, word| {
        let joins_numbers = key.ends_with(char::is_numeric) && word.starts_with(char::is_numeric);
        key + if joins_numbers { "." } else { "" } + word
    })
}

/// In the order, and the spelling, in which each name first comes.
fn grouped<'a, T>(
    things: impl Iterator<Item = &'a T>,
    name_of: impl Fn(&'a T) -> Option<&'a str>,
) -> Vec<(&'a str, Vec<&'a T>)> {
    let mut groups: Vec<(&str, Vec<&T>)> = Vec::new();
    for (name, thing) in things.filter_map(|thing| Some((name_of(thing)?, thing))) {
        match groups.iter_mut().find(|(known, _)| key(known) == key(name)) {
            Some((_, group)) => group.push(thing),
            None => groups.push((name, vec![thing])),
        }
    }
    groups
}

fn reviewers_of(findings: &[&ReviewFinding]) -> Vec<String> {
    findings
        .iter()
        .map(|finding| finding.reviewer.clone())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

fn decide((name, positions): (&str, Vec<&ReviewFinding>)) -> Decision {
    let options = grouped(positions.iter().copied(), |finding| finding.option.as_deref())
        .into_iter()
        .map(|(option, mut naming)| {
            let confidence =
                naming.iter().map(|finding| finding.confidence).sum::<f64>() / naming.len() as f64;
            // A reviewer who blocks may mean "only this" or "never this", so that backs nothing.
            naming.retain(|finding| finding.stance != Stance::Block);
            DecisionOption { option: option.into(), reviewers: reviewers_of(&naming), confidence }
        });
    let mut options: Vec<_> = options.collect();
    options.sort_by(|one, other| {
        other
            .reviewers
            .len()
            .cmp(&one.reviewers.len())
            .then(other.confidence.total_cmp(&one.confidence))
    });
    let (voices, any) = (reviewers_of(&positions).len(), |test: fn(&ReviewFinding) -> bool| {
        positions.iter().any(|finding| test(finding))
    });
    let is_opposed =
        any(|one| one.stance == Stance::Block) && any(|one| one.stance == Stance::Recommend);
    let is_strong = any(|one| one.stance != Stance::Recommend || one.severity == Level::High);
    let state = match options.as_slice() {
        _ if is_opposed && voices > 1 => DecisionState::Open,
        [] | [_] => DecisionState::Agreed,
        [first, second, ..]
            if !is_strong
                && first.reviewers.len() * 2 > voices
                && first.reviewers.len() > second.reviewers.len() =>
        {
            DecisionState::Outvoted
        }
        _ => DecisionState::Open,
    };
    let risk = positions.iter().map(|finding| finding.severity).max().unwrap_or(Level::Low);
    Decision {
        name: name.into(),
        state,
        risk,
        options,
        findings: positions.iter().map(|finding| finding.id.clone()).collect(),
    }
}

fn reasons(
    heard: &[Heard],
    newest: &[(&Reviewer, &Opinion)],
    findings: &[ReviewFinding],
    decisions: &[Decision],
) -> Vec<String> {
    if heard.iter().any(|one| one.reviewer.state == Progress::Working) {
        return Vec::new();
    }
    let few = (newest.len() < FEWEST_REVIEWERS)
        .then(|| format!("only {} came in", counted(newest.len(), "review")));
    let unreadable = heard
        .iter()
        .filter(|one| one.reviewer.unreadable)
        .map(|one| format!("the review of {} could not be read", one.reviewer.name));
    let risky = newest
        .iter()
        .filter(|(_, opinion)| opinion.risk == Level::High)
        .map(|(reviewer, _)| format!("{} sees a high risk", reviewer.name));
    let stopping = findings.iter().filter_map(|finding| match finding.stance {
        Stance::Recommend => {
            is_grave_remark(finding).then(|| format!("{} has a severe finding", finding.reviewer))
        }
        Stance::Ask => Some(format!("{} wants you to look", finding.reviewer)),
        Stance::Block => Some(format!("{} has a blocking finding", finding.reviewer)),
    });
    let contested = decisions.iter().filter_map(|decision| match (decision.state, decision.risk) {
        (DecisionState::Open, _) => Some(format!("the reviewers disagree on {}", decision.name)),
        (_, Level::High) => Some(format!("much is at stake in {}", decision.name)),
        _ => None,
    });
    let all: Vec<String> =
        contested.chain(stopping).chain(risky).chain(unreadable).chain(few).collect();
    grouped(all.iter(), |reason| Some(reason))
        .into_iter()
        .map(|(reason, _)| reason.to_owned())
        .collect()
}

/// A finding that no decision's risk accounts for.
fn is_grave_remark(finding: &ReviewFinding) -> bool {
    finding.severity == Level::High && finding.decision.is_none()
}

/// Both the person and the agents of later steps read it, so it addresses neither.
fn recommend(
    newest: &[(&Reviewer, &Opinion)],
    findings: &[ReviewFinding],
    decisions: &[Decision],
    rulings: &[Ruling],
) -> String {
    let choices = decisions.iter().filter_map(|decision| {
        let name = &decision.name;
        if let Some(chosen) = rulings.iter().rev().find_map(|ruling| ruling.choices.get(name)) {
            return Some(format!("- {name}: {chosen} (chosen in the ruling)"));
        }
        let (first, others) = decision.options.split_first()?;
        if first.reviewers.is_empty() {
            return Some(format!("- {name}: no option is backed; see the objections"));
        }
        let against: String = others
            .iter()
            .map(|other| match other.reviewers.len() {
                0 => format!("; {} is named in an objection", other.option),
                backers => format!("; {backers} for {}", other.option),
            })
            .collect();
        Some(format!(
            "- {name}: {} ({} for it{against})",
            first.option,
            counted(first.reviewers.len(), "reviewer")
        ))
    });
    let blocking = findings
        .iter()
        .filter(|finding| finding.stance == Stance::Block || is_grave_remark(finding))
        .map(|one| format!("- {} objects: {}", one.reviewer, one_line(&one.claim, 1000)));
    let views = newest.iter().map(|(reviewer, opinion)| {
        format!("- {}: {}", reviewer.name, one_line(&opinion.summary, 2000))
    });
    let notes = rulings
        .iter()
        .filter(|ruling| ruling.verdict != Verdict::Defer)
        .filter_map(|ruling| Some(format!("- {}", ruling.note.as_ref()?)));
    let parts: [(&str, Vec<String>); 4] = [
        ("Recommended", choices.collect()),
        ("Notes from the ruling", notes.collect()),
        ("Objections", blocking.collect()),
        ("The reviewers' views", views.collect()),
    ];
    let parts = parts
        .iter()
        .filter(|(_, lines)| !lines.is_empty())
        .map(|(heading, lines)| format!("{heading}:\n{}", lines.join("\n")));
    parts.collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    /// `said` is the option, severity and stance of one finding on the database.
    fn heard(name: &str, round: u32, said: &str) -> Heard {
        let [option, severity, stance] = said.split(' ').collect::<Vec<_>>().try_into().unwrap();
        let finding = json!({"decision": "Database", "option": option, "claim": "c", "evidence": "e", "severity": severity, "stance": stance, "confidence": 0.7});
        Heard {
            reviewer: from_value(json!({"name": name, "role": "r", "runner": "r", "round": round, "state": "done", "unreadable": false})).unwrap(),
            opinion: from_value(json!({"summary": "s", "risk": "low", "findings": [finding]})).unwrap(),
        }
    }

    fn panel(said: &[&str]) -> Vec<Heard> {
        ["a", "b", "c"].iter().zip(said).map(|(name, said)| heard(name, 1, said)).collect()
    }

    #[test]
    fn a_person_rules_on_conflict_risk_and_too_few_reviews() {
        let (sqlite, postgres) = ("SQLite low recommend", "Postgres low recommend");
        let cases: [(&[&str], DecisionState, &[&str]); 8] = [
            (&[sqlite, "sqlite medium recommend"], DecisionState::Agreed, &[]),
            (&[sqlite, sqlite, postgres], DecisionState::Outvoted, &[]),
            (&[sqlite], DecisionState::Agreed, &["only 1 review came in"]),
            (&[sqlite, postgres], DecisionState::Open, &["the reviewers disagree on Database"]),
            (
                &["C++ low recommend", "C# low recommend"],
                DecisionState::Open,
                &["the reviewers disagree on Database"],
            ),
            (
                &[sqlite, sqlite, "Postgres high recommend"],
                DecisionState::Open,
                &["the reviewers disagree on Database"],
            ),
            (
                &[sqlite, "SQLite high recommend"],
                DecisionState::Agreed,
                &["much is at stake in Database"],
            ),
            (
                &[sqlite, sqlite, "SQLite low block"],
                DecisionState::Open,
                &["the reviewers disagree on Database", "c has a blocking finding"],
            ),
        ];
        for (said, state, reasons) in cases {
            let weighed = weigh(&panel(said), &[]);
            assert_eq!(
                (weighed.decisions[0].state, weighed.reasons),
                (state, reasons.iter().map(|one| one.to_string()).collect()),
                "{said:?}"
            );
        }
    }

    #[test]
    fn a_block_backs_nothing_and_a_severe_remark_is_heard() {
        let weighed =
            weigh(&panel(&["Mongo low block", "Mongo low block", "SQLite low recommend"]), &[]);
        assert!(
            weighed
                .recommendation
                .contains("SQLite (1 reviewer for it; Mongo is named in an objection)")
        );

        let mut all = panel(&["SQLite low recommend", "SQLite high recommend"]);
        all[1].opinion.as_mut().unwrap().findings[0].decision = None;
        let weighed = weigh(&all, &[]);
        assert_eq!(
            (weighed.risk, weighed.reasons),
            (Level::High, vec!["b has a severe finding".into()])
        );
        assert!(weighed.recommendation.contains("b objects: c"));
    }

    #[test]
    fn names_are_one_in_spite_of_punctuation_except_within_numbers() {
        assert_eq!(["Node.js 20", "nodejs-20"].map(key), ["nodejs20"; 2]);
        assert_eq!(["1.10", "11.0", "1.1.0"].map(key), ["1.10", "11.0", "1.1.0"]);
    }

    #[test]
    fn a_second_round_replaces_only_what_it_speaks_of() {
        let mut all = panel(&["SQLite low recommend", "Postgres low block"]);
        all.push(heard("b", 2, "SQLite low recommend"));
        let weighed = weigh(&all, &[]);
        assert_eq!(
            weighed.findings.iter().map(|finding| &*finding.id).collect::<Vec<_>>(),
            ["a/1.1", "b/2.1"]
        );
        assert!(
            weighed.reasons.is_empty()
                && weighed
                    .recommendation
                    .starts_with("Recommended:\n- Database: SQLite (2 reviewers for it)")
        );

        all[2].opinion = None;
        assert_eq!(weigh(&all, &[]).decisions[0].state, DecisionState::Open);
    }
}
