//! Asking a polling loop to try again now, and waiting for the result.

use std::collections::BTreeMap;
use std::time::Duration;

use nightdesk_rules::Tracker;
use tokio::sync::watch;

const RESULT_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(super) struct Retries(watch::Sender<BTreeMap<Tracker, Retry>>);

#[derive(Clone, Copy, PartialEq)]
enum Retry {
    Requested,
    InProgress,
}

impl Retries {
    /// Returns once the loop has tried again what had failed.
    pub async fn request(&self, tracker: Tracker) {
        self.set(tracker, Retry::Requested);
        let mut retries = self.0.subscribe();
        tokio::time::timeout(
            RESULT_TIMEOUT,
            retries.wait_for(|retries| !retries.contains_key(&tracker)),
        )
        .await
        .ok();
    }

    /// For the loop. Returns when a retry is requested.
    pub async fn take(&self, tracker: Tracker) {
        self.0
            .subscribe()
            .wait_for(|retries| retries.get(&tracker) == Some(&Retry::Requested))
            .await
            .ok();
        self.set(tracker, Retry::InProgress);
    }

    /// For the loop, once nothing more is due.
    pub fn finish(&self, tracker: Tracker) {
        self.0.send_if_modified(|retries| {
            retries.get(&tracker) == Some(&Retry::InProgress) && retries.remove(&tracker).is_some()
        });
    }

    fn set(&self, tracker: Tracker, retry: Retry) {
        self.0.send_modify(|retries| {
            retries.insert(tracker, retry);
        });
    }
}
