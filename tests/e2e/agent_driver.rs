//! The Claude Code driver against the stand-in. `peers::claude` runs the same against the real one.

pub mod behaviour;
pub mod bench;

use nightdesk_agents::{AgentError, Turn, TurnEnd, TurnSpec};
use serde_json::json;

use crate::fakes::agent;
use bench::{Bench, follow, next, run};

fn stand_in() -> Bench {
    Bench::new(agent::command(), None)
}

behaviour::test_each!(stand_in);

#[tokio::test]
async fn a_missing_program_is_named() {
    let spec = TurnSpec { command: vec!["no-such-agent".into()], ..stand_in().spec("Hello") };
    let program = "no-such-agent".to_owned();
    assert_eq!(Turn::start(spec).unwrap_err(), AgentError::ProgramMissing { program });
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
    let mut turn = Turn::start(bench.spec("x".repeat(400_000))).unwrap();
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
