//! Running `agent.mjs`, the stand-in for Claude Code, and reading what it noted.

use std::path::Path;

use serde_json::Value;

/// What to give as a runner's `command`.
pub fn command() -> Vec<String> {
    vec!["node".into(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/fakes/agent.mjs").into()]
}

/// Each start of the agent that had this `HOME`: `{pid, argv, env, cwd}`.
pub fn launches(home: &Path) -> Vec<Value> {
    log(home, "launch")
}

/// Each prompt that reached its model: `{session, prompt, instructions}`.
pub fn prompts(home: &Path) -> Vec<Value> {
    log(home, "prompt")
}

fn log(home: &Path, kind: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(home.join("fake-agent/log.jsonl")).unwrap_or_default();
    let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let entries = whole_lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
    entries.filter(|entry| entry["kind"] == kind).collect()
}
