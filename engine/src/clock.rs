//! The daemon's only source of time.

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use nightdesk_rules::{Duration, Time};
use tokio::sync::watch;

/// Timers stand still while a machine sleeps, so a long wait looks at the wall clock this often.
const LONGEST_NAP: Duration = Duration::seconds(30);

#[derive(Debug, Clone)]
pub struct Clock(Option<Arc<watch::Sender<Manual>>>);

#[derive(Debug, Clone, Copy)]
struct Manual {
    wall: Time,
    /// Like a monotonic clock: it does not count the time for which the machine sleeps.
    awake: Time,
}

impl Clock {
    pub fn system() -> Self {
        Self(None)
    }

    /// A clock that moves only when told to.
    pub fn manual(start: Time) -> Self {
        Self(Some(Arc::new(watch::Sender::new(Manual { wall: start, awake: start }))))
    }

    pub fn now(&self) -> Time {
        self.0.as_ref().map_or_else(|| jiff::Timestamp::now().into(), |time| time.borrow().wall)
    }

    /// Lets time pass on a manual clock.
    pub fn advance(&self, by: Duration) {
        self.change(|time| *time = Manual { wall: time.wall + by, awake: time.awake + by });
    }

    /// Sets a manual clock's wall time while its timers stand still, as a sleeping machine does.
    pub fn jump_to(&self, wall: Time) {
        self.change(|time| time.wall = wall);
    }

    fn change(&self, change: impl FnOnce(&mut Manual)) {
        if let Some(time) = &self.0 {
            time.send_modify(change);
        }
    }

    pub(crate) async fn sleep_until(&self, deadline: Time) {
        let Some(manual) = &self.0 else {
            while self.now() < deadline {
                tokio::time::sleep(deadline.since(self.now()).min(LONGEST_NAP).into()).await;
            }
            return;
        };
        let mut time = manual.subscribe();
        loop {
            let Manual { wall, awake } = *time.borrow();
            let wakes = awake + deadline.since(wall).min(LONGEST_NAP);
            if wall >= deadline || time.wait_for(|time| time.awake >= wakes).await.is_err() {
                return;
            }
        }
    }

    /// Time that stands still while the machine sleeps. Only its differences mean anything.
    pub(crate) fn awake(&self) -> Time {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        let elapsed =
            || Time::from_millis(START.elapsed().as_millis().try_into().unwrap_or(i64::MAX));
        self.0.as_ref().map_or_else(elapsed, |time| time.borrow().awake)
    }

    /// Until [`Self::awake`] is at `deadline`. Never ends if there is none.
    pub(crate) async fn stay_awake_until(&self, deadline: Option<Time>) {
        match (deadline, &self.0) {
            (None, _) => std::future::pending().await,
            (Some(deadline), None) => tokio::time::sleep(deadline.since(self.awake()).into()).await,
            (Some(deadline), Some(manual)) => {
                drop(manual.subscribe().wait_for(|time| time.awake >= deadline).await)
            }
        }
    }

    /// Never ends if there is no deadline.
    pub(crate) async fn sleep_until_any(&self, deadline: Option<Time>) {
        match deadline {
            Some(deadline) => self.sleep_until(deadline).await,
            None => std::future::pending().await,
        }
    }
}
