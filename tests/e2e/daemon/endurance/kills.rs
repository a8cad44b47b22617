//! The real binary under SIGKILL, with events from every source.

use std::sync::mpsc::RecvTimeoutError::Timeout;
use std::sync::mpsc::channel;
use std::thread::sleep;
use std::time::Duration;

use super::short_or_long;
use super::workload::{self, SOURCES, Senders, Source};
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

/// Returns false if the daemon died before it was ready.
fn start_to_die_at(desk: &mut Desk, point: usize) -> bool {
    desk.variables.push(("NIGHTDESK_DIE_AT".into(), point.to_string().into()));
    let is_ready = desk.try_start();
    desk.variables.pop();
    is_ready
}

#[test]
fn random_kills_lose_and_duplicate_nothing() {
    let (desk, senders) = workload::prepare("");
    let (mut desk, mut random) = (desk.started(), fastrand::Rng::with_seed(200));
    senders.enable_rules(&desk);
    let kills = short_or_long(12, 200);
    for _ in 0..kills {
        workload::make_the_schedule_due(&desk);
        under_load(&mut desk, &senders, |desk| {
            sleep(Duration::from_micros(random.u64(0..500_000)));
            desk.kill();
        });
        desk.start();
    }
    let interrupted = senders.assert_nothing_lost_or_duplicated(&mut desk);
    println!("{kills} kills, {} events, {interrupted} runs interrupted", senders.count());
}

/// The kills follow each other immediately, so many hit a daemon that is still recovering.
#[test]
fn kills_at_commits_and_effects_under_load_lose_and_duplicate_nothing() {
    let (desk, senders) = workload::prepare("");
    let mut desk = desk.started();
    senders.enable_rules(&desk);
    workload::make_the_schedule_due(&desk);
    desk.stop();
    for point in (0..120).step_by(short_or_long(13, 1)) {
        if start_to_die_at(&mut desk, point) {
            under_load(&mut desk, &senders, |desk| {
                eventually("the daemon is dead", || desk.has_died().then_some(()));
            });
        }
    }
    desk.start();
    let interrupted = senders.assert_nothing_lost_or_duplicated(&mut desk);
    println!("under load: {} events, {interrupted} runs interrupted", senders.count());
}

/// Sends one event from each source in turn, so that each kill point is roughly reproducible.
#[test]
fn a_kill_at_any_commit_or_effect_loses_and_duplicates_nothing() {
    let (desk, senders) = workload::prepare("");
    let mut desk = desk.started();
    senders.enable_rules(&desk);
    let mut kills = 0;
    for point in (0..).step_by(short_or_long(10, 1)) {
        workload::make_the_schedule_due(&desk);
        desk.stop();
        let has_survived = start_to_die_at(&mut desk, point)
            && SOURCES.into_iter().all(|source| {
                senders.send(&desk.client(), source);
                eventually("the daemon is idle or dead", || match desk.has_died() {
                    true => Some(false),
                    false => (senders.outstanding(&desk) == 0).then_some(true),
                })
            });
        if !desk.has_died() {
            desk.kill();
        }
        desk.start();
        if has_survived {
            break;
        }
        kills += 1;
        senders.resend_unanswered(&desk.client());
        senders.await_idle(&desk);
    }
    let interrupted = senders.assert_nothing_lost_or_duplicated(&mut desk);
    assert!(kills >= 5, "the daemon died at only {kills} points");
    println!("{kills} points, {} events, {interrupted} runs interrupted", senders.count());
}
