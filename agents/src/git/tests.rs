use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;
use tokio::task::JoinSet;

use super::*;
use crate::{Environment, ProcessTag};

/// `upstream`, with the branches `trunk` and `feature`, and its clone `app`.
struct Scene {
    _top: TempDir,
    path: PathBuf,
    environment: Environment,
    worktrees: Worktrees,
    remote: Option<String>,
}

impl Scene {
    fn new() -> Self {
        let top = tempfile::tempdir().unwrap();
        let path = top.path().canonicalize().unwrap();
        let environment = Environment::for_git([
            ("PATH", std::env::var_os("PATH").unwrap()),
            ("HOME", path.clone().into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ]);
        let worktrees = Worktrees::new(environment.clone(), ProcessTag::new("test"));
        let remote = Some(format!("{}/upstream", path.display()));
        let scene = Self { _top: top, path, environment, worktrees, remote };
        scene.sh("git config --global user.name Test; git config --global user.email t@example.com
            git init -b trunk upstream; cd upstream
            echo one > file; echo built > .gitignore; git add .; git commit -m one
            git branch feature; cd ..; git clone upstream app");
        scene
    }

    fn sh(&self, script: &str) -> String {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.path);
        let output = shell.env_clear().envs(self.environment.iter()).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    fn commit(&self, folder: &str) -> String {
        self.sh(&format!("cd {folder}; git commit -q --allow-empty -m {folder}; git rev-parse @"))
    }

    fn branches(&self) -> String {
        self.sh("git -C app branch --format '%(refname:short)'").replace('\n', " ")
    }

    fn request(&self, folder: &str, branch: Branch) -> WorktreeRequest {
        let (repository, folder) = (self.path.join("app"), self.path.join("work").join(folder));
        let remote = self.remote.clone().map(|url| super::Remote { url, token: None });
        WorktreeRequest { repository, remote, folder, branch }
    }

    async fn fresh(&self, name: &str) -> Result<Worktree, GitError> {
        self.worktrees.ensure(self.request(name, Branch::Fresh(name.into()))).await
    }

    async fn named(&self, folder: &str, name: &str) -> Result<Worktree, GitError> {
        self.worktrees.ensure(self.request(folder, Branch::Named(name.into()))).await
    }

    async fn eight_at_once(&self) -> Vec<Worktree> {
        let mut calls = JoinSet::new();
        for name in (1..=8).map(|n| format!("t{n}")) {
            let request = self.request(&name, Branch::Fresh(name.clone()));
            let worktrees = self.worktrees.clone();
            calls.spawn(async move { worktrees.ensure(request).await.unwrap() });
        }
        calls.join_all().await
    }

    fn script(&self, name: &str, body: &str) {
        let file = self.path.join(name);
        fs::write(&file, format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();
    }
}

#[test]
fn inspecting_finds_the_top_folder_and_origin_without_credentials() {
    let scene = Scene::new();
    scene.sh("mkdir app/src; git -C app remote set-url origin https://me:secret@example.com/a.git");
    let found = Repository::inspect(&scene.path.join("app/src")).unwrap();
    let origin = Some("https://example.com/a.git".to_owned());
    assert_eq!(found, Repository { path: scene.path.join("app"), origin });
    assert_eq!(Repository::inspect(&scene.path.join("upstream")).unwrap().origin, None);
    for folder in ["", "absent"] {
        let refused = Repository::inspect(&scene.path.join(folder));
        assert!(matches!(refused, Err(GitError::NotARepository { .. })), "{refused:?}");
    }
}

#[tokio::test]
async fn a_fresh_branch_starts_at_the_fetched_default_branch() {
    let scene = Scene::new();
    let newest = scene.commit("upstream");
    scene.sh("git -C app switch -c mine; echo unsaved > app/file");

    let made = scene.fresh("task").await.unwrap();
    assert_eq!((&made.base, &made.fetch_problem), (&newest, &None));
    assert_eq!(scene.sh("cd work/task; git status -sb; cat file; ls .."), "## task\none\ntask");
    assert_eq!(scene.sh("git -C work/task rev-parse @ origin/trunk"), [&*newest; 2].join("\n"));
    assert_eq!(scene.sh("git -C app branch --show-current; cat app/file"), "mine\nunsaved");
}

#[tokio::test]
async fn the_recorded_remote_counts_and_not_a_changed_origin() {
    let scene = Scene::new();
    scene.sh("git clone upstream other; git -C app remote set-url origin ../other");
    scene.commit("other");
    let newest = scene.commit("upstream");
    assert_eq!(scene.fresh("task").await.unwrap().base, newest);
}

#[tokio::test]
async fn without_the_remote_the_local_default_branch_serves() {
    let mut scene = Scene::new();
    let local = scene.commit("app");
    scene.sh("rm -rf upstream; cd app; git switch -c mine; git commit --allow-empty -m mine");
    let offline = scene.fresh("a").await.unwrap();
    assert_eq!(offline.base, local);
    assert!(offline.fetch_problem.unwrap().contains("upstream"));

    assert!(scene.named("b", "feature").await.unwrap().fetch_problem.is_some());
    assert!(matches!(scene.named("c", "unseen").await, Err(GitError::BranchUnreachable { .. })));

    scene.remote = None;
    let alone = scene.fresh("d").await.unwrap();
    assert_eq!((alone.base, alone.fetch_problem), (local, None));

    scene.sh("rm -rf app; git init app");
    assert!(matches!(scene.fresh("e").await, Err(GitError::NoCommits(_))));
}

#[tokio::test]
async fn a_silent_remote_holds_up_a_queue_once() {
    let mut scene = Scene::new();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    scene.remote = Some(format!("git://{}/app", silent.local_addr().unwrap()));
    scene.worktrees.network_time_limit = Duration::from_secs(2);
    for made in scene.eight_at_once().await {
        assert_eq!(made.fetch_problem.unwrap(), "`git ls-remote` was stopped after 2 seconds");
    }
    silent.set_nonblocking(true).unwrap();
    assert_eq!(silent.incoming().map_while(Result::ok).count(), 1);
}

#[tokio::test]
async fn eight_at_once_give_eight_worktrees_and_no_stray_branch() {
    let scene = Scene::new();
    let newest = scene.commit("upstream");
    for made in scene.eight_at_once().await {
        assert_eq!((&made.base, &made.fetch_problem), (&newest, &None));
        assert!(made.folder.join("file").is_file());
    }
    assert_eq!(scene.branches(), "t1 t2 t3 t4 t5 t6 t7 t8 trunk");
    assert_eq!(scene.sh("git -C app worktree list").lines().count(), 9);
}

#[tokio::test]
async fn repeating_keeps_the_work_and_the_base() {
    let scene = Scene::new();
    let made = scene.fresh("task").await.unwrap();
    let work = scene.commit("work/task");
    scene.commit("upstream");
    scene.sh("echo draft > work/task/draft");
    assert_eq!(scene.fresh("task").await.unwrap(), Worktree { is_new: false, ..made.clone() });
    assert_eq!(scene.sh("cat work/task/draft"), "draft");

    scene.sh("rm -rf work");
    assert_eq!(scene.fresh("task").await.unwrap(), made);
    assert_eq!(scene.sh("git -C work/task rev-parse @"), work);
}

#[tokio::test]
async fn every_half_made_state_is_finished() {
    let moved_back = "git -C app worktree move ../work/task ../work/task.partial";
    for cut_short in [
        "git -C app worktree remove ../work/task".to_owned(),
        "git -C app worktree remove ../work/task; mkdir work/task work/task.partial".to_owned(),
        format!(
            "{moved_back}; git -C app worktree lock ../work/task.partial; : > work/task.partial/file
            cd app/.git/worktrees/*; rm nightdesk.json; touch index.lock"
        ),
        moved_back.to_owned(),
        format!("{moved_back}; mv work/task.partial work/task"),
    ] {
        let scene = Scene::new();
        let made = scene.fresh("task").await.unwrap();
        scene.sh(&cut_short);
        assert_eq!(
            Worktree { is_new: true, ..scene.fresh("task").await.unwrap() },
            made,
            "{cut_short}"
        );
        assert_eq!(scene.sh("ls work; git -C work/task status -sb"), "task\n## task");
        let listed = scene.sh("git -C app worktree list");
        assert!(listed.lines().count() == 2 && listed.contains("work/task "), "{listed}");
    }
}

#[tokio::test]
async fn a_named_branch_is_the_local_one_else_the_remote_one_else_new() {
    let scene = Scene::new();
    scene.sh("git -C app switch -c local; git -C upstream switch -c local");
    let local = scene.commit("app");
    scene.sh("git -C upstream switch -c pushed/later");
    let pushed = scene.commit("upstream");
    scene.sh("git -C app switch trunk; git -C upstream switch trunk");
    let newest = scene.commit("upstream");

    for (folder, name, base) in
        [("a", "local", local), ("b", "pushed/later", pushed), ("c", "later", newest)]
    {
        assert_eq!(scene.named(folder, name).await.unwrap().base, base, "{name}");
        assert_eq!(scene.sh(&format!("git -C work/{folder} branch --show-current")), name);
    }
}

#[tokio::test]
async fn what_belongs_to_the_person_is_refused_untouched() {
    let scene = Scene::new();
    scene.sh("git -C app branch mine; mkdir -p work/taken; echo notes > work/taken/notes");
    let Err(GitError::CheckedOutElsewhere { folder, .. }) = scene.named("a", "trunk").await else {
        panic!("trunk is checked out");
    };
    assert_eq!(folder, scene.path.join("app"));
    assert!(matches!(scene.fresh("mine").await, Err(GitError::BranchExists(_))));
    assert!(matches!(scene.fresh("taken").await, Err(GitError::FolderInUse(_))));
    let mine = scene.request("mine", Branch::Fresh("mine".into()));
    assert!(!scene.worktrees.remove_if_untouched(mine).await.unwrap());
    assert_eq!(scene.branches(), "mine trunk");
    assert_eq!(scene.sh("ls work; cat work/taken/notes"), "taken\nnotes");
}

#[tokio::test]
async fn outside_text_is_a_plain_name_or_is_refused() {
    let mut scene = Scene::new();
    for name in ["", "--force", "-b", "../x", "/x", "a b", "a\nb", "a\0b", "@{-1}", "@", "HEAD"] {
        let refused = scene.named("a", name).await;
        assert!(matches!(refused, Err(GitError::InvalidBranch(_))), "{name:?}: {refused:?}");
    }
    let odd = "x'\"`id`$(id);é";
    assert_eq!(scene.fresh(odd).await.unwrap().branch, odd);
    assert_eq!(scene.branches(), format!("trunk {odd}"));

    scene.remote = Some("--upload-pack=touch ran".into());
    assert!(scene.fresh("b").await.unwrap().fetch_problem.is_some());
    assert_eq!(scene.sh("ls app"), "file");
}

#[tokio::test]
async fn a_failure_leaves_no_branch_behind() {
    let scene = Scene::new();
    let settings = scene.sh("cd app; git config filter.bad.smudge false
        git config filter.bad.required true; echo '* filter=bad' > .git/info/attributes
        git config --local -l");
    for branch in ["task", "trunk/below"] {
        let failed = scene.worktrees.ensure(scene.request("a", Branch::Fresh(branch.into()))).await;
        assert!(matches!(failed, Err(GitError::Failed { .. })), "{failed:?}");
        assert_eq!((scene.branches(), scene.sh("ls work")), ("trunk".into(), String::new()));
        assert_eq!(scene.sh("git -C app config --local -l"), settings);
    }
}

#[tokio::test]
async fn hooks_and_fsmonitor_do_not_run() {
    let scene = Scene::new();
    scene.sh("mkdir -p app/.git/hooks; git -C app config core.fsmonitor ~/app/.git/hooks/monitor");
    for hook in ["post-checkout", "reference-transaction", "post-index-change", "monitor"] {
        scene.script(&format!("app/.git/hooks/{hook}"), "touch ~/ran");
    }
    scene.fresh("task").await.unwrap();
    let request = scene.request("task", Branch::Fresh("task".into()));
    assert!(scene.worktrees.remove_if_untouched(request).await.unwrap());
    assert!(!scene.path.join("ran").exists());

    scene.sh("git -C app switch -c by-hand");
    assert!(scene.path.join("ran").exists());
}

#[tokio::test]
async fn only_an_untouched_worktree_is_removed() {
    let scene = Scene::new();
    scene.sh("git -C app config status.showUntrackedFiles no");
    for (name, change, removed) in [
        ("clean", "true", true),
        ("ignored", "touch built", true),
        ("deleted", "cd ..; rm -r deleted", true),
        ("modified", "echo two > file", false),
        ("untracked", "touch new", false),
        ("committed", "git commit --allow-empty -m two", false),
        ("detached", "git switch --detach; git commit --allow-empty -m two", false),
        ("left", "git commit --allow-empty -m two; git switch --detach @~", false),
    ] {
        let made = scene.fresh(name).await.unwrap();
        scene.sh(&format!("cd work/{name}; {change}"));
        for _ in 0..2 {
            let request = scene.request(name, Branch::Fresh(name.into()));
            let answer = scene.worktrees.remove_if_untouched(request).await.unwrap();
            assert_eq!((answer, made.folder.exists()), (removed, !removed), "{name}");
        }
    }
    scene.named("named", "feature").await.unwrap();
    let request = scene.request("named", Branch::Named("feature".into()));
    assert!(scene.worktrees.remove_if_untouched(request).await.unwrap());
    assert_eq!(scene.branches(), "committed detached feature left modified trunk untracked");
}

#[tokio::test]
async fn looking_at_changes_leaves_the_index_to_the_agent() {
    let scene = Scene::new();
    scene.sh(r"cd upstream; for f in same edited gone; do printf 'a\0' > $f; done; git add .; git commit -m two");
    scene.fresh("t").await.unwrap();
    let index = || scene.sh("cd work/t; cksum \"$(git rev-parse --git-path index)\"");
    scene.sh(r"cd work/t; printf 'b\0' | tee new > edited; git add new; rm gone; touch -t 200101010000 file same");
    let (before, request) = (index(), scene.request("t", Branch::Fresh("t".into())));
    let changes = scene.worktrees.changes(&request).await.unwrap();
    assert_eq!(Vec::from_iter(changes.iter().map(|file| &file.path)), ["edited", "gone", "new"]);
    assert_eq!(index(), before);
}
