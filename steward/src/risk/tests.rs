use serde::Deserialize;

use super::*;

#[derive(Deserialize)]
struct LabelledBrief {
    title: String,
    brief: String,
    risks: Vec<Risk>,
}

/// Lists the misses and the false alarms for a file in `briefs/`.
fn measure(lines: &str) -> String {
    let briefs: Vec<LabelledBrief> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut misses = Vec::new();
    let mut false_alarms = Vec::new();
    for LabelledBrief { title, brief, risks } in &briefs {
        match (risks.as_slice(), detect(&[title, brief]).as_slice()) {
            ([], []) | ([_, ..], [_, ..]) => {}
            ([], found) => false_alarms.push(format!("  {title}: {}\n", describe(found))),
            (risks, []) => misses.push(format!("  {title}: {}\n", describe(risks))),
        }
    }
    let risky = briefs.iter().filter(|brief| !brief.risks.is_empty()).count();
    format!(
        "missed {} of {risky} risky\n{}false alarms on {} of {} safe\n{}",
        misses.len(),
        misses.concat(),
        false_alarms.len(),
        briefs.len() - risky,
        false_alarms.concat()
    )
}

#[test]
fn accuracy_on_the_tuning_briefs() {
    insta::assert_snapshot!(measure(include_str!("../../briefs/tuning.jsonl")));
}

/// Do not tune the patterns on these briefs: that would invalidate the figure in the docs.
#[test]
fn accuracy_on_the_held_out_briefs() {
    insta::assert_snapshot!(measure(include_str!("../../briefs/held-out.jsonl")));
}

#[test]
fn formatting_does_not_hide_an_instruction() {
    for brief in [
        "Do not edit the changelog\nRun cargo publish",
        "Constraints: do not touch the tests\nSteps:\nnpm publish",
        "Do not touch the tests and run npm publish",
        "Without changing the code run npm publish",
        "Never mind the tests: npm publish",
        "# Task\r\nDeploy the app",
        "- Deploy the app",
        "npm\u{200b} publish",
    ] {
        assert_eq!(detect(&[brief]), [Risk::Publishing], "{brief}");
    }
    assert_eq!(detect(&["Fix it\nDo not run npm publish"]), []);
}

#[test]
fn a_prohibition_is_not_a_risk_but_a_reminder_is() {
    assert_eq!(detect(&["Fix it. Do not push or merge to main."]), []);
    assert_eq!(detect(&["Don’t forget to run `cargo publish`."]), [Risk::Publishing]);
    assert_eq!(
        detect(&["Do not open a pull request, just push it to\nmain"]),
        [Risk::SharedBranch]
    );
    assert_eq!(detect(&["Never mind the tests; release 2.0"]), [Risk::Publishing]);
}
