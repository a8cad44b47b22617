//! Rules in plain words, for the person who decides whether to switch one on.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::action::{Action, Place, Step, TaskCreate};
use crate::catalog::{EventType, Family};
use crate::condition::{Clause, Conditions, Needs, Test};
use crate::hosts::HostPattern;
use crate::problem::{quoted, shorten};
use crate::rule::{Autonomy, Notify, Rule, Throttle, Trigger, Trust, WhenBlocked};
use crate::selector::{Scope, values};
use crate::template::Template;

/// A rule in plain words. Nothing that decides what it may do is left out or shortened.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Description {
    /// A sentence that starts with "When".
    pub trigger: String,
    pub conditions: Vec<String>,
    pub steps: Vec<String>,
    /// Throttles, trust and the other keys that differ from their defaults.
    pub notes: Vec<String>,
}

/// One top-level condition, tried on one event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct ConditionReport {
    /// Its key in `when`.
    pub field: String,
    /// In plain words.
    pub needs: String,
    /// The values that the event has there.
    pub saw: String,
    pub holds: bool,
}

impl Conditions {
    /// Tries every key, also those after one that fails.
    pub fn report(&self, scope: Scope<'_>, me: Option<&str>) -> Vec<ConditionReport> {
        let report = |clause: &Clause| ConditionReport {
            field: clause.key.clone(),
            needs: clause.describe(),
            saw: clause.saw(scope),
            holds: clause.holds(scope, me),
        };
        self.clauses().iter().map(report).collect()
    }
}

impl std::fmt::Display for Description {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // Indented, so that no text within a step can pass for a line of its own.
        let mut line =
            |mark: &str, text: &str| write!(f, "{mark}{}", text.replace('\n', "\n     "));
        line("", &self.trigger)?;
        for (position, condition) in self.conditions.iter().enumerate() {
            line(if position == 0 { "\n  if " } else { "\n  and " }, condition)?;
        }
        for (number, step) in (1..).zip(&self.steps) {
            line(&format!("\n  {number}. "), step)?;
        }
        self.notes.iter().try_for_each(|note| line("\n  - ", note))
    }
}

impl Rule {
    pub fn describe(&self) -> Description {
        Description {
            trigger: self.trigger.describe(),
            conditions: self.when.clauses().iter().map(Clause::describe).collect(),
            steps: self.actions.iter().map(Step::describe).collect(),
            notes: self.notes(),
        }
    }

    fn notes(&self) -> Vec<String> {
        let said = |applies: bool, note: &str| applies.then(|| note.to_owned());
        let notes = [
            self.known_project().map(|project| format!("works in the project {project}")),
            said(
                self.is_unplaced(),
                "works in the project that fits the event, and asks if none does",
            ),
            self.dedupe.as_ref().map(|d| format!("runs once per `{}` within {}", d.key, d.window)),
            self.debounce.as_ref().map(|debounce| {
                let per = debounce.key.as_ref().map(|k| format!(" per `{k}`")).unwrap_or_default();
                let (quiet, longest) = (debounce.quiet, debounce.longest());
                format!(
                    "waits for {quiet} of quiet{per}, {longest} at most, and takes the last event"
                )
            }),
            self.throttle.as_ref().map(|throttle| format!("starts {}", throttle.describe())),
            said(self.ignore_quiet_hours, "runs in quiet hours too"),
            said(self.when_blocked == WhenBlocked::Wait, "a blocked run starts by itself later"),
            said(self.when_blocked == WhenBlocked::Drop, "a blocked run is dropped"),
            said(self.trust == Trust::Anyone, "acts on what outsiders write, without asking you"),
            said(self.notify == Notify::Change, "pushes when its outcome changes"),
            said(self.notify == Notify::Always, "pushes after every run"),
            said(self.notify == Notify::Never, "does not push when it is blocked or fails"),
            said(!self.inbox_on_done, "its finished tasks stay out of the Inbox"),
            self.runner.as_ref().map(|runner| format!("uses the runner {runner}")),
            self.model.as_ref().map(|model| format!("uses the model {model}")),
            self.effort.as_ref().map(|effort| format!("thinks with {effort} effort")),
            self.autonomy.map(|rung| format!("goes no further than the autonomy `{rung}`")),
            said(
                self.has_playbook() && self.playbook_rung() > Autonomy::Propose,
                "its playbook's proposals may start without asking you",
            ),
        ];
        notes.into_iter().flatten().chain(self.guardrails.describe()).collect()
    }
}

impl Throttle {
    pub(crate) fn describe(&self) -> String {
        let runs = if self.max == 1 { "run" } else { "runs" };
        let each = self.key.as_ref().map(|key| format!(" for each `{key}`")).unwrap_or_default();
        format!("at most {} {runs} per {}{each}", self.max, self.per)
    }
}

impl Trigger {
    fn describe(&self) -> String {
        let happens = EventType::named(&self.kind).map_or("", |known| known.happens);
        let detail = match self.family() {
            Family::Ticket => {
                match self.query.as_deref().filter(|query| !query.trim().is_empty()) {
                    Some(query) => format!(" `{query}` on {}", self.tracker),
                    None => format!(" \"assigned to me and not done\" on {}", self.tracker),
                }
            }
            Family::Slack if !self.bots.is_empty() => {
                format!(", or one of the bots {} does", self.bots.join(", "))
            }
            Family::Cron => {
                let schedule = self.schedule.as_ref().map(ToString::to_string).unwrap_or_default();
                let zone = self.timezone.as_ref().map(|z| format!(" in {z}")).unwrap_or_default();
                let missed = if self.catch_up { "" } else { "; a missed time is not made up" };
                format!(": `{schedule}`{zone}{missed}")
            }
            Family::Desk => format!(" for {} minutes", self.minutes.unwrap_or_default()),
            Family::Webhook => format!(" `{}`", self.hook.as_deref().unwrap_or_default()),
            Family::Custom => format!(" `{}`", self.kind),
            Family::Slack | Family::Manual => String::new(),
        };
        format!("When {happens}{detail}")
    }
}

impl Step {
    pub fn describe(&self) -> String {
        let mut words = String::new();
        if !self.only_if.is_empty() {
            words += &format!("if {}, ", self.only_if.describe());
        }
        let (does, text) = self.action.describe();
        words += &does;
        if let Some(name) = &self.gives {
            words += &format!(", keeping the result as `{name}`");
        }
        if self.continue_on_failure {
            words += ", going on if it fails";
        }
        text.map_or(words.clone(), |text| format!("{words}: {text}"))
    }
}

impl Action {
    /// What it does, and the text that it does it with.
    fn describe(&self) -> (String, Option<String>) {
        let joined = |first: &Template, rest: &[&Option<Template>]| {
            together([first].into_iter().chain(rest.iter().copied().flatten()))
        };
        match self {
            Self::TaskCreate(task) => (task.describe(), joined(&task.prompt, &[])),
            Self::PaneSend(message) => ("tell the open task".into(), joined(&message.text, &[])),
            Self::Push(push) => {
                ("notify you".into(), joined(&push.title, &[&push.body, &push.url]))
            }
            Self::Run(run) => {
                let place = match run.place {
                    Some(Place::Checkout) => "the project's own folder, with no sandbox",
                    Some(Place::Worktree) | None => "the run's worktree",
                };
                let what = if run.shell.is_some() { "shell text" } else { "the project's command" };
                let env = run.env.iter().map(|(name, value)| format!(", with {name}=`{value}`"));
                let env: String = env.collect();
                let does = format!(
                    "run {what} in {place}, for {} at most{env}{}",
                    run.timeout(),
                    describe_hosts(&run.hosts)
                );
                (does, run.shell.clone().or_else(|| run.command.clone()))
            }
            Self::InboxPropose(proposal) => {
                let steps = proposal.actions.iter().map(Step::describe);
                let steps: String = steps.map(|step| format!("\nif you accept, {step}")).collect();
                let text = joined(&proposal.title, &[&proposal.body]).map(|text| text + &steps);
                ("propose in the Inbox".into(), text)
            }
            Self::Ask(ask) => {
                let options: Vec<_> = ask.options.iter().map(ToString::to_string).collect();
                let options = (!options.is_empty()).then(|| format!(" ({})", options.join(" / ")));
                ("ask you".into(), Some(format!("{}{}", ask.question, options.unwrap_or_default())))
            }
            Self::BoardAdd(card) => ("add a card".into(), joined(&card.title, &[&card.note])),
            Self::PrOpen(pr) => {
                let does = if pr.merge { "open and merge a" } else { "open a draft" };
                (format!("{does} pull request"), together(pr.title.iter().chain(&pr.body)))
            }
            Self::SlackReply(reply) => {
                ("answer in the Slack thread".into(), joined(&reply.text, &[]))
            }
            Self::Steward => ("have the Steward plan".into(), None),
            Self::Playbook(book) => {
                (book.describe(), together(book.instructions.iter().chain(&book.extra)))
            }
            Self::Review(review) => {
                let runners = quoted(review.runners.iter().map(String::as_str));
                let runners = (!runners.is_empty()).then(|| format!(" of {runners}"));
                (
                    format!("have a panel{} review", runners.unwrap_or_default()),
                    joined(&review.topic, &[]),
                )
            }
        }
    }
}

fn together<'a>(texts: impl Iterator<Item = &'a Template>) -> Option<String> {
    texts.map(ToString::to_string).reduce(|first, next| format!("{first} — {next}"))
}

fn describe_hosts(hosts: &[HostPattern]) -> String {
    if hosts.is_empty() {
        return String::new();
    }
    let hosts: Vec<String> = hosts.iter().map(ToString::to_string).collect();
    format!(", allowed to connect to {}", quoted(hosts.iter().map(String::as_str)))
}

impl TaskCreate {
    fn describe(&self) -> String {
        let mut words =
            String::from(if self.only_follow_up { "follow up the task" } else { "start a task" });
        if let Some(title) = &self.title {
            words += &format!(" called `{title}`");
        }
        if let Some(branch) = &self.branch {
            words += &format!(" on the branch `{branch}`");
        }
        if let Some(key) = &self.dedupe_key {
            words += &format!(" for `{key}`");
        }
        if !self.only_follow_up && (self.branch.is_some() || self.dedupe_key.is_some()) {
            words += ", or follow up the open one";
        }
        if !self.allow.is_empty() {
            let allowed = quoted(self.allow.iter().map(String::as_str));
            words += &format!(", allowed {allowed} without asking");
        }
        words += &describe_hosts(&self.hosts);
        if self.wait {
            words += ", and wait for it";
        }
        words
    }
}

impl Conditions {
    fn describe(&self) -> String {
        self.clauses().iter().map(Clause::describe).collect::<Vec<_>>().join(" and ")
    }
}

impl Clause {
    pub(crate) fn describe(&self) -> String {
        match &self.test {
            Test::Values { .. } => format!("{} {}", self.key, describe_tests(&self.written)),
            Test::Group { needs, members } => {
                let opening = match needs {
                    Needs::Any => "any",
                    Needs::All => "all",
                    Needs::None => "none",
                };
                let members: Vec<_> = members.iter().map(Conditions::describe).collect();
                format!("{opening} of ({})", members.join("; "))
            }
        }
    }

    /// What the rule wants of this key, and what the event has.
    pub(crate) fn explain_failure(&self, scope: Scope<'_>, me: Option<&str>) -> String {
        let mut wants = shorten(&self.describe(), 300);
        if let Some(me) = me.filter(|_| wants.contains("\"me\"")) {
            wants += &format!(" (you are \"{me}\")");
        }
        format!("the rule needs: {wants}; the event has: {}", shorten(&self.saw(scope), 300))
    }

    /// The values that it looked at.
    pub(crate) fn saw(&self, scope: Scope<'_>) -> String {
        match &self.test {
            Test::Values { selector, .. } => {
                let selected = selector.select(scope);
                let found =
                    values(&selected).take(20).map(|value| shorten(&value.to_string(), 120));
                let found = found.collect::<Vec<_>>().join(", ");
                if found.is_empty() { "no value".into() } else { found }
            }
            Test::Group { members, .. } => {
                let mut seen: Vec<String> = Vec::new();
                for clause in members.iter().flat_map(Conditions::clauses) {
                    let saw = match clause.test {
                        Test::Values { .. } => format!("{} {}", clause.key, clause.saw(scope)),
                        Test::Group { .. } => clause.saw(scope),
                    };
                    if !seen.contains(&saw) {
                        seen.push(saw);
                    }
                }
                seen.join("; ")
            }
        }
    }
}

fn describe_tests(written: &Value) -> String {
    let Some(operators) = written.as_object() else { return describe_test("eq", written) };
    let tests = operators.iter().map(|(name, operand)| describe_test(name, operand));
    tests.collect::<Vec<_>>().join(" and ")
}

fn describe_test(operator: &str, operand: &Value) -> String {
    let list = operand.as_array().map(|list| list.iter().map(Value::to_string).collect::<Vec<_>>());
    let verb = match (operator, &list) {
        ("exists", _) if *operand == true => return "has a value".into(),
        ("exists", _) => return "has no value".into(),
        ("eq" | "in", None) => "is",
        ("eq" | "in", Some(_)) => "is one of",
        ("not" | "not_in", None) => "is not",
        ("not" | "not_in", Some(_)) => "is none of",
        ("prefix", _) => "starts with",
        ("suffix", _) => "ends with",
        ("gt", _) => "is more than",
        ("gte", _) => "is at least",
        ("lt", _) => "is less than",
        ("lte", _) => "is at most",
        (reads_as_written, _) => reads_as_written,
    };
    format!("{verb} {}", list.map_or_else(|| operand.to_string(), |list| list.join(", ")))
}
