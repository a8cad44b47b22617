//! The gate: whether an event starts a rule, and if not, why not.
//!
//! Live runs, replays and dry runs all call [`decide`]. It reads the past through [`History`] and
//! changes nothing: what is to be remembered comes back as [`Mark`]s.

mod follow_ups;
mod history;
mod limits;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use self::follow_ups::place;
pub use self::history::{History, Mark, MarkKind, TaskAddress};
use self::limits::Limits;
use crate::catalog::Family;
use crate::event::Event;
use crate::outcome::{Reason, Why};
use crate::policy::{Policy, Switches};
use crate::rule::{Debounce, Rule};
use crate::selector::Scope;
use crate::time::Time;

/// An event before a rule whose trigger fits it.
#[derive(Debug, Clone, Copy)]
pub struct Case<'a> {
    /// In its project, as [`place`] gives it.
    pub rule: &'a Rule,
    pub event: &'a Event,
    /// The event's data, parsed.
    pub data: &'a Value,
    pub occasion: Occasion,
    pub now: Time,
}

/// Why the gate is asked. A run that comes back skips the lines that it has passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Occasion {
    Arrived,
    /// Its debounce has ended.
    Settled,
    /// It was blocked, and waited for the block to lift.
    Lifted,
    /// It was blocked, and a person said to run it anyway.
    Accepted,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decision {
    pub verdict: Verdict,
    /// To be added to the history along with the verdict.
    pub marks: Vec<Mark>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Skip(Why),
    /// It takes the place of any run that is settling under this key, and waits.
    Debounce {
        key: String,
    },
    Block(Block),
    /// It starts, and this many new tasks are reserved for it.
    Start {
        new_tasks: u32,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    pub why: Why,
    /// When time alone will lift it, if it will.
    pub lifts: Option<Time>,
    /// Waiting runs of one rule and lane start in order: while one is blocked, so are the rest.
    pub lane: String,
}

pub fn decide<H: History>(case: Case<'_>, policy: &Policy, past: &H) -> Result<Decision, H::Error> {
    let Case { rule, event, occasion, now, .. } = case;
    let variables = rule.variables(Scope::of(case.data));
    let unmarked = |verdict| Ok(Decision { verdict, marks: Vec::new() });

    let turned_away = match occasion {
        Occasion::Arrived => turn_away(rule, event, case.data, &policy.switches),
        Occasion::Settled | Occasion::Lifted => paused(rule, event, &policy.switches),
        Occasion::Accepted => None,
    };
    match turned_away {
        // A run that already waits is not lost to a pause.
        Some(why) if occasion == Occasion::Lifted => {
            return unmarked(Verdict::Block(Block { why, lifts: None, lane: String::new() }));
        }
        Some(why) => return unmarked(Verdict::Skip(why)),
        None => {}
    }

    if let Some(debounce) = &rule.debounce
        && occasion == Occasion::Arrived
        && !event.is_run_now()
        && let Some(key) =
            debounce.key.as_ref().map_or(Some("".into()), |k| k.render_key(variables))
    {
        return unmarked(Verdict::Debounce { key });
    }

    let dedupe = rule.dedupe.as_ref().and_then(|dedupe| {
        let key = dedupe.key.render_key(variables)?;
        Some(Mark { kind: MarkKind::Dedupe, key, window: dedupe.window })
    });
    if let Some(mark) = dedupe.as_ref().filter(|_| occasion < Occasion::Lifted)
        && mark.full_until(1, rule, now, past)?.is_some()
    {
        let key = crate::problem::shorten(&mark.key, 80);
        let message = format!("the key `{key}` ran or was blocked less than {} ago", mark.window);
        return unmarked(Verdict::Skip(Why::new(Reason::Duplicate, message)));
    }

    let by_clock_or_hand = event.is_run_now() || rule.trigger.family() == Family::Cron;
    if by_clock_or_hand && occasion != Occasion::Accepted && past.is_working(&rule.id)? {
        let why = Why::new(Reason::Overlap, "the rule's last run is still at work");
        return unmarked(Verdict::Skip(why));
    }

    let limits = Limits::new(case, policy, past)?;
    Ok(match limits.first_block()? {
        Some(block) => {
            let marks = dedupe.into_iter().filter(|_| occasion < Occasion::Lifted).collect();
            Decision { verdict: Verdict::Block(block), marks }
        }
        None => Decision {
            verdict: Verdict::Start { new_tasks: limits.new_tasks },
            marks: [dedupe, limits.ticket, limits.throttle].into_iter().flatten().collect(),
        },
    })
}

/// The gate's first lines, which need no history and so can be worked out again at any time.
pub fn turn_away(rule: &Rule, event: &Event, data: &Value, switches: &Switches) -> Option<Why> {
    if let Some(why) = paused(rule, event, switches) {
        return Some(why);
    }
    let me = switches.me(rule);
    if me.is_none() && rule.says_me() {
        let service = rule.trigger.service().unwrap_or_default();
        let message = format!(
            "the rule says \"me\", and your id on {service} is unknown: \
             connect it, or set `me` under [{service}] in the settings"
        );
        return Some(Why::new(Reason::MeUnknown, message));
    }
    if let Some(why) = crate::bots::turn_away(&rule.trigger, data) {
        return Some(why);
    }
    let scope = Scope::of(data);
    let failed = rule.when.first_failure(scope, me)?;
    let message = failed.explain_failure(scope, me);
    Some(Why { reason: Reason::Condition, message, field: Some(failed.key.clone()) })
}

fn paused(rule: &Rule, event: &Event, switches: &Switches) -> Option<Why> {
    let message = if event.is_run_now() {
        return None;
    } else if switches.paused {
        "the master switch is off".to_owned()
    } else if switches.paused_runners.contains(rule.runner())
        && rule.actions.iter().any(|step| step.action.uses_agent())
    {
        format!("the runner `{}` is paused", rule.runner())
    } else {
        return None;
    };
    Some(Why::new(Reason::Paused, message))
}

impl Debounce {
    /// When a burst that began at `first` settles, unless an event follows the one at `latest`.
    pub fn settles(&self, first: Time, latest: Time) -> Time {
        (latest + self.quiet).min(first + self.longest())
    }

    /// Why a run is skipped when the event `by` takes its place.
    pub fn replaced(by: &Event) -> Why {
        Why::new(Reason::Debounced, format!("the later event `{}` took its place", by.id))
    }
}
