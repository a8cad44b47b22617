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
const METHODS: [Method; 3] = [Method::Matching, Method::Intake, Method::Quamina];

#[derive(Clone, Copy)]
enum Method {
    /// Matches the payload's text, which is assumed to be valid JSON.
    Matching,
    /// Validates a whole request and copies the payload out of it, then matches.
    Intake,
    Quamina,
}

struct Sample {
    event: Event,
    request: String,
}

struct Matchers {
    rules: Vec<Value>,
    nightdesk: RuleSet,
    quamina: Quamina<usize>,
    /// Microseconds per event, for each of `METHODS` and each round.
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

    // The matchers are interleaved, so that load on the machine affects them equally.
    for _ in 0..ROUNDS {
        for matchers in &mut sizes {
            for method in METHODS {
                let start = Instant::now();
                for sample in &samples {
                    black_box(matchers.matches(method, black_box(sample))?);
                }
                let micros = start.elapsed().as_secs_f64() * 1e6;
                matchers.times[method as usize].push(micros / samples.len() as f64);
            }
        }
    }
    let sizes = sizes.iter().map(|size| size.report(&samples)).collect::<Result<Vec<_>>>()?;
    println!("{}", json!({"payloads": payloads, "sizes": sizes}));
    Ok(())
}

impl Matchers {
    fn new(rules: Vec<Value>) -> Result<Self> {
        // The default memory budget is too small for 10,000 rules.
        let mut quamina = QuaminaBuilder::new().with_arena_byte_budget(1 << 30).build()?;
        for (number, rule) in rules.iter().enumerate() {
            quamina.add_pattern(number, &pattern::pattern(rule))?;
        }
        let nightdesk = RuleSet::new(checked(&rules)?, &policy());
        Ok(Self { rules, nightdesk, quamina, times: Default::default() })
    }

    /// The numbers of the rules that match.
    fn matches(&self, method: Method, Sample { event, request }: &Sample) -> Result<Vec<usize>> {
        let nightdesk = |event| {
            let numbers =
                self.nightdesk.matching(event).map(|rule| rule.id["rule-".len()..].parse());
            numbers.collect::<std::result::Result<_, _>>()
        };
        Ok(match method {
            Method::Matching => nightdesk(event)?,
            Method::Intake => nightdesk(&read_events(request, Some(Time::default()))?[0])?,
            Method::Quamina => self.quamina.matches_for_event(event.data.json().as_bytes())?,
        })
    }

    fn report(&self, samples: &[Sample]) -> Result<Value> {
        let results = |method| -> Result<Value> {
            let matches = samples.iter().map(|sample| self.matches(method, sample));
            let matches = matches.collect::<Result<Vec<_>>>()?;
            Ok(json!({"matches": matches, "micros": self.times[method as usize]}))
        };
        Ok(json!({
            "rules": self.rules,
            "matching": results(Method::Matching)?,
            "intake": results(Method::Intake)?,
            "quamina": results(Method::Quamina)?,
        }))
    }
}
