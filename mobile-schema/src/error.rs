use nightdesk_rules::Problem;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Why a request was refused or failed, as RFC 9457 has it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Refusal {
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    /// The cause and the fix, for people. Programs go by `code`.
    pub detail: String,
    pub code: Code,
    /// For an invalid rule, event or setting: everything that is wrong with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
}

words! {
    /// A stable name for each kind of refusal.
    Code {
        BadRequest,
        Unauthorized,
        Forbidden,
        NotFound,
        MethodNotAllowed,
        TooLarge,
        /// Too many tries. Wait, and try again.
        RateLimited,
        InvalidRule,
        InvalidEvent,
        InvalidSettings,
        /// The rule is well formed, but could not run here.
        NotRunnable,
        VersionChanged,
        AlreadyAnswered,
        /// The thing is in a state that does not allow this.
        Conflict,
        /// A tracker or another service refused, or could not be reached.
        ServiceFailed,
        /// Nothing was stored. Try again.
        Unavailable,
        Internal,
    }
}
