//! The stretches for which the person has sat at the desk, and waited for agents. Pure.

use nightdesk_rules::{Duration, Time, Trigger};

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Rhythm {
    pub last_input: Option<Time>,
    pub sitting_since: Option<Time>,
    pub waiting_since: Option<Time>,
    pub working: u32,
    pub needing: u32,
}

impl Rhythm {
    /// Takes a key press or a pointer move at `input`.
    pub fn feel(&mut self, input: Time, shortest_break: Duration) {
        // Also when nobody saw the break, because the machine slept through it.
        if self.last_input.is_none_or(|last| input.since(last) >= shortest_break) {
            self.sitting_since = Some(input);
        }
        self.last_input = self.last_input.max(Some(input));
    }

    /// Takes how many agents are `working`, and how many things are `needing` the person.
    pub fn look(&mut self, now: Time, shortest_break: Duration, working: u32, needing: u32) {
        if self.last_input.is_none_or(|last| now.since(last) >= shortest_break) {
            (self.sitting_since, self.last_input) = (None, None);
        }
        self.waiting_since =
            self.waiting_since.or(Some(now)).filter(|_| working > 0 && needing == 0);
        (self.working, self.needing) = (working, needing);
    }

    /// What tells this firing of `trigger` from every other, if it is due.
    pub fn occasion(&self, trigger: &Trigger, now: Time) -> Option<String> {
        let (sitting_since, every) = (self.sitting_since?, trigger.minutes?);
        let (since, most) = match trigger.kind.as_str() {
            "desk.waiting" => (self.waiting_since?, 1),
            _ => (sitting_since, u32::MAX),
        };
        let nth = minutes(Some(since), now).checked_div(every)?.min(most);
        (nth > 0).then(|| format!("{since}:{nth}"))
    }
}

pub(super) fn minutes(since: Option<Time>, now: Time) -> u32 {
    since.and_then(|since| (now.since(since).millis() / 60_000).try_into().ok()).unwrap_or_default()
}
