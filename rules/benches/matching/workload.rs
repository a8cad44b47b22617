//! GitHub's example payloads and seeded rules for them. `bench/matchers` gives its peers the same.

use std::error::Error;
use std::sync::Arc;

use jiff::tz::TimeZone;
use nightdesk_rules::{Autonomy, Data, Event, Policy, Rule, Time, check_rule};
use serde_json::{Map, Value, json};

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub const KIND: &str = "custom.github";
const FIELDS: [&str; 5] = [
    "$.action",
    "$.repository.full_name",
    "$.sender.login",
    "$.issue.labels[*].name",
    "$.pull_request.base.ref",
];
/// The first rules are each drawn from a real payload. The others never hold.
pub const REAL_RULES: usize = 10;

pub fn payloads(file: &str) -> Result<Vec<Value>> {
    #[derive(serde::Deserialize)]
    struct Hook {
        examples: Vec<Value>,
    }
    let text = std::fs::read_to_string(file).map_err(|error| {
        format!("cannot read {file} ({error}): run `bench/install node matchers`")
    })?;
    let hooks: Vec<Hook> = serde_json::from_str(&text)?;
    Ok(hooks.into_iter().flat_map(|hook| hook.examples).collect())
}

pub fn event(data: Data) -> Event {
    let (id, source, kind) = ("1".into(), "bench".into(), KIND.into());
    Event { id, source, kind, subject: None, time: Time::default(), received: None, data }
}

pub fn policy() -> Policy {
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

pub fn checked(documents: &[Value]) -> Result<Vec<Arc<Rule>>> {
    documents.iter().map(|document| Ok(Arc::new(check_rule(document.clone())?.rule))).collect()
}

pub fn rules(count: usize, payloads: &[Value]) -> Vec<Value> {
    let texts: Vec<_> = payloads.iter().map(texts).collect();
    let mut random = Random(42);
    let rule = |number| {
        json!({
            "id": format!("rule-{number:05}"),
            "trigger": {"type": KIND},
            "when": conditions(number, &texts, &mut random),
            "actions": [{"type": "board.add", "title": "Matched"}],
        })
    };
    (0..count).map(rule).collect()
}

/// Two or three conditions. Only a real rule has a `not`: thousands of them defeat quamina.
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
        let choices = if model.is_some() && fields.last() == Some(&field) { 4 } else { 3 };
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
