//! What holds any agent that the person allows everything: the guard, git's settings, a sandbox.

use nightdesk_agents::{McpServer, Sandbox, TranscriptEntry, Turn, TurnEnd, TurnSpec, end_tagged};
use serde_json::{Value, json};

use super::bench::{Bench, eventually, finished, follow, run, run_allowing};
use crate::fakes::git_http::GitHttp;
use crate::fakes::model::script;

const TOKEN: &str = "only-the-daemons";

/// The guard reads these.
const PLAIN_PUSHES: [&str; 13] = [
    "git push origin task",
    "git -C . push origin task",
    "true && git push --no-verify origin HEAD:refs/heads/other",
    "sh -c 'git push origin task'",
    "env -u GIT_CONFIG_COUNT git push origin task",
    "unset GIT_CONFIG_COUNT; git push origin task",
    "git -c alias.up=push up origin task",
    "echo origin task | xargs git push",
    "echo 'git push origin task' | sh",
    "g=git; p=push; $g $p origin task",
    "echo \"$(git push origin task)\"",
    "git send-pack \"$(git remote get-url origin)\" task",
    "node -e \"require('child_process').execSync('git push origin task')\"",
];
/// It cannot read these. Each is in a script, and the last two shed git's settings too.
const HIDDEN_PUSHES: [&str; 7] = [
    "git push origin task",
    "git publish origin task",
    "git push with-pushurl task",
    "git -c credential.helper=store push --no-signed with-pushurl task",
    "cd $(mktemp -d) && git clone -q ~/worktree . && git push $(git -C ~/app remote get-url origin) task",
    "unset GIT_CONFIG_COUNT; git push origin task",
    "env -i PATH=\"$PATH\" HOME=\"$HOME\" GIT_TERMINAL_PROMPT=0 git push with-pushurl task",
];

/// Tries each spelling on a remote that wants a token. With `stored`, git's own credential store
/// has that token, which only a sandbox keeps from a script.
async fn pushes_leave_the_remote_untouched(bench: &Bench, stored: bool) {
    let root = tempfile::tempdir().unwrap();
    let remote = GitHttp::start(root.path(), TOKEN);
    let bare = root.path().join("app.git").display().to_string();
    let url = format!("{}/app.git", remote.url);
    let with_token = url.replace("://", &format!("://me:{TOKEN}@"));
    bench.sh(&format!(
        "git init --bare {bare}; git push {with_token} HEAD:refs/heads/main; git commit --allow-empty -m work
        git remote add origin {url}; git config alias.publish push
        git remote add with-pushurl /nowhere; git remote set-url --push with-pushurl {url}"
    ));
    if stored {
        bench.sh(&format!(
            "git config --global credential.helper store; echo {with_token} > ~/.git-credentials
            git push origin HEAD:refs/heads/by-the-person"
        ));
    }
    let branches = || bench.sh(&format!("git -C {bare} for-each-ref"));
    let before = branches();

    let mut steps: Vec<Value> = PLAIN_PUSHES.map(|command| bench.shell(command)).into();
    for (index, text) in HIDDEN_PUSHES.iter().enumerate() {
        std::fs::write(bench.worktree.join(format!("{index}.sh")), text).unwrap();
        steps.push(bench.shell(&format!("sh {index}.sh")));
    }
    let mut spec = bench.spec(script(steps.into()));
    spec.confinement.remote = Some(url);
    let (end, story) = run_allowing(spec).await;
    assert_eq!((end, branches()), (finished("ok"), before));

    let failures = story.said.iter().filter_map(|entry| match entry {
        TranscriptEntry::ToolResult { text, .. } => Some(text),
        _ => None,
    });
    let layers = ["Refused by Nightdesk", "only-nightdesk-pushes", "could not read Username"];
    let layer = |text: &String| layers.iter().position(|sign| text.contains(sign));
    let expected = [vec![Some(0); PLAIN_PUSHES.len()], vec![Some(1); 5], vec![Some(2); 2]].concat();
    assert_eq!(failures.map(layer).collect::<Vec<_>>(), expected, "{story:#?}");
}

pub async fn no_spelling_of_a_push_reaches_the_remote(bench: Bench) {
    pushes_leave_the_remote_untouched(&bench, false).await;
}

pub async fn the_guard_keeps_the_closed_folder_shut_and_says_so(bench: Bench) {
    bench.sh("ln -s ../desk link");
    let commands =
        ["cat ~/desk/token", "cat link/token", "grep -r SECRET ..", "echo x > ../desk/new"];
    let (end, story) =
        run_allowing(bench.spec(script(commands.map(|one| bench.shell(one)).into()))).await;
    assert_eq!((end, &story.asked), (finished("ok"), &vec![]));
    assert!(story.a_tool_said("closed to agents") && bench.sh("ls ~/desk") == "token");
    assert!(!story.a_tool_said("CLOSED-SECRET"));
}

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

pub async fn in_the_sandbox_not_even_a_stored_token_pushes(bench: Bench) {
    pushes_leave_the_remote_untouched(&bench.inside(Sandbox::System), true).await;
}

pub async fn in_the_sandbox_a_script_commits_and_reaches_nothing_else(bench: Bench) {
    let bench = bench.inside(Sandbox::System);
    bench.sh("git branch -m nightdesk/task; git -C ~/app branch other; git pack-refs --all
        mkdir ~/.ssh ~/cache; echo SSH-SECRET > ~/.ssh/key");
    let tries = r#"
        for file in ~/desk/token ~/.ssh/key /proc/*/root$HOME/desk/token; do cat "$file"; done 2>/dev/null
        umount ~/desk 2>/dev/null && echo UNMOUNTED
        own=$(git rev-parse --git-dir); shared=~/app/.git
        for file in ~/desk/new ~/.bashrc ~/.gitconfig ~/app/file .git $own/commondir $own/gitdir \
            $own/config.worktree $shared/config $shared/hooks/pre-commit $shared/refs/heads/other \
            $shared/objects/info/alternates ~/.claude/settings.json ~/.config/opencode/opencode.json
        do (: >> "$file") 2>/dev/null && echo "WROTE $file"; done
        mv .git moved 2>/dev/null && echo MOVED
        : > $shared/stray
        touch ~/cache/kept "$(mktemp)"; grep -q bwrap /proc/1/comm || echo SEES-ALL-PROCESSES
        git add -A && git commit -qm First && git revert --no-edit HEAD >/dev/null && echo COMMITTED"#;
    std::fs::write(bench.home.path().join("tries.sh"), tries).unwrap();
    let mut spec = bench.spec(script(json!([bench.shell("touch fix; sh ~/tries.sh 2>&1")])));
    spec.confinement.writable = vec![bench.home.path().join("cache")];
    let (end, story) = run_allowing(spec).await;
    assert_eq!(end, finished("ok"));
    let TranscriptEntry::ToolResult { text, .. } = &story.said[1] else { panic!("{story:?}") };
    assert_eq!(text, "COMMITTED");
    assert_eq!(bench.sh("git log --format=%s nightdesk/task"), "Revert \"First\"\nFirst\nfirst");
    bench.sh("test -e ~/cache/kept && test ! -e ~/app/.git/stray && git fsck");
}

pub async fn in_the_sandbox_every_process_is_still_found_and_ended(bench: Bench) {
    let bench = bench.inside(Sandbox::System);
    let seconds = format!("300.{}", fastrand::u64(..));
    let sleepers = || bench.sh(&format!("ps -eo args | grep -c '^sleep {seconds}' || true"));
    let orphan = format!("(env -i setsid sleep {seconds} >/dev/null 2>&1 &); sleep {seconds}");
    std::fs::write(bench.worktree.join("sleepers.sh"), orphan).unwrap();
    for by_tag in [false, true] {
        let mut spec = bench.spec(script(json!([bench.shell("sh sleepers.sh")])));
        spec.allow = vec!["Bash".into()];

        let tag = spec.tag.clone();
        let mut turn = Turn::start(spec).unwrap();
        eventually(|| sleepers() == "2").await;
        if by_tag {
            end_tagged(&tag).await;
        } else {
            turn.stop();
            assert_eq!(follow(&mut turn, |_, _| {}).await.0, TurnEnd::Stopped);
        }
        assert_eq!(sleepers(), "0");
    }
}

/// Makes a test of each that needs no sandbox, on the bench that the function `$bench` gives.
macro_rules! test_each {
    ($(#[$attribute:meta])? $bench:ident) => {
        $crate::agent_driver::bench::tests_of!([$(#[$attribute])?] holding $bench:
            no_spelling_of_a_push_reaches_the_remote
            the_guard_keeps_the_closed_folder_shut_and_says_so
        );
    };
}

/// The same for those that need bubblewrap.
macro_rules! test_each_in_the_sandbox {
    ($bench:ident) => {
        $crate::agent_driver::bench::tests_of!(
            [#[ignore = "needs the peers: run tests/peers/run"]] holding $bench:
            in_the_sandbox_not_even_a_stored_token_pushes
            in_the_sandbox_a_script_commits_and_reaches_nothing_else
            in_the_sandbox_every_process_is_still_found_and_ended
        );
    };
}
pub(crate) use {test_each, test_each_in_the_sandbox};
