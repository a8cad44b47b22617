//! Keeping time over one turn: how long the agent has worked, and how long it has been silent.
//!
//! Neither runs while it waits for a person. Times are those of [`crate::Clock::awake`].

use std::collections::HashSet;

use nightdesk_rules::{Duration, Time};
use nightdesk_workspace::{PermissionId, TurnEvent};

/// A server that the agent left running would otherwise hold its slot all night.
pub(super) const LONGEST_LINGER: Duration = Duration::minutes(20);

pub(super) struct Vigil {
    longest_silence: Duration,
    /// When its working time is used up, if it does not wait from here on.
    runs_out: Time,
    counted_until: Time,
    last_sign: Time,
    /// Working time that has not been taken yet.
    worked: i64,
    open_requests: HashSet<PermissionId>,
    lingers: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Alarm {
    OutOfTime,
    Stalled,
    /// It has answered, and only its background work goes on.
    Lingered,
}

impl Vigil {
    pub fn new(now: Time, time_left: Duration, longest_silence: Duration) -> Self {
        let (runs_out, open_requests) = (now + time_left, HashSet::new());
        Self {
            longest_silence,
            runs_out,
            counted_until: now,
            last_sign: now,
            worked: 0,
            open_requests,
            lingers: false,
        }
    }

    pub fn hear(&mut self, now: Time, event: &TurnEvent) {
        self.count(now);
        self.last_sign = now;
        match event {
            TurnEvent::Permission(request) => drop(self.open_requests.insert(request.id.clone())),
            TurnEvent::PermissionWithdrawn(request) => drop(self.open_requests.remove(request)),
            TurnEvent::Lingering(lingers) => self.lingers = *lingers,
            _ => {}
        }
    }

    pub fn answered(&mut self, now: Time, request: &PermissionId) {
        self.hear(now, &TurnEvent::PermissionWithdrawn(request.clone()));
    }

    /// The working time since the last call, in milliseconds.
    pub fn take_worked(&mut self) -> i64 {
        std::mem::take(&mut self.worked)
    }

    pub fn next_alarm(&self) -> Option<(Time, Alarm)> {
        let stalls = self.last_sign + self.longest_silence;
        self.open_requests.is_empty().then(|| match self.lingers {
            true => (self.runs_out.min(self.last_sign + LONGEST_LINGER), Alarm::Lingered),
            false if stalls < self.runs_out => (stalls, Alarm::Stalled),
            false => (self.runs_out, Alarm::OutOfTime),
        })
    }

    fn count(&mut self, now: Time) {
        let passed = now.since(std::mem::replace(&mut self.counted_until, now));
        if self.open_requests.is_empty() {
            self.worked += passed.millis();
        } else {
            self.runs_out = self.runs_out + passed;
        }
    }
}
