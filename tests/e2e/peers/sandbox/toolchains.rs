//! Builds with toolchains in the user's home, laid out as their version managers do.

use serde_json::json;

use super::PUBLIC_ADDRESS;
use crate::desk::Desk;

/// Takes the commands that `project add` suggests, and returns what `test` prints in a worktree.
fn set_up_and_test(desk: Desk) -> String {
    desk.sh("git add -A; git commit -m Project");
    desk.write_settings("[projects]");
    let desk = desk.started();
    desk.cli(&["project", "add", ".", "--suggested"]);
    let run = desk.run_steps(json!([{"type": "run", "command": "test"}]));
    assert_eq!(run["outcome"], "ran", "{run:#}");
    run["steps"][0]["value"].to_string()
}

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn an_npm_project_installs_from_a_registry_with_node_from_nvm() {
    let desk = Desk::prepare_sandboxed("");
    desk.sh(r#"
        node=$(node -p process.execPath) version=~/.nvm/versions/node/v1
        mkdir -p $version/bin ../registry/package
        cp $node $version/bin
        ln -s $(realpath $(command -v npm)) $version/bin/npm
        cd ../registry
        echo '{"name": "answer", "version": "1.0.0"}' > package/package.json
        echo 'module.exports = 42' > package/index.js
        tar -czf answer.tgz package"#);
    let port = serve(std::fs::read(desk.path("registry/answer.tgz")).unwrap());
    let package = json!({
        "dependencies": {"answer": format!("http://registry.example:{port}/answer.tgz")},
        "scripts": {"test": "node -p \"require('answer') + process.execPath\""},
    });
    desk.sh(&format!("echo node_modules > .gitignore; echo audit=false > .npmrc; cat > package.json <<'END'\n{package}\nEND"));
    let programs = desk.path("user/.nvm/versions/node/v1/bin");
    let output = set_up_and_test(desk.with_program_folder(&programs));
    assert!(output.contains(&format!("42{}", programs.display())), "{output}");
}

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn a_cargo_project_builds_with_rust_from_rustup() {
    let desk = Desk::prepare_sandboxed("");
    let toolchain = std::path::Path::new(env!("CARGO")).ancestors().nth(2).unwrap().display();
    desk.sh(&format!(
        r#"mkdir -p ~/.cargo/bin ~/.rustup/toolchains src
        cp -al {toolchain} ~/.rustup/toolchains/own 2> /dev/null || cp -a {toolchain}/. ~/.rustup/toolchains/own
        cp $(command -v rustup) ~/.cargo/bin
        for program in cargo rustc rustdoc; do ln -s rustup ~/.cargo/bin/$program; done
        ~/.cargo/bin/rustup default own
        echo target > .gitignore
        printf '[package]\nname = "app"\nedition = "2021"\n' > Cargo.toml
        echo '#[test] fn adds() {{ assert_eq!(1 + 1, 2); }}' > src/main.rs"#
    ));
    let programs = desk.path("user/.cargo/bin");
    let output = set_up_and_test(desk.with_program_folder(programs));
    assert!(output.contains("test adds ... ok"), "{output}");
}

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn pip_installs_without_rewriting_the_shims_of_pyenv() {
    let desk = Desk::prepare_sandboxed("");
    desk.sh(r#"
        mkdir -p ~/.pyenv/shims && cd ~/.pyenv/shims
        cat > pip <<'END'
#!/bin/bash
set -e -- pip "$@"
PYENV_COMMAND_PATH=echo
for hook in "$PYENV_HOOK_PATH"/exec/*.bash; do source "$hook"; done
touch "$0.rehashed"
END
        chmod +x pip"#);
    let shims = desk.path("user/.pyenv/shims");
    let desk = desk.with_program_folder(shims).started();
    assert_eq!(desk.run_script("pip install pytest"), "install pytest");
}

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn linked_programs_and_git_filters_are_found_wherever_they_are_installed() {
    let desk = Desk::prepare_sandboxed("");
    desk.sh(r#"
        mkdir -p ~/.local/bin ~/opt/tool/bin .tools
        printf '#!/bin/sh\necho lower' > ~/opt/tool/bin/tool
        printf '#!/bin/sh\ntr a-z A-Z' > .tools/upper
        chmod +x ~/opt/tool/bin/tool .tools/upper
        ln -s ~/opt/tool/bin/tool ~/.local/bin
        echo '*.txt filter=upper' > .git/info/attributes
        git config filter.upper.clean "$PWD/.tools/upper"; git config filter.upper.required true"#);
    let programs = desk.path("user/.local/bin");
    let desk = desk.with_program_folder(programs).started();
    assert_eq!(desk.run_script("tool > a.txt; git add a.txt; git show :a.txt"), "LOWER");
}

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn a_folder_that_cannot_be_listed_makes_the_changes_unknown() {
    let desk = Desk::prepare_sandboxed("").started();
    let hide = crate::desk::run_step("mkdir infra; touch infra/a.tf; chmod 100 infra");
    let run = desk.run_steps(json!([hide, {"type": "board.add", "title": "Next"}]));
    desk.sh("chmod 700 ../home-worktrees/app/*/infra");
    assert_eq!(run["reason"], "changes_unknown", "{run:#}");
}

/// Answers every request to a public address with `content`, and returns the port.
fn serve(content: Vec<u8>) -> u16 {
    let listener = std::net::TcpListener::bind((PUBLIC_ADDRESS, 0)).unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.unwrap().block_on(async {
            let routes = axum::Router::new().fallback(async move || content);
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), routes).await
        })
    });
    port
}
