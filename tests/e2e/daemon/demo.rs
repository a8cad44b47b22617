//! `nightdesk demo`.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::desk::{Desk, column, printed, text};

#[test]
fn the_demo_has_sample_data_starts_no_agent_and_cleans_up() {
    let desk = Desk::prepare("");
    let mut demo = desk.command(&["demo", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let output = serde_json::Deserializer::from_reader(demo.stdout.take().unwrap());
    let ready: Value = output.into_iter().next().unwrap().unwrap();
    let ask = |arguments: &[&str]| {
        let output = desk.command(arguments).env("NIGHTDESK_HOME", text(&ready["home"])).output();
        printed(output.unwrap())
    };
    let list = |name| {
        serde_json::from_str::<Value>(&ask(&[name, "--json"])).unwrap()["items"]
            .as_array()
            .unwrap()
            .clone()
    };
    let (inbox, tasks, events) = (list("inbox"), list("task"), ask(&["events", "--json"]));
    Command::new("sh").args(["-c", "kill $0", &demo.id().to_string()]).status().unwrap();
    assert!(demo.wait().unwrap().success());

    for kind in ["rule", "proposal", "question", "blocked", "failed"] {
        assert!(column(&inbox, "kind").contains(&kind.into()), "{kind}");
    }
    assert!(tasks.is_empty());
    assert_eq!(events.matches(r#""source":"sample""#).count(), events.lines().count());
    assert!(!Path::new(text(&ready["home"])).exists() && !desk.path("home/nightdesk.db").exists());
}
