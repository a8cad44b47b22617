//! Commands are confined as agents are.

use nightdesk_agents::{
    CommandOutput, CommandSpec, Exit, ProcessError, Sandbox, Turn, TurnSpec, check_sandbox,
    run_command,
};

use super::bench::{Bench, run};
use super::stand_in;
use crate::fakes::git_http::GitHttp;

pub async fn command(spec: TurnSpec, shell: &str) -> Result<CommandOutput, ProcessError> {
    let TurnSpec { folder, environment, tag, confinement, .. } = spec;
    let spec = CommandSpec { shell: shell.into(), folder, environment, tag, confinement };
    run_command(spec, std::future::pending()).await
}

/// Only the programs that `script` puts into `~/bin` are on its `PATH`.
fn with_programs(bench: &Bench, script: &str) -> TurnSpec {
    bench.sh(&format!("mkdir -p ~/bin; cd ~/bin; ln -sf \"$(command -v node)\" .; {script}"));
    let spec = bench.spec("Hello");
    TurnSpec {
        environment: spec.environment.with([("PATH", bench.home.path().join("bin"))]),
        ..spec
    }
}

#[tokio::test]
async fn a_command_cannot_push_the_project_but_its_tests_can_push_their_own() {
    let bench = stand_in();
    bench.sh("git init --bare ~/remote.git; git remote add origin ~/remote.git; git push origin HEAD:main
        git remote add other /nowhere; git remote set-url --push other ~/remote.git");
    let mut spec = bench.spec("");
    spec.confinement.remote = Some(format!("{}/remote.git", bench.home.path().display()));
    for push in [
        "git push origin task",
        "git push other task",
        "git -C ~/app push other task",
        "git clone -q ~/remote.git ~/clone -b main && git -C ~/clone push origin main:task",
        "git -C ~/clone push git@localhost:app.git main",
    ] {
        let ran = command(spec.clone(), push).await.unwrap();
        assert!(
            ran.exit != Exit::Exited(0) && ran.output.contains("only-nightdesk-pushes"),
            "{push}: {ran:?}"
        );
    }
    assert_eq!(bench.sh("git -C ~/remote.git branch --format='%(refname:short)'"), "main");

    let own_test = "git fetch origin && git init -q --bare ~/a && git clone -q ~/a ~/b && cd ~/b &&
        git commit --allow-empty -m one && git push origin HEAD";
    assert_eq!(command(spec, own_test).await.unwrap().exit, Exit::Exited(0));
}

#[tokio::test]
async fn git_asks_no_helper_for_a_credential_and_keeps_the_runners_own_settings() {
    let bench = stand_in();
    let remote = GitHttp::start(bench.home.path(), "token");
    let list = format!("git ls-remote {}/app", remote.url);
    bench.sh(&format!(
        r"printf '#!/bin/sh\necho token' > ~/askpass; chmod +x ~/askpass; git config core.askPass ~/askpass
        git config credential.{}.helper '!echo username=a; echo password=token; :'; {list}",
        remote.url
    ));
    let mut spec = bench.spec("");
    let own =
        [("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "a.b"), ("GIT_CONFIG_VALUE_0", "kept")];
    spec.environment = spec.environment.with(own);
    let ran = command(spec, &format!("git config a.b; {list}")).await.unwrap();
    assert!(ran.output.starts_with("kept\nfatal: could not read Username"), "{ran:?}");
}

#[cfg_attr(not(target_os = "linux"), ignore = "bubblewrap is for Linux")]
#[tokio::test]
async fn a_sandbox_that_cannot_start_runs_nothing_and_names_the_fix() {
    let bench = stand_in().inside(Sandbox::System);
    let says = |error: &dyn ToString, part: &str| {
        assert!(error.to_string().contains(part), "{}", error.to_string())
    };
    let check = async |sandbox, spec: &TurnSpec| {
        check_sandbox(sandbox, &spec.environment, &spec.tag).await.unwrap_err()
    };

    let spec = with_programs(&bench, "");
    says(&Turn::start(spec.clone()).unwrap_err(), "install the package bubblewrap");
    says(&check(Sandbox::System, &spec).await, "install the package bubblewrap");
    says(&check(Sandbox::Agent, &spec).await, "install the package socat");

    let spec = with_programs(
        &bench,
        r"printf '#!/bin/sh\necho bwrap: No way >&2; exit 1' > bwrap; chmod +x bwrap",
    );
    let advice = "No way. bubblewrap needs unprivileged user namespaces";
    says(&command(spec.clone(), ": > ran").await.unwrap_err(), advice);
    says(&check(Sandbox::System, &spec).await, advice);
    says(&format!("{:?}", run(spec).await.0), advice);
    assert!(!bench.worktree.join("ran").exists() && !bench.model_saw("Hello"));
}
