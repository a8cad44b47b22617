//! The shape of every step. What a step does is up to its executor in the engine.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::condition::Conditions;
use crate::hosts::HostPattern;
use crate::limits;
pub use crate::playbook::{Playbook, Signal, Stock};
use crate::rule::Autonomy;
use crate::template::{Template, Variables};
use crate::time::Duration;

/// Names that a run has once a step has made its worktree or its pull request.
pub(crate) const RUN_VALUES: [&str; 3] = ["branch", "worktree", "pr"];

/// Those of them that a step of this type makes.
pub(crate) fn run_values_after(kind: &str, is_in_checkout: bool) -> &'static [&'static str] {
    match kind {
        "task.create" | "pane.send" | "run" if !is_in_checkout => &["branch", "worktree"],
        "pr.open" => &["pr"],
        _ => &[],
    }
}

/// An action, with what every action takes.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("format" = "nightdesk-step"))]
pub struct Step {
    #[serde(flatten)]
    pub action: Action,
    /// Conditions over the event and earlier values. The step is passed over when they fail.
    #[serde(rename = "if", default, skip_serializing_if = "Conditions::is_empty")]
    pub only_if: Conditions,
    /// A name under which later steps find this step's value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gives: Option<String>,
    /// Go on with the next step when this one fails.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub continue_on_failure: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(tag = "type")]
pub enum Action {
    /// Starts an agent, or sends the prompt to the open task with the same key or branch.
    #[serde(rename = "task.create")]
    #[strum(serialize = "task.create")]
    TaskCreate(TaskCreate),
    /// Sends a follow-up to this rule's open task.
    #[serde(rename = "pane.send")]
    #[strum(serialize = "pane.send")]
    PaneSend(PaneSend),
    /// Notifies your phones.
    #[serde(rename = "push")]
    #[strum(serialize = "push")]
    Push(Push),
    /// Runs a command. A non-zero exit or a timeout fails the step.
    #[serde(rename = "run")]
    #[strum(serialize = "run")]
    Run(Run),
    /// Puts a proposal in the Inbox. Its actions run only once you accept it.
    #[serde(rename = "inbox.propose")]
    #[strum(serialize = "inbox.propose")]
    InboxPropose(Propose),
    /// Waits for your answer and gives it. Dismissing the question cancels the run.
    #[serde(rename = "ask")]
    #[strum(serialize = "ask")]
    Ask(Ask),
    /// Adds a todo card to the board.
    #[serde(rename = "board.add")]
    #[strum(serialize = "board.add")]
    BoardAdd(BoardAdd),
    /// Pushes the run's branch and opens or updates a draft pull request.
    #[serde(rename = "pr.open")]
    #[strum(serialize = "pr.open")]
    PrOpen(PrOpen),
    /// Answers in the event's Slack thread.
    #[serde(rename = "slack.reply")]
    #[strum(serialize = "slack.reply")]
    SlackReply(SlackReply),
    /// Has the Steward make an extra plan.
    #[serde(rename = "steward")]
    #[strum(serialize = "steward")]
    Steward,
    /// Runs a read-only agent that proposes and reports.
    #[serde(rename = "playbook")]
    #[strum(serialize = "playbook")]
    Playbook(Playbook),
    /// Puts a topic before a panel of reviewers.
    #[serde(rename = "review")]
    #[strum(serialize = "review")]
    Review(Review),
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TaskCreate {
    /// What the agent is told.
    #[schemars(length(min = 1))]
    pub prompt: Template,
    /// The task's name. By default the ticket's key and title, or the prompt's first line.
    pub title: Option<Template>,
    /// While a task with this key is open in the project, it gets the prompt as a follow-up.
    pub dedupe_key: Option<Template>,
    /// Never start a task: without an open one to follow up, the step is passed over.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_follow_up: bool,
    /// The branch to work on. An open task that owns it gets the prompt as a follow-up.
    pub branch: Option<Template>,
    /// Hold the next step until the agent is idle. `gives` or a later `run` implies it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wait: bool,
    /// What an agent with no sandbox may do without asking: commands like `npm test *`, or tools like `WebFetch`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(inner(length(min = 1, max = 1000)))]
    pub allow: Vec<String>,
    /// What the agent may connect to, like `api.example.com`, `*.example.org` or `localhost:5432`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::ENTRIES))]
    pub hosts: Vec<HostPattern>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PaneSend {
    /// What the agent is told.
    #[schemars(length(min = 1))]
    pub text: Template,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SlackReply {
    /// What is posted.
    #[schemars(length(min = 1))]
    pub text: Template,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Push {
    /// The notification's first line.
    #[schemars(length(min = 1))]
    pub title: Template,
    /// The text under it.
    pub body: Option<Template>,
    /// What a tap opens. It must come out as http or https.
    pub url: Option<Template>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    /// The name of one of the project's `commands`. Give this or `shell`.
    #[schemars(length(min = 1, max = limits::NAME_CHARS))]
    pub command: Option<String>,
    /// Text for `sh -c`. It is never a template: event text reaches it only through `env`.
    #[schemars(length(min = 1, max = limits::TEXT_CHARS))]
    pub shell: Option<String>,
    /// Environment variables. Their values are templates.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, Template>,
    /// How long it may take. 15 minutes by default.
    pub timeout: Option<Duration>,
    /// Where it runs: the run's `worktree` (the default), or the project's own `checkout`, with no sandbox.
    #[serde(rename = "in")]
    pub place: Option<Place>,
    /// What the command may connect to, like `api.example.com`, `*.example.org` or `localhost:5432`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::ENTRIES))]
    pub hosts: Vec<HostPattern>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Worktree,
    Checkout,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Propose {
    /// The item's title.
    #[schemars(length(min = 1))]
    pub title: Template,
    /// What you read before you decide.
    pub body: Option<Template>,
    /// The steps that run when you accept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::ACTIONS))]
    pub actions: Vec<Step>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Ask {
    /// What you are asked.
    #[schemars(length(min = 1))]
    pub question: Template,
    /// The answers to choose from. Without them any text is an answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::ENTRIES))]
    pub options: Vec<Template>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct BoardAdd {
    /// The card's title.
    #[schemars(length(min = 1))]
    pub title: Template,
    /// The card's text.
    pub note: Option<Template>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PrOpen {
    /// The pull request's title.
    pub title: Option<Template>,
    /// Its description.
    pub body: Option<Template>,
    /// Merge it once its checks are green.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub merge: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    /// What is to be decided.
    #[schemars(length(min = 1))]
    pub topic: Template,
    /// Which reviewer roles take part. `architecture` by default.
    pub mode: Option<ReviewMode>,
    /// The runners that review: their names, `auto` for the rule's own (the default), or `all`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = Review::MOST_REVIEWERS), inner(length(min = 1, max = limits::NAME_CHARS)))]
    pub runners: Vec<String>,
    /// How long each reviewer may take. 10 minutes by default.
    pub timeout: Option<Duration>,
}

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    utoipa::ToSchema,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ReviewMode {
    #[default]
    Architecture,
    TechStack,
    Debugging,
}

impl Review {
    pub const MOST_REVIEWERS: usize = 6;
}

impl Run {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::minutes(15))
    }
}

impl Action {
    /// Its `type`.
    pub fn name(&self) -> &'static str {
        self.into()
    }

    pub fn rung(&self) -> Autonomy {
        match self {
            Self::PrOpen(PrOpen { merge: true, .. }) => Autonomy::Merge,
            Self::PrOpen(_) => Autonomy::Pr,
            Self::TaskCreate(_) | Self::PaneSend(_) | Self::Run(_) => Autonomy::Draft,
            _ => Autonomy::Propose,
        }
    }

    pub(crate) fn uses_agent(&self) -> bool {
        use Action::{PaneSend, Playbook, Review, Steward, TaskCreate};
        matches!(self, TaskCreate(_) | PaneSend(_) | Steward | Playbook(_) | Review(_))
    }

    /// Whether it only leaves something for the person to find later.
    pub(crate) fn is_quiet(&self) -> bool {
        matches!(self, Self::InboxPropose(_) | Self::BoardAdd(_))
    }

    pub fn needs_project(&self) -> bool {
        self.rung() > Autonomy::Propose
    }

    /// The steps that it proposes.
    pub fn proposed(&self) -> &[Step] {
        match self {
            Self::InboxPropose(proposal) => &proposal.actions,
            _ => &[],
        }
    }

    fn texts_mut(&mut self) -> Vec<&mut Template> {
        match self {
            Self::TaskCreate(task) => [&mut task.prompt]
                .into_iter()
                .chain(&mut task.title)
                .chain(&mut task.branch)
                .collect(),
            Self::PaneSend(PaneSend { text }) | Self::SlackReply(SlackReply { text }) => vec![text],
            Self::Push(Push { title, body, url }) => {
                [title].into_iter().chain(body).chain(url).collect()
            }
            Self::Run(run) => run.env.values_mut().collect(),
            Self::InboxPropose(Propose { title: first, body: second, .. })
            | Self::BoardAdd(BoardAdd { title: first, note: second }) => {
                [first].into_iter().chain(second).collect()
            }
            Self::Playbook(book) => book.instructions.iter_mut().chain(&mut book.extra).collect(),
            Self::Ask(Ask { question, options }) => [question].into_iter().chain(options).collect(),
            Self::PrOpen(PrOpen { title, body, .. }) => title.iter_mut().chain(body).collect(),
            Self::Steward => Vec::new(),
            Self::Review(review) => vec![&mut review.topic],
        }
    }
}

impl Step {
    /// The names that later steps can read because of this one.
    pub(crate) fn names_given(&self) -> Vec<String> {
        let mut names: Vec<String> = self.gives.iter().cloned().collect();
        if let (Some(name), Action::Run(_)) = (&self.gives, &self.action) {
            names.push(format!("{name}_exit"));
        }
        let is_in_checkout =
            matches!(self.action, Action::Run(Run { place: Some(Place::Checkout), .. }));
        let made = run_values_after(self.action.name(), is_in_checkout);
        names.extend(made.iter().map(ToString::to_string));
        names
    }

    /// Whether this step holds `later` steps until its agent is idle.
    pub fn waits_for_agent(&self, later: &[Step]) -> bool {
        let needs_its_work =
            |step: &Step| matches!(step.action, Action::Run(_) | Action::PrOpen(_));
        matches!(self.action, Action::TaskCreate(TaskCreate { wait: true, .. }))
            || self.gives.is_some()
            || later.iter().any(needs_its_work)
    }

    /// This step with its own templates filled in, for showing. Proposed steps are left alone.
    pub(crate) fn rendered(&self, variables: Variables<'_>, room: &mut usize) -> Self {
        let mut step = self.clone();
        for text in step.action.texts_mut() {
            *text = Template::literal(text.render_within(variables, room));
        }
        if let Action::TaskCreate(TaskCreate { dedupe_key, .. }) = &mut step.action {
            let key = dedupe_key.as_ref().filter(|key| key.render_key(variables).is_some());
            let key = key.map(|key| key.render_within(variables, room));
            *dedupe_key = key.map(Template::literal);
        }
        step
    }
}
