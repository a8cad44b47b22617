//! Which ticket changes produce events, and when.

use super::*;

#[test]
fn the_baseline_fires_nothing_and_the_next_ticket_fires_once() {
    let mut sim = Sim::start(1..=400);
    assert_eq!(sim.health().state, PollingState::Connected);
    assert_eq!(sim.health().baselined, [poll("bugs")].into());
    sim.add_ticket(401);
    assert_eq!(sim.after_minutes(1), ["created 401"]);
    sim.restart();
    assert_eq!(sim.after_minutes(3), NOTHING);
    assert_eq!(sim.world().commits, 2, "a poll that finds nothing writes nothing");
    assert_eq!(sim.minutes_of("branches"), [1]);
}

#[test]
fn an_empty_listing_is_a_baseline_too() {
    let mut sim = Sim::start([]);
    sim.add_ticket(1);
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
fn alternating_stale_and_fresh_copies_fire_one_update() {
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
fn a_timestamp_only_update_lists_no_fields_and_a_repository_rename_fires_nothing() {
    let mut sim = Sim::start([1]);
    sim.edit(0, |ticket| ticket.labels = vec!["a".into(), "b".into()]);
    sim.after_minutes(1);
    sim.edit(0, |ticket| ticket.labels.reverse());
    assert_eq!(sim.after_minutes(1), ["updated 1"]);
    sim.world().listed[0].repo = Some("acme/renamed".into());
    assert_eq!(sim.after_minutes(2), NOTHING);
}

#[test]
fn a_ticket_missing_for_under_an_hour_fires_nothing_when_it_returns() {
    let mut sim = Sim::start([1]);
    for _ in 0..3 {
        sim.world().listed.clear();
        assert_eq!(sim.after_minutes(59), NOTHING);
        sim.world().listed.push(ticket(1));
        assert_eq!(sim.after_minutes(1), NOTHING);
    }
}

#[test]
fn a_ticket_that_moves_between_pages_or_appears_on_two_counts_once() {
    let mut sim = Sim::start(1..=150);
    sim.world().listed.rotate_left(1);
    assert_eq!(sim.after_minutes(1), NOTHING);
    let fresh = Ticket { updated: START, ..ticket(151) };
    sim.world().scripted = [page(&[fresh], Some(2)), page(&[ticket(151)], None)].into();
    assert_eq!(sim.after_minutes(1), ["created 151"]);
    assert_eq!(sim.world().events[0].time, START);
}

#[test]
fn a_ticket_missing_for_a_day_fires_again_with_a_new_event_id() {
    let mut sim = Sim::start([]);
    for _ in 0..2 {
        sim.world().listed.push(ticket(1));
        assert_eq!(sim.after_minutes(1), ["created 1"]);
        sim.world().listed.clear();
        assert_eq!(sim.after_minutes(24 * 60), NOTHING);
        assert!(sim.world().poll_states[&poll("bugs")].seen.is_empty());
    }
    let world = sim.world();
    assert_ne!(world.events[0].id, world.events[1].id);
}

#[test]
fn after_long_downtime_a_missing_ticket_is_new_only_if_it_changed() {
    let mut sim = Sim::start([1, 2]);
    sim.world().listed.clear();
    sim.after_minutes(1);
    sim.world().now = START + Duration::hours(2);
    sim.add_ticket(1);
    sim.world().listed.push(ticket(2));
    assert_eq!(sim.after_minutes(2), ["created 1"]);
}

#[test]
fn events_are_oldest_first_with_short_ids_and_ticket_text_is_not_stored() {
    let query = "é".repeat(900);
    let mut sim = Sim::idle([]);
    sim.set_queries(&[&query]);
    let large = Ticket { id: "z".repeat(900), body: "words ".repeat(9000), ..ticket(2) };
    sim.add_ticket(1);
    sim.world().listed.push(large);
    assert_eq!(sim.after_minutes(1), ["created 2", "created 1"]);
    let world = sim.world();
    for event in &world.events {
        assert!(event.id.len() <= 500);
        assert_eq!(
            (&*event.source, event.subject.clone()),
            ("github", Some(format!("github:{query}")))
        );
    }
    assert!(world.poll_states[&poll(&query)].seen.values().all(|entry| entry.len() < 500));
}

#[test]
fn two_queries_each_fire_for_the_same_ticket() {
    let mut sim = Sim::idle([]);
    sim.set_queries(&["bugs", "mine"]);
    sim.add_ticket(1);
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
    assert!(!sim.world().poll_states[&poll("bugs")].seen.contains_key("1"));
    sim.add_ticket(41);
    assert_eq!(sim.after_minutes(2), ["created 41"]);
}

#[test]
fn a_corrupt_stored_entry_does_not_make_its_ticket_new() {
    let mut sim = Sim::start([1]);
    sim.world().poll_states.get_mut(&poll("bugs")).unwrap().seen.insert("1".into(), "{".into());
    assert_eq!(sim.after_minutes(1), NOTHING);
    sim.edit(0, |ticket| ticket.status = "closed".into());
    assert_eq!(sim.after_minutes(1), ["updated 1 issue_status"]);
}

#[test]
fn an_added_poll_runs_immediately_and_a_removed_poll_stops() {
    let mut sim = Sim::idle([]);
    sim.after_minutes(30);
    assert_eq!((sim.minutes_of(""), sim.health().state), (vec![0], PollingState::Connected));
    sim.set_queries(&["bugs"]);
    sim.set_queries(&["bugs", "mine"]);
    sim.set_queries(&["mine"]);
    sim.after_minutes(2);
    assert_eq!(sim.minutes_of("github:bugs"), [30]);
    assert_eq!(sim.minutes_of("github:mine"), [30, 31, 32]);
}

#[test]
fn a_rule_disabled_and_enabled_between_polls_gets_a_new_baseline_immediately() {
    let mut sim = Sim::start([]);
    sim.world().delete_poll_states();
    sim.add_ticket(1);
    sim.set_queries(&["bugs"]);
    sim.add_ticket(2);
    assert_eq!(sim.after_minutes(1), ["created 2"]);
}

#[test]
fn a_poll_is_repeated_if_its_state_is_deleted_while_it_runs() {
    let mut sim = Sim::start([]);
    sim.add_ticket(1);
    sim.world().delete_mid_poll = true;
    assert_eq!(sim.after_minutes(1), NOTHING);
    assert_eq!(sim.health().state, PollingState::Connected);
    sim.add_ticket(2);
    assert_eq!(sim.after_minutes(1), ["created 2"]);
}
