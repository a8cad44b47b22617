//! What has been committed since the daemon started, for its metrics.

use nightdesk_rules::Outcome;

#[derive(Debug, Clone, Copy, Default)]
pub struct Counters {
    pub events: u64,
    pub repeats: u64,
    pub steps_queued: u64,
    pub commits: u64,
    pub failed_commits: u64,
    pub commit_seconds: f64,
    runs: [u64; Self::OUTCOMES.len()],
}

impl Counters {
    const OUTCOMES: [Outcome; 4] =
        [Outcome::Ran, Outcome::Failed, Outcome::Blocked, Outcome::Skipped];

    pub(crate) fn count_run(&mut self, outcome: Outcome) {
        if let Some(index) = Self::OUTCOMES.iter().position(|counted| *counted == outcome) {
            self.runs[index] += 1;
        }
    }

    pub fn runs(&self) -> impl Iterator<Item = (Outcome, u64)> {
        Self::OUTCOMES.into_iter().zip(self.runs)
    }
}
