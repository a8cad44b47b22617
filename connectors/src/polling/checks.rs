//! Which of a pull request's failed checks are new. Pure.

use nightdesk_rules::Time;
use serde::{Deserialize, Serialize};

use crate::ticket::{Checks, FailedCheck};

/// Failures that are no longer listed are remembered too, in case a lagging answer has them.
const MOST_PAST: usize = 50;

/// Part of a ledger entry. This is a stored format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Reds {
    read_from: String,
    /// Ids, oldest first.
    known: Vec<String>,
    pub is_red: bool,
}

impl Reds {
    /// Takes note of `checks`, and gives the new failures. Where there are no ids to compare
    /// with, those are the ones since `horizon`.
    pub fn read<'a>(&mut self, checks: &'a Checks, horizon: Time) -> Vec<&'a FailedCheck> {
        let comparable = self.read_from == checks.read_from;
        let mut new: Vec<_> =
            checks.failed.iter().filter(|check| !self.known.contains(&check.id)).collect();
        self.known.extend(new.iter().map(|check| check.id.clone()));
        new.retain(|check| comparable || check.finished >= horizon);

        let mut spare = self.known.len().saturating_sub(checks.failed.len() + MOST_PAST);
        self.known.retain(|id| {
            let forgotten = spare > 0 && checks.failed.iter().all(|check| check.id != *id);
            spare -= usize::from(forgotten);
            !forgotten
        });
        self.read_from.clone_from(&checks.read_from);
        self.is_red = !checks.failed.is_empty();
        new
    }
}
