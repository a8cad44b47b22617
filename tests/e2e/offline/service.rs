//! `nightdesk service`, against fakes of systemd and launchd.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::fresh_install::{FreshInstall, SPECIAL_CHARACTERS};
use super::{Ran, read};
use crate::desk::text;

const MANAGERS: [(&str, &str); 2] = [
    ("systemd", ".config/systemd/user/nightdesk.service"),
    ("launchd", "Library/LaunchAgents/local.nightdesk.plist"),
];

fn service(machine: &FreshInstall, manager: &str, words: &[&str]) -> Ran {
    machine.run(&[&["service", "--manager", manager, "--json"], words].concat())
}

#[test]
fn the_service_is_installed_with_escaped_paths_and_uninstalled() {
    for (manager, file) in MANAGERS {
        let mut machine = FreshInstall::new();
        let value = format!(r#"{SPECIAL_CHARACTERS} "quoted" \n='"#);
        machine.desk.variables.push(("COPIED".into(), value.clone().into()));
        machine.desk.variables.push(("NOT_COPIED".into(), "1".into()));
        let service = |words: &[&str]| service(&machine, manager, words).json();
        assert_eq!(service(&[])["installed"], false);

        let installed = service(&["install", "--env", "COPIED"]);
        assert_eq!(installed["pid"], machine.daemon_pid().unwrap());
        let started: Value = serde_json::from_str(&read(machine.own("started.json"))).unwrap();
        let env = json!({"COPIED": value, "NIGHTDESK_HOME": machine.home, "PATH": machine.bin});
        assert_eq!(
            started,
            json!({"command": [machine.bin.join("nightdesk"), "serve"], "env": env})
        );
        assert_eq!(machine.own(file).metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(service(&["status"])["url"], text(&installed["url"]));

        let again = service(&["install"]);
        assert!(again["pid"].is_u64() && again["pid"] != installed["pid"], "{again}");

        service(&["uninstall"]);
        assert_eq!(machine.daemon_pid(), None);
        assert!(!machine.own(file).exists() && machine.home.join("nightdesk.db").exists());
        assert_eq!(service(&["uninstall"]), json!({}));
    }
}

#[test]
fn printing_the_file_changes_nothing() {
    for (manager, file) in MANAGERS {
        let machine = FreshInstall::new();
        let printed = service(&machine, manager, &["install", "--print"]).json();
        assert!(text(&printed["text"]).contains("NIGHTDESK_HOME"));
        assert_eq!(printed["file"], json!(machine.own(file)));
        assert!(!machine.own(file).exists() && machine.calls().is_empty());
    }
}

#[test]
fn an_install_that_cannot_work_is_refused_before_a_file_is_written() {
    type Obstacle = fn(&mut FreshInstall);
    let obstacles: [(Obstacle, &str); 6] = [
        (|machine| fs::remove_file(machine.bin.join("systemctl")).unwrap(), "your own supervisor"),
        (|machine| fs::write(machine.own("refusal"), "no bus").unwrap(), "no bus"),
        (|machine| fs::write(machine.home.join("config.toml"), "lisen = 1").unwrap(), "lisen"),
        (
            |machine| drop(machine.json(&["init", "--daemon", "background"])),
            "the service did not start",
        ),
        (|machine| set(machine, "NIGHTDESK_HOME", "a\nExecStartPre=b"), "control character"),
        (
            |machine| set(machine, "NIGHTDESK_URL", "http://127.0.0.1:1"),
            "run it on that daemon's host",
        ),
    ];
    let (manager, file) = MANAGERS[0];
    for (obstruct, cause) in obstacles {
        let mut machine = FreshInstall::new();
        obstruct(&mut machine);
        let stderr = service(&machine, manager, &["install"]).failure(1);
        assert!(stderr.contains(cause) && !machine.own(file).exists(), "{stderr}");
    }
}

#[test]
fn another_homes_service_is_not_replaced() {
    for (manager, _) in MANAGERS {
        let mut machine = FreshInstall::new();
        let pid = service(&machine, manager, &["install"]).json()["pid"].take();
        set(&mut machine, "NIGHTDESK_HOME", "another");
        assert!(service(&machine, manager, &["install"]).failure(1).contains("another home"));
        let status = service(&machine, manager, &["status"]).json();
        assert_eq!((&status["for_this_home"], &status["pid"]), (&json!(false), &pid));
    }
}

#[test]
fn a_token_variable_that_the_service_lacks_is_named() {
    let machine = FreshInstall::new();
    let path = machine.home.join("config.toml");
    let github = "[github]\napi_url = 'http://127.0.0.1:1'\ntoken_env = 'MY_TOKEN'\n";
    fs::write(&path, read(&path) + github).unwrap();
    assert!(machine.run(&["service", "install"]).text().contains("--env MY_TOKEN"));
}

fn set(machine: &mut FreshInstall, name: &str, value: &str) {
    machine.desk.variables.push((name.into(), value.into()));
}
