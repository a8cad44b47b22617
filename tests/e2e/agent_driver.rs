//! The drivers against the stand-ins. `peers` runs the same against Claude Code and opencode.

pub mod acp;
pub mod behaviour;
pub mod bench;
pub mod servers;

use nightdesk_local::{LocalTurn, McpServer, TurnSpec};
use nightdesk_workspace::{AgentError, Turn, TurnEnd, TurnEvent};
use serde_json::json;

use crate::fakes::agent;
use crate::fakes::model::script;
use bench::{Bench, follow, next, run, start};

fn stand_in() -> Bench {
    Bench::new(agent::command(), None)
}

behaviour::test_each!(stand_in);

fn acp_stand_in() -> Bench {
    Bench::new(agent::acp_command(), None).over_acp()
}

mod over_acp {
    use super::acp_stand_in;

    super::acp::test_each!(acp_stand_in);
}

#[tokio::test]
async fn an_agent_that_reports_no_cost_is_not_said_to_be_free() {
    let bench = acp_stand_in();
    let mut spec = bench.spec("Hello");
    spec.environment = spec.environment.with([("FAKE_NO_COST", "1")]);
    let (_, story) = run(spec).await;
    assert_eq!((story.turns, story.cost_usd), (1, None));
}

#[tokio::test]
async fn a_request_names_the_folder_if_that_is_not_the_worktree() {
    let step = json!({"tool": "bash", "input": {"command": "ls", "workdir": "/usr"}});
    let (_, story) = run(acp_stand_in().spec(script(json!([step])))).await;
    assert_eq!((story.summaries(), &story.asked[0].standing), (vec!["Run: ls\nin /usr"], &None));
}

#[tokio::test]
async fn an_mcp_servers_secret_is_in_no_argument_and_no_variable() {
    for bench in [stand_in(), acp_stand_in()] {
        let headers = [("Authorization".into(), "MCP-SECRET".into())].into();
        let server = McpServer::Http { url: "http://127.0.0.1:1".into(), headers };
        run(TurnSpec { servers: [("db".into(), server)].into(), ..bench.spec("Hello") }).await;
        assert!(agent::servers(bench.home.path())[0].to_string().contains("MCP-SECRET"));
        assert!(!agent::launches(bench.home.path())[0].to_string().contains("MCP-SECRET"));
    }
}

#[tokio::test]
async fn an_agent_that_only_thinks_shows_life() {
    let thinking = r#"while echo '{"type":"stream_event"}'; do sleep 0.1; done"#;
    let bench = stand_in().wrapped_in(&["sh", "-c", thinking]);
    assert_eq!(next(&mut start(bench.spec("Hello")).await).await, TurnEvent::Alive);
}

#[tokio::test]
async fn a_missing_program_is_named() {
    let spec = TurnSpec { command: vec!["no-such-agent".into()], ..stand_in().spec("Hello") };
    let program = "no-such-agent".to_owned();
    assert_eq!(LocalTurn::start(spec).await.unwrap_err(), AgentError::ProgramMissing { program });
}

#[tokio::test]
async fn a_program_that_is_no_agent_fails_with_its_last_words() {
    let bench = stand_in().wrapped_in(&["sh", "-c", "echo not json; echo bad option >&2; exit 2"]);
    let died = AgentError::Died { status: "exit status: 2".into(), stderr: "bad option".into() };
    assert_eq!(run(bench.spec("x".repeat(400_000))).await.0, TurnEnd::Failed(died));
}

#[tokio::test]
async fn an_agent_that_ignores_everything_is_still_stopped() {
    let deaf = r#"trap '' TERM; echo '{"type":"system","subtype":"init"}'; sleep 300"#;
    let bench = stand_in().wrapped_in(&["sh", "-c", deaf]);
    let mut turn = start(bench.spec("x".repeat(400_000))).await;
    next(&mut turn).await;
    turn.stop();
    assert_eq!(follow(&mut turn, |_, _| {}).await.0, TurnEnd::Stopped);
}

#[tokio::test]
async fn model_and_effort_stay_values_and_the_prompt_is_no_argument() {
    let bench = stand_in();
    let (model, effort) = (Some("--bare".into()), Some("high".into()));
    run(TurnSpec { model, effort, ..bench.spec("Hello") }).await;
    let [launch] = &agent::launches(bench.home.path())[..] else { panic!("not one launch") };
    let argv = launch["argv"].as_array().unwrap();
    assert!(argv.contains(&json!("--model=--bare")) && argv.contains(&json!("--effort=high")));
    assert!(!launch.to_string().contains("Hello"));
    assert_eq!(launch["cwd"], json!(bench.worktree));
}
