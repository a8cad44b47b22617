//! Outages, limits and refusals.

use super::*;
use crate::Reset;

const FIRST_PAGE: &str = "github:bugs page 1";

#[test]
fn a_failed_request_moves_nothing_and_the_ticket_fires_once_later() {
    for request in [FIRST_PAGE, "github:bugs page 2", "branches of 251"] {
        let mut sim = Sim::start(1..=250);
        let before = sim.world().ledgers.clone();
        sim.arrive(251);
        sim.world().listed.rotate_right(1);
        sim.fail(request, Failure::Unavailable(why("503")));
        assert_eq!(sim.after_minutes(90), NOTHING);
        assert_eq!(sim.world().ledgers, before);
        assert_eq!((sim.health().state, sim.health().last_success), (State::Failing, Some(START)));
        sim.mend();
        assert_eq!(sim.after_minutes(20), ["created 251"]);
        assert_eq!(sim.health().state, State::Connected);
    }
}

#[test]
fn a_store_that_fails_is_reported_and_loses_nothing() {
    let mut sim = Sim::start([]);
    sim.arrive(1);
    sim.world().disk_full = true;
    assert_eq!(sim.after_minutes(1), NOTHING);
    assert!(sim.health().message.ends_with("the disk is full"));
    sim.world().disk_full = false;
    assert_eq!(sim.after_minutes(5), ["created 1"]);
}

#[test]
fn a_partial_listing_is_never_the_baseline() {
    let mut sim = Sim::idle(1..=150);
    sim.fail("github:bugs page 2", Failure::Partial(why("timed out")));
    sim.set_queries(&["bugs"]);
    assert!(sim.health().baselined.is_empty());
    sim.mend();
    assert_eq!(sim.after_minutes(3), NOTHING);
    assert_eq!(sim.world().ledgers[&poll("bugs")].seen.len(), 150);
}

#[test]
fn pages_that_never_end_are_a_visible_failure() {
    let circle = [2, 3, 2].map(|next| page(&[ticket(1)], Some(next))).to_vec();
    let endless = (2..200).map(|next| page(&[ticket(1)], Some(next))).collect();
    for (pages, cause) in [(circle, "in a circle"), (endless, "more than 100 pages")] {
        let mut sim = Sim::start([]);
        sim.world().scripted = pages.into();
        assert_eq!(sim.after_minutes(1), NOTHING);
        assert!(sim.health().message.contains(cause), "{}", sim.health().message);
    }
}

#[test]
fn one_bad_query_is_named_while_the_others_go_on() {
    let mut sim = Sim::idle([]);
    sim.fail(FIRST_PAGE, Failure::BadQuery(why("no such repository")));
    sim.set_queries(&["bugs", "mine"]);
    sim.arrive(1);
    assert_eq!(sim.after_minutes(1), ["created 1"]);
    let health = sim.health();
    assert_eq!(health.state, State::Failing);
    assert_eq!(health.message, "the query `github:bugs` fails: no such repository: mend it");
    assert_eq!(health.failing.into_keys().collect::<Vec<_>>(), [poll("bugs")]);
    assert_eq!(health.baselined, [poll("mine")].into());
    sim.set_queries(&["mine"]);
    assert_eq!(sim.health().state, State::Connected);
}

#[test]
fn an_outage_is_tried_less_and_less_often_up_to_a_cap() {
    let mut sim = Sim::idle([]);
    sim.fail("whoami", Failure::Unavailable(why("no answer")));
    sim.set_queries(&["bugs", "mine"]);
    sim.after_minutes(40);
    assert_eq!(sim.minutes_of("")[1..], [0, 1, 3, 7, 15, 25, 35]);
    sim.mend();
    sim.set_queries(&["bugs", "mine", "new"]);
    assert_eq!(sim.health().baselined.len(), 3);
}

#[test]
fn a_rate_limit_holds_every_query_until_its_reset() {
    let mut sim = Sim::start([]);
    let reset = START + Duration::minutes(21);
    sim.fail(FIRST_PAGE, Failure::RateLimited(Reset::At(reset)));
    sim.arrive(1);
    sim.after_minutes(1);
    sim.mend();
    sim.world().requests.clear();
    sim.set_queries(&["bugs", "mine"]);
    assert_eq!(sim.after_minutes(19), NOTHING);
    assert!(sim.minutes_of("").is_empty());
    assert_eq!((sim.health().state, sim.health().next_attempt), (State::RateLimited, Some(reset)));
    assert_eq!(sim.after_minutes(1), ["created 1"]);
    assert_eq!(sim.health().state, State::Connected);
}

#[test]
fn a_rate_limit_with_no_usable_reset_is_waited_out_longer_each_time() {
    for reset in [Reset::Unknown, Reset::At(START)] {
        let mut sim = Sim::start([]);
        sim.fail(FIRST_PAGE, Failure::RateLimited(reset));
        sim.after_minutes(10);
        assert_eq!(sim.minutes_of(FIRST_PAGE), [0, 1, 2, 4, 8]);
    }
}

#[test]
fn a_refused_token_is_tried_once_an_hour() {
    let mut sim = Sim::start([1]);
    for request in ["whoami", FIRST_PAGE] {
        sim.fail(request, Failure::SignedOut(why("401")));
    }
    sim.after_minutes(1);
    sim.set_queries(&["bugs", "mine"]);
    sim.after_minutes(125);
    assert_eq!(sim.minutes_of("")[3..], [1, 61, 121]);
    assert_eq!((sim.health().state, &*sim.health().message), (State::Failing, "401: mend it"));
}

#[test]
fn empty_answers_to_an_expired_token_cannot_empty_the_ledger() {
    let mut sim = Sim::start(1..=40);
    let hidden = std::mem::take(&mut sim.world().listed);
    sim.fail("whoami", Failure::SignedOut(why("401")));
    sim.after_minutes(300);
    assert_eq!(sim.health().state, State::Failing);
    sim.mend();
    sim.world().listed = hidden;
    sim.restart();
    assert_eq!(sim.after_minutes(2), NOTHING);
}
