//! Fuzzes schedules: every valid schedule fires in order, including around a clock change.
#![no_main]

use nightdesk_rules::{Schedule, Time, Zone};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(schedule) = text.parse::<Schedule>() else { return };
    assert!(schedule.to_string().parse::<Schedule>().is_ok());
    let Zone(zone) = "Europe/Berlin".parse().unwrap();
    for from in ["2027-03-28T00:57:00Z", "2027-10-31T00:57:00Z"] {
        let from: Time = from.parse().unwrap();
        let fires: Vec<_> = schedule.fires_after(from, &zone).take(4).map(|fire| fire.time).collect();
        assert!([&[from], &fires[..]].concat().is_sorted_by(|earlier, later| earlier < later));
        if let Some(&last) = fires.last() {
            assert_eq!(schedule.last_between(from, last, &zone).map(|fire| fire.time), Some(last));
        }
    }
});
