//! Times matching GitHub's example webhook payloads against 10, 1,000 and 10,000 rules.
//!
//! `bench/install node matchers` installs the payloads. Then: `cargo bench -p nightdesk-rules`.
#![expect(clippy::disallowed_methods, reason = "a benchmark reads files and the clock")]

mod workload;

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use nightdesk_rules::{Event, Rule, RuleSet, Scope};

use self::workload::{REAL_RULES, Result, checked, event, payloads, policy, rules};

const PAYLOADS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../target/bench/matchers/node_modules/@octokit/webhooks-examples/api.github.com/index.json"
);
/// What quamina and json-rules-engine find with the same rules in version 7.6.1 of the payloads.
const MATCHES: usize = 345;
const ROUNDS: usize = 101;

fn main() -> Result<()> {
    // `cargo test --all-targets` runs this too, without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let payloads = payloads(PAYLOADS)?;
    let events: Vec<Event> = payloads.iter().map(|payload| event(payload.into())).collect();
    let bytes: usize = events.iter().map(|event| event.data.json().len()).sum();
    println!("{} events, mean {} bytes", events.len(), bytes / events.len());

    let mut sets = Vec::new();
    for count in [REAL_RULES, 1_000, 10_000] {
        let rules = checked(&rules(count, &payloads))?;
        let start = Instant::now();
        let set = RuleSet::new(rules.iter().cloned(), &policy());
        let built = start.elapsed();
        let checksum = verify(&set, &rules, &events)?;
        println!("{count} rules: built in {built:.1?}, {MATCHES} matches, checksum {checksum}");
        sets.push((count, set, Vec::new(), Vec::new()));
    }

    // The rule sets are interleaved, so that load on the machine affects them equally.
    for _ in 0..ROUNDS {
        for (_, set, matching, from_text) in &mut sets {
            matching.push(time(&events, |event| Ok(set.matching(event).count()))?);
            from_text.push(time(&events, |sent| {
                Ok(set.matching(&event(serde_json::from_str(sent.data.json())?)).count())
            })?);
        }
    }
    println!("\nµs per event: median (fastest) of {ROUNDS} passes");
    println!("{:>6} {:>16} {:>24}", "rules", "matching", "with checking the JSON");
    for (count, _, matching, from_text) in sets {
        println!("{count:>6} {:>16} {:>24}", summary(matching), summary(from_text));
    }
    Ok(())
}

/// Checks the set against the reference evaluator on the real rules, and returns a checksum of its
/// matches.
fn verify(set: &RuleSet, rules: &[Arc<Rule>], events: &[Event]) -> Result<usize> {
    let (mut matches, mut checksum) = (0, 0);
    for (number, event) in (1..).zip(events) {
        let data = event.data.parse();
        let real = (1..).zip(&rules[..REAL_RULES]);
        let expected: Vec<_> =
            real.filter(|(_, r)| r.when.all_match(Scope::of(&data), None)).collect();
        if !set.matching(event).map(|rule| &rule.id).eq(expected.iter().map(|(_, rule)| &rule.id)) {
            return Err(
                format!("the index and the reference evaluator differ on event {number}").into()
            );
        }
        matches += expected.len();
        checksum += expected.iter().map(|(rule, _)| number * rule).sum::<usize>();
    }
    if matches != MATCHES {
        return Err(format!("{matches} matches, but {MATCHES} were expected").into());
    }
    Ok(checksum)
}

/// Microseconds per event, over one pass.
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
