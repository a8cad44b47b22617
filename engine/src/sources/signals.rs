//! What others tell a source's loop: that it was connected anew, or is to try again now.

use std::collections::BTreeMap;
use std::time::Duration;

use nightdesk_rules::Tracker;
use tokio::sync::watch;

/// How long the one who asks for a retry waits for its result.
const RETRY_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(crate) struct Signals {
    /// How often each service's token has been stored or removed.
    renewals: watch::Sender<BTreeMap<&'static str, u64>>,
    retries: watch::Sender<BTreeMap<Tracker, Retry>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Retry {
    Wanted,
    UnderWay,
}

impl Signals {
    pub fn renew(&self, service: &'static str) {
        self.renewals.send_modify(|counts| *counts.entry(service).or_default() += 1);
    }

    /// Ends once `service` has been renewed since this call.
    pub fn renewal(&self, service: &'static str) -> impl Future<Output = ()> + use<> {
        let mut counts = self.renewals.subscribe();
        let known = counts.borrow().get(service).copied();
        async move { drop(counts.wait_for(|now| now.get(service).copied() != known).await) }
    }

    /// Has the tracker's loop try again what has failed, and waits until it has.
    pub(super) async fn retry(&self, tracker: Tracker) {
        self.set(tracker, Retry::Wanted);
        let mut retries = self.retries.subscribe();
        let done = retries.wait_for(|now| !now.contains_key(&tracker));
        drop(tokio::time::timeout(RETRY_PATIENCE, done).await);
    }

    pub(super) async fn take_retry(&self, tracker: Tracker) {
        let mut retries = self.retries.subscribe();
        drop(retries.wait_for(|now| now.get(&tracker) == Some(&Retry::Wanted)).await);
        self.set(tracker, Retry::UnderWay);
    }

    pub(super) fn nothing_is_due(&self, tracker: Tracker) {
        self.retries.send_if_modified(|now| {
            now.get(&tracker) == Some(&Retry::UnderWay) && now.remove(&tracker).is_some()
        });
    }

    fn set(&self, tracker: Tracker, retry: Retry) {
        self.retries.send_modify(|now| now.extend([(tracker, retry)]));
    }
}
