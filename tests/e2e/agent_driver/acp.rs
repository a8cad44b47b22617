//! Tests that run against both the fake ACP agent and the real opencode.

use nightdesk_local::TurnSpec;
use nightdesk_workspace::{AgentError, Answer, Session, SessionId, TranscriptEntry, Turn, TurnEnd};
use serde_json::json;

use super::claude_code::is_running;
use super::harness::{Harness, finished, follow, run, run_allowing, start};
use crate::fakes::model::script;

/// Defines each test, using the harness that the function `$harness` returns.
macro_rules! test_each {
    ($(#[$attribute:meta])? $harness:ident) => {
        $crate::agent_driver::harness::tests_of!([$(#[$attribute])?] acp $harness:
            a_prompt_is_answered_and_follow_ups_resume_it_without_the_replay
            work_in_the_worktree_and_allowed_commands_need_no_permission
            other_tool_calls_need_permission_and_a_denial_reason_reaches_the_model
            stopping_withdraws_a_request_and_ends_a_command
            a_missing_session_and_api_failures_have_distinct_errors
            an_unsupported_model_or_effort_fails_the_turn
        );
    };
}
pub(crate) use test_each;

pub async fn a_prompt_is_answered_and_follow_ups_resume_it_without_the_replay(harness: Harness) {
    harness.sh("echo FROM-AGENTS > AGENTS.md");
    let prompt = script(
        json!([harness.shell("echo hello"), {"text": "one"}, {"text": "two"}, {"text": "three"}]),
    );
    let (end, log) =
        run(TurnSpec { instructions: Some("STANDING".into()), ..harness.spec(prompt) }).await;
    assert_eq!((end, log.deliveries, log.turns), (finished("one"), 1, 2));
    assert_eq!(
        log.transcript,
        [
            TranscriptEntry::ToolCall { tool: "Bash".into(), summary: "Run: echo hello".into() },
            TranscriptEntry::ToolResult { text: "hello".into(), is_error: false },
            TranscriptEntry::Text { text: "one".into() },
        ]
    );
    assert!(harness.model_saw("STANDING") && harness.model_saw("FROM-AGENTS"));

    let (session, mut spent_before_usd) =
        (Session::Resume(log.session_id.unwrap()), log.cost_usd.unwrap());
    let cost_of_a_reply = spent_before_usd / 2.0;
    for (prompt, reply) in [("Go on", "two"), ("/compact", "three")] {
        let (end, log) =
            run(TurnSpec { session: session.clone(), spent_before_usd, ..harness.spec(prompt) })
                .await;
        assert_eq!(
            (end, &log.transcript),
            (finished(reply), &vec![TranscriptEntry::Text { text: reply.into() }])
        );
        assert!(cost_of_a_reply > 0.0 && log.cost(cost_of_a_reply), "{log:?}");
        spent_before_usd += cost_of_a_reply;
    }
}

pub async fn work_in_the_worktree_and_allowed_commands_need_no_permission(harness: Harness) {
    let file = harness.worktree.join("src/fix.txt");
    let spec = harness.spec(script(json!([
        {"tool": "write", "input": {"filePath": file, "content": "fixed"}},
        harness.shell("git status && git add -A && git commit -m 'Push the button'"),
        harness.shell("git tag v1 && node -v"),
        harness.shell("git tag v2; uname"),
    ])));
    let (allow, commands) = (vec!["git tag *".into()], vec!["node -v".into()]);
    let (_, log) = run(TurnSpec { allow, commands, ..spec }).await;
    assert_eq!(log.summaries(), ["Run: git tag v2; uname"]);
    assert_eq!(harness.sh("git tag; git show task:src/fix.txt"), "v1\nfixed");
}

pub async fn other_tool_calls_need_permission_and_a_denial_reason_reaches_the_model(
    harness: Harness,
) {
    let outside = harness.worktree.with_file_name("outside.txt");
    let prompt = script(json!([
        harness.shell("git tag denied"),
        harness.shell("git tag allowed"),
        {"tool": "write", "input": {"filePath": outside, "content": "x"}},
        {"text": "Done"},
    ]));
    let (end, log) = follow(&mut start(harness.spec(prompt)).await, |turn, request| {
        if request.summary.ends_with("denied") {
            turn.answer(request.id.clone(), Answer::Deny { reason: "Not tonight".into() });
        }
        turn.answer(request.id.clone(), Answer::Allow { answer: None });
    })
    .await;
    let edit = format!("Edit {}", outside.display());
    assert_eq!(log.summaries(), ["Run: git tag denied", "Run: git tag allowed", &edit]);
    assert_eq!(log.requests[0].allow_entry.as_deref(), Some("git tag denied"));
    assert_eq!((end, harness.sh("git tag")), (finished("Done"), "allowed".into()));
    assert!(
        harness.model_saw("Not tonight") && log.has_tool_result("Not tonight") && outside.exists()
    );
}

pub async fn stopping_withdraws_a_request_and_ends_a_command(harness: Harness) {
    let sleeper = harness.shell("echo $$ > starting; mv starting pids; exec sleep 300");
    let prompt = script(json!([harness.shell("git tag never"), sleeper, {"text": "Back"}]));
    let (end, log) = follow(&mut start(harness.spec(prompt)).await, |turn, _| turn.stop()).await;
    assert_eq!((end, log.withdrawn), (TurnEnd::Stopped, vec![log.requests[0].id.clone()]));

    let spec =
        TurnSpec { session: Session::Resume(log.session_id.unwrap()), ..harness.spec("Go on") };
    let allow = vec!["Bash".into()];
    let mut turn = start(TurnSpec { allow, ..spec.clone() }).await;
    let pids = harness.pids().await;
    turn.stop();
    assert_eq!(follow(&mut turn, |_, _| {}).await.0, TurnEnd::Stopped);
    assert!(!is_running(&pids[0]));
    assert_eq!(
        (run_allowing(spec).await.0, harness.sh("git tag")),
        (finished("Back"), String::new())
    );
}

pub async fn a_missing_session_and_api_failures_have_distinct_errors(harness: Harness) {
    let (end, log) =
        run(TurnSpec { session: Session::Resume(SessionId::random()), ..harness.spec("Hi") }).await;
    assert_eq!((end, log.deliveries), (TurnEnd::Failed(AgentError::NoSuchConversation), 0));

    let (end, _) =
        run(harness.spec(script(json!([{"status": 401, "message": "invalid x-api-key"}])))).await;
    assert!(matches!(end, TurnEnd::Failed(AgentError::SignedOut { .. })), "{end:?}");
    let (end, _) = run(harness.spec(script(json!([{"status": 400}])))).await;
    assert!(matches!(end, TurnEnd::Failed(AgentError::Api { .. })), "{end:?}");
}

pub async fn an_unsupported_model_or_effort_fails_the_turn(harness: Harness) {
    let choosing = async |model: &str, effort: &str| {
        let (model, effort) = (Some(model.into()), Some(effort.into()));
        run(TurnSpec { model, effort, ..harness.spec("Hello") }).await.0
    };
    let opus = "anthropic/claude-opus-4-5";
    for (model, effort, lacking) in
        [("none", "high", "the model `none`"), (opus, "odd", "the effort `odd`")]
    {
        let end = choosing(model, effort).await;
        assert!(
            matches!(&end, TurnEnd::Failed(AgentError::NotOffered { what, .. }) if what == lacking),
            "{end:?}"
        );
    }
    assert!(!harness.model_saw("Hello"));
    assert_eq!(choosing(opus, "high").await, finished("ok"));
    assert!(harness.model_saw("claude-opus-4-5"));
}
