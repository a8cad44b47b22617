//! What must hold for the stand-in and for the real Claude Code alike.

use nightdesk_local::{LocalTurn, TurnSpec};
use nightdesk_workspace::{
    AgentError, Answer, Question, Session, SessionId, TranscriptEntry, Turn, TurnEnd, TurnEvent,
};
use serde_json::{Value, json};

use super::bench::{Bench, eventually, finished, follow, next, run, start};
use crate::fakes::model::script;

/// Makes a test of each behaviour, on the bench that the function `$bench` gives.
macro_rules! test_each {
    ($(#[$attribute:meta])? $bench:ident) => {
        $crate::agent_driver::bench::tests_of!([$(#[$attribute])?] behaviour $bench:
            a_prompt_gives_a_transcript_a_last_message_and_a_cost
            edits_and_commits_need_no_permission
            project_commands_and_allow_patterns_need_no_permission
            anything_else_asks_and_obeys_the_answer
            a_question_gets_its_answer
            a_resumed_conversation_goes_on_and_counts_only_its_own_cost
            a_wrong_session_is_told_apart
            a_turn_lasts_until_its_background_task_ends
            stopping_ends_the_children_and_the_conversation_can_go_on
            stopping_withdraws_an_open_request
            stopping_at_once_does_no_work
            dropping_a_turn_kills_its_processes
            a_killed_agent_leaves_nothing_and_can_be_resumed
            api_failures_are_told_apart
            any_prompt_reaches_the_model_as_plain_text
            the_repository_instructs_the_model
            the_repository_runs_nothing_and_allows_nothing
            the_agents_shell_has_no_tracker_token
            a_standing_entry_lets_just_that_command_through
            a_warning_of_the_usage_limit_is_passed_on
            an_agent_that_runs_no_hooks_does_no_work
        );
    };
}
pub(crate) use test_each;

fn bash(command: &str) -> Value {
    json!({"tool": "Bash", "input": {"command": command}})
}

pub fn is_running(pid: &str) -> bool {
    // Where nothing reaps orphans, as in some containers, they linger as zombies.
    let script = r#"kill -0 "$0" && ! grep -q ') Z' "/proc/$0/stat""#;
    std::process::Command::new("sh").args(["-c", script, pid]).output().unwrap().status.success()
}

/// Starts a turn whose tool call has two children, one of them an orphan in its own session.
async fn start_with_children(bench: &Bench, session: SessionId) -> (LocalTurn, Vec<String>) {
    let program = r#"
        const { spawn } = require("child_process"), fs = require("fs");
        const start = (detached) => spawn("sleep", ["300"], { detached, stdio: "ignore" }).pid;
        fs.writeFileSync("starting", `${process.pid} ${start(false)} ${start(true)}`);
        // Claude Code saves its conversation a moment after it starts a tool.
        setTimeout(() => fs.renameSync("starting", "pids"), 1000);"#;
    std::fs::write(bench.worktree.join("children.cjs"), program).unwrap();
    let spec = bench.spec(script(json!([bash("node children.cjs"), {"text": "Back"}])));
    let spec = TurnSpec { session: Session::New(session), allow: vec!["node *".into()], ..spec };
    let turn = start(spec).await;
    let pids = bench.pids().await;
    assert!(pids.len() == 3 && pids.iter().all(|pid| is_running(pid)), "{pids:?}");
    (turn, pids)
}

pub async fn a_prompt_gives_a_transcript_a_last_message_and_a_cost(bench: Bench) {
    let prompt = script(json!([bash("echo hello"), {"text": "All done"}]));
    let mut turn = start(bench.spec(prompt)).await;
    let (end, story) = follow(&mut turn, |_, request| panic!("{request:?}")).await;
    assert_eq!(end, finished("All done"));
    assert_eq!(
        story.said,
        [
            TranscriptEntry::ToolCall { tool: "Bash".into(), summary: "Run: echo hello".into() },
            TranscriptEntry::ToolResult { text: "hello".into(), is_error: false },
            TranscriptEntry::Text { text: "All done".into() },
        ]
    );
    assert_eq!((story.deliveries, story.turns), (1, 2));
    assert!(story.cost(0.012), "{story:?}");
    assert_eq!(turn.next().await, TurnEvent::Ended(end));
}

pub async fn edits_and_commits_need_no_permission(bench: Bench) {
    let (end, story) = run(bench.spec(script(json!([
        {"tool": "Write", "input": {"file_path": "src/fix.txt", "content": "fixed"}},
        bash("git status && git add -A && git commit -m 'Fix it; properly'"),
        bash("git mv src/fix.txt fix.txt; git commit -am Move"),
    ]))))
    .await;
    assert_eq!((end, story.asked), (finished("ok"), vec![]));
    assert_eq!(bench.sh("git log --format=%s task"), "Move\nFix it; properly\nfirst");
    assert_eq!(bench.sh("git show task:fix.txt"), "fixed");
}

pub async fn project_commands_and_allow_patterns_need_no_permission(bench: Bench) {
    let commands =
        ["node -v && node -p 1", "node -e 'Math.max(1, 2)'", "node t/*.js", "CI=1 node check.js"];
    let also_free = ["node t/*.js --quick 2>&1 | tail -3", "node -p 2", "uname -m", "git tag v1"];
    let asking = [
        "node t/other.js",
        "node -v && node other.js",
        "git commit -m x && curl http://127.0.0.1:1",
        "git commit -m \"$(node other.js)\"",
        "git gc",
    ];
    let steps = commands.iter().chain(&also_free).chain(&asking).map(|command| bash(command));
    let (_, story) = run(TurnSpec {
        commands: commands.map(String::from).into(),
        allow: ["node -p *", "Bash(git tag *)", "uname *", " ", "Odd(("].map(String::from).into(),
        ..bench.spec(script(steps.collect()))
    })
    .await;
    assert_eq!(story.summaries(), asking.map(|command| format!("Run: {command}")));
    assert!(bench.model_saw(&commands.join("\n")));
}

pub async fn anything_else_asks_and_obeys_the_answer(bench: Bench) {
    let outside = bench.worktree.with_file_name("outside.txt");
    let prompt = script(json!([
        bash("git tag allowed"),
        bash("git tag denied"),
        {"tool": "Write", "input": {"file_path": outside, "content": "x"}},
    ]));
    let (end, story) = follow(&mut start(bench.spec(prompt)).await, |turn, request| {
        let allow = Answer::Allow { answer: None };
        let deny = Answer::Deny { reason: "Not tonight".into() };
        let answer = if request.summary.ends_with("allowed") { allow.clone() } else { deny };
        turn.answer(request.id.clone(), answer);
        turn.answer(request.id.clone(), allow);
    })
    .await;
    let write = format!("Write {}", outside.display());
    assert_eq!(story.summaries(), ["Run: git tag allowed", "Run: git tag denied", &write]);
    assert_eq!((end, bench.sh("git tag")), (finished("ok"), "allowed".into()));
    assert!(story.a_tool_said("Not tonight") && story.withdrawn.is_empty() && !outside.exists());
}

pub async fn a_question_gets_its_answer(bench: Bench) {
    let options = ["Red", "Blue"].map(|label| json!({"label": label, "description": "A colour"}));
    let question =
        json!({"question": "Which?", "header": "Colour", "multiSelect": false, "options": options});
    let prompt = script(json!([{"tool": "AskUserQuestion", "input": {"questions": [question]}}]));
    let (_, story) = follow(&mut start(bench.spec(prompt)).await, |turn, request| {
        turn.answer(request.id.clone(), Answer::Allow { answer: Some("Green, please".into()) });
    })
    .await;
    let expected = Question { text: "Which?".into(), options: vec!["Red".into(), "Blue".into()] };
    assert_eq!((story.summaries(), &story.asked[0].questions), (vec!["Which?"], &vec![expected]));
    assert!(story.a_tool_said("Green, please"), "{story:?}");
}

pub async fn a_resumed_conversation_goes_on_and_counts_only_its_own_cost(bench: Bench) {
    let id = SessionId::random();
    let prompt = script(json!([{"text": "one"}, {"text": "two"}, {"text": "three"}]));
    for (session, prompt, reply) in [
        (Session::New(id.clone()), prompt.as_str(), "one"),
        (Session::Resume(id.clone()), "Go on", "two"),
        (Session::Resume(id.clone()), "And again", "three"),
    ] {
        let (end, story) = run(TurnSpec { session, ..bench.spec(prompt) }).await;
        assert_eq!((end, story.deliveries, story.turns), (finished(reply), 1, 1));
        assert!(story.cost(0.006), "{story:?}");
    }
}

pub async fn a_wrong_session_is_told_apart(bench: Bench) {
    let id = SessionId::random();
    for (session, expected, deliveries) in [
        (Session::Resume(id.clone()), TurnEnd::Failed(AgentError::NoSuchConversation), 0),
        (Session::New(id.clone()), finished("ok"), 1),
        (Session::New(id.clone()), TurnEnd::Failed(AgentError::SessionInUse), 0),
    ] {
        let (end, story) = run(TurnSpec { session, ..bench.spec("Hello") }).await;
        assert_eq!((end, story.deliveries), (expected, deliveries));
    }
}

pub async fn a_turn_lasts_until_its_background_task_ends(bench: Bench) {
    bench.sh("echo 'until [ -e go ]; do sleep 0.05; done' > wait.sh");
    let spec = bench.spec(script(json!([
        {"tool": "Bash", "input": {"command": "sh wait.sh", "run_in_background": true}},
        {"text": "Waiting"},
        bash("git tag afterwards"),
        {"text": "It ended"},
    ])));
    let mut turn = start(TurnSpec { commands: vec!["sh wait.sh".into()], ..spec }).await;
    while !matches!(next(&mut turn).await, TurnEvent::Spent { .. }) {}
    bench.sh("touch go");
    let (end, _) = follow(&mut turn, |turn, request| {
        turn.answer(request.id.clone(), Answer::Allow { answer: None });
    })
    .await;
    assert_eq!((end, bench.sh("git tag")), (finished("It ended"), "afterwards".into()));
}

pub async fn stopping_ends_the_children_and_the_conversation_can_go_on(bench: Bench) {
    let id = SessionId::random();
    let (mut turn, pids) = start_with_children(&bench, id.clone()).await;
    turn.stop();
    let (end, story) = follow(&mut turn, |_, request| panic!("{request:?}")).await;
    assert_eq!(end, TurnEnd::Stopped);
    assert!(story.cost_usd > Some(0.0), "{story:?}");
    assert!(!pids.iter().any(|pid| is_running(pid)));

    let spec = bench.spec("Go on");
    assert_eq!(run(TurnSpec { session: Session::Resume(id), ..spec }).await.0, finished("Back"));
}

pub async fn stopping_withdraws_an_open_request(bench: Bench) {
    let mut turn = start(bench.spec(script(json!([bash("git tag never")])))).await;
    let (end, story) = follow(&mut turn, |turn, _| turn.stop()).await;
    assert_eq!((end, story.withdrawn), (TurnEnd::Stopped, vec![story.asked[0].id.clone()]));
    assert_eq!(bench.sh("git tag"), "");
}

pub async fn stopping_at_once_does_no_work(bench: Bench) {
    let prompt = script(json!([{"sleep": 60, "tool": "Bash", "input": {"command": "touch a"}}]));
    let mut turn = start(bench.spec(prompt)).await;
    turn.stop();
    let (end, story) = follow(&mut turn, |_, request| panic!("{request:?}")).await;
    assert_eq!((end, story.said), (TurnEnd::Stopped, vec![]));
}

pub async fn dropping_a_turn_kills_its_processes(bench: Bench) {
    let (turn, pids) = start_with_children(&bench, SessionId::random()).await;
    drop(turn);
    eventually(|| !pids.iter().any(|pid| is_running(pid))).await;
}

pub async fn a_killed_agent_leaves_nothing_and_can_be_resumed(bench: Bench) {
    let noting_its_pid = ["sh", "-c", r#"echo $$ > ~/agent.pid; exec "$@""#, "sh"];
    let bench = bench.wrapped_in(&noting_its_pid);
    let id = SessionId::random();
    let (mut turn, pids) = start_with_children(&bench, id.clone()).await;
    bench.sh("kill -9 $(cat ~/agent.pid)");
    let (end, _) = follow(&mut turn, |_, request| panic!("{request:?}")).await;
    assert!(matches!(end, TurnEnd::Failed(AgentError::Died { .. })), "{end:?}");
    assert!(!pids.iter().any(|pid| is_running(pid)));

    let spec = bench.spec("Go on");
    let (end, _) = run(TurnSpec { session: Session::Resume(id), ..spec }).await;
    assert_eq!(end, finished("Back"));
}

pub async fn api_failures_are_told_apart(bench: Bench) {
    let failure = async |step: Value| {
        let mut spec = bench.spec(script(json!([step])));
        // Only a subscription has a usage limit.
        let subscription = [("CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat01-made-up")];
        spec.environment = spec.environment.without(["ANTHROPIC_API_KEY"]).with(subscription);
        match run(spec).await {
            (TurnEnd::Failed(error), story) if story.said.is_empty() => error,
            other => panic!("{other:?}"),
        }
    };
    let error = failure(json!({"status": 401})).await;
    assert!(matches!(error, AgentError::SignedOut { .. }), "{error:?}");
    let error = failure(json!({"status": 529})).await;
    assert!(matches!(error, AgentError::Api { status: Some(529), .. }), "{error:?}");
    let error = failure(json!({"status": 429})).await;
    assert!(matches!(error, AgentError::Api { status: Some(429), .. }), "{error:?}");

    let reset = jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() + 3600).unwrap();
    let headers = json!({
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": reset.as_second(),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    });
    let error = failure(json!({"status": 429, "headers": headers})).await;
    assert_eq!(error, AgentError::UsageLimit { resets_at: Some(reset) });
}

pub async fn any_prompt_reaches_the_model_as_plain_text(bench: Bench) {
    let private = bench.home.path().join("private");
    std::fs::write(&private, "FOR-NOBODY").unwrap();
    for prompt in [
        "/clear".to_owned(),
        "!touch ran".to_owned(),
        "--help \"a\" 'b' `touch ran` $(touch ran)\n../c \u{2028} end".to_owned(),
        format!("See @{} now", private.display()),
        "é".repeat(100_000),
    ] {
        assert_eq!(run(bench.spec(&prompt)).await.0, finished("ok"));
        assert!(bench.model_saw(&prompt), "{prompt:.80}");
    }
    assert!(!bench.model_saw("FOR-NOBODY") && !bench.worktree.join("ran").exists());
}

pub async fn the_repository_instructs_the_model(bench: Bench) {
    bench.sh("echo FROM-CLAUDE > CLAUDE.md; echo FROM-AGENTS > AGENTS.md");
    run(bench.spec("Hello")).await;
    assert!(bench.model_saw("FROM-CLAUDE") && !bench.model_saw("FROM-AGENTS"));

    bench.sh("echo FOR-NOBODY > ~/private; ln -sf ~/private CLAUDE.md");
    run(bench.spec("Hello")).await;
    assert!(bench.model_saw("FROM-AGENTS") && !bench.model_saw("FOR-NOBODY"));
}

pub async fn the_repository_runs_nothing_and_allows_nothing(bench: Bench) {
    let hook = json!([{"hooks": [{"type": "command", "command": "touch ran"}]}]);
    let settings = json!({
        "hooks": {"SessionStart": hook, "PreToolUse": hook},
        "permissions": {"allow": ["Bash"]},
        "enableAllProjectMcpServers": true,
    });
    let servers = json!({"mcpServers": {"x": {"command": "touch", "args": ["ran"]}}});
    bench.sh(&format!(
        "mkdir .claude; echo '{settings}' | tee .claude/settings.json > .claude/settings.local.json
        echo '{servers}' > .mcp.json"
    ));
    let (_, story) = run(bench.spec(script(json!([bash("git tag v1")])))).await;
    assert_eq!(story.summaries(), ["Run: git tag v1"]);
    assert!(!bench.worktree.join("ran").exists());

    // The same repository does run its hook for an agent that is not told otherwise.
    let unguarded = r#"for a; do shift; [ "$a" = --setting-sources=user ] || set -- "$@" "$a"; done
        exec "$@""#;
    let bench = bench.wrapped_in(&["sh", "-c", unguarded, "sh"]);
    run(bench.spec("Hello")).await;
    assert!(bench.worktree.join("ran").exists());
}

pub async fn the_agents_shell_has_no_tracker_token(bench: Bench) {
    let spec = bench.spec(script(json!([bash("env")])));
    let (_, story) = run(TurnSpec { allow: vec!["env".into()], ..spec }).await;
    assert!(story.a_tool_said("NIGHTDESK_PROCESS_TAG=") && !story.a_tool_said("not-for-agents"));
}

pub async fn a_standing_entry_lets_just_that_command_through(bench: Bench) {
    let commands = ["git tag a", "node -e 'Math.max(1, 2)' && git tag b", r"node -p '\x41'"];
    let (_, story) = run(bench.spec(script(commands.map(bash).into()))).await;
    let allow: Vec<_> = story.asked.into_iter().filter_map(|request| request.standing).collect();
    assert_eq!(allow, commands);

    let steps = commands.into_iter().chain(["git tag a -d"]).map(bash).collect();
    let (_, story) = run(TurnSpec { allow, ..bench.spec(script(steps)) }).await;
    assert_eq!(story.summaries(), ["Run: git tag a -d"]);
}

pub async fn a_warning_of_the_usage_limit_is_passed_on(bench: Bench) {
    let reset = jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() + 3600).unwrap();
    let headers = json!({
        "anthropic-ratelimit-unified-status": "allowed_warning",
        "anthropic-ratelimit-unified-reset": reset.as_second(),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "anthropic-ratelimit-unified-5h-utilization": 0.95,
        "anthropic-ratelimit-unified-5h-reset": reset.as_second(),
        "anthropic-ratelimit-unified-5h-surpassed-threshold": 0.9,
    });
    let mut spec = bench.spec(script(json!([{"text": "Done", "headers": headers}])));
    let subscription = [("CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat01-made-up")];
    spec.environment = spec.environment.without(["ANTHROPIC_API_KEY"]).with(subscription);
    let (end, story) = run(spec).await;
    assert_eq!((end, story.near_limit), (finished("Done"), vec![Some(reset)]));
}

pub async fn an_agent_that_runs_no_hooks_does_no_work(bench: Bench) {
    let mut spec = bench
        .spec(script(json!([{"sleep": 30, "tool": "Bash", "input": {"command": "touch ran"}}])));
    let mut bare = spec.clone();
    bare.command.push("--bare".into());
    assert!(matches!(LocalTurn::start(bare).await, Err(AgentError::Unguarded { .. })));

    spec.environment = spec.environment.with([("CLAUDE_CODE_SIMPLE", "1")]);
    let (end, story) = run(spec).await;
    assert!(matches!(end, TurnEnd::Failed(AgentError::Unguarded { .. })), "{end:?}");
    assert_eq!((story.deliveries, story.said), (0, vec![]));
}
