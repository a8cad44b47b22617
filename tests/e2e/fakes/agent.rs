//! The commands of the fake Claude Code and ACP agents, and readers for their logs.

use std::path::Path;

use serde_json::Value;

pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/fakes");

/// The fake agent, as a runner's `command`.
pub fn command() -> Vec<String> {
    vec!["node".into(), format!("{FOLDER}/agent.mjs")]
}

/// The fake agent for a runner whose protocol is `acp`.
pub fn acp_command() -> Vec<String> {
    vec!["node".into(), format!("{FOLDER}/acp.mjs")]
}

/// Each start of the agent that had this `HOME`: `{pid, argv, env, cwd}`.
pub fn launches(home: &Path) -> Vec<Value> {
    log(home, "launch")
}

/// Each prompt that reached its model: `{session, prompt}`, with `instructions` from Claude Code,
/// and any `model` and `effort` over ACP.
pub fn prompts(home: &Path) -> Vec<Value> {
    log(home, "prompt")
}

/// Each set of MCP servers that it was given over its stdin, under `servers`.
pub fn servers(home: &Path) -> Vec<Value> {
    log(home, "servers")
}

fn log(home: &Path, kind: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(home.join("fake-agent/log.jsonl")).unwrap_or_default();
    let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let entries = whole_lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
    entries.filter(|entry| entry["kind"] == kind).collect()
}
