//! Which tracker query a ticket rule listens to.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    utoipa::ToSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Tracker {
    #[default]
    Github,
    Gitlab,
    Jira,
    Linear,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Query {
    /// Assigned to me and not done, within one repository if the project has one on the tracker.
    Mine { repository: Option<String> },
    /// In the tracker's own syntax.
    Written(String),
}

/// One query on one tracker, shared by all rules that ask for it.
///
/// Its text is the `subject` of the events that it finds, so the form is part of the stored format.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poll {
    pub tracker: Tracker,
    pub query: Query,
}

impl fmt::Display for Poll {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tracker = self.tracker;
        match &self.query {
            Query::Mine { repository: None } => write!(f, "{tracker}/mine"),
            Query::Mine { repository: Some(name) } => write!(f, "{tracker}/mine/{name}"),
            Query::Written(query) => write!(f, "{tracker}:{query}"),
        }
    }
}
