//! `tests/cases`, through `schedule` and `replay`.

use nightdesk_rules::Time;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Desk, entries, in_repository, json_lines, read};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ScheduleCase {
    schedule: String,
    tz: String,
    from: String,
    count: u32,
    #[serde(default)]
    times: Vec<Time>,
    #[serde(default)]
    shifted: Vec<Time>,
    #[serde(default)]
    refused: bool,
}

#[test]
fn schedules_fire_at_the_listed_times() {
    let cases = read(in_repository("tests/cases/schedules.json"));
    let cases: Vec<ScheduleCase> = serde_json::from_str(&cases).unwrap();
    assert!(!cases.is_empty());
    let desk = Desk::new();
    for case in cases {
        let ScheduleCase { schedule, tz, from, .. } = &case;
        let count = &case.count.to_string();
        let ran = desk
            .run(&["schedule", schedule, "--tz", tz, "--from", from, "--count", count, "--json"]);
        if case.refused {
            assert!(matches!(ran.status, 1 | 2) && ran.stdout.is_empty(), "{case:?}: {ran:?}");
            assert_eq!(json_lines(&ran.stderr)[0]["code"], "bad_request", "{case:?}");
        } else {
            let fire = |time| json!({"time": time, "shifted": case.shifted.contains(time)});
            assert_eq!(ran.json(), Value::from_iter(case.times.iter().map(fire)), "{case:?}");
        }
    }
}

#[test]
fn replays_produce_the_listed_decisions() {
    let desk = Desk::new();
    for folder in entries("tests/cases/replay") {
        let [rules, events, config] = ["rules.json", "events.jsonl", "config.toml"]
            .map(|name| folder.join(name).display().to_string());
        let ran = desk.run(&[
            "replay", "--rules", &rules, "--events", &events, "--config", &config, "--json",
        ]);
        let (got, wanted) = (ran.json_lines(), json_lines(&read(folder.join("expected.jsonl"))));
        assert_eq!(got.len(), wanted.len(), "{}", folder.display());
        for (got, wanted) in got.iter().zip(&wanted) {
            assert!(covers(got, wanted), "{}\ngot    {got}\nwanted {wanted}", folder.display());
        }
    }
}

/// Equality, except that objects may have more keys than a case lists.
fn covers(got: &Value, wanted: &Value) -> bool {
    match (got, wanted) {
        (Value::Object(_), Value::Object(keys)) => {
            keys.iter().all(|(key, wanted)| covers(&got[key], wanted))
        }
        (Value::Array(got), Value::Array(wanted)) => {
            got.len() == wanted.len() && got.iter().zip(wanted).all(|(g, w)| covers(g, w))
        }
        _ => got == wanted,
    }
}
