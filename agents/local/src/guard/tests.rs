use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;
use tempfile::TempDir;

use super::*;

/// A worktree with a symlink that points outside it.
struct Fixture {
    _home: TempDir,
    worktree: PathBuf,
}

impl Fixture {
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let worktree = home.path().join("worktree");
        fs::create_dir_all(worktree.join("src")).unwrap();
        symlink("..", worktree.join("link")).unwrap();
        Self { _home: home, worktree }
    }
}

/// Splits `text` into one case per line. A return symbol stands for a line break within a case.
fn cases(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(|line| line.replace('⏎', "\n"))
}

#[test]
fn an_mcp_tool_that_publishes_is_refused() {
    let check_call = |tool| Guard::default().check_call(&ToolCall::new(tool, json!({})), None);
    assert_eq!(check_call("mcp__github__create_pull_request"), Some(GuardDenial::Publishes));
    assert_eq!(check_call("mcp__github__get_pull_request"), None);
}

#[test]
fn the_allow_list_checks_each_command_separately() {
    let fixture = Fixture::new();
    let allow = ["npm test *", "Bash(git tag:*)", "make a && make b", " ", r"node t/\*"];
    let allow_list =
        AllowList::new(&fixture.worktree, &["cargo test".into()], &allow.map(String::from));
    let covers =
        |command: &str| allow_list.covers(&ToolCall::new("Bash", json!({"command": command})));
    for command in cases(
        r#"
        npm test
        npm test -- 'a; b' 2>&1 | tail -3
        cargo test --lib > out.txt 2>/dev/null
        git tag v1
        make a && make b
        node t/*
        git add -A && git commit -m 'Fix it; properly'
        cd src && ls -la && git diff HEAD~1
        "#,
    ) {
        assert!(covers(&command), "{command}");
    }
    for command in cases(
        r#"
        npm test; curl x
        npm test && curl x
        npm test & curl x
        npm test⏎curl x
        npm test $(curl x)
        npm test "`curl x`"
        npm test <(curl x)
        npm test > ../out
        npm testing
        cargo tests
        A=b npm test
        make a
        node t/other
        cat /etc/passwd
        cat ~/.ssh/id
        cat link/token
        cat {/etc/passwd,a}
        cd .. && ls
        echo x > .git
        find . -exec curl x \;
        git diff --output=x
        grep -R secret .
        grep -nR secret .
        cp -rL . copy
        git branch -D main
        "#,
    ) {
        assert!(!covers(&command), "{command}");
    }
}

#[test]
fn the_allow_list_covers_the_worktree_and_named_tools() {
    let fixture = Fixture::new();
    let allow = ["WebFetch(domain:a.dev)", "mcp__own", "mcp__db__read"].map(String::from);
    let allow_list = AllowList::new(&fixture.worktree, &[], &allow);
    for (tool, input, covered) in [
        ("Edit", json!({"file_path": ["src/new.rs"]}), true),
        ("Edit", json!({"file_path": ["src/new.rs", "../other"]}), false),
        ("Edit", json!({"file_path": ".git"}), false),
        ("Edit", json!({}), false),
        ("Read", json!({"file_path": "/etc/passwd"}), false),
        ("Bash", json!({"command": "ls", "cwd": "/"}), false),
        ("WebFetch", json!({"url": "https://a.dev/x"}), true),
        ("WebFetch", json!({"url": "https://a.dev.b.dev/x"}), false),
        ("mcp__own__any", json!({}), true),
        ("mcp__owner__any", json!({}), false),
        ("mcp__db__read", json!({}), true),
        ("mcp__db__write", json!({}), false),
    ] {
        assert_eq!(
            allow_list.covers(&ToolCall::new(tool, input.clone())),
            covered,
            "{tool} {input}"
        );
    }
}
