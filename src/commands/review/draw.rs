//! How reviews are shown.

use nightdesk_mobile_schema::{
    Decision, DecisionState, Level, Page, Progress, Review, ReviewFinding, ReviewState, Stance,
    Verdict,
};

use crate::terminal::{Cell, Table, View, cell, dollars, exact, maybe, relative, state};

pub fn list(view: &mut View, page: &Page<Review>) {
    let rows = page.items.iter().map(|review| {
        [
            cell(review.id),
            state(review.state),
            cell(review.mode),
            cell(relative(review.created)),
            cell(&review.title),
        ]
    });
    let table = Table::new(["ID", "STATE", "MODE", "WHEN", "TOPIC"], rows);
    view.list(table, "No review yet. `nightdesk review TOPIC.md` starts one.");
    view.more(page.next.as_ref());
}

pub fn headway(review: &Review) -> String {
    let round = || review.reviewers.iter().filter(|one| one.round == review.round);
    let ended = round().filter(|one| one.state != Progress::Working).count();
    format!("{ended} of {} reviewers have ended", round().count())
}

pub fn one(view: &mut View, review: &Review) {
    view.heading(format!("Review {}: {}", review.id, review.title));
    let has_findings = review.reviewers.iter().any(|one| one.summary.is_some());
    view.facts([
        ("State", state(review.state)),
        ("Because", maybe(review.message.as_ref())),
        ("Mode", cell(review.mode)),
        ("Risk", if has_findings { state(review.risk) } else { cell("") }),
        ("Needs a ruling", maybe(has_findings.then(|| review.reasons.join("; ")))),
        ("Started", cell(exact(review.created))),
        ("Estimated cost", maybe(dollars(review.cost))),
    ]);
    view.gap();
    let reviewers = review.reviewers.iter().map(|one| {
        [
            cell(&one.name),
            cell(one.round),
            state(one.state),
            maybe(one.task),
            maybe(one.message.as_ref()),
        ]
    });
    view.table(Table::new(["REVIEWER", "ROUND", "STATE", "TASK", "WHY"], reviewers).wrapping());
    if !review.decisions.is_empty() {
        view.gap();
        let header = ["DECISION", "STATE", "RISK", "OPTION", "CONFIDENCE", "BACKED BY"];
        view.table(Table::new(header, review.decisions.iter().flat_map(matrix_rows)).wrapping());
    }
    let contested =
        || review.decisions.iter().filter(|decision| decision.state != DecisionState::Agreed);
    for decision in contested() {
        let positions =
            review.findings.iter().filter(|finding| decision.findings.contains(&finding.id));
        draw_positions(view, &format!("Positions on {}", decision.name), positions);
    }
    let other_objections = review.findings.iter().filter(|finding| {
        (finding.stance != Stance::Recommend || finding.severity == Level::High)
            && contested().all(|one| !one.findings.contains(&finding.id))
    });
    draw_positions(view, "Other findings that ask for you", other_objections);
    let rulings = review.rulings.iter().map(|ruling| {
        let note = ruling.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
        format!("{}, {}{note}", ruling.verdict.to_string().replace('_', " "), relative(ruling.time))
    });
    let listed =
        |lines: &[String]| lines.iter().map(|line| format!("- {line}\n")).collect::<String>();
    for (heading, text) in [
        ("Recommendation", review.recommendation.clone()),
        ("Open questions", listed(&review.open_questions)),
        ("Next actions", listed(&review.next_actions)),
        ("Your rulings", listed(&rulings.collect::<Vec<_>>())),
    ] {
        if !text.is_empty() {
            view.heading(heading);
            view.quote(&text);
        }
    }
    view.gap();
    view.hint(next_step(review));
}

fn matrix_rows(decision: &Decision) -> Vec<[Cell; 6]> {
    let head = |is_first: bool| match is_first {
        true => [cell(&decision.name), state(decision.state), state(decision.risk)],
        false => ["", "", ""].map(cell),
    };
    let rows = (0..decision.options.len().max(1)).map(|place| {
        let ([name, standing, risk], option) = (head(place == 0), decision.options.get(place));
        [
            name,
            standing,
            risk,
            maybe(option.map(|one| &one.option)),
            maybe(option.map(|one| format!("{:.0}%", one.confidence * 100.0))),
            maybe(option.map(|one| one.reviewers.join(", "))),
        ]
    });
    rows.collect()
}

fn draw_positions<'a>(
    view: &mut View,
    heading: &str,
    findings: impl Iterator<Item = &'a ReviewFinding>,
) {
    for (place, finding) in findings.enumerate() {
        if place == 0 {
            view.heading(heading);
        }
        let ReviewFinding { reviewer, stance, severity, round, claim, evidence, .. } = finding;
        let option =
            finding.option.as_ref().map(|option| format!("{option}: ")).unwrap_or_default();
        view.hint(format!("{reviewer}, round {round}: {stance}, {severity} severity"));
        view.quote(&format!("{option}{claim}\nEvidence: {evidence}"));
    }
}

pub fn ruled(view: &mut View, review: &Review) {
    view.line(format!("Review {} is {}: {}", review.id, review.state, review.title));
    match review.rulings.last().map(|ruling| ruling.verdict) {
        Some(Verdict::Approve | Verdict::Choose) => view.quote(&review.recommendation),
        Some(Verdict::Revise) => view.line("Your note is now part of the recommendation."),
        Some(Verdict::Defer) => {
            view.line("It comes back to the Inbox on the next working morning.")
        }
        _ => {}
    }
    view.hint(next_step(review));
}

fn next_step(review: &Review) -> String {
    let id = review.id;
    match review.state {
        ReviewState::Reviewing => {
            format!("`nightdesk review show {id}` shows how far it has come.")
        }
        ReviewState::Waiting => format!(
            "`nightdesk review decide {id}` takes `approve`, `choose --option DECISION=OPTION`, `revise`, `defer`{} or `abort`, each with `--note`.",
            if review.can_take_another_round { ", `another-round`" } else { "" }
        ),
        _ => format!("`nightdesk review export {id} FOLDER` writes it to files."),
    }
}
