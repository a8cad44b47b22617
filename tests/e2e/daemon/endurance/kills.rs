//! The real binary under SIGKILL, with events from every source.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use super::night::{self, SOURCES, Source};
use super::short_or_long;
use crate::desk::eventually;

#[test]
fn kills_at_random_moments_lose_nothing_and_double_nothing() {
    let (desk, senders) = night::prepare("");
    let (mut desk, mut random) = (desk.started(), fastrand::Rng::with_seed(200));
    senders.switch_rules_on(&desk);
    let kills = short_or_long(12, 200);
    // Each sender, and its pause in milliseconds.
    let load = [Source::Api, Source::Api, Source::Hook, Source::Slack, Source::Tracker];
    let load = load.into_iter().zip([10, 15, 40, 80, 600]);
    for _ in 0..kills {
        let (client, is_on) = (desk.client(), AtomicBool::new(true));
        std::thread::scope(|threads| {
            for (source, pause) in load.clone() {
                let (senders, client, is_on) = (&senders, &client, &is_on);
                threads.spawn(move || {
                    while is_on.load(Ordering::Relaxed) && senders.send(client, source) {
                        sleep(Duration::from_millis(pause));
                    }
                });
            }
            sleep(Duration::from_micros(random.u64(0..500_000)));
            desk.kill();
            is_on.store(false, Ordering::Relaxed);
        });
        desk.start();
    }
    let interrupted = senders.assert_nothing_lost_or_doubled(&mut desk);
    println!("{kills} kills, {} events, {interrupted} runs interrupted", senders.count());
}

/// One event from each source, in turn, so that a number means much the same point each time.
#[test]
fn a_kill_at_any_commit_or_effect_loses_nothing_and_doubles_nothing() {
    let (desk, senders) = night::prepare("");
    let mut desk = desk.started();
    senders.switch_rules_on(&desk);
    let mut kills = 0;
    for point in (0..).step_by(short_or_long(10, 1)) {
        desk.stop();
        desk.variables.push(("NIGHTDESK_DIE_AT".into(), point.to_string().into()));
        let has_lived = desk.try_start()
            && SOURCES.into_iter().all(|source| {
                senders.send(&desk.client(), source);
                eventually("the daemon rests or is dead", || match desk.has_died() {
                    true => Some(false),
                    false => (senders.outstanding(&desk) == 0).then_some(true),
                })
            });
        desk.variables.pop();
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
