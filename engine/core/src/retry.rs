//! How a write to another service can end, and when it is tried again.
//!
//! Steps and pushes both store their next attempt, so a retry survives a restart.

use nightdesk_rules::{Duration, Time};

/// `Ok` means that the write is done.
pub type WriteResult<T = ()> = Result<T, WriteError>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    /// Nothing was written, and a later attempt may work. The service may have said when.
    #[error("{message}")]
    RetryAfter { wait: Option<Duration>, message: String },
    /// Nothing was written, and another attempt would be refused too.
    #[error("{0}")]
    Refused(String),
    /// The write may have happened.
    #[error("{0}")]
    Unknown(String),
}

#[derive(Debug, Clone, Copy)]
pub struct RetryPolicy {
    /// The delay doubles with each attempt, up to `max_delay`.
    pub first_delay: Duration,
    pub max_delay: Duration,
    pub long_wait: LongWait,
    /// Counted from the first failure.
    pub give_up_after: Duration,
    /// Whether writing twice has the same effect as writing once.
    pub is_idempotent: bool,
}

/// What to do when a service asks for a wait that is longer than this.
#[derive(Debug, Clone, Copy)]
pub enum LongWait {
    RetryAfter(Duration),
    GiveUpAbove(Duration),
}

impl RetryPolicy {
    /// When to try again after `attempts` failures since `first_failure`. `None` means to give up.
    pub fn next_attempt(
        &self,
        error: &WriteError,
        attempts: u32,
        first_failure: Time,
        now: Time,
    ) -> Option<Time> {
        let requested = match error {
            WriteError::RetryAfter { wait, .. } => wait.unwrap_or_default(),
            WriteError::Unknown(_) if self.is_idempotent => Duration::default(),
            WriteError::Unknown(_) | WriteError::Refused(_) => return None,
        };
        if now.since(first_failure) >= self.give_up_after {
            return None;
        }
        let requested = match self.long_wait {
            LongWait::RetryAfter(max) => requested.min(max),
            LongWait::GiveUpAbove(max) if requested > max => return None,
            LongWait::GiveUpAbove(_) => requested,
        };
        let doublings = attempts.saturating_sub(1).min(16);
        let backoff = self.first_delay.times(1 << doublings).min(self.max_delay);
        Some(now + backoff.max(requested))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POLICY: RetryPolicy = RetryPolicy {
        first_delay: Duration::seconds(5),
        max_delay: Duration::minutes(1),
        long_wait: LongWait::RetryAfter(Duration::hours(1)),
        give_up_after: Duration::days(1),
        is_idempotent: false,
    };

    fn delay(policy: RetryPolicy, error: &WriteError, attempts: u32) -> Option<Duration> {
        let now = Time::default();
        Some(policy.next_attempt(error, attempts, now, now)?.since(now))
    }

    #[test]
    fn the_delay_doubles_and_follows_the_service_within_limits() {
        let after = |wait| WriteError::RetryAfter { wait, message: String::new() };
        let delays = [1, 2, 99].map(|attempts| delay(POLICY, &after(None), attempts));
        assert_eq!(delays, [5, 10, 60].map(|seconds| Some(Duration::seconds(seconds))));
        let long = after(Some(Duration::days(3)));
        assert_eq!(delay(POLICY, &long, 1), Some(Duration::hours(1)));
        let impatient = LongWait::GiveUpAbove(Duration::hours(1));
        assert_eq!(delay(RetryPolicy { long_wait: impatient, ..POLICY }, &long, 1), None);
        let first = Time::default();
        assert_eq!(POLICY.next_attempt(&after(None), 1, first, first + Duration::days(1)), None);
    }

    #[test]
    fn a_write_that_may_have_happened_is_repeated_only_if_that_is_harmless() {
        let unknown = WriteError::Unknown(String::new());
        let idempotent = RetryPolicy { is_idempotent: true, ..POLICY };
        assert_eq!(delay(POLICY, &unknown, 1), None);
        assert_eq!(delay(idempotent, &unknown, 1), Some(Duration::seconds(5)));
        assert_eq!(delay(idempotent, &WriteError::Refused(String::new()), 1), None);
    }
}
