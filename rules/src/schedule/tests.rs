use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::time::Zone;

const MINUTE: Duration = Duration::minutes(1);

fn at(text: &str) -> Time {
    text.parse().unwrap()
}

fn zone(name: &str) -> TimeZone {
    name.parse::<Zone>().unwrap().0
}

fn schedule(text: &str) -> Schedule {
    text.parse().unwrap_or_else(|cause| panic!("{text}: {cause}"))
}

fn fires(text: &str, zone_name: &str, after: &str, count: usize) -> Vec<Fire> {
    schedule(text).fires_after(at(after), &zone(zone_name)).take(count).collect()
}

fn fire(time: &str, shifted: bool) -> Fire {
    Fire { time: at(time), shifted }
}

#[test]
fn the_shared_cases_pass() {
    #[derive(Deserialize)]
    struct Case {
        schedule: String,
        tz: String,
        from: Time,
        count: usize,
        #[serde(default)]
        times: Vec<Time>,
        #[serde(default)]
        shifted: Vec<Time>,
        #[serde(default)]
        refused: bool,
    }
    let cases: Vec<Case> =
        serde_json::from_str(include_str!("../../../tests/cases/schedules.json")).unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let (Ok(schedule), Ok(Zone(zone))) = (case.schedule.parse::<Schedule>(), case.tz.parse())
        else {
            assert!(case.refused, "{} was refused", case.schedule);
            continue;
        };
        assert!(!case.refused, "{schedule} was accepted");
        let expected =
            case.times.iter().map(|&time| Fire { time, shifted: case.shifted.contains(&time) });
        let found: Vec<Fire> = schedule.fires_after(case.from, &zone).take(case.count).collect();
        assert_eq!(found, expected.collect::<Vec<_>>(), "{schedule} in {}", case.tz);
    }
}

#[test]
fn alternative_formats_equal_their_crontab() {
    for (text, crontab) in [
        ("@hourly", "0 * * * *"),
        ("@midnight", "0 0 * * *"),
        ("@weekly", "0 0 * * sun"),
        ("@MONTHLY", "0 0 1 * *"),
        ("@yearly", "0 0 1 jan *"),
        ("@annually", "0 0 1 1 *"),
        ("weekends 7:05", "5 7 * * 0,6"),
        ("Monday, Thursday 08:00", "0 8 * * 1,4"),
        ("fri-sun 23:59", "59 23 * * 0,5,6"),
        ("every minute", "* * * * *"),
        ("every 1 hour", "0 * * * *"),
        (" 0\t9 ? * mon-fri/2\r\n", "0 9 * * 1,3,5"),
        ("0/20 9 * * 1/2", "0,20,40 9 * * 1,3,5"),
        ("0 9 * * 0-7", "0 9 * * *"),
        ("0 0 30 2 mon", "0 0 * 2 1"),
    ] {
        let next = |text| fires(text, "Europe/Berlin", "2027-10-29T00:00:00Z", 80);
        assert_eq!(next(text), next(crontab), "{text}");
        assert_eq!(schedule(text).to_string(), text);
    }
}

#[test]
fn invalid_schedules_are_rejected_with_a_cause_and_a_fix() {
    let invalid = [
        "",
        "daily",
        "09:00",
        "@dayly",
        "@reboot",
        "daily 24:00",
        "daily 9:3",
        "daily 9am",
        "mon,thr 08:00",
        "every 0 minutes",
        "every 30 seconds",
        "every 2 days",
        "every 4294967295 hours",
        "once 2027-02-29 09:00",
        "once 27-03-01 09:00",
        "once 2027-03-01",
        "* * * *",
        "0 30 6 * * 1-5",
        "*/90 * * * *",
        "5* * * * *",
        "-5 * * * *",
        "0, 9 * * *",
        "0 22-2 * * *",
        "0 9 L * *",
        "0 9 * 0 *",
        "0 9 * * 8",
        "0 9 * * */0",
        "0 0 31 apr,jun */2",
        &"1,".repeat(300),
    ];
    let messages = invalid.map(|text| text.parse::<Schedule>().unwrap_err().to_string());
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn once_handles_clock_changes_like_any_fixed_time() {
    let all = |text| fires(text, "Europe/Berlin", "2027-01-01T00:00:00Z", 2);
    assert_eq!(all("once 2027-03-28 02:30"), [fire("2027-03-28T01:00:00Z", true)]);
    assert_eq!(all("once 2027-10-31 02:30"), [fire("2027-10-31T00:30:00Z", false)]);
    assert_eq!(all("once 2026-12-31 09:00"), []);
}

#[test]
fn a_schedule_that_the_clock_always_skips_has_no_fires() {
    assert_eq!(fires("* 2 25-31 3 */7", "Europe/Berlin", "2027-01-01T00:00:00Z", 1), []);
}

#[test]
fn the_last_fire_is_found_in_a_range_of_decades() {
    let last = |text, until| {
        schedule(text).last_between(at("1990-01-01T00:00:00Z"), at(until), &zone("Europe/Berlin"))
    };
    for (text, until, time, shifted) in [
        ("* * * * *", "2028-01-01T10:20:30Z", "2028-01-01T10:20:00Z", false),
        ("every 2 hours", "2028-01-01T10:00:00Z", "2028-01-01T10:00:00Z", false),
        ("0 0 29 2 *", "2031-01-01T00:00:00Z", "2028-02-28T23:00:00Z", false),
        ("daily 02:30", "2027-03-28T12:00:00Z", "2027-03-28T01:00:00Z", true),
    ] {
        assert_eq!(last(text, until), Some(fire(time, shifted)), "{text}");
    }
    assert_eq!(last("* * * * *", "1990-01-01T00:00:59Z"), None);
    assert_eq!(last("* * * * *", "1989-01-01T00:00:00Z"), None);
}

/// A crontab field as text, and the numbers that it stands for.
type Field = (String, Vec<i8>);

fn field(low: i8, high: i8, likely: &'static [i8]) -> impl Strategy<Value = Field> {
    let number = move || prop_oneof![3 => select(likely), 1 => low..=high];
    let range = (number(), number(), 1..4usize).prop_map(|(a, b, step)| {
        let (a, b) = (a.min(b), a.max(b));
        (format!("{a}-{b}/{step}"), (a..=b).step_by(step).collect())
    });
    let item = prop_oneof![number().prop_map(|n| (n.to_string(), vec![n])), range];
    prop_oneof![
        2 => Just(("*".to_owned(), (low..=high).collect())),
        1 => (2..7usize).prop_map(move |n| (format!("*/{n}"), (low..=high).step_by(n).collect())),
        4 => prop::collection::vec(item, 1..3).prop_map(|items| {
            let (texts, numbers): (Vec<String>, Vec<Vec<i8>>) = items.into_iter().unzip();
            (texts.join(","), numbers.concat())
        }),
    ]
}

fn crontab_fields() -> impl Strategy<Value = [Field; 5]> {
    let minute = field(0, 59, &[0, 15, 30, 45, 59]);
    let hour = field(0, 23, &[0, 1, 2, 3, 23]);
    let day = field(1, 31, &[1, 28, 31]);
    let month = prop_oneof![Just(("*".to_owned(), (1..=12).collect())), field(1, 12, &[3, 10, 12])];
    (minute, hour, day, month, field(0, 7, &[0, 6, 7])).prop_map(<[Field; 5]>::from)
}

/// The reference implementation: checks the clock once a minute.
fn reference_fires(fields: &[Field; 5], start: Time, end: Time, zone: &TimeZone) -> Vec<Fire> {
    let starred = |index: usize| fields[index].0.starts_with('*');
    let is_match = |wall: DateTime| {
        let has = |index: usize, number: i8| fields[index].1.contains(&number);
        let day = has(2, wall.day());
        let weekday = has(4, wall.weekday().to_sunday_zero_offset())
            || has(4, wall.weekday().to_monday_one_offset());
        let days = if starred(2) || starred(4) { day && weekday } else { day || weekday };
        has(0, wall.minute()) && has(1, wall.hour()) && has(3, wall.month()) && days
    };
    let mut fires = Vec::new();
    let mut time = start;
    let mut latest = zone.to_datetime(start.timestamp());
    while time < end {
        time = time + MINUTE;
        let wall = zone.to_datetime(time.timestamp());
        let (mut due, mut shifted) = (false, false);
        while latest < wall {
            latest += jiff::SignedDuration::from_mins(1);
            due |= is_match(latest);
            shifted |= is_match(latest) && latest < wall;
        }
        if starred(0) || starred(1) {
            (due, shifted) = (is_match(wall), false);
        }
        if due {
            fires.push(Fire { time, shifted });
        }
    }
    fires
}

/// Zones whose clocks change by an hour, at midnight, by half an hour, by two hours and by a day.
const CLOCK_CHANGES: [(&str, &str); 7] = [
    ("Europe/Berlin", "2027-01-01T00:00:00Z"),
    ("America/New_York", "2027-01-01T00:00:00Z"),
    ("America/Santiago", "2027-01-01T00:00:00Z"),
    ("America/Havana", "2027-01-01T00:00:00Z"),
    ("Australia/Lord_Howe", "2027-01-01T00:00:00Z"),
    ("Antarctica/Troll", "2027-01-01T00:00:00Z"),
    ("Pacific/Apia", "2011-12-01T00:00:00Z"),
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn fires_agree_with_the_reference_implementation(
        fields in crontab_fields(),
        (zone_name, from) in select(&CLOCK_CHANGES[..]),
        nth_change in 0..4usize,
        millis_from_change in prop_oneof![-86_400_000..7_200_000i64, -7_200_000..7_200_000i64, -1..=1i64],
        minutes in 1..2_000u32,
    ) {
        let zone = zone(zone_name);
        let change = Time::from(zone.following(at(from).timestamp()).nth(nth_change).unwrap().timestamp());
        let after = Time::from_millis(change.millis() + millis_from_change);
        let until = after + Duration::minutes(minutes);
        let mut expected = reference_fires(&fields, change - Duration::days(1), until, &zone);
        expected.retain(|fire| after < fire.time && fire.time <= until);

        let text = fields.map(|(text, _)| text).join(" ");
        let Ok(schedule) = text.parse::<Schedule>() else {
            prop_assert!(text.parse::<Schedule>().unwrap_err().message.contains("never fires"));
            prop_assert_eq!(expected, []);
            return Ok(());
        };
        let found: Vec<Fire> = schedule.fires_after(after, &zone).take_while(|fire| fire.time <= until).collect();
        prop_assert_eq!(&found, &expected, "{}", text);
        prop_assert_eq!(schedule.last_between(after, until, &zone), expected.last().copied());
    }

    #[test]
    fn any_text_is_rejected_or_fires_in_order(
        text in prop_oneof![
            "\\PC{0,20}",
            "([*?,/0-9-]{1,3} |(\\*|[1-7]|é|jan|sun|99999999999) ){5}",
            "(\\*|[1-7]|\\*/[1-7])( (\\*|[1-7]|\\*/[1-7])){4}",
            "(every|once|daily|sun,|@)( ([0-9]{1,11}|hours|[0-9]{4}-0[0-9]-[0-3][0-9]|[0-2]?[0-9]:[0-9]{2})){1,2}",
            "every [0-9]{1,3} minutes",
        ],
        millis in prop_oneof![any::<i64>(), Just(i64::MIN), Just(i64::MAX), -1i64 << 42..1i64 << 43],
    ) {
        let (zone, after) = (zone("Europe/Berlin"), Time::from_millis(millis));
        match text.parse::<Schedule>() {
            Err(error) => prop_assert!(!error.fix.is_empty()),
            Ok(schedule) => {
                let times: Vec<Time> = schedule.fires_after(after, &zone).take(3).map(|fire| fire.time).collect();
                prop_assert!([after].iter().chain(&times).is_sorted_by(|a, b| a < b));
                let last = schedule.last_between(after, Time::from_millis(i64::MAX), &zone);
                prop_assert!(last.map(|fire| fire.time) >= times.last().copied());
            }
        }
    }
}
