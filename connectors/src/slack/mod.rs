//! Slack: events over Socket Mode, and the Web API for names, history and replies.

mod api;
mod arrival;
mod describe;
mod directory;
mod history;
mod link;
mod listen;
mod post;
mod rich_text;
mod setup;
mod text;

use futures_util::future::BoxFuture;
use nightdesk_rules::Time;

pub use self::api::{Account, Client, Failure, Tokens};
pub use self::arrival::{Arrival, Delivery};
pub use self::describe::{Described, ThreadMessage};
pub use self::directory::{Channel, Person};
pub use self::history::Missed;
pub use self::listen::{Host, State, listen};
pub use self::setup::{Inspection, MANIFEST};

pub const DEFAULT_API_URL: &str = "https://slack.com/api";

/// The clock of the program around this module.
pub trait Timer: Send + Sync {
    fn now(&self) -> Time;
    fn sleep_until(&self, time: Time) -> BoxFuture<'_, ()>;
}

impl dyn Timer {
    /// Gives up on `work` at `deadline`.
    async fn before<T>(&self, deadline: Time, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            done = work => Some(done),
            () = self.sleep_until(deadline) => None,
        }
    }
}

/// The text under `key`, unless it is absent or empty. Slack's objects vary too much for fixed types.
fn text_at(object: &serde_json::Value, key: &str) -> Option<String> {
    object[key].as_str().filter(|text| !text.is_empty()).map(String::from)
}

fn list_at<'a>(object: &'a serde_json::Value, key: &str) -> &'a [serde_json::Value] {
    object[key].as_array().map_or(&[], Vec::as_slice)
}
