//! Git LFS and commit signing, which need programs beside git.

use serde_json::json;

use crate::daemon::pull_requests::host;
use crate::desk::{Desk, eventually, run_step, text};

/// Puts the project on a forge.
fn hosted(mut desk: Desk) -> (Desk, crate::fakes::forge::FakeForge) {
    let (forge, connection) = host(&mut desk, "github", None);
    desk.write_settings(&connection);
    (desk.started(), forge)
}

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn lfs_files_are_filled_in_and_new_ones_are_uploaded() {
    let desk = Desk::prepare_sandboxed("");
    desk.sh(r#"
        git init --quiet --bare ../storage
        git lfs install; git config lfs.url "file://$(realpath ../storage)"
        git lfs track '*.bin'; echo old content > old.bin; git add -A; git commit -m Data"#);
    let (desk, _forge) = hosted(desk);

    let work = run_step("cat old.bin; echo new content > new.bin; git add -A; git commit -qm More");
    let run = desk.run_steps(json!([work, {"type": "pr.open"}]));
    assert_eq!(run["outcome"], "ran", "{run:#}");
    assert_eq!(text(&run["steps"][0]["value"]).trim(), "old content");
    let pushed = desk.sh("git -C ../remote/acme/app.git log --all --patch -- new.bin");
    assert!(pushed.contains("oid sha256:") && !pushed.contains("new content"), "{pushed}");
    desk.sh("grep -r 'new content' ../storage/lfs/objects");
}

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn work_commits_without_the_users_key_and_is_signed_when_it_is_published() {
    let desk = Desk::prepare_sandboxed("");
    let socket = desk.path("ssh-agent.sock");
    let desk = desk.with_variable("SSH_AUTH_SOCK", &socket);
    let mut agent = desk.shell("exec ssh-agent -D -a $SSH_AUTH_SOCK > /dev/null").spawn().unwrap();
    eventually("the SSH agent listens", || socket.exists().then_some(()));
    desk.sh(r#"
        cd; ssh-keygen -q -t ed25519 -N '' -f key; ssh-add -q key; rm key
        echo "test@example.com $(cat key.pub)" > signers
        git config --global gpg.format ssh
        git config --global gpg.ssh.allowedSignersFile ~/signers
        git config --global user.signingKey ~/key.pub
        git config --global commit.gpgSign true"#);
    let (desk, forge) = hosted(desk);

    let commit = |name: &str| run_step(&format!("touch {name}; git add -A; git commit -qm {name}"));
    let open = json!({"type": "pr.open"});
    let run = desk.run_steps(json!([commit("a"), commit("b"), open, commit("c"), open]));
    agent.kill().unwrap();
    agent.wait().unwrap();
    assert_eq!(run["outcome"], "ran", "{run:#}");
    let branch = forge.state().pulls[0].branch.clone();
    let log = format!("git -C ../remote/acme/app.git log --format='%s %G?' main..{branch}");
    assert_eq!(desk.sh(&log), "c G\nb G\na G");
}
