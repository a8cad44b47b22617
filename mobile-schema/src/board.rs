use nightdesk_rules::{ProjectName, RuleId, Time};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Author, RunId, TaskId, TaskState};

serial_id!(CardId);

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Card {
    pub id: CardId,
    pub title: String,
    pub note: String,
    pub column: Column,
    /// Its priority within the column. The lowest comes first.
    pub rank: i64,
    pub project: Option<ProjectName>,
    /// Null when a rule added it.
    pub author: Option<Author>,
    pub rule: Option<RuleId>,
    pub run: Option<RunId>,
    /// The newest task that was started from it.
    pub task: Option<TaskId>,
    pub task_state: Option<TaskState>,
    pub created: Time,
    pub updated: Time,
    /// When it came to its column.
    pub moved: Time,
}

words! {
    Column { Todo, Doing, Done }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCard {
    pub title: String,
    pub note: Option<String>,
    pub project: Option<ProjectName>,
    /// `todo` by default, and always for an agent.
    pub column: Option<Column>,
}

/// What is left out stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CardChange {
    pub title: Option<String>,
    pub note: Option<String>,
    /// Null takes it out of its project.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub project: Option<Option<ProjectName>>,
    /// Moves it to the bottom of this column, unless `before` is given.
    pub column: Option<Column>,
    /// Moves it to just above this card, in that card's column.
    pub before: Option<CardId>,
}

/// Tells a null from a key that is left out.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(value: D) -> Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BoardFilter {
    pub column: Option<Column>,
    pub project: Option<String>,
}
