use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The data of an event on `/v1/stream`: what to read again.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Changed {
    pub topics: Vec<Topic>,
}

words! {
    /// Each is named after the route under `/v1` whose answers may have changed.
    #[derive(strum::VariantArray)]
    Topic { Status, Inbox, Board, Rules, Runs, Tasks, Events, Pushes, Devices, Settings, Steward, Reports, Reviews, Drafts }
}
