use nightdesk_rules::Time;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

/// An event as it is sent in.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct NewEvent {
    /// With `source`, the event's identity. A repeat is acknowledged and ignored.
    pub id: String,
    pub source: String,
    /// Like `custom.build`.
    #[serde(rename = "type")]
    pub kind: String,
    /// The poll, hook or rule that it belongs to. Without one it fits every rule of its type.
    pub subject: Option<String>,
    /// Now, by default.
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

/// The events are on disk, and have been decided.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    pub stored: u32,
    /// Those that were known already.
    pub repeats: u32,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EventFilter {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub source: Option<String>,
}
