//! Completions, the manual page, and the archive that holds them.

use std::path::Path;
use std::process::Command;

use super::{Desk, Ran, in_repository, read};

fn run(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

#[test]
fn bash_completes_commands_and_options() {
    let desk = Desk::new();
    let script = desk.write("completions", desk.run(&["completions", "bash"]).text());
    let complete = r#"source "$0"; COMP_WORDS=(nightdesk "$@"); COMP_CWORD=$#
        _nightdesk nightdesk "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"; echo "${COMPREPLY[*]}""#;
    for (typed, offered) in [(["service", "un"], "uninstall\n"), (["init", "--sta"], "--starter\n")]
    {
        let mut bash = Command::new("bash");
        assert_eq!(
            run(bash.env_remove("BASH_ENV").args(["-c", complete]).arg(&script).args(typed)).text(),
            offered
        );
    }
}

#[test]
fn each_shell_has_a_script_and_another_is_wrong_usage() {
    let desk = Desk::new();
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        assert!(desk.run(&["completions", shell]).text().contains("uninstall"), "{shell}");
    }
    assert!(desk.run(&["completions", "csh"]).failure(2).contains("zsh"));
}

#[test]
fn the_manual_is_one_page_with_every_level_of_command() {
    let page = Desk::new().run(&["man"]).text();
    assert_eq!(page.matches("\n.TH ").count(), 1);
    for part in [".SS nightdesk init\n", ".SS nightdesk inbox snooze\n", r"\-\-until", "RUST_LOG"] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn the_archive_works_outside_the_checkout() {
    let desk = Desk::new();
    let folder = desk.0.path();
    let archive = |binary: &str| {
        let mut script = Command::new(in_repository("scripts/archive"));
        run(script.args([binary, "out put"]).current_dir(folder))
    };
    assert!(archive("missing").failure(1).contains("cargo build"));

    let path = archive(env!("CARGO_BIN_EXE_nightdesk")).text();
    run(Command::new("tar").args(["-xzf", path.trim()]).current_dir(folder)).text();
    let name = Path::new(path.trim().strip_suffix(".tar.gz").unwrap()).file_name().unwrap();
    assert!(name.display().to_string().starts_with(concat!(
        "nightdesk-",
        env!("CARGO_PKG_VERSION"),
        "-"
    )));
    let unpacked = folder.join(name);
    for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE", "docs/install.md"] {
        assert_eq!(read(unpacked.join(file)), read(in_repository(file)));
    }
    assert_eq!(read(unpacked.join("nightdesk.1")), desk.run(&["man"]).text());
    assert!(read(unpacked.join("completions/_nightdesk")).starts_with("#compdef nightdesk"));
    let mut check = Command::new(unpacked.join("nightdesk"));
    check.args(["rule", "check", "examples"]).env_clear().current_dir(&unpacked);
    assert!(run(&mut check).text().contains("ticket"));
}
