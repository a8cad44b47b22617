use serde_json::{Value, json};

use super::*;

fn problems(document: Value) -> String {
    check_rule(document).unwrap_err().to_string()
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
fn a_value_is_known_only_after_the_step_that_gives_it() {
    let run = json!({"type": "run", "shell": "true", "gives": "tests"});
    let reads = json!({"type": "push", "title": "${tests}", "if": {"tests_exit": {"gt": 0}}});
    assert!(check_rule(with_steps(json!([run, reads]))).is_ok());
    assert_eq!(check_rule(with_steps(json!([reads, run]))).unwrap_err().0.len(), 2);

    let propose = |steps| json!({"type": "inbox.propose", "title": "t", "actions": steps});
    assert!(check_rule(with_steps(json!([run, propose(json!([reads]))]))).is_ok());
    assert!(check_rule(with_steps(json!([propose(json!([run])), reads]))).is_err());
    assert!(problems(with_steps(json!([run, run]))).contains("already means something"));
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
fn limits_are_named() {
    let card = json!({"type": "board.add", "title": "t"});
    assert!(problems(with_steps(vec![card.clone(); 51].into())).contains("the limit is 50"));
    let prompt = json!([{"type": "task.create", "prompt": "é".repeat(100_001)}]);
    assert!(problems(with_steps(prompt)).contains("the limit is 100000"));

    let nested = |depth: usize| {
        let mut rule = with_steps(json!([card]));
        rule["when"] = (1..depth).fold(json!({"issue_type": "x"}), |w, _| json!({"all": [w]}));
        rule
    };
    assert!(check_rule(nested(16)).is_ok());
    assert!(problems(nested(17)).contains("nested over 16 deep"));
}

#[test]
fn anything_but_an_object_is_one_clear_problem() {
    for document in [json!(null), json!(3), json!("rule"), json!([])] {
        assert!(problems(document).ends_with("is not an object: write it as keys with values"));
    }
}

#[test]
fn files_read_the_same_however_they_were_saved() {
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
    assert!(problem.message.contains("`a` is given twice"));
}

#[test]
fn a_run_has_a_branch_or_a_pull_request_only_after_the_step_that_makes_it() {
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
    assert!(problems(rule).contains("it has 121 characters"));
}

#[test]
fn the_words_for_a_rule_have_all_that_lets_its_models_act() {
    let signals = json!([{"type": "tickets", "query": "is:open"}]);
    let mut rule = with_steps(json!([
        {"type": "playbook", "instructions": "i", "signals": signals, "min_confidence": 0, "max_turns": 900},
        {"type": "review", "topic": "t", "runners": ["all"]},
        {"type": "pr.open", "body": "The body"},
    ]));
    rule["autonomy"] = "pr".into();
    let words = check_rule(rule).unwrap().rule.describe().to_string();
    for part in ["`is:open`", "confidence of 0", "900", "`all`", "The body", "without asking you"] {
        assert!(words.contains(part), "{part} is not in: {words}");
    }
}
