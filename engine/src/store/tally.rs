//! What the writer has done since the daemon started. Only what was committed counts.

use nightdesk_rules::Outcome;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Tally {
    pub events: u64,
    pub repeats: u64,
    pub steps_queued: u64,
    pub commits: u64,
    pub failed_commits: u64,
    pub commit_seconds: f64,
    runs: [u64; Self::OUTCOMES.len()],
}

impl Tally {
    const OUTCOMES: [Outcome; 4] =
        [Outcome::Ran, Outcome::Failed, Outcome::Blocked, Outcome::Skipped];

    pub fn count_run(&mut self, outcome: Outcome) {
        let counts = Self::OUTCOMES.iter().zip(&mut self.runs);
        counts.filter(|(one, _)| **one == outcome).for_each(|(_, count)| *count += 1);
    }

    pub fn runs(&self) -> impl Iterator<Item = (Outcome, u64)> {
        Self::OUTCOMES.into_iter().zip(self.runs)
    }
}
