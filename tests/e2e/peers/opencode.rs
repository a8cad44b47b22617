//! The ACP client against the real opencode, on the scripted model API.

use serde_json::{Value, json};

use crate::agent_driver::bench::{Bench, finished, run, run_allowing};
use crate::agent_driver::{acp, servers};
use crate::fakes::model::{ModelApi, script};

fn settings(model: &ModelApi) -> Value {
    json!({
        "model": "anthropic/claude-sonnet-4-5",
        "provider": {"anthropic": {"options": {"baseURL": format!("{}/v1", model.url)}}},
        "permission": {"*": "allow", "bash": {"git *": "allow", "whoami": "deny"}},
        "share": "disabled",
    })
}

fn command() -> Vec<String> {
    let offline = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"];
    let mut command = vec!["env".to_owned()];
    command.extend(offline.map(|feature| format!("OPENCODE_DISABLE_{feature}=1")));
    command.extend([super::installed("bin/opencode").display().to_string(), "acp".into()]);
    command
}

/// The TOML that makes it the daemon's runner `opencode`.
pub fn runner(model: &ModelApi) -> String {
    format!(
        "[runners.opencode]\nprotocol = 'acp'\ncommand = {}\n[runners.opencode.env]\n\
         ANTHROPIC_API_KEY = 'sk-ant-made-up'\nOPENCODE_CONFIG_CONTENT = '{}'",
        json!(command()),
        settings(model)
    )
}

fn opencode() -> Bench {
    let model = ModelApi::start();
    let settings = settings(&model);
    let bench = Bench::new(command(), Some(model)).over_acp();
    bench.sh(&format!(
        "mkdir -p ~/.config/opencode; cd ~/.config/opencode
        echo '{settings}' > opencode.json"
    ));
    bench
}

acp::test_each!(
    #[ignore = "needs the peers: run tests/peers/run"]
    opencode
);

#[tokio::test]
#[ignore = "needs the peers: run tests/peers/run"]
async fn a_projects_mcp_tool_asks_until_it_is_allowed() {
    servers::a_projects_mcp_tool_asks_until_it_is_allowed(opencode(), "db_tell").await;
}

#[tokio::test]
#[ignore = "needs the peers: run tests/peers/run"]
async fn the_persons_denials_stand() {
    let bench = opencode();
    bench.sh("echo OPEN > notes");
    let read = |name| json!({"tool": "read", "input": {"filePath": bench.worktree.join(name)}});
    let steps = json!([bench.shell("whoami"), read("notes")]);
    let (end, story) = run_allowing(bench.spec(script(steps))).await;
    assert_eq!((end, &story.asked), (finished("ok"), &vec![]));
    assert!(story.a_tool_said("OPEN") && !story.a_tool_said("root"), "{story:?}");
}

#[tokio::test]
#[ignore = "needs the peers: run tests/peers/run"]
async fn the_repository_runs_nothing_and_no_subagent_starts() {
    let bench = opencode();
    let settings = json!({"mcp": {"x": {"type": "local", "command": ["touch", "ran"]}}});
    bench.sh(&format!("echo '{settings}' > opencode.json"));
    let input = json!({"description": "Look", "subagent_type": "general", "prompt": "Look"});
    let (end, story) = run(bench.spec(script(json!([{"tool": "task", "input": input}])))).await;
    assert_eq!(end, finished("ok"));
    assert!(
        story.a_tool_said("unavailable tool") && !bench.worktree.join("ran").exists(),
        "{story:?}"
    );
}
