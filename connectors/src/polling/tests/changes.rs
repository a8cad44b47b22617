//! What fires, and when.

use super::*;

#[test]
fn the_baseline_fires_nothing_and_the_next_ticket_fires_once() {
    let mut sim = Sim::start(1..=400);
    assert_eq!(sim.health().state, State::Connected);
    assert_eq!(sim.health().baselined, [poll("bugs")].into());
    sim.arrive(401);
    assert_eq!(sim.after_minutes(1), ["created 401"]);
    sim.restart();
    assert_eq!(sim.after_minutes(3), NOTHING);
    assert_eq!(sim.world().commits, 2, "a poll that finds nothing writes nothing");
    assert_eq!(sim.minutes_of("branches"), [1]);
}

#[test]
fn an_empty_listing_is_a_baseline_too() {
    let mut sim = Sim::start([]);
    sim.arrive(1);
    assert_eq!(sim.after_minutes(1), ["created 1"]);
}

#[test]
fn a_change_that_search_shows_late_fires_after_a_newer_one() {
    let mut sim = Sim::start([1, 2]);
    sim.after_minutes(4);
    sim.edit(1, |second| second.title = "New".into());
    assert_eq!(sim.after_minutes(3), ["updated 2 issue_title"]);
    sim.edit(0, |first| (first.updated, first.labels) = (START, vec!["bug".into()]));
    assert_eq!(sim.after_minutes(10), ["updated 1 issue_labels"]);
}

#[test]
fn a_lagging_copy_fires_nothing_and_neither_does_the_fresh_one_after_it() {
    for within_the_same_second in [false, true] {
        let mut sim = Sim::start([1]);
        let old = ticket(1);
        let updated = if within_the_same_second { old.updated } else { START };
        let new = Ticket { body: "More".into(), updated, ..ticket(1) };
        let fired = [&new, &old, &new, &old, &new].map(|copy| {
            sim.world().listed = vec![copy.clone()];
            sim.after_minutes(1)
        });
        assert_eq!(fired.concat(), ["updated 1 issue_body"]);
    }
}

#[test]
fn a_touch_names_no_field_and_a_renamed_repository_fires_nothing() {
    let mut sim = Sim::start([1]);
    sim.edit(0, |ticket| ticket.labels = vec!["a".into(), "b".into()]);
    sim.after_minutes(1);
    sim.edit(0, |ticket| ticket.labels.reverse());
    assert_eq!(sim.after_minutes(1), ["updated 1"]);
    sim.world().listed[0].repo = Some("acme/renamed".into());
    assert_eq!(sim.after_minutes(2), NOTHING);
}

#[test]
fn a_ticket_that_search_loses_for_a_while_is_neither_gone_nor_new() {
    let mut sim = Sim::start([1]);
    for _ in 0..3 {
        sim.world().listed.clear();
        assert_eq!(sim.after_minutes(59), NOTHING);
        sim.world().listed.push(ticket(1));
        assert_eq!(sim.after_minutes(1), NOTHING);
    }
}

#[test]
fn a_ticket_that_slips_to_another_page_or_shows_on_two_counts_once() {
    let mut sim = Sim::start(1..=150);
    sim.world().listed.rotate_left(1);
    assert_eq!(sim.after_minutes(1), NOTHING);
    let fresh = Ticket { updated: START, ..ticket(151) };
    sim.world().scripted = [page(&[fresh], Some(2)), page(&[ticket(151)], None)].into();
    assert_eq!(sim.after_minutes(1), ["created 151"]);
    assert_eq!(sim.world().events[0].time, START);
}

#[test]
fn a_ticket_taken_away_for_a_day_is_new_again_under_another_id() {
    let mut sim = Sim::start([]);
    for _ in 0..2 {
        sim.world().listed.push(ticket(1));
        assert_eq!(sim.after_minutes(1), ["created 1"]);
        sim.world().listed.clear();
        assert_eq!(sim.after_minutes(24 * 60), NOTHING);
        assert!(sim.world().ledgers[&poll("bugs")].seen.is_empty());
    }
    let world = sim.world();
    assert_ne!(world.events[0].id, world.events[1].id);
}

#[test]
fn after_a_long_stop_a_missed_ticket_is_new_only_if_it_changed() {
    let mut sim = Sim::start([1, 2]);
    sim.world().listed.clear();
    sim.after_minutes(1);
    sim.world().now = START + Duration::hours(2);
    sim.arrive(1);
    sim.world().listed.push(ticket(2));
    assert_eq!(sim.after_minutes(2), ["created 1"]);
}

#[test]
fn events_come_oldest_first_with_short_ids_and_the_ledger_keeps_no_text() {
    let query = "é".repeat(900);
    let mut sim = Sim::idle([]);
    sim.set_queries(&[&query]);
    let wordy = Ticket { id: "z".repeat(900), body: "words ".repeat(9000), ..ticket(2) };
    sim.arrive(1);
    sim.world().listed.push(wordy);
    assert_eq!(sim.after_minutes(1), ["created 2", "created 1"]);
    let world = sim.world();
    for event in &world.events {
        assert!(event.id.len() <= 500);
        assert_eq!(
            (&*event.source, event.subject.clone()),
            ("github", Some(format!("github:{query}")))
        );
    }
    assert!(world.ledgers[&poll(&query)].seen.values().all(|entry| entry.len() < 500));
}

#[test]
fn two_queries_each_fire_for_the_same_ticket() {
    let mut sim = Sim::idle([]);
    sim.set_queries(&["bugs", "mine"]);
    sim.arrive(1);
    assert_eq!(sim.after_minutes(1), ["created 1", "created 1"]);
    let world = sim.world();
    assert_ne!(world.events[0].id, world.events[1].id);
}

#[test]
fn another_account_takes_a_new_baseline() {
    let mut sim = Sim::start([1]);
    sim.world().account = "2".into();
    sim.world().listed = (2..=40).map(ticket).collect();
    sim.restart();
    assert_eq!(sim.world().me.as_ref().unwrap().id, "2");
    assert!(!sim.world().ledgers[&poll("bugs")].seen.contains_key("1"));
    sim.arrive(41);
    assert_eq!(sim.after_minutes(2), ["created 41"]);
}

#[test]
fn a_ledger_entry_that_cannot_be_read_does_not_make_its_ticket_new() {
    let mut sim = Sim::start([1]);
    sim.world().ledgers.get_mut(&poll("bugs")).unwrap().seen.insert("1".into(), "{".into());
    assert_eq!(sim.after_minutes(1), NOTHING);
    sim.edit(0, |ticket| ticket.status = "closed".into());
    assert_eq!(sim.after_minutes(1), ["updated 1 issue_status"]);
}

#[test]
fn a_new_poll_goes_at_once_and_a_dropped_one_stops() {
    let mut sim = Sim::idle([]);
    sim.after_minutes(30);
    assert_eq!((sim.minutes_of(""), sim.health().state), (vec![0], State::Connected));
    sim.set_queries(&["bugs"]);
    sim.set_queries(&["bugs", "mine"]);
    sim.set_queries(&["mine"]);
    sim.after_minutes(2);
    assert_eq!(sim.minutes_of("github:bugs"), [30]);
    assert_eq!(sim.minutes_of("github:mine"), [30, 31, 32]);
}

#[test]
fn a_rule_switched_off_and_on_unseen_gets_its_baseline_at_once() {
    let mut sim = Sim::start([]);
    sim.world().delete_ledgers();
    sim.arrive(1);
    sim.set_queries(&["bugs"]);
    sim.arrive(2);
    assert_eq!(sim.after_minutes(1), ["created 2"]);
}

#[test]
fn a_poll_that_races_with_the_deletion_of_its_ledger_is_taken_again() {
    let mut sim = Sim::start([]);
    sim.arrive(1);
    sim.world().delete_mid_poll = true;
    assert_eq!(sim.after_minutes(1), NOTHING);
    assert_eq!(sim.health().state, State::Connected);
    sim.arrive(2);
    assert_eq!(sim.after_minutes(1), ["created 2"]);
}
