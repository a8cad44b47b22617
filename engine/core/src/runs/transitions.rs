//! How a run's outcome may change.

use nightdesk_rules::Outcome::{
    self, Blocked, Cancelled, DryRun, Failed, Ran, Running, Skipped, Waiting,
};

/// The outcomes that can follow `outcome`.
pub(super) fn allowed_after(outcome: Outcome) -> &'static [Outcome] {
    match outcome {
        // A new run starts here, until the gate has decided. The gate may be asked again.
        Blocked => &[Blocked, Skipped, Waiting, Running, Ran, Failed, Cancelled],
        // It waits for a step, or for a debounce, after which the gate is asked again.
        Waiting => &[Blocked, Skipped, Waiting, Running, Ran, Failed, Cancelled],
        Running => &[Waiting, Running, Ran, Failed, Cancelled],
        // An agent that the run did not wait for can still fail, or be stopped.
        Ran => &[Failed, Cancelled],
        // The user retries it.
        Failed => &[Waiting, Running, Ran, Failed],
        Skipped | Cancelled | DryRun => &[],
    }
}
