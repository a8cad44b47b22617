//! A worktree can do what the user's checkout can. The peer tests repeat these in the sandbox.

use nightdesk_rules::Duration;
use serde_json::{Value, json};

use super::snapshots::Prepare;
use super::tasks::commit;
use crate::desk::{Desk, assert_contains, eventually, run_step, text};

/// Defines a test for each function of `$module`, using desks from `Desk::$prepare`.
macro_rules! tests_of {
    ($attributes:tt $module:ident $prepare:ident: $($name:ident)+) => {
        $($crate::daemon::repositories::tests_of!(@single $attributes $module $prepare $name);)+
    };
    (@single [$(#[$attribute:meta])?] $module:ident $prepare:ident $name:ident) => {
        #[test]
        $(#[$attribute])?
        fn $name() {
            $crate::daemon::$module::$name($crate::desk::Desk::$prepare);
        }
    };
}
macro_rules! test_each {
    ($attributes:tt $prepare:ident) => {
        $crate::daemon::repositories::tests_of!($attributes repositories $prepare:
            committing_works_for_every_kind_of_checkout
            a_worktree_has_the_users_git_settings_hooks_and_history
            a_submodule_is_checked_out_and_removed_with_its_worktree
            a_new_task_on_a_rewritten_branch_starts_at_the_remotes_commit
            a_task_continues_after_its_checkout_has_moved
            a_run_says_which_commit_it_used_when_the_fetch_fails
            a_linked_worktree_of_the_first_release_is_converted_with_its_work
        );
    };
}
pub(crate) use {test_each, tests_of};

mod without_sandbox {
    super::test_each!([] prepare);
}

/// Adds the remote `../origin.git` to the project, and clones it to `../theirs` for someone else.
const WITH_REMOTE: &str = "
    git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q
    git clone -q ../origin.git ../theirs";

fn work_branch(desk: &Desk) -> String {
    desk.git(&["for-each-ref", "--format=%(refname:short)", "refs/heads/nightdesk"])
}

pub fn committing_works_for_every_kind_of_checkout(prepare: Prepare) {
    let history = "mkdir a b; touch a/1 b/2; git add -A; git commit -qm Second; cd ..
        mv app first; git -C first config uploadpack.allowFilter true; from=file://$PWD/first";
    for (make, files) in [
        ("git clone -q --depth 1 $from app", "README.md a b"),
        ("git clone -q --filter=blob:none $from app", "README.md a b"),
        (
            "git clone -q --filter=blob:none --sparse $from app; git -C app sparse-checkout set a",
            "README.md a",
        ),
        ("git clone -q --shared first app", "README.md a b"),
        ("git clone -q --separate-git-dir 'git folder' first app", "README.md a b"),
        (
            "git clone -q --bare first bare; git -C bare worktree add -q ../app main",
            "README.md a b",
        ),
        ("git clone -q first app; git -C app checkout -q --detach", "README.md a b"),
        (
            "git init -q --object-format=sha256 app; cd app; touch c; git add c; git commit -qm C",
            "c",
        ),
    ] {
        let desk = prepare("").clocked();
        desk.sh(&format!("{history}\n{make}"));
        let desk = desk.started();
        let listed = desk
            .run_script("echo *; git status --short; touch new; git add new; git commit -qm New");
        assert_eq!(listed, files, "{make}");
        assert_eq!(
            desk.git(&["diff", "--name-only", "main", &work_branch(&desk)]),
            "new",
            "{make}"
        );
    }
}

pub fn a_worktree_has_the_users_git_settings_hooks_and_history(prepare: Prepare) {
    let desk = prepare("").clocked();
    desk.sh(&format!(
        r#"git tag -a v1 -m One; git branch topic; {WITH_REMOTE}
        printf '[user]\nemail = work@example.com\n' > ~/work.gitconfig
        git config --global "includeIf.gitdir:$PWD/.path" ~/work.gitconfig
        mkdir -p ~/.config/git; echo '*.swp' > ~/.config/git/ignore; echo '*.log' >> .git/info/exclude
        printf '#!/bin/sh\necho Reviewed >> "$1"\n' > .git/hooks/commit-msg; chmod +x .git/hooks/commit-msg"#
    ));
    let printed = desk.started().run_script(
        "git describe; git fetch -q; git rebase -q origin/main; git diff main origin/topic
        touch a.swp a.log 'naïve file'; git add -A; git commit -qm Work
        git -c core.quotePath=false show --name-only --format='%ae %s'",
    );
    assert_eq!(printed, "v1\nwork@example.com Work Reviewed\n\nnaïve file");
}

pub fn a_submodule_is_checked_out_and_removed_with_its_worktree(prepare: Prepare) {
    let desk = prepare("").clocked();
    desk.sh("git config --global protocol.file.allow always
        git clone -q . ../inner; git clone -q . ../library
        git -C ../library submodule -q add $(realpath ../inner) inner; git -C ../library commit -qm Inner
        git submodule -q add ../library 'vendor/a library'; git commit -qm Library
        git submodule -q update --init --recursive");
    let desk = desk.started();
    let printed = desk.run_script(
        "git submodule -q update --init --recursive; cat vendor/*/inner/README.md; git status --short",
    );
    assert_eq!(printed, "An app.");
    eventually("the worktree is gone", || {
        desk.sh("ls ../home-worktrees/app").is_empty().then_some(())
    });

    desk.run_script("echo Edit > 'vendor/a library/README.md'");
    desk.advance(Duration::days(400));
    desk.run_script("true");
    assert_eq!(desk.sh("cat ../home-worktrees/app/*/vendor/*/README.md | grep Edit"), "Edit");
}

pub fn a_new_task_on_a_rewritten_branch_starts_at_the_remotes_commit(prepare: Prepare) {
    let desk = prepare("").clocked();
    desk.sh(WITH_REMOTE);
    let desk = desk.started();
    for (task, version) in [("1", "first"), ("2", "second")] {
        desk.sh(&format!(
            "cd ../theirs; git checkout -qB bot origin/main; git commit -q --allow-empty -m {version}
            git push -qf origin bot"
        ));
        let look = json!({"type": "task.create", "prompt": "Look.", "branch": "bot"});
        let run = desk.run_steps(json!([look, run_step("git log -1 --format=%s")]));
        assert_eq!(text(&run["steps"][1]["value"]).trim(), version);
        desk.cli(&["task", "close", task]);
    }
}

pub fn a_task_continues_after_its_checkout_has_moved(prepare: Prepare) {
    let desk = prepare("").clocked().started();
    desk.post("/v1/tasks", json!({"project": "app", "prompt": commit(&["a"])}));
    desk.await_tasks(&["idle"]);
    desk.sh("mv ../app ../moved; mkdir ../app");
    desk.set(json!({"projects": {"app": {"path": desk.path("moved")}}}));
    desk.post("/v1/tasks/1/messages", json!({"text": commit(&["b"])}));
    let branch = desk.await_tasks(&["idle"])[0]["branch"].take();
    assert_eq!(desk.git(&["-C", "../moved", "diff", "--name-only", "main", text(&branch)]), "a\nb");
}

pub fn a_run_says_which_commit_it_used_when_the_fetch_fails(prepare: Prepare) {
    let desk = prepare("").clocked();
    desk.sh(&format!(
        "{WITH_REMOTE}; touch .git/refs/remotes/origin/main.lock
        cd ../theirs; git commit -q --allow-empty -m New; git push -q"
    ));
    let desk = desk.started();
    let run = desk.run_steps(json!([run_step("git rev-parse --short=7 HEAD")]));
    let step = &run["steps"][0];
    assert_contains(&step["message"], text(&step["value"]).trim());
    assert_contains(&step["message"], "main.lock");
}

pub fn a_linked_worktree_of_the_first_release_is_converted_with_its_work(prepare: Prepare) {
    let mut desk = prepare("").clocked().started();
    desk.post("/v1/tasks", json!({"project": "app", "prompt": commit(&["committed"])}));
    let task = desk.await_tasks(&["idle"]).remove(0);
    let (folder, branch) = (text(&task["worktree"]), text(&task["branch"]));
    desk.stop();
    desk.database()
        .execute_batch("UPDATE worktrees SET is_linked = 1, start = NULL, snapshot = NULL")
        .unwrap();
    let record = json!({"branch": branch, "base": desk.git(&["rev-parse", "main"])});
    desk.sh(&format!(
        "rm -rf {folder} ../home-worktrees/.state/app/*/origin.git ../home-worktrees/.state/app/*/snapshot
        git worktree add -q {folder} {branch}; cd {folder}
        echo '{record}' > $(git rev-parse --git-dir)/nightdesk.json
        echo 1 > staged; git add staged; echo 2 >> README.md; touch untracked"
    ));

    desk.start();
    eventually("the worktree is converted", || {
        (desk.sh("git worktree list | wc -l") == "1").then_some(())
    });
    desk.git(&["gc", "--quiet", "--prune=now"]);
    let status = desk.git(&["-C", folder, "status", "--short", "--branch"]);
    assert_eq!(status, format!("## {branch}\n M README.md\nA  staged\n?? untracked"));
    desk.post("/v1/tasks/1/messages", json!({"text": commit(&["later"])}));
    assert_eq!(desk.await_tasks(&["idle"])[0]["message"], Value::Null);
    let changed = desk.git(&["diff", "--name-only", "main", branch]);
    assert_eq!(changed, "README.md\ncommitted\nlater\nstaged\nuntracked");
}
