//! Works out which of a pull request's failed checks are new.

use nightdesk_rules::Time;
use serde::{Deserialize, Serialize};

use crate::ticket::{Checks, FailedCheck};

/// How many failures to remember after they stop being listed, in case a stale response lists them
/// again.
const MAX_UNLISTED_FAILURES: usize = 50;

/// The failed checks already seen on one pull request. This is a stored format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct KnownChecks {
    read_from: String,
    /// The ids of the failed checks, oldest first.
    known: Vec<String>,
    #[serde(rename = "is_red")]
    pub has_failures: bool,
}

impl KnownChecks {
    /// Records `checks` and returns the new failures. On the first call, or when the checks came
    /// from a different API, ids cannot be compared, so only failures from `lookback_start` on are
    /// new.
    pub fn record<'a>(&mut self, checks: &'a Checks, lookback_start: Time) -> Vec<&'a FailedCheck> {
        let ids_are_comparable = self.read_from == checks.read_from;
        let mut new: Vec<_> =
            checks.failed.iter().filter(|check| !self.known.contains(&check.id)).collect();
        self.known.extend(new.iter().map(|check| check.id.clone()));
        new.retain(|check| ids_are_comparable || check.finished >= lookback_start);

        let mut excess =
            self.known.len().saturating_sub(checks.failed.len() + MAX_UNLISTED_FAILURES);
        self.known.retain(|id| {
            let forgotten = excess > 0 && checks.failed.iter().all(|check| check.id != *id);
            if forgotten {
                excess -= 1;
            }
            !forgotten
        });
        self.read_from.clone_from(&checks.read_from);
        self.has_failures = !checks.failed.is_empty();
        new
    }
}
