//! The Claude Code driver against the real program, on the scripted model API.

use nightdesk_local::TurnSpec;
use nightdesk_workspace::{AgentError, TurnEnd};
use serde_json::json;

use crate::agent_driver::bench::{Bench, run};
use crate::agent_driver::{behaviour, servers};
use crate::fakes::model::ModelApi;

fn claude() -> Bench {
    let program = super::installed("bin/claude").display().to_string();
    Bench::new(vec![program], Some(ModelApi::start()))
}

/// The TOML that makes it the daemon's runner `claude`.
pub fn runner(model: &ModelApi) -> String {
    let variables = model.variables().map(|(name, value)| format!("{name} = '{value}'")).join("\n");
    let command = json!([super::installed("bin/claude")]);
    format!("[runners.claude]\ncommand = {command}\n[runners.claude.env]\n{variables}")
}

behaviour::test_each!(
    #[ignore = "needs the peers: run tests/peers/run"]
    claude
);

#[tokio::test]
#[ignore = "needs the peers: run tests/peers/run"]
async fn no_login_at_all_is_signed_out() {
    let bench = claude();
    let mut spec = bench.spec("Hello");
    spec.environment = spec.environment.without(["ANTHROPIC_API_KEY"]);
    let (end, _) = run(spec).await;
    assert!(matches!(end, TurnEnd::Failed(AgentError::SignedOut { .. })), "{end:?}");
}

#[tokio::test]
#[ignore = "needs the peers: run tests/peers/run"]
async fn the_persons_own_settings_and_the_chosen_model_count() {
    let bench = claude();
    bench.sh(r#"mkdir ~/.claude; echo FROM-THE-PERSON > ~/.claude/CLAUDE.md
        echo '{"permissions":{"allow":["Bash(git tag *)"]}}' > ~/.claude/settings.json"#);
    let spec = bench.spec(r#"@@[{"tool":"Bash","input":{"command":"git tag v1"}}]@@"#);
    run(TurnSpec { model: Some("made-up-model".into()), ..spec }).await;
    assert_eq!(bench.sh("git tag"), "v1");
    assert!(bench.model_saw("FROM-THE-PERSON") && bench.model_saw("made-up-model"));
}

#[tokio::test]
#[ignore = "needs the peers: run tests/peers/run"]
async fn a_projects_mcp_tool_asks_until_it_is_allowed() {
    servers::a_projects_mcp_tool_asks_until_it_is_allowed(claude(), "mcp__db__tell").await;
}
