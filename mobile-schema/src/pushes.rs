use nightdesk_rules::Time;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ItemId, RunId};

serial_id!(PushId);

/// One notification on one channel, and what became of it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Push {
    pub id: PushId,
    /// Null if no channel was set up.
    pub channel: Option<String>,
    pub title: String,
    pub body: String,
    pub url: Option<String>,
    pub item: Option<ItemId>,
    pub run: Option<RunId>,
    pub state: PushState,
    /// Why it has not been sent.
    pub message: Option<String>,
    pub attempts: u32,
    pub created: Time,
    pub next_attempt: Option<Time>,
}

words! {
    PushState {
        Pending,
        Sent,
        Failed,
        /// Its item was answered first.
        Withdrawn,
    }
}
