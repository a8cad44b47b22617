use serde_json::{Value, json};

use super::*;

fn problems(document: Value) -> String {
    check_rule(document).unwrap_err().to_string()
}

/// Where each problem is.
fn locations(document: Value) -> Vec<String> {
    check_rule(document).unwrap_err().0.into_iter().map(|problem| problem.at).collect()
}

fn with_steps(steps: Value) -> Value {
    json!({"id": "r", "project": "app", "trigger": {"type": "issue.created"}, "actions": steps})
}

#[test]
fn every_problem_is_reported_at_once() {
    let report = problems(json!({
        "id": "my rule",
        "trigger": {"type": "slack.message", "query": "x", "bot": []},
        "when": {
            "chanel_name": "devops",
            "thread_reply": "false",
            "text": {"contain": "x", "matches": "(?=a)", "gt": 1},
            "any": [{"user": 7}, {"$.usr": "me"}, {"$[": 1}],
        },
        "actions": [
            {"type": "task.create", "promt": "x", "title": "${txt} ${branch}", "wait": "yes"},
            {"type": "psh"},
            {"type": "run", "shell": "echo ${text} ${HOME}", "timeout": 30, "env": {"A-B": "x"}},
            {"type": "push", "title": "${oops", "url": "javascript:${text}"},
        ],
        "throttle": {"max": 0, "per": "10 minutes"},
        "debounce": {"for": "1h", "max": "1m"},
        "when_blocked": "wiat",
        "enabled": true,
    }));
    insta::assert_snapshot!(report);
}

#[test]
fn a_variable_is_readable_only_after_the_step_that_sets_it() {
    let run = json!({"type": "run", "shell": "true", "gives": "tests"});
    let reads = json!({"type": "push", "title": "${tests}", "if": {"tests_exit": {"gt": 0}}});
    assert!(check_rule(with_steps(json!([run, reads]))).is_ok());
    assert_eq!(check_rule(with_steps(json!([reads, run]))).unwrap_err().0.len(), 2);

    let propose = |steps| json!({"type": "inbox.propose", "title": "t", "actions": steps});
    assert!(check_rule(with_steps(json!([run, propose(json!([reads]))]))).is_ok());
    assert!(check_rule(with_steps(json!([propose(json!([run])), reads]))).is_err());
    assert_eq!(locations(with_steps(json!([run, run]))), ["actions[1].gives"]);
}

#[test]
fn aliases_and_nulls_are_normalised() {
    let mut document =
        with_steps(json!([{"type": "task.create", "prompt": "p", "dedupeKey": "k"}]));
    document["inboxOnDone"] = false.into();
    document["model"] = Value::Null;
    let checked = check_rule(document).unwrap();
    assert!(!checked.rule.inbox_on_done);
    assert_eq!(checked.document["actions"][0]["dedupe_key"], "k");
    assert!(checked.document.get("model").is_none());
}

#[test]
fn oversized_rules_are_rejected() {
    let card = json!({"type": "board.add", "title": "t"});
    insta::assert_snapshot!(problems(with_steps(vec![card.clone(); 51].into())), @"actions: the value has 51 entries: the limit is 50");
    let prompt = json!([{"type": "task.create", "prompt": "é".repeat(100_001)}]);
    insta::assert_snapshot!(problems(with_steps(prompt)), @"actions[0].prompt: the value has 100001 characters: the limit is 100000");

    let nested = |depth: usize| {
        let mut rule = with_steps(json!([card]));
        rule["when"] = (1..depth).fold(json!({"issue_type": "x"}), |w, _| json!({"all": [w]}));
        rule
    };
    assert!(check_rule(nested(16)).is_ok());
    assert_eq!(locations(nested(17)), [format!("when{}", ".all[0]".repeat(16))]);
}

#[test]
fn a_document_that_is_not_an_object_has_one_problem() {
    for document in [json!(null), json!(3), json!("rule"), json!([])] {
        assert_eq!(locations(document), [""]);
    }
}

#[test]
fn byte_order_marks_and_line_endings_are_ignored() {
    let clean = "id = \"r\"\ntext = \"\"\"\nZürich\nline\"\"\"\n";
    let saved = format!("\u{feff}\r\n{}", clean.replace('\n', "\r\n"));
    assert_eq!(rule_documents(&saved, Syntax::Toml), rule_documents(clean, Syntax::Toml));
    assert_eq!(rule_documents("\u{feff}[{}, {}]\r\n", Syntax::Json).unwrap().len(), 2);
}

#[test]
fn syntax_errors_have_a_line() {
    let problem = rule_documents("id = \"r\"\nname = “r”\n", Syntax::Toml).unwrap_err();
    assert_eq!(problem.at, "line 2, column 8");
    let problem = rule_documents("{\"when\": {\n\"a\": 1, \"a\": 2}}", Syntax::Json).unwrap_err();
    assert!(problem.to_string().starts_with("line 2"), "{problem}");
    insta::assert_snapshot!(problem.message, @"invalid JSON (the key `a` appears twice; remove one)");
}

#[test]
fn branch_and_pr_are_readable_only_after_the_step_that_creates_them() {
    let is_known = |first: &Value, name: &str| {
        let reads = json!({"type": "push", "title": format!("${{{name}}}")});
        check_rule(with_steps(json!([first, reads]))).is_ok()
    };
    for (first, known) in [
        (json!({"type": "push", "title": "t"}), [false, false]),
        (json!({"type": "run", "shell": "true", "in": "checkout"}), [false, false]),
        (json!({"type": "run", "shell": "true"}), [true, false]),
        (json!({"type": "pr.open"}), [false, true]),
    ] {
        assert_eq!(["branch", "pr"].map(|name| is_known(&first, name)), known, "{first}");
    }
}

#[test]
fn white_space_counts_towards_a_limit() {
    let mut rule = with_steps(json!([{"type": "push", "title": "t"}]));
    rule["name"] = format!("a{}", " ".repeat(120)).into();
    assert_eq!(locations(rule), ["name"]);
}

#[test]
fn a_description_includes_every_key_that_lets_an_agent_act() {
    let signals = json!([{"type": "tickets", "query": "is:open"}]);
    let mut rule = with_steps(json!([
        {"type": "playbook", "instructions": "i", "signals": signals, "min_confidence": 0.25, "max_turns": 900},
        {"type": "review", "topic": "t", "runners": ["all"]},
        {"type": "pr.open", "body": "The body"},
    ]));
    rule["autonomy"] = "pr".into();
    let description = check_rule(rule).unwrap().rule.describe().to_string();
    for part in ["`is:open`", "0.25", "900", "`all`", "The body"] {
        assert!(description.contains(part), "{part} is not in: {description}");
    }
    insta::assert_snapshot!(description);
}
