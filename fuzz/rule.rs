//! Fuzzes rules: every valid rule can be loaded again and can decide an event.
#![no_main]

mod policy;

use nightdesk_rules::{Rule, Syntax, Time, check_rule, read_events, replay, rule_documents};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let syntax = if text.starts_with('{') { Syntax::Json } else { Syntax::Toml };
    let documents = rule_documents(text, syntax).into_iter().flatten();
    for checked in documents.filter_map(|document| check_rule(document).ok()) {
        let rule = Rule::from_saved(&checked.document).unwrap();
        let data = json!({"text": "é", "issue_labels": ["bug"], "jobs": [{"ok": false, "n": 1.5}]});
        let event = json!({"id": "1", "source": "s", "type": rule.trigger.kind, "data": data});
        let events = read_events(&event.to_string(), Some(Time::default())).unwrap_or_default();
        replay(vec![rule.into()], &policy::policy(), events);
    }
});
