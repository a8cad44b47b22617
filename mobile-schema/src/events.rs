use nightdesk_rules::Time;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

/// An event that a client submits.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct NewEvent {
    /// Identifies the event, together with `source`. A duplicate is acknowledged and ignored.
    pub id: String,
    pub source: String,
    /// The event type, like `custom.build`.
    #[serde(rename = "type")]
    pub kind: String,
    /// The poll, hook or rule that the event belongs to. An event without a subject can trigger
    /// every rule for its type.
    pub subject: Option<String>,
    /// When the event happened. Defaults to now.
    pub time: Option<Time>,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub data: Map<String, Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum NewEvents {
    One(NewEvent),
    List(Vec<NewEvent>),
}

/// Confirms that the events are stored on disk and have been evaluated against the rules.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    pub stored: u32,
    /// The number of duplicates, which were ignored.
    pub repeats: u32,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EventFilter {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub source: Option<String>,
}
