//! `matchers PAYLOADS.json` prints the workload, each matcher's matches and its times, as JSON.

mod pattern;
#[path = "../../rules/benches/matching/workload.rs"]
mod workload;

use std::hint::black_box;
use std::time::Instant;

use nightdesk_rules::{Event, RuleSet, Time, read_events};
use quamina::{Quamina, QuaminaBuilder};
use serde_json::{Value, json};

use self::workload::{KIND, REAL_RULES, Result, checked, event, payloads, policy, rules};

const ROUNDS: usize = 101;
const WAYS: [Way; 3] = [Way::Matching, Way::Intake, Way::Quamina];

#[derive(Clone, Copy)]
enum Way {
    /// From the payload's text, which is trusted to be JSON.
    Matching,
    /// From the text of a request: all of it is validated and the payload copied out, then matched.
    Intake,
    Quamina,
}

struct Sample {
    event: Event,
    request: String,
}

struct Matchers {
    rules: Vec<Value>,
    ours: RuleSet,
    quamina: Quamina<usize>,
    /// Microseconds an event, for each of `WAYS` and each round.
    times: [Vec<f64>; 3],
}

fn main() -> Result<()> {
    let payloads = payloads(&std::env::args().nth(1).ok_or("name the file of payloads")?)?;
    let sample = |data: &Value| Sample {
        event: event(data.into()),
        request: json!({"id": "1", "source": "bench", "type": KIND, "data": data}).to_string(),
    };
    let samples: Vec<_> = payloads.iter().map(sample).collect();
    let sizes = [REAL_RULES, 1_000, 10_000].map(|count| Matchers::new(rules(count, &payloads)));
    let mut sizes = sizes.into_iter().collect::<Result<Vec<_>>>()?;

    // All take turns, so that a busy moment on the machine slows them alike.
    for _ in 0..ROUNDS {
        for matchers in &mut sizes {
            for way in WAYS {
                let start = Instant::now();
                for sample in &samples {
                    black_box(matchers.matches(way, black_box(sample))?);
                }
                let micros = start.elapsed().as_secs_f64() * 1e6;
                matchers.times[way as usize].push(micros / samples.len() as f64);
            }
        }
    }
    let sizes = sizes.iter().map(|size| size.report(&samples)).collect::<Result<Vec<_>>>()?;
    println!("{}", json!({"payloads": payloads, "sizes": sizes}));
    Ok(())
}

impl Matchers {
    fn new(rules: Vec<Value>) -> Result<Self> {
        // The default budget refuses 10,000 rules.
        let mut quamina = QuaminaBuilder::new().with_arena_byte_budget(1 << 30).build()?;
        for (number, rule) in rules.iter().enumerate() {
            quamina.add_pattern(number, &pattern::pattern(rule))?;
        }
        let ours = RuleSet::new(checked(&rules)?, &policy());
        Ok(Self { rules, ours, quamina, times: Default::default() })
    }

    /// The numbers of the rules that hold.
    fn matches(&self, way: Way, Sample { event, request }: &Sample) -> Result<Vec<usize>> {
        let ours = |event| {
            let numbers = self.ours.matching(event).map(|rule| rule.id["rule-".len()..].parse());
            numbers.collect::<std::result::Result<_, _>>()
        };
        Ok(match way {
            Way::Matching => ours(event)?,
            Way::Intake => ours(&read_events(request, Some(Time::default()))?[0])?,
            Way::Quamina => self.quamina.matches_for_event(event.data.json().as_bytes())?,
        })
    }

    fn report(&self, samples: &[Sample]) -> Result<Value> {
        let of = |way| -> Result<Value> {
            let matches = samples.iter().map(|sample| self.matches(way, sample));
            let matches = matches.collect::<Result<Vec<_>>>()?;
            Ok(json!({"matches": matches, "micros": self.times[way as usize]}))
        };
        Ok(json!({
            "rules": self.rules,
            "matching": of(Way::Matching)?,
            "intake": of(Way::Intake)?,
            "quamina": of(Way::Quamina)?,
        }))
    }
}
