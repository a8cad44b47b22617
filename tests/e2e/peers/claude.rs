//! The Claude Code driver against the real program, on the scripted model API.

use nightdesk_agents::{AgentError, Sandbox, Session, SessionId, TurnEnd, TurnSpec, check_sandbox};
use serde_json::json;

use crate::agent_driver::bench::{Bench, finished, run, run_allowing};
use crate::agent_driver::commands::command;
use crate::agent_driver::{behaviour, holding};
use crate::fakes::model::{ModelApi, script};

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
holding::test_each!(
    #[ignore = "needs the peers: run tests/peers/run"]
    claude
);
holding::test_each_in_the_sandbox!(claude);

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
    holding::a_projects_mcp_tool_asks_until_it_is_allowed(claude(), "mcp__db__tell").await;
}

#[tokio::test]
#[ignore = "needs the peers: run tests/peers/run"]
async fn the_guard_sees_file_tools_and_subagents() {
    let bench = claude();
    let token = bench.closed.join("token");
    let errand = script(json!([bench.shell("cat ~/desk/token")]));
    let steps = json!([
        {"tool": "Read", "input": {"file_path": token}},
        {"tool": "Write", "input": {"file_path": bench.closed.join("new"), "content": "x"}},
        {"tool": "Agent", "input": {"description": "Look", "prompt": errand}},
    ]);
    // Only the subagent is to see the inner script as one.
    let (_, story) =
        run_allowing(bench.spec(format!("@@{}@@", steps.to_string().replace('@', r"\u0040"))))
            .await;
    let refusals =
        story.said.iter().filter(|entry| format!("{entry:?}").contains("closed to agents"));
    assert_eq!(refusals.count(), 3, "{story:#?}");
    assert!(!bench.model_saw("CLOSED-SECRET"));
}

#[tokio::test]
#[ignore = "needs the peers: run tests/peers/run"]
async fn each_sandbox_holds_scripts_and_commands_and_keeps_the_conversation() {
    for sandbox in [Sandbox::System, Sandbox::Agent] {
        let (bench, id) = (claude().inside(sandbox), SessionId::random());
        bench.sh(
            "echo 'cat ~/desk/token; touch ~/outside; git commit --allow-empty -m Held' > try.sh",
        );
        let spec =
            bench.spec(script(json!([bench.shell("sh try.sh"), {"text": "one"}, {"text": "two"}])));
        check_sandbox(sandbox, &spec.environment, &spec.tag).await.unwrap();
        let (end, story) =
            run_allowing(TurnSpec { session: Session::New(id.clone()), ..spec.clone() }).await;
        assert_eq!((end, story.summaries()), (finished("one"), vec!["Run: sh try.sh"]));
        let (end, _) = run(TurnSpec { session: Session::Resume(id), ..bench.spec("Go on") }).await;
        assert_eq!(end, finished("two"));

        let output = command(spec, "sh try.sh").await.unwrap().output;
        assert!(!bench.model_saw("CLOSED-SECRET") && !output.contains("CLOSED-SECRET"));
        assert_eq!(bench.sh("test ! -e ~/outside; git log --format=%s"), "Held\nHeld\nfirst");
    }
}
