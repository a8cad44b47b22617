//! The web client in Chromium, against the real binary. The scenarios are in `tests/peers/web`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::installed;
use crate::desk::Desk;
use crate::fakes::model::ModelApi;

/// Plays a scenario at a size. `answer` serves the scenario's `ask`.
pub fn play(scenario: &str, size: &str, answer: impl FnMut(&str) -> Value) {
    play_at(&Desk::binary(""), scenario, size, answer);
}

fn play_at(desk: &Desk, scenario: &str, size: &str, mut answer: impl FnMut(&str) -> Value) {
    installed("node_modules/playwright-core");
    let owner = desk.client();
    let (output, its_output) = std::io::pipe().unwrap();
    let mut node = Command::new("node")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/web/play.mjs"))
        .args([scenario, size])
        .env_clear()
        .envs(desk.variables.clone())
        .envs(std::env::var_os("SCREENSHOTS").map(|folder| ("SCREENSHOTS", folder)))
        .envs([("DAEMON_URL", &owner.url), ("OWNER_TOKEN", &owner.token)])
        .env("PEERS", installed(""))
        .stdin(Stdio::piped())
        .stdout(its_output.try_clone().unwrap())
        .stderr(its_output)
        .spawn()
        .unwrap();
    let (mut output, mut input) = (BufReader::new(output), node.stdin.take().unwrap());
    for line in output.by_ref().lines().map(Result::unwrap) {
        match line.strip_prefix("? ") {
            Some(question) => writeln!(input, "{}", answer(question)).unwrap(),
            None => println!("{line}"),
        }
    }
    assert!(node.wait().unwrap().success(), "{scenario} failed; the daemon said:\n{}", desk.log());
}

macro_rules! scenarios {
    ($($test:ident: $scenario:literal at $($size:ident),+;)+) => {$(
        mod $test {$(
            #[test]
            #[ignore = "needs the peers: run tests/peers/run"]
            fn $size() {
                super::play($scenario, stringify!($size), |question| panic!("{question}?"));
            }
        )+}
    )+};
}

scenarios! {
    a_device_pairs_and_is_revoked: "pairing" at phone, desktop;
    items_are_answered_once: "inbox" at phone, desktop;
    a_rule_is_switched_tried_and_edited: "rules" at phone, desktop;
    a_card_is_dragged_by_mouse_touch_and_keyboard: "board" at phone, desktop;
    a_task_is_followed_and_steered: "tasks" at phone, desktop;
    a_night_at_its_limits_is_seen_and_let_go_on: "limits" at phone;
    the_steward_plans_and_hears_the_answers: "steward" at phone;
    a_playbook_is_written_run_and_corrected: "playbooks" at phone;
    offline_it_shows_the_last_state_and_resumes: "offline" at phone, desktop;
    no_screen_has_a_serious_axe_finding: "screens" at phone, desktop;
    settings_are_changed: "settings" at phone;
    a_monitor_sees_no_control: "monitor" at phone;
    outside_text_stays_text: "text" at desktop;
    the_keyboard_reaches_everything: "keys" at desktop;
}

#[test]
#[ignore = "needs the peers: run tests/peers/run"]
fn claude_code_and_opencode_disagree_and_are_ruled_on_from_a_phone() {
    let model = ModelApi::start();
    let desk =
        Desk::prepare(&super::advisers::both(&model)).with_variable("PANEL", "claude,opencode");
    play_at(&desk.started(), "review", "phone", |question| panic!("{question}?"));
}
