//! The real binary under SIGKILL, with events from every source.

use std::sync::mpsc::RecvTimeoutError::Timeout;
use std::sync::mpsc::channel;
use std::thread::sleep;
use std::time::Duration;

use super::night::{self, SOURCES, Senders, Source};
use super::short_or_long;
use crate::desk::{Desk, eventually};

/// Has every source send at once, until `end_the_daemon` returns.
fn under_load(desk: &mut Desk, senders: &Senders, end_the_daemon: impl FnOnce(&mut Desk)) {
    // Each sender, and its pause in milliseconds.
    let load = [Source::Api, Source::Api, Source::Hook, Source::Slack, Source::Tracker];
    let load = load.into_iter().zip([10, 15, 40, 80, 600]);
    let client = &desk.client();
    std::thread::scope(|threads| {
        // The senders stop when these are dropped, also by a failed assertion.
        let mut switches = Vec::new();
        for (source, pause) in load {
            let (switch, switched) = channel::<()>();
            switches.push(switch);
            let is_on = move || switched.recv_timeout(Duration::from_millis(pause)) == Err(Timeout);
            threads.spawn(move || while senders.send(client, source) && is_on() {});
        }
        end_the_daemon(desk);
    });
}

/// Gives false if it died before it was ready.
fn start_to_die_at(desk: &mut Desk, point: usize) -> bool {
    desk.variables.push(("NIGHTDESK_DIE_AT".into(), point.to_string().into()));
    let is_ready = desk.try_start();
    desk.variables.pop();
    is_ready
}

#[test]
fn kills_at_random_moments_lose_nothing_and_double_nothing() {
    let (desk, senders) = night::prepare("");
    let (mut desk, mut random) = (desk.started(), fastrand::Rng::with_seed(200));
    senders.switch_rules_on(&desk);
    let kills = short_or_long(12, 200);
    for _ in 0..kills {
        night::make_the_schedule_due(&desk);
        under_load(&mut desk, &senders, |desk| {
            sleep(Duration::from_micros(random.u64(0..500_000)));
            desk.kill();
        });
        desk.start();
    }
    let interrupted = senders.assert_nothing_lost_or_doubled(&mut desk);
    println!("{kills} kills, {} events, {interrupted} runs interrupted", senders.count());
}

/// No rest lies between the kills, so many strike a daemon that is still mending the last one.
#[test]
fn kills_at_commits_and_effects_under_load_lose_nothing_and_double_nothing() {
    let (desk, senders) = night::prepare("");
    let mut desk = desk.started();
    senders.switch_rules_on(&desk);
    night::make_the_schedule_due(&desk);
    desk.stop();
    for point in (0..120).step_by(short_or_long(13, 1)) {
        if start_to_die_at(&mut desk, point) {
            under_load(&mut desk, &senders, |desk| {
                eventually("the daemon is dead", || desk.has_died().then_some(()));
            });
        }
    }
    desk.start();
    let interrupted = senders.assert_nothing_lost_or_doubled(&mut desk);
    println!("under load: {} events, {interrupted} runs interrupted", senders.count());
}

/// One event from each source, in turn, so that a number means much the same point each time.
#[test]
fn a_kill_at_any_commit_or_effect_loses_nothing_and_doubles_nothing() {
    let (desk, senders) = night::prepare("");
    let mut desk = desk.started();
    senders.switch_rules_on(&desk);
    let mut kills = 0;
    for point in (0..).step_by(short_or_long(10, 1)) {
        night::make_the_schedule_due(&desk);
        desk.stop();
        let has_lived = start_to_die_at(&mut desk, point)
            && SOURCES.into_iter().all(|source| {
                senders.send(&desk.client(), source);
                eventually("the daemon rests or is dead", || match desk.has_died() {
                    true => Some(false),
                    false => (senders.outstanding(&desk) == 0).then_some(true),
                })
            });
        if !desk.has_died() {
            desk.kill();
        }
        desk.start();
        if has_lived {
            break;
        }
        kills += 1;
        senders.repeat_the_unanswered(&desk.client());
        senders.await_rest(&desk);
    }
    let interrupted = senders.assert_nothing_lost_or_doubled(&mut desk);
    assert!(kills >= 5, "the daemon died at only {kills} points");
    println!("{kills} points, {} events, {interrupted} runs interrupted", senders.count());
}
