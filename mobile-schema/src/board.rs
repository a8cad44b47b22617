use nightdesk_rules::{ProjectName, RuleId, Time};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Author, RunId};

serial_id!(CardId);

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Card {
    pub id: CardId,
    pub title: String,
    pub note: String,
    pub column: Column,
    pub project: Option<ProjectName>,
    /// Null when a rule added it.
    pub author: Option<Author>,
    pub rule: Option<RuleId>,
    pub run: Option<RunId>,
    pub created: Time,
    pub updated: Time,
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
}

/// What is left out stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CardChange {
    pub title: Option<String>,
    pub note: Option<String>,
    pub column: Option<Column>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BoardFilter {
    pub column: Option<Column>,
    pub project: Option<String>,
}
