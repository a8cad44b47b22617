//! `nightdesk service`, against stand-ins for systemd and launchd.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::newcomer::{AWKWARD, Newcomer};
use super::{Ran, read};
use crate::desk::text;

const MANAGERS: [(&str, &str); 2] = [
    ("systemd", ".config/systemd/user/nightdesk.service"),
    ("launchd", "Library/LaunchAgents/local.nightdesk.plist"),
];

fn service(newcomer: &Newcomer, manager: &str, words: &[&str]) -> Ran {
    newcomer.run(&[&["service", "--manager", manager, "--json"], words].concat())
}

#[test]
fn it_is_installed_with_the_persons_paths_as_text_and_removed_again() {
    for (manager, file) in MANAGERS {
        let mut newcomer = Newcomer::new();
        let value = format!(r#"{AWKWARD} "quoted" \n='"#);
        newcomer.desk.variables.push(("COPIED".into(), value.clone().into()));
        newcomer.desk.variables.push(("NOT_COPIED".into(), "1".into()));
        let service = |words: &[&str]| service(&newcomer, manager, words).json();
        assert_eq!(service(&[])["installed"], false);

        let installed = service(&["install", "--env", "COPIED"]);
        assert_eq!(installed["pid"], newcomer.daemon_pid().unwrap());
        let started: Value = serde_json::from_str(&read(newcomer.own("started.json"))).unwrap();
        let env = json!({"COPIED": value, "NIGHTDESK_HOME": newcomer.home, "PATH": newcomer.bin});
        assert_eq!(
            started,
            json!({"command": [newcomer.bin.join("nightdesk"), "serve"], "env": env})
        );
        assert_eq!(newcomer.own(file).metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(service(&["status"])["url"], text(&installed["url"]));

        let again = service(&["install"]);
        assert!(again["pid"].is_u64() && again["pid"] != installed["pid"], "{again}");

        service(&["uninstall"]);
        assert_eq!(newcomer.daemon_pid(), None);
        assert!(!newcomer.own(file).exists() && newcomer.home.join("nightdesk.db").exists());
        assert_eq!(service(&["uninstall"]), json!({}));
    }
}

#[test]
fn printing_the_file_changes_nothing() {
    for (manager, file) in MANAGERS {
        let newcomer = Newcomer::new();
        let printed = service(&newcomer, manager, &["install", "--print"]).json();
        assert!(text(&printed["text"]).contains("NIGHTDESK_HOME"));
        assert_eq!(printed["file"], json!(newcomer.own(file)));
        assert!(!newcomer.own(file).exists() && newcomer.calls().is_empty());
    }
}

#[test]
fn what_cannot_work_is_refused_before_a_file_is_written() {
    type Obstacle = fn(&mut Newcomer);
    let obstacles: [(Obstacle, &str); 6] = [
        (|one| fs::remove_file(one.bin.join("systemctl")).unwrap(), "your own supervisor"),
        (|one| fs::write(one.own("refusal"), "no bus").unwrap(), "no bus"),
        (|one| fs::write(one.home.join("config.toml"), "lisen = 1").unwrap(), "lisen"),
        (|one| drop(one.json(&["init", "--daemon", "background"])), "is not the service"),
        (|one| set(one, "NIGHTDESK_HOME", "a\nExecStartPre=b"), "control character"),
        (|one| set(one, "NIGHTDESK_URL", "http://127.0.0.1:1"), "run this on that host"),
    ];
    let (manager, file) = MANAGERS[0];
    for (obstruct, cause) in obstacles {
        let mut newcomer = Newcomer::new();
        obstruct(&mut newcomer);
        let said = service(&newcomer, manager, &["install"]).failure(1);
        assert!(said.contains(cause) && !newcomer.own(file).exists(), "{said}");
    }
}

#[test]
fn another_homes_service_is_not_replaced() {
    for (manager, _) in MANAGERS {
        let mut newcomer = Newcomer::new();
        let pid = service(&newcomer, manager, &["install"]).json()["pid"].take();
        set(&mut newcomer, "NIGHTDESK_HOME", "another");
        assert!(service(&newcomer, manager, &["install"]).failure(1).contains("another home"));
        let status = service(&newcomer, manager, &["status"]).json();
        assert_eq!((&status["for_this_home"], &status["pid"]), (&json!(false), &pid));
    }
}

#[test]
fn a_token_variable_that_the_service_lacks_is_named() {
    let newcomer = Newcomer::new();
    let path = newcomer.home.join("config.toml");
    let github = "[github]\napi_url = 'http://127.0.0.1:1'\ntoken_env = 'MY_TOKEN'\n";
    fs::write(&path, read(&path) + github).unwrap();
    assert!(newcomer.run(&["service", "install"]).text().contains("--env MY_TOKEN"));
}

fn set(newcomer: &mut Newcomer, name: &str, value: &str) {
    newcomer.desk.variables.push((name.into(), value.into()));
}
