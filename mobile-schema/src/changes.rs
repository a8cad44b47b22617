use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The data of an event on `/v1/stream`. It tells the client what to fetch again.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Changed {
    pub topics: Vec<Topic>,
    /// If present, only these tasks changed under the topic `tasks`. If absent, any task may have
    /// changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task_ids: Option<Vec<crate::TaskId>>,
}

string_enum! {
    /// A kind of data that changed. Each topic is named after the route under `/v1` that returns
    /// that data.
    #[derive(strum::VariantArray)]
    Topic { Status, Inbox, Board, Rules, Runs, Tasks, Events, Pushes, Devices, Settings, Steward, Reports, Reviews, Drafts }
}
