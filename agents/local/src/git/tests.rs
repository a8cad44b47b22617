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
    repositories: Repositories,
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
        let repositories = Repositories::new(environment.clone(), ProcessTag::new("test"));
        let remote = Some(format!("{}/upstream", path.display()));
        let scene = Self { _top: top, path, environment, repositories, remote };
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

    fn commit(&self, folder: &str) -> CommitId {
        let message = uuid::Uuid::new_v4();
        self.sh(&format!("cd {folder}; git commit -q --allow-empty -m {message}; git rev-parse @"))
            .parse()
            .unwrap()
    }

    async fn repository(&self) -> Repository {
        let remote = self.remote.clone().map(|url| Remote { url, token: None });
        self.repositories.open(&self.path.join("app"), remote).await.unwrap()
    }

    async fn fresh(&self, name: &str) -> Result<Start, GitError> {
        self.repository().await.choose_start(&Branch::Fresh(name.into())).await
    }

    async fn named(&self, name: &str) -> Result<Start, GitError> {
        self.repository().await.choose_start(&Branch::Named(name.into())).await
    }

    async fn eight_at_once(&self) -> Vec<Start> {
        let mut calls = JoinSet::new();
        for branch in (1..=8).map(|n| Branch::Fresh(format!("t{n}"))) {
            let repository = self.repository().await;
            calls.spawn(async move {
                let start = repository.choose_start(&branch).await.unwrap();
                repository.move_branch(&branch, &start, &start.base).await.unwrap();
                start
            });
        }
        calls.join_all().await
    }
}

#[test]
fn inspecting_finds_the_top_folder_and_origin_without_credentials() {
    let scene = Scene::new();
    scene.sh("mkdir app/src; git -C app remote set-url origin https://me:secret@example.com/a.git");
    let found = Checkout::inspect(&scene.path.join("app/src")).unwrap();
    let origin = Some("https://example.com/a.git".to_owned());
    assert_eq!(found, Checkout { path: scene.path.join("app"), origin });
    assert_eq!(Checkout::inspect(&scene.path.join("upstream")).unwrap().origin, None);
    for folder in ["", "absent"] {
        let refused = Checkout::inspect(&scene.path.join(folder));
        assert!(matches!(refused, Err(GitError::NotARepository { .. })), "{refused:?}");
    }
}

#[tokio::test]
async fn a_fresh_branch_starts_at_the_fetched_default_branch() {
    let scene = Scene::new();
    let newest = scene.commit("upstream");
    scene.sh("git -C app switch -c mine; echo unsaved > app/file");

    let start = scene.fresh("task").await.unwrap();
    assert_eq!((&start.base, &*start.default_branch, &start.note), (&newest, "trunk", &None));
    assert_eq!(scene.sh("git -C app rev-parse origin/trunk"), *newest);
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
async fn without_the_remote_the_local_branch_serves_and_a_note_says_so() {
    let mut scene = Scene::new();
    let local = scene.commit("app");
    scene.sh("rm -rf upstream; cd app; git switch -c mine; git commit --allow-empty -m mine");
    let offline = scene.fresh("a").await.unwrap();
    let note = offline.note.unwrap();
    assert!(offline.base == local && note.contains(local.short()) && note.contains("upstream"));

    for known in ["feature", "mine"] {
        assert!(scene.named(known).await.unwrap().note.unwrap().contains("the fetch failed"));
    }
    assert!(matches!(scene.named("unseen").await, Err(GitError::BranchUnreachable { .. })));

    scene.remote = None;
    let alone = scene.fresh("d").await.unwrap();
    assert_eq!((alone.base, alone.note), (local, None));

    scene.sh("rm -rf app; git init app");
    assert!(matches!(scene.fresh("e").await, Err(GitError::NoCommits(_))));
}

#[tokio::test]
async fn a_silent_remote_holds_up_a_queue_once() {
    let mut scene = Scene::new();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    scene.remote = Some(format!("git://{}/app", silent.local_addr().unwrap()));
    scene.repositories.network_timeout = Duration::from_secs(5);
    for start in scene.eight_at_once().await {
        assert!(start.note.unwrap().ends_with("`git ls-remote` was stopped after 5 seconds"));
    }
    silent.set_nonblocking(true).unwrap();
    assert_eq!(silent.incoming().map_while(Result::ok).count(), 1);
}

#[tokio::test]
async fn eight_at_once_give_eight_branches() {
    let scene = Scene::new();
    let newest = scene.commit("upstream");
    for start in scene.eight_at_once().await {
        assert_eq!((&start.base, &start.note), (&newest, &None));
    }
    let branches = scene.sh("git -C app branch --format '%(refname:short)'").replace('\n', " ");
    assert_eq!(branches, "t1 t2 t3 t4 t5 t6 t7 t8 trunk");
}

#[tokio::test]
async fn a_named_branch_keeps_unpushed_work_unless_the_remote_has_gone_another_way() {
    let scene = Scene::new();
    scene.sh("git -C app switch feature; git -C upstream switch -c pushed/later");
    let (ahead, pushed) = (scene.commit("app"), scene.commit("upstream"));
    scene.sh("git -C app switch trunk; git -C upstream switch trunk");
    let newest = scene.commit("upstream");
    for (name, base) in [("feature", &ahead), ("pushed/later", &pushed), ("later", &newest)] {
        let start = scene.named(name).await.unwrap();
        assert_eq!((&start.base, start.note), (base, None), "{name}");
    }

    scene.sh("git -C upstream branch -f feature trunk");
    let start = scene.named("feature").await.unwrap();
    assert!(start.base == newest && start.note.as_ref().unwrap().contains(ahead.short()));
    let (repository, branch) = (scene.repository().await, Branch::Named("feature".into()));
    assert!(repository.move_branch(&branch, &start, &newest).await.unwrap().is_some());
    assert_eq!(scene.sh("git -C app rev-parse feature"), *ahead);
}

#[tokio::test]
async fn a_branch_is_moved_only_where_the_user_loses_nothing() {
    let scene = Scene::new();
    let first: CommitId = scene.sh("git -C app rev-parse trunk").parse().unwrap();
    scene.sh("git -C app switch -c mine");
    let own = scene.commit("app");
    scene.sh("git -C app switch --detach");
    let work = scene.commit("app");
    let repository = scene.repository().await;
    let start = scene.named("mine").await.unwrap();
    let obstacle = async |name: &str, head: &CommitId| {
        repository.move_branch(&Branch::Named(name.into()), &start, head).await.unwrap()
    };

    assert_eq!(obstacle("trunk", &work).await, Some("it is the default branch"));
    scene.sh("git -C app switch mine");
    assert_eq!(obstacle("mine", &work).await, Some("you have it checked out"));
    scene.sh("git -C app switch trunk");
    assert_eq!(obstacle("mine", &work).await, None);
    assert!(obstacle("mine", &first).await.unwrap().contains("rewritten"));
    assert_eq!(obstacle("mine", &own).await, None);
    scene.sh("git -C app switch mine");
    let later = scene.commit("app");
    scene.sh("git -C app switch trunk");
    assert!(obstacle("mine", &work).await.unwrap().contains("commits that the worktree lacks"));
    assert_eq!(scene.sh("git -C app rev-parse mine trunk"), format!("{later}\n{first}"));
}

#[tokio::test]
async fn outside_text_is_a_plain_name_or_is_refused() {
    let mut scene = Scene::new();
    for name in ["", "--force", "-b", "../x", "/x", "a b", "a\nb", "a\0b", "@{-1}", "@", "HEAD"] {
        let refused = scene.named(name).await;
        assert!(matches!(refused, Err(GitError::InvalidBranch(_))), "{name:?}: {refused:?}");
    }
    scene.sh("git -C app branch mine");
    assert!(matches!(scene.fresh("mine").await, Err(GitError::BranchExists(_))));

    scene.remote = Some("--upload-pack=touch ran".into());
    assert!(scene.fresh("b").await.unwrap().note.is_some());
    assert_eq!(scene.sh("ls app"), "file");
}
