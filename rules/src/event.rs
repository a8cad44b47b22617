//! Something that happened.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::name::RuleId;
use crate::schedule::Fire;
use crate::time::Time;

/// Something that happened. `source` and `id` together are its identity.
#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Event {
    pub id: String,
    pub source: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// The poll, hook or rule that it belongs to. Without one it fits every rule of its type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    pub time: Time,
    /// When the daemon stored it. It never decreases, and is the gate's clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub received: Option<Time>,
    #[schema(value_type = Object)]
    pub data: Data,
}

impl Event {
    /// The `source` of the event that "run now" makes. Its `subject` is the rule.
    pub const RUN_NOW: &'static str = "run-now";

    pub fn is_run_now(&self) -> bool {
        self.source == Self::RUN_NOW
    }
}

impl Fire {
    /// The `cron.tick` of `rule` for this time.
    pub fn tick(self, rule: &RuleId, caught_up: bool) -> Event {
        let Self { time, shifted } = self;
        Event {
            id: format!("{rule}:{time}"),
            source: "cron".into(),
            kind: "cron.tick".into(),
            subject: Some(rule.to_string()),
            time,
            received: None,
            data: (&json!({"scheduled_for": time, "caught_up": caught_up, "shifted": shifted}))
                .into(),
        }
    }
}

/// An event's JSON object, kept as the text that arrived.
///
/// It always parses: it was either serialised here or checked on the way in.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Data(pub(crate) Box<RawValue>);

impl Data {
    pub fn json(&self) -> &str {
        self.0.get()
    }

    pub fn parse(&self) -> Value {
        serde_json::from_str(self.json()).unwrap_or_default()
    }
}

impl From<&Value> for Data {
    fn from(object: &Value) -> Self {
        Self(serde_json::value::to_raw_value(object).unwrap_or_default())
    }
}
