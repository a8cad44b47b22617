//! A project's MCP server, for any agent.

use nightdesk_local::{McpServer, TurnSpec};
use serde_json::json;

use super::bench::{Bench, run};
use crate::fakes::model::script;

/// `tool` is what the agent calls the tool `tell` of the server `db`.
pub async fn a_projects_mcp_tool_asks_until_it_is_allowed(bench: Bench, tool: &str) {
    let program = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/fakes/mcp-server.mjs");
    let command = vec!["node".into(), program.into()];
    let server = McpServer::Stdio { command, env: [("SECRET".into(), "TOLD".into())].into() };
    let spec = || TurnSpec {
        servers: [("db".into(), server.clone())].into(),
        ..bench.spec(script(json!([{"tool": tool, "input": {"about": "it"}}])))
    };
    let (_, story) = run(spec()).await;
    assert_eq!(story.summaries(), [r#"Use mcp__db__tell with {"about":"it"}"#]);
    assert!(!story.a_tool_said("TOLD"));

    let allow = story.asked[0].standing.iter().cloned().collect();
    let (_, story) = run(TurnSpec { allow, ..spec() }).await;
    assert!(story.asked.is_empty() && story.a_tool_said("TOLD"), "{story:?}");
}
