//! What must hold for the ACP stand-in and for the real opencode alike.

use nightdesk_local::TurnSpec;
use nightdesk_workspace::{AgentError, Answer, Session, SessionId, TranscriptEntry, Turn, TurnEnd};
use serde_json::json;

use super::behaviour::is_running;
use super::bench::{Bench, finished, follow, run, run_allowing, start};
use crate::fakes::model::script;

/// Makes a test of each behaviour, on the bench that the function `$bench` gives.
macro_rules! test_each {
    ($(#[$attribute:meta])? $bench:ident) => {
        $crate::agent_driver::bench::tests_of!([$(#[$attribute])?] acp $bench:
            a_prompt_is_answered_and_follow_ups_resume_it_without_the_replay
            work_in_the_worktree_and_allowed_commands_need_no_permission
            anything_else_asks_and_the_reason_for_a_no_reaches_the_model
            stopping_withdraws_a_request_and_ends_a_command
            a_lost_session_and_api_failures_are_told_apart
            the_model_and_effort_must_be_on_offer
        );
    };
}
pub(crate) use test_each;

pub async fn a_prompt_is_answered_and_follow_ups_resume_it_without_the_replay(bench: Bench) {
    bench.sh("echo FROM-AGENTS > AGENTS.md");
    let prompt = script(
        json!([bench.shell("echo hello"), {"text": "one"}, {"text": "two"}, {"text": "three"}]),
    );
    let (end, story) =
        run(TurnSpec { instructions: Some("STANDING".into()), ..bench.spec(prompt) }).await;
    assert_eq!((end, story.deliveries, story.turns), (finished("one"), 1, 2));
    assert_eq!(
        story.said,
        [
            TranscriptEntry::ToolCall { tool: "Bash".into(), summary: "Run: echo hello".into() },
            TranscriptEntry::ToolResult { text: "hello".into(), is_error: false },
            TranscriptEntry::Text { text: "one".into() },
        ]
    );
    assert!(bench.model_saw("STANDING") && bench.model_saw("FROM-AGENTS"));

    let (session, mut spent_before_usd) =
        (Session::Resume(story.named.unwrap()), story.cost_usd.unwrap());
    let cost_of_a_reply = spent_before_usd / 2.0;
    for (prompt, reply) in [("Go on", "two"), ("/compact", "three")] {
        let (end, story) =
            run(TurnSpec { session: session.clone(), spent_before_usd, ..bench.spec(prompt) })
                .await;
        assert_eq!(
            (end, &story.said),
            (finished(reply), &vec![TranscriptEntry::Text { text: reply.into() }])
        );
        assert!(cost_of_a_reply > 0.0 && story.cost(cost_of_a_reply), "{story:?}");
        spent_before_usd += cost_of_a_reply;
    }
}

pub async fn work_in_the_worktree_and_allowed_commands_need_no_permission(bench: Bench) {
    let file = bench.worktree.join("src/fix.txt");
    let spec = bench.spec(script(json!([
        {"tool": "write", "input": {"filePath": file, "content": "fixed"}},
        bench.shell("git status && git add -A && git commit -m 'Push the button'"),
        bench.shell("git tag v1 && node -v"),
        bench.shell("git tag v2; uname"),
    ])));
    let (allow, commands) = (vec!["git tag *".into()], vec!["node -v".into()]);
    let (_, story) = run(TurnSpec { allow, commands, ..spec }).await;
    assert_eq!(story.summaries(), ["Run: git tag v2; uname"]);
    assert_eq!(bench.sh("git tag; git show task:src/fix.txt"), "v1\nfixed");
}

pub async fn anything_else_asks_and_the_reason_for_a_no_reaches_the_model(bench: Bench) {
    let outside = bench.worktree.with_file_name("outside.txt");
    let prompt = script(json!([
        bench.shell("git tag denied"),
        bench.shell("git tag allowed"),
        {"tool": "write", "input": {"filePath": outside, "content": "x"}},
        {"text": "Done"},
    ]));
    let (end, story) = follow(&mut start(bench.spec(prompt)).await, |turn, request| {
        if request.summary.ends_with("denied") {
            turn.answer(request.id.clone(), Answer::Deny { reason: "Not tonight".into() });
        }
        turn.answer(request.id.clone(), Answer::Allow { answer: None });
    })
    .await;
    let edit = format!("Edit {}", outside.display());
    assert_eq!(story.summaries(), ["Run: git tag denied", "Run: git tag allowed", &edit]);
    assert_eq!(story.asked[0].standing.as_deref(), Some("git tag denied"));
    assert_eq!((end, bench.sh("git tag")), (finished("Done"), "allowed".into()));
    assert!(bench.model_saw("Not tonight") && story.a_tool_said("Not tonight") && outside.exists());
}

pub async fn stopping_withdraws_a_request_and_ends_a_command(bench: Bench) {
    let sleeper = bench.shell("echo $$ > starting; mv starting pids; exec sleep 300");
    let prompt = script(json!([bench.shell("git tag never"), sleeper, {"text": "Back"}]));
    let (end, story) = follow(&mut start(bench.spec(prompt)).await, |turn, _| turn.stop()).await;
    assert_eq!((end, story.withdrawn), (TurnEnd::Stopped, vec![story.asked[0].id.clone()]));

    let spec = TurnSpec { session: Session::Resume(story.named.unwrap()), ..bench.spec("Go on") };
    let allow = vec!["Bash".into()];
    let mut turn = start(TurnSpec { allow, ..spec.clone() }).await;
    let pids = bench.pids().await;
    turn.stop();
    assert_eq!(follow(&mut turn, |_, _| {}).await.0, TurnEnd::Stopped);
    assert!(!is_running(&pids[0]));
    assert_eq!(
        (run_allowing(spec).await.0, bench.sh("git tag")),
        (finished("Back"), String::new())
    );
}

pub async fn a_lost_session_and_api_failures_are_told_apart(bench: Bench) {
    let (end, story) =
        run(TurnSpec { session: Session::Resume(SessionId::random()), ..bench.spec("Hi") }).await;
    assert_eq!((end, story.deliveries), (TurnEnd::Failed(AgentError::NoSuchConversation), 0));

    let (end, _) =
        run(bench.spec(script(json!([{"status": 401, "message": "invalid x-api-key"}])))).await;
    assert!(matches!(end, TurnEnd::Failed(AgentError::SignedOut { .. })), "{end:?}");
    let (end, _) = run(bench.spec(script(json!([{"status": 400}])))).await;
    assert!(matches!(end, TurnEnd::Failed(AgentError::Api { .. })), "{end:?}");
}

pub async fn the_model_and_effort_must_be_on_offer(bench: Bench) {
    let choosing = async |model: &str, effort: &str| {
        let (model, effort) = (Some(model.into()), Some(effort.into()));
        run(TurnSpec { model, effort, ..bench.spec("Hello") }).await.0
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
    assert!(!bench.model_saw("Hello"));
    assert_eq!(choosing(opus, "high").await, finished("ok"));
    assert!(bench.model_saw("claude-opus-4-5"));
}
