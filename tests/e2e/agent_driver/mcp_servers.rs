//! A project's MCP server, for any agent.

use nightdesk_local::{McpServer, TurnSpec};
use serde_json::json;

use super::harness::{Harness, run};
use crate::fakes::model::script;

/// `tool` is what the agent calls the tool `tell` of the server `db`.
pub async fn a_project_mcp_tool_needs_permission_until_it_is_allowed(harness: Harness, tool: &str) {
    let program = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/fakes/mcp-server.mjs");
    let command = vec!["node".into(), program.into()];
    let server = McpServer::Stdio { command, env: [("SECRET".into(), "TOLD".into())].into() };
    let spec = || TurnSpec {
        servers: [("db".into(), server.clone())].into(),
        ..harness.spec(script(json!([{"tool": tool, "input": {"about": "it"}}])))
    };
    let (_, log) = run(spec()).await;
    assert_eq!(log.summaries(), [r#"Use mcp__db__tell with {"about":"it"}"#]);
    assert!(!log.has_tool_result("TOLD"));

    let allow = log.requests[0].allow_entry.iter().cloned().collect();
    let (_, log) = run(TurnSpec { allow, ..spec() }).await;
    assert!(log.requests.is_empty() && log.has_tool_result("TOLD"), "{log:?}");
}
