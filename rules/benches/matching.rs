//! Times matching GitHub's example webhook payloads against 10, 1,000 and 10,000 rules.
//!
//! `tests/peers/run` installs the payloads. Then: `cargo bench -p nightdesk-rules`.
#![expect(clippy::disallowed_methods, reason = "a benchmark reads files and the clock")]

use std::error::Error;
use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use jiff::tz::TimeZone;
use nightdesk_rules::{Autonomy, Data, Event, Policy, Rule, RuleSet, Scope, Time, check_rule};
use serde_json::{Map, Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PAYLOADS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../target/peers/node_modules/@octokit/webhooks-examples/api.github.com/index.json"
);
const KIND: &str = "custom.github";
const FIELDS: [&str; 5] = [
    "$.action",
    "$.repository.full_name",
    "$.sender.login",
    "$.issue.labels[*].name",
    "$.pull_request.base.ref",
];
/// The first rules are each drawn from a real payload. The others never hold.
const REAL_RULES: usize = 10;
/// What quamina and json-rules-engine find with the same rules in version 7.6.1 of the payloads.
const MATCHES: usize = 345;
const ROUNDS: usize = 101;

fn main() -> Result<()> {
    // `cargo test --all-targets` runs this too, without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let payloads = payloads()?;
    let events: Vec<Event> = payloads.iter().map(|payload| event(payload.into())).collect();
    let bytes: usize = events.iter().map(|event| event.data.json().len()).sum();
    println!("{} events, mean {} bytes", events.len(), bytes / events.len());

    let mut sets = Vec::new();
    for count in [REAL_RULES, 1_000, 10_000] {
        let rules = rules(count, &payloads)?;
        let start = Instant::now();
        let set = RuleSet::new(rules.iter().cloned(), &policy());
        let built = start.elapsed();
        let checksum = confirm(&set, &rules, &events)?;
        println!("{count} rules: built in {built:.1?}, {MATCHES} matches, checksum {checksum}");
        sets.push((count, set, Vec::new(), Vec::new()));
    }

    // The sets take turns, so that a busy moment on the machine slows them alike.
    for _ in 0..ROUNDS {
        for (_, set, matching, from_text) in &mut sets {
            matching.push(time(&events, |event| Ok(set.matching(event).count()))?);
            from_text.push(time(&events, |sent| {
                Ok(set.matching(&event(serde_json::from_str(sent.data.json())?)).count())
            })?);
        }
    }
    println!("\nµs an event: median (fastest) of {ROUNDS} passes");
    println!("{:>6} {:>16} {:>24}", "rules", "matching", "with checking the JSON");
    for (count, _, matching, from_text) in sets {
        println!("{count:>6} {:>16} {:>24}", summary(matching), summary(from_text));
    }
    Ok(())
}

fn payloads() -> Result<Vec<Value>> {
    #[derive(serde::Deserialize)]
    struct Hook {
        examples: Vec<Value>,
    }
    let text = std::fs::read_to_string(PAYLOADS)
        .map_err(|error| format!("cannot read {PAYLOADS} ({error}): run tests/peers/run"))?;
    let hooks: Vec<Hook> = serde_json::from_str(&text)?;
    Ok(hooks.into_iter().flat_map(|hook| hook.examples).collect())
}

fn event(data: Data) -> Event {
    let (id, source, kind) = ("1".into(), "bench".into(), KIND.into());
    Event { id, source, kind, subject: None, time: Time::default(), received: None, data }
}

fn policy() -> Policy {
    Policy {
        daily_budget_usd: 0.0,
        switches: Default::default(),
        zone: TimeZone::UTC,
        tasks_per_day: 0,
        review_limit: 0,
        quiet_hours: None,
        autonomy: Autonomy::Pr,
        projects: Default::default(),
    }
}

/// Holds the set to the plain evaluator on the real rules, and returns a checksum of its matches.
fn confirm(set: &RuleSet, rules: &[Arc<Rule>], events: &[Event]) -> Result<usize> {
    let (mut matches, mut checksum) = (0, 0);
    for (number, event) in (1..).zip(events) {
        let data = event.data.parse();
        let real = (1..).zip(&rules[..REAL_RULES]);
        let expected: Vec<_> = real.filter(|(_, r)| r.when.hold(Scope::of(&data), None)).collect();
        if !set.matching(event).map(|rule| &rule.id).eq(expected.iter().map(|(_, rule)| &rule.id)) {
            return Err(
                format!("the index and the plain evaluator differ on event {number}").into()
            );
        }
        matches += expected.len();
        checksum += expected.iter().map(|(rule, _)| number * rule).sum::<usize>();
    }
    if matches != MATCHES {
        return Err(format!("{matches} matches, where {MATCHES} are expected").into());
    }
    Ok(checksum)
}

/// Microseconds an event, over one pass.
fn time(events: &[Event], work: impl Fn(&Event) -> Result<usize>) -> Result<f64> {
    let start = Instant::now();
    for event in events {
        black_box(work(black_box(event))?);
    }
    Ok(start.elapsed().as_secs_f64() * 1e6 / events.len() as f64)
}

fn summary(mut times: Vec<f64>) -> String {
    times.sort_by(f64::total_cmp);
    format!("{:.1} ({:.1})", times[times.len() / 2], times[0])
}

/// The texts that one payload has in each of `FIELDS`.
type Texts<'a> = [Vec<&'a str>; 5];

fn texts(payload: &Value) -> Texts<'_> {
    let one = |pointer| Vec::from_iter(payload.pointer(pointer).and_then(Value::as_str));
    let labels = payload["issue"]["labels"].as_array().into_iter().flatten();
    [
        one("/action"),
        one("/repository/full_name"),
        one("/sender/login"),
        labels.filter_map(|label| label["name"].as_str()).collect(),
        one("/pull_request/base/ref"),
    ]
}

fn rules(count: usize, payloads: &[Value]) -> Result<Vec<Arc<Rule>>> {
    let texts: Vec<_> = payloads.iter().map(texts).collect();
    let mut random = Random(42);
    let rule = |number| {
        let document = json!({
            "id": format!("rule-{number:05}"),
            "trigger": {"type": KIND},
            "when": conditions(number, &texts, &mut random),
            "actions": [{"type": "board.add", "title": "Matched"}],
        });
        Ok(Arc::new(check_rule(document)?.rule))
    };
    (0..count).map(rule).collect()
}

/// Two or three conditions. Only the last may be `not`, so that made-up values never hold.
fn conditions(number: usize, all: &[Texts<'_>], random: &mut Random) -> Map<String, Value> {
    let present = |texts: &Texts<'_>| -> Vec<usize> {
        (0..FIELDS.len()).filter(|&field| !texts[field].is_empty()).collect()
    };
    let (mut fields, mut free) = (Vec::new(), Vec::from_iter(0..FIELDS.len()));
    let model = (number < REAL_RULES).then(|| {
        let first = number % FIELDS.len();
        let fitting = all.iter().filter(|one| !one[first].is_empty() && present(one).len() > 2);
        let model = random.pick(&fitting.collect::<Vec<_>>());
        fields.push(first);
        free = present(model).into_iter().filter(|&field| field != first).collect();
        model
    });
    for _ in fields.len()..2 + random.below(2) {
        fields.push(free.remove(random.below(free.len())));
    }

    let condition = |&field: &usize| {
        let choices = if fields.last() == Some(&field) { 4 } else { 3 };
        let operator = ["eq", "in", "prefix", "not"][random.below(choices)];
        let value = match model {
            Some(model) => random.pick(&model[field]).to_owned(),
            None => random.made_up(),
        };
        let mut other = || match model {
            Some(_) => {
                let others = all.iter().flat_map(|one| &one[field]).filter(|text| **text != value);
                let others: Vec<_> = others.map(|text| text.to_string()).collect();
                others.get(random.below(others.len())).cloned().unwrap_or_else(|| random.made_up())
            }
            None => random.made_up(),
        };
        let test = match operator {
            "in" => json!([value, other(), other()]),
            "prefix" => json!({"prefix": value.get(..(value.len() * 3).div_ceil(5))}),
            // The other engines' not-equal needs the field to be there.
            "not" => json!({"not": other(), "exists": true}),
            _ => json!(value),
        };
        (FIELDS[field].to_owned(), test)
    };
    fields.iter().map(condition).collect()
}

/// The MINSTD generator, which is short enough to repeat in any language.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        const MODULUS: u64 = 2_147_483_647;
        self.0 = self.0 * 48_271 % MODULUS;
        (self.0 as f64 / MODULUS as f64 * limit as f64) as usize
    }

    fn pick<T: Copy>(&mut self, list: &[T]) -> T {
        list[self.below(list.len())]
    }

    fn made_up(&mut self) -> String {
        format!("zq{:x}-{:x}", self.below(2_000_000_000), self.below(2_000_000_000))
    }
}
