//! Every event type and its fields. Checking, the docs and the API all read this one list.

use serde_json::Value;

use crate::operator::{Literal, Operator};
use crate::problem::{Invalid, shorten, suggest};

/// Types that come from the same kind of source and take the same trigger keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Ticket,
    Slack,
    Cron,
    Desk,
    Webhook,
    Custom,
    Manual,
}

#[derive(Debug)]
pub struct EventType {
    pub name: &'static str,
    pub family: Family,
    /// Completes "When …".
    pub happens: &'static str,
    field_groups: &'static [&'static [Field]],
}

#[derive(Debug)]
pub struct Field {
    pub name: &'static str,
    pub kind: FieldKind,
    pub meaning: &'static str,
    /// As JSON, except that text has no quotes.
    sample: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum FieldKind {
    Text,
    TextList,
    Number,
    Boolean,
    Json,
}

use FieldKind::{Boolean, Json, Number, Text, TextList};

const fn field(
    name: &'static str,
    kind: FieldKind,
    meaning: &'static str,
    sample: &'static str,
) -> Field {
    Field { name, kind, meaning, sample }
}

#[rustfmt::skip]
const TICKET: &[Field] = &[
    field("issue_key", Text, "How people refer to the ticket", "acme/app#12"),
    field("issue_title", Text, "Its title", "Login fails after a password reset"),
    field("issue_body", Text, "Its description", "The form reloads and shows no error."),
    field("issue_url", Text, "Its page", "https://github.com/acme/app/issues/12"),
    field("issue_repo", Text, "Its repository, with the owner", "acme/app"),
    field("issue_project", Text, "Its project on the tracker", "app"),
    field("issue_status", Text, "Its status, as the tracker names it", "open"),
    field("issue_priority", Text, "Its priority, on Jira and Linear", "High"),
    field("issue_type", Text, "Its type", "issue"),
    field("issue_labels", TextList, "Its labels", r#"["bug"]"#),
    field("issue_assignee_id", TextList, "The ids of its assignees", r#"["7"]"#),
    field("issue_author_id", Text, "The id of its author", "7"),
    field("issue_author", Text, "The name of its author", "octocat"),
    field("issue_changed", TextList, "The fields that changed", r#"["issue_labels"]"#),
    field("issue_labels_added", TextList, "On a change, the labels that it did not have before", r#"["bug"]"#),
    field("author_trusted", Boolean, "Whether you or a member wrote it", "true"),
    field("pr_branch", Text, "On a pull request, its branch", "fix-login"),
    field("pr_repo", Text, "On a pull request, the repository that has its branch; empty if that is a fork out of sight", "acme/app"),
    field("pr_base", Text, "On a pull request, the branch that it merges into", "main"),
    field("pr_sha", Text, "On a pull request, its newest commit", "4f2a9c1"),
    field("issue_check", Text, "With `checks:failure`, the check that failed", "test"),
    field("issue_check_conclusion", Text, "With `checks:failure`, how it ended", "failure"),
    field("issue_check_url", Text, "With `checks:failure`, its page", "https://github.com/acme/app/runs/9"),
];

#[rustfmt::skip]
const COMMENT: &[Field] = &[
    field("comment_body", Text, "The comment, or a review with its line comments", "Please add a test."),
    field("comment_author_id", Text, "The id of the commenter", "7"),
    field("comment_author", Text, "The name of the commenter", "octocat"),
    field("comment_url", Text, "The comment's page", "https://github.com/acme/app/pull/12#issuecomment-1"),
    field("review_state", Text, "On a review, its verdict", "changes_requested"),
];

#[rustfmt::skip]
const SLACK: &[Field] = &[
    field("channel", Text, "The channel's id", "C01"),
    field("channel_name", Text, "The channel's name", "devops"),
    field("channel_type", Text, "`channel`, `group`, `im` or `mpim`", "channel"),
    field("user", Text, "The id of who wrote or reacted", "U02"),
    field("user_name", Text, "Their name", "on-call"),
    field("bot_id", Text, "If that is a bot, its id; `bots` in the trigger admits it", "B03"),
    field("text", Text, "The message, with mentions and links made readable", "The disk is full"),
    field("ts", Text, "The message's timestamp", "1790000000.000100"),
    field("thread_ts", Text, "On a reply, the timestamp of the thread's first message", "1790000000.000100"),
    field("thread", Text, "The thread's timestamp; a top-level message's own", "1790000000.000100"),
    field("thread_reply", Boolean, "Whether it is a reply", "false"),
    field("permalink", Text, "The message's link", "https://acme.slack.com/archives/C01/p1790000000000100"),
    field("reaction", Text, "On a reaction, the emoji's name", "eyes"),
    field("author_trusted", Boolean, "Whether a full member wrote it; on a reaction, both people", "true"),
];

#[rustfmt::skip]
const CRON: &[Field] = &[
    field("scheduled_for", Text, "When it was due", "2027-01-04T09:00:00Z"),
    field("caught_up", Boolean, "Whether it runs late, for a time that was missed", "false"),
    field("shifted", Boolean, "Whether the clock skipped its time, so that it moved", "false"),
];

#[rustfmt::skip]
const DESK: &[Field] = &[
    field("running_tasks", Number, "How many agents are working", "2"),
    field("waiting_minutes", Number, "How long none of them has needed you", "5"),
    field("sitting_minutes", Number, "How long you have been at the desk", "60"),
];

#[rustfmt::skip]
const WEBHOOK: &[Field] = &[
    field("hook", Text, "The hook's name", "deploys"),
    field("event", Text, "What the sender calls this delivery", "deployment_status"),
    field("body", Json, "What was sent; reach into it with `$.body.…`", r#"{"state":"failure"}"#),
    field("author_trusted", Boolean, "On a GitHub delivery with somebody's text, whether a member wrote it", "true"),
];

const fn event_type(
    name: &'static str,
    family: Family,
    happens: &'static str,
    field_groups: &'static [&'static [Field]],
) -> EventType {
    EventType { name, family, happens, field_groups }
}

#[rustfmt::skip]
pub static EVENT_TYPES: [EventType; 13] = [
    event_type("issue.created", Family::Ticket, "a ticket newly matches", &[TICKET]),
    event_type("issue.updated", Family::Ticket, "a ticket changes that matches", &[TICKET]),
    event_type("issue.commented", Family::Ticket, "a ticket gets a comment and matches", &[TICKET, COMMENT]),
    event_type("slack.message", Family::Slack, "somebody posts in a Slack channel that the bot is in", &[SLACK]),
    event_type("slack.mention", Family::Slack, "somebody mentions the Slack bot", &[SLACK]),
    event_type("slack.reaction", Family::Slack, "somebody adds an emoji to a Slack message", &[SLACK]),
    event_type("slack.dm", Family::Slack, "somebody writes to the Slack bot directly", &[SLACK]),
    event_type("cron.tick", Family::Cron, "the schedule is due", &[CRON]),
    event_type("desk.waiting", Family::Desk, "your agents have worked without needing you", &[DESK]),
    event_type("desk.sitting", Family::Desk, "you have sat at the desk without a break", &[DESK]),
    event_type("webhook", Family::Webhook, "a delivery arrives at the hook", &[WEBHOOK]),
    event_type("custom.<name>", Family::Custom, "a program of yours sends the event", &[]),
    event_type("manual", Family::Manual, "you run the rule", &[]),
];

impl EventType {
    pub fn named(name: &str) -> Result<&'static Self, Invalid> {
        let custom = name.strip_prefix("custom.").map(crate::name::check).transpose()?.is_some();
        let found = EVENT_TYPES.iter().find(|known| match known.family {
            Family::Custom => custom,
            _ => known.name == name,
        });
        found.ok_or_else(|| {
            let fix = suggest(name, EVENT_TYPES.iter().map(|known| known.name));
            Invalid::new(format!("`{}` is not an event type", shorten(name, 60)), fix)
        })
    }

    pub fn fields(&self) -> impl Iterator<Item = &'static Field> + Clone {
        self.field_groups.iter().copied().flatten()
    }

    pub fn field(&self, name: &str) -> Option<&'static Field> {
        self.fields().find(|field| field.name == name)
    }

    /// Made-up data with every field filled in, but for the one that most rules would turn away.
    pub fn sample(&self) -> Value {
        let fields = self.fields().filter(|field| field.name != crate::bots::FIELD);
        Value::Object(fields.map(|field| (field.name.into(), field.sample())).collect())
    }
}

impl Family {
    /// The keys that its triggers take beside `type`.
    pub fn trigger_keys(self) -> &'static [&'static str] {
        match self {
            Self::Ticket => &["tracker", "query"],
            Self::Slack => &["bots"],
            Self::Cron => &["schedule", "timezone", "catch_up"],
            Self::Desk => &["minutes"],
            Self::Webhook => &["hook"],
            Self::Custom | Self::Manual => &[],
        }
    }

    pub(crate) fn required_trigger_key(self) -> Option<&'static str> {
        match self {
            Self::Cron | Self::Desk | Self::Webhook => self.trigger_keys().first().copied(),
            _ => None,
        }
    }
}

impl Field {
    pub fn sample(&self) -> Value {
        match self.kind {
            Text => self.sample.into(),
            _ => serde_json::from_str(self.sample).unwrap_or_default(),
        }
    }

    /// Rewrites the shorthands that people use for this field's values.
    pub(crate) fn interpret(&self, operator: &mut Operator) {
        let bare = |text: &mut String| match self.name {
            "channel_name" => *text = text.trim_start_matches('#').to_owned(),
            "reaction" => *text = text.trim_matches(':').to_owned(),
            _ => {}
        };
        if let Operator::Prefix(text) | Operator::Suffix(text) = operator {
            bare(text);
        }
        let names_a_person = self.name == "user" || self.name.ends_with("_id");
        for literal in operator.literals_mut() {
            match literal {
                Literal::Text(text) if names_a_person && text == "me" => *literal = Literal::Me,
                Literal::Text(text) => bare(text),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sample_is_of_its_kind() {
        for field in EVENT_TYPES.iter().flat_map(EventType::fields) {
            let sample = field.sample();
            let fits = match field.kind {
                Text => sample.is_string(),
                TextList => sample[0].is_string(),
                Number => sample.is_number(),
                Boolean => sample.is_boolean(),
                Json => sample.is_object(),
            };
            assert!(fits, "{}", field.name);
        }
    }
}
