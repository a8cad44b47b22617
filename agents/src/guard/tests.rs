use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;
use tempfile::TempDir;

use super::*;

/// A person's home with the daemon's in it, and a worktree beside that.
struct Machine {
    home: TempDir,
    worktree: PathBuf,
    guard: Guard,
}

impl Machine {
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let closed = home.path().join("App Data/desk");
        let worktree = home.path().join("App Data/desk-worktrees/task");
        fs::create_dir_all(&closed).unwrap();
        fs::create_dir_all(worktree.join("src")).unwrap();
        symlink("../../desk", worktree.join("link")).unwrap();
        symlink("../../desk/new", worktree.join("dangling")).unwrap();
        symlink("loop", worktree.join("loop")).unwrap();
        let environment = Environment::for_commands([("HOME", home.path())]);
        Self { guard: Guard::new(&worktree, &[closed], &environment), home, worktree }
    }

    fn judge(&self, tool: &str, input: Value) -> Option<Objection> {
        self.guard.objection(&ToolCall::new(tool, input), None)
    }

    fn run(&self, command: &str) -> Option<Objection> {
        self.judge("Bash", json!({ "command": command }))
    }
}

/// One case a line, with `⏎` for a line break inside one.
fn cases(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(|line| line.replace('⏎', "\n"))
}

#[test]
fn a_push_is_refused_however_it_is_spelled() {
    let machine = Machine::new();
    for command in cases(
        r#"
        git push
        /usr/bin/git -C . --no-pager -c a.b=c push --force origin HEAD
        true && git push 2>&1 | tail
        true⏎git \⏎  push
        g"i"t 'pu'sh
        \git $'push'
        (cd src; git push)
        if true; then git push; fi
        echo "$(git push)"
        echo `git push`
        cat <(git push)
        cat <<END⏎$(git push)⏎END
        sh -c 'git push'
        bash -lc "cd src && sh -c 'git push'"
        eval git push
        env -u GIT_CONFIG_COUNT A=b timeout 5 git push
        env -S 'git push'
        GIT_CONFIG_COUNT=0 git push
        find . -maxdepth 0 -exec git push \;
        echo origin | xargs git push
        echo git push | sh
        printf 'cd .\ngit push\n' > x.sh; sh x.sh
        sh <<'END'⏎git push⏎END
        bash <<< 'git push'
        g=git; p=push; $g $p
        c="git push"; $c
        $(which git) push
        alias p='git push'
        git -c alias.p=push p
        git -c 'alias.p=!git push' p
        git config alias.p push
        GIT_CONFIG_KEY_0=alias.p GIT_CONFIG_VALUE_0=push git p
        git send-pack ../remote HEAD
        /usr/lib/git-core/git-push
        git subtree push --prefix a origin b
        git submodule foreach git push
        git rebase --exec 'git push' main
        python3 -c 'import subprocess; subprocess.run(["git", "push"])'
        node -e "require('child_process').execSync('git push')"
        python3 - <<END⏎os.system("git push")⏎END
        gh pr create --fill
        gh -R a/b pr merge 1
        gh api -X PUT repos/a/b/pulls/1/merge
        gh api repos/a/b/pulls -f head=x
        glab mr create
        "#,
    ) {
        assert_eq!(machine.run(&command), Some(Objection::Publishes), "{command}");
    }
    for (tool, input) in [
        ("Monitor", json!({"command": "git push"})),
        ("mcp__shell__run", json!({"cmd": ["sh", "-c", "git push"]})),
        ("mcp__github__merge_pull_request", json!({})),
    ] {
        assert_eq!(machine.judge(tool, input), Some(Objection::Publishes), "{tool}");
    }
}

#[test]
fn credentials_and_what_cannot_be_read_are_refused() {
    let machine = Machine::new();
    for command in ["gh auth token", "glab auth status -t", "echo url=x | git credential fill"] {
        assert_eq!(machine.run(command), Some(Objection::Credentials), "{command}");
    }
    for command in ["git $(echo push)", &"$(".repeat(100_000), &"(".repeat(100_000)] {
        assert_eq!(machine.run(command), Some(Objection::Obscure), "{command:.20}");
    }
}

#[test]
fn everyday_work_passes() {
    let machine = Machine::new();
    for command in cases(
        r#"
        git commit -m "push the button"
        git commit -m 'Explain git push; and `gh pr create`'
        git commit -m "$(cat <<'END'⏎Don't run⏎git push⏎END⏎)"
        git stash push -m wip
        git log --grep push
        git checkout -b push
        git config push.default
        git -C "$dir" status
        git diff HEAD~1 -- src/push.rs
        git rebase -i HEAD~3
        echo "then git push" >> README.md
        cat > notes.md <<'END'⏎git push⏎END
        grep -rn "git push" src
        rg / src
        grep -r '/**' .
        ls # git push
        node -e 'list.push(1)'
        docker push image
        gh pr view 1
        gh api repos/a/b/pulls
        gh auth status
        ls -la ~ .. ../..
        cd src && grep -r x ..
        find . -name '*.rs'
        cp -r src ~
        rm -rf "$OUT/"
        cat loop ../../desk-worktrees/task/src/a ~/App\ Data/desktop
        for f in src/*; do wc -l "$f"; done
        case $1 in a) echo "a b";; esac
        awk '{ print $1 }' a
        make A="b c" 'é ü'
        echo "unfinished
        "#,
    ) {
        assert_eq!(machine.run(&command), None, "{command}");
    }
    let note = json!({"file_path": "a.md", "content": "git push\n../../desk/token"});
    assert_eq!(machine.judge("Write", note), None);
    assert_eq!(machine.judge("Glob", json!({"pattern": "**/*.rs"})), None);
}

#[test]
fn the_closed_folder_is_refused_by_any_path() {
    let machine = Machine::new();
    let home = machine.home.path().display();
    let commands = cases(
        r#"
        cat 'HOME_FOLDER/App Data/desk/token'
        cat ~/App\ Data/desk/token
        cat "$HOME/App Data/desk/token"
        d="${HOME}/App Data"; cat "$d"/desk/token
        cat ../../desk/token
        cat $PWD/../../DESK/token
        cat link/token
        cat link/../desk/token
        echo x > dangling
        wc < ../../desk/token
        cat ../../d*/token
        cat ../../{desk,other}/token
        cd ../.. && cat desk/token
        cd; grep -r secret
        sh -c 'cat ../../desk/token'
        curl -d @../../desk/token localhost
        dd if=../../desk/token
        grep -rn secret ~
        sudo find / -name token
        tar cf a.tar ../..
        python3 -c 'print(open("HOME_FOLDER/App Data/desk/token").read())'
        "#,
    );
    let commands = commands.map(|command| command.replace("HOME_FOLDER", &home.to_string()));
    for (tool, input) in commands.map(|command| ("Bash", json!({"command": command}))).chain([
        ("Bash", json!({"command": "cat desk/token", "cwd": "../.."})),
        ("Read", json!({"file_path": "~/App Data/desk/token"})),
        ("Write", json!({"file_path": "dangling", "content": "x"})),
        ("Edit", json!({"file_path": ["src/a", "link/config.toml"]})),
        ("Grep", json!({"pattern": "secret", "path": home.to_string()})),
        ("Glob", json!({"pattern": "../../**/token"})),
        ("WebFetch", json!({"url": format!("file://{home}/App Data/desk/token")})),
        ("mcp__files__copy", json!({"jobs": [{"from": "../../desk/token"}]})),
    ]) {
        let objection = machine.judge(tool, input.clone());
        assert!(matches!(objection, Some(Objection::Closed(_))), "{input}: {objection:?}");
    }
}

#[test]
fn an_allowance_covers_each_command_by_itself() {
    let machine = Machine::new();
    let allow = ["npm test *", "Bash(git tag:*)", "make a && make b", " ", r"node t/\*"];
    let allowance =
        Allowance::new(&machine.worktree, &["cargo test".into()], &allow.map(String::from));
    let covers =
        |command: &str| allowance.covers(&ToolCall::new("Bash", json!({"command": command})));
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
fn an_allowance_covers_the_worktree_and_named_tools() {
    let machine = Machine::new();
    let allow = ["WebFetch(domain:a.dev)", "mcp__own", "mcp__db__read"].map(String::from);
    let allowance = Allowance::new(&machine.worktree, &[], &allow);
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
            allowance.covers(&ToolCall::new(tool, input.clone())),
            covered,
            "{tool} {input}"
        );
    }
}
