//! The lines of the gate that block a run.

use super::follow_ups::Outlook;
use super::{Block, Case, History, Mark, MarkKind, Occasion, TaskAddress};
use crate::action::Action;
use crate::catalog::Family;
use crate::outcome::{Reason, Why};
use crate::policy::Policy;
use crate::problem::quoted;
use crate::rule::{Trust, WhenBlocked};
use crate::selector::Scope;
use crate::time::{Duration, Time};

/// How often one ticket may start a rule in an hour. An agent whose work updates its own ticket
/// would otherwise go on all night.
const STARTS_PER_TICKET: u32 = 5;

/// What a run would do, set against what is allowed.
pub(super) struct Limits<'a, H> {
    case: Case<'a>,
    policy: &'a Policy,
    past: &'a H,
    actions: Vec<Action>,
    is_idle: bool,
    pub(super) new_tasks: u32,
    pub(super) ticket: Option<Mark>,
    pub(super) throttle: Option<Mark>,
}

type Blocked = Option<(Why, Option<Time>)>;

impl<'a, H: History> Limits<'a, H> {
    pub(super) fn new(case: Case<'a>, policy: &'a Policy, past: &'a H) -> Result<Self, H::Error> {
        let (rule, scope) = (case.rule, Scope::of(case.data));
        let Outlook { actions, is_idle } = Outlook::of(case, policy, past)?;

        let mut started: Vec<TaskAddress> = Vec::new();
        for action in &actions {
            let Action::TaskCreate(task) = action else { continue };
            let address = TaskAddress::of(task, rule, case.data, policy);
            let follows_up = task.only_follow_up
                || started.iter().any(|earlier| address.reaches(earlier))
                || past.has_open_task(&address)?;
            if !follows_up {
                started.push(address);
            }
        }
        let new_tasks = u32::try_from(started.len()).unwrap_or(u32::MAX);

        // A run with nothing to do uses up nothing.
        let ticket = case.data["issue_key"].as_str().filter(|_| !is_idle);
        let ticket = ticket.filter(|_| rule.trigger.family() == Family::Ticket).map(|key| Mark {
            kind: MarkKind::Ticket,
            key: key.to_owned(),
            window: Duration::hours(1),
        });
        let throttle = rule.throttle.as_ref().filter(|_| !is_idle).map(|throttle| Mark {
            kind: MarkKind::Throttle,
            key: throttle.key.as_ref().map(|k| k.render(rule.variables(scope))).unwrap_or_default(),
            window: throttle.per,
        });
        Ok(Self { case, policy, past, actions, is_idle, new_tasks, ticket, throttle })
    }

    pub(super) fn first_block(&self) -> Result<Option<Block>, H::Error> {
        let limits = [
            Self::untrusted,
            Self::looping,
            Self::quiet_hours,
            Self::throttled,
            Self::autonomy,
            Self::tasks_per_day,
            Self::review_limit,
            Self::budget,
        ];
        // A person's go lifts every limit, but does not say where to work.
        let limits = limits.into_iter().filter(|_| self.case.occasion != Occasion::Accepted);
        for line in limits.chain([Self::no_project as _]) {
            if let Some((why, lifts)) = line(self)? {
                let lane = self.throttle.as_ref().map(|mark| mark.key.clone()).unwrap_or_default();
                return Ok(Some(Block { why, lifts, lane }));
            }
        }
        Ok(None)
    }

    fn untrusted(&self) -> Result<Blocked, H::Error> {
        let acts = |action: &Action| action.uses_agent() || matches!(action, Action::Run(_));
        let blocked = self.case.data["author_trusted"] == false
            && self.case.rule.trust == Trust::Members
            && self.actions.iter().any(acts);
        let message = "an outsider wrote this, and it would reach an agent or a command";
        Ok(blocked.then(|| (Why::new(Reason::Untrusted, message), None)))
    }

    fn looping(&self) -> Result<Blocked, H::Error> {
        let Some(mark) = &self.ticket else { return Ok(None) };
        Ok(self.full_until(mark, STARTS_PER_TICKET)?.map(|_| {
            let message = format!(
                "{} has started this rule {STARTS_PER_TICKET} times in the past hour, \
                 so the rule may be reacting to its own work",
                mark.key
            );
            (Why::new(Reason::Loop, message), None)
        }))
    }

    fn quiet_hours(&self) -> Result<Blocked, H::Error> {
        // A follow-up that waits may find its task in the morning. To ask about it would be noise.
        if self.is_idle && self.case.rule.when_blocked != WhenBlocked::Wait {
            return Ok(None);
        }
        let Some(hours) = self.policy.quiet_hours_of(self.case.rule) else { return Ok(None) };
        Ok(hours.ends(self.case.now, &self.policy.zone).map(|end| {
            (
                Why::new(Reason::QuietHours, format!("it came in the quiet hours, {hours}")),
                Some(end),
            )
        }))
    }

    fn throttled(&self) -> Result<Blocked, H::Error> {
        let Some((mark, throttle)) = self.throttle.as_ref().zip(self.case.rule.throttle.as_ref())
        else {
            return Ok(None);
        };
        Ok(self.full_until(mark, throttle.max)?.map(|lifts| {
            let message = format!("the rule may start {}", throttle.describe());
            (Why::new(Reason::Throttled, message), Some(lifts))
        }))
    }

    fn autonomy(&self) -> Result<Blocked, H::Error> {
        let above = |action| self.policy.above_its_rung(self.case.rule, action);
        Ok(self.actions.iter().find_map(above).map(|why| (why, None)))
    }

    fn tasks_per_day(&self) -> Result<Blocked, H::Error> {
        let limit = self.policy.tasks_per_day;
        if self.new_tasks == 0 || limit == 0 {
            return Ok(None);
        }
        let (today, tomorrow) = self.case.now.day(&self.policy.zone);
        let started = self.past.tasks_since(today)?;
        Ok((started.saturating_add(self.new_tasks) > limit).then(|| {
            let message = format!("it would pass the limit of {limit} on tasks per day");
            (Why::new(Reason::TasksPerDay, message), Some(tomorrow))
        }))
    }

    fn review_limit(&self) -> Result<Blocked, H::Error> {
        let limit = self.policy.review_limit;
        if self.new_tasks == 0 || limit == 0 {
            return Ok(None);
        }
        let waiting = self.past.awaiting_review()?;
        Ok((waiting.saturating_add(self.new_tasks) > limit).then(|| {
            let message = format!(
                "it would pass the limit of {limit} on finished tasks that wait for your review"
            );
            (Why::new(Reason::ReviewLimit, message), None)
        }))
    }

    fn budget(&self) -> Result<Blocked, H::Error> {
        let advises = |action: &Action| {
            matches!(action, Action::Steward | Action::Playbook(_) | Action::Review(_))
        };
        let spends = self.new_tasks > 0 || self.actions.iter().any(advises);
        if !spends || self.policy.daily_budget_usd == 0.0 {
            return Ok(None);
        }
        let (today, tomorrow) = self.case.now.day(&self.policy.zone);
        Ok(self.policy.over_budget(self.past.spent_since(today)?).map(|why| (why, Some(tomorrow))))
    }

    fn no_project(&self) -> Result<Blocked, H::Error> {
        let Case { rule, data, .. } = self.case;
        let works = |action: &Action| {
            action.needs_project()
                || action.proposed().iter().any(|step| step.action.needs_project())
        };
        if !rule.is_unplaced() || !self.actions.iter().any(works) {
            return Ok(None);
        }
        let message = match self.policy.projects_for(&rule.trigger, data).as_slice() {
            [] => "no project's remote or `match` fits the event".to_owned(),
            several => format!(
                "the projects {} fit the event equally well",
                quoted(several.iter().map(|name| &***name))
            ),
        };
        Ok(Some((Why::new(Reason::NoProject, message), None)))
    }

    fn full_until(&self, mark: &Mark, most: u32) -> Result<Option<Time>, H::Error> {
        mark.full_until(most, self.case.rule, self.case.now, self.past)
    }
}
