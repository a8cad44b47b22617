//! Who is trusted, on trackers where finding out costs a request.

use std::collections::HashMap;
use std::sync::Mutex;

use nightdesk_rules::Time;

use crate::lock::lock;
use crate::source::Failure;

const MOST_KEPT: usize = 20_000;

/// A verdict holds for what was written before it was reached, and newer text is asked about
/// anew. So a quiet poll costs nothing, and a member who is removed is not trusted once more.
#[derive(Default)]
pub(crate) struct Verdicts(Mutex<HashMap<String, Verdict>>);

#[derive(Clone, Copy)]
struct Verdict {
    trusted: bool,
    holds_until: Time,
}

/// One person, and when they wrote something or it last changed.
pub(crate) type Writing = (String, Time);

impl Verdicts {
    /// The verdict on the writer of `this`. One answer of `ask` also covers what else they wrote
    /// in `batch`, which was read at the same time.
    pub async fn of(
        &self,
        this: &Writing,
        batch: &[Writing],
        ask: impl Future<Output = Result<bool, Failure>>,
    ) -> Result<bool, Failure> {
        let (who, written) = this;
        let known = lock(&self.0).get(who).copied();
        if let Some(verdict) = known.filter(|verdict| *written <= verdict.holds_until) {
            return Ok(verdict.trusted);
        }
        let trusted = match ask.await {
            // One account that cannot be looked up must not stop everybody's tickets.
            Err(Failure::BadQuery(why)) => {
                tracing::warn!(who, cause = why.message, "an author counts as an outsider");
                false
            }
            answer => answer?,
        };
        let theirs = batch.iter().filter(|(other, _)| other == who);
        let holds_until = theirs.map(|(_, time)| *time).fold(*written, Time::max);
        let mut kept = lock(&self.0);
        if kept.len() >= MOST_KEPT {
            kept.clear();
        }
        kept.insert(who.clone(), Verdict { trusted, holds_until });
        Ok(trusted)
    }
}
