//! The daemon's only source of time.

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use nightdesk_rules::{Duration, Time};
use tokio::sync::watch;

/// Timers stand still while a machine sleeps, so a long wait checks the wall clock this often.
const WALL_CLOCK_CHECK_INTERVAL: Duration = Duration::seconds(30);

#[derive(Debug, Clone)]
pub struct Clock(Option<Arc<watch::Sender<ManualTime>>>);

#[derive(Debug, Clone, Copy)]
struct ManualTime {
    wall: Time,
    monotonic: Time,
}

impl Clock {
    pub fn system() -> Self {
        Self(None)
    }

    /// A clock that moves only when told to.
    pub fn manual(start: Time) -> Self {
        Self(Some(Arc::new(watch::Sender::new(ManualTime { wall: start, monotonic: start }))))
    }

    pub fn now(&self) -> Time {
        match &self.0 {
            Some(manual) => manual.borrow().wall,
            None => jiff::Timestamp::now().into(),
        }
    }

    /// Lets time pass on a manual clock.
    pub fn advance(&self, by: Duration) {
        self.change(|time| {
            *time = ManualTime { wall: time.wall + by, monotonic: time.monotonic + by }
        });
    }

    /// Sets a manual clock's wall time while its timers stand still, as on a machine that sleeps.
    pub fn jump_to(&self, wall: Time) {
        self.change(|time| time.wall = wall);
    }

    fn change(&self, change: impl FnOnce(&mut ManualTime)) {
        if let Some(manual) = &self.0 {
            manual.send_modify(change);
        }
    }

    pub(crate) async fn sleep_until(&self, deadline: Time) {
        let Some(manual) = &self.0 else {
            while self.now() < deadline {
                tokio::time::sleep(
                    deadline.since(self.now()).min(WALL_CLOCK_CHECK_INTERVAL).into(),
                )
                .await;
            }
            return;
        };
        let mut time = manual.subscribe();
        loop {
            let ManualTime { wall, monotonic } = *time.borrow();
            let next_check = monotonic + deadline.since(wall).min(WALL_CLOCK_CHECK_INTERVAL);
            if wall >= deadline || time.wait_for(|time| time.monotonic >= next_check).await.is_err()
            {
                return;
            }
        }
    }

    /// Never returns if there is no deadline.
    pub(crate) async fn sleep_until_some(&self, deadline: Option<Time>) {
        match deadline {
            Some(deadline) => self.sleep_until(deadline).await,
            None => std::future::pending().await,
        }
    }

    /// Time that stands still while the machine sleeps. Only its differences mean anything.
    pub(crate) fn monotonic(&self) -> Time {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        match &self.0 {
            Some(manual) => manual.borrow().monotonic,
            None => Time::from_millis(START.elapsed().as_millis().try_into().unwrap_or(i64::MAX)),
        }
    }

    /// Sleeps until [`Self::monotonic`] reaches `deadline`. Never returns if there is none.
    pub(crate) async fn sleep_until_monotonic(&self, deadline: Option<Time>) {
        match (deadline, &self.0) {
            (None, _) => std::future::pending().await,
            (Some(deadline), None) => {
                tokio::time::sleep(deadline.since(self.monotonic()).into()).await
            }
            (Some(deadline), Some(manual)) => {
                manual.subscribe().wait_for(|time| time.monotonic >= deadline).await.ok();
            }
        }
    }
}
