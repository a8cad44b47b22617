//! The whole rule language as a model reads it, so that it needs no other manual.

use nightdesk_rules::{
    EVENT_TYPES, EventType, KeyReference, ProjectName, action_reference, rule_keys,
};
use serde_json::{Value, json};

use crate::callers::Caller;
use crate::config::TRACKERS;
use crate::engine::Engine;

impl Engine {
    pub fn rule_guide(&self, caller: &Caller, own: Option<ProjectName>) -> Value {
        let keys = |keys: Vec<KeyReference>| {
            keys.into_iter().map(|key| (key.name, key.about)).collect::<Value>()
        };
        let rule_keys = rule_keys();
        let actions = action_reference()
            .into_iter()
            .map(|one| json!({"type": one.blank.name(), "does": one.does, "keys": keys(one.keys)}));
        let mut projects = self.projects().items;
        projects.retain(|project| caller.check_project(Some(&project.name)).is_ok());
        let projects = projects.iter().map(|one| json!({"name": one.name, "path": one.path, "commands": Vec::from_iter(one.commands.keys())}));
        json!({
            "example": example(),
            "triggers": EVENT_TYPES.iter().map(trigger).collect::<Value>(),
            "trackers": TRACKERS,
            "queries": {
                "default": "Without a query: assigned to the person and not done, in the project's repository.",
                "github": "Search qualifiers, like `repo:acme/app is:issue is:open label:bug`. With `checks:failure`, \
                    issue.updated fires for each failed check of the pull requests found.",
                "gitlab": "The filters of a list as in a URL, after `issues?` or `merge_requests?`, like \
                    `issues?project=acme/app&state=opened&labels=bug&assignee_username=me`.",
                "jira": "JQL, like `project = APP AND assignee = currentUser() AND statusCategory != Done`.",
                "linear": "Filters on team, assignee, creator, is, state, priority, label, project, cycle and title, \
                    like `team:ENG is:open priority:urgent,high`, or an IssueFilter as JSON.",
            },
            "actions": actions.collect::<Value>(),
            "every_step_takes": {
                "if": "Conditions over the event and earlier values; the step is passed over when they fail.",
                "gives": "A name for the step's value: an agent's last message, an answer, or a command's output, \
                          with its exit code as <name>_exit.",
                "continue_on_failure": "true goes on with the next step.",
            },
            "signals": "For a playbook, each {type, …}: tickets (with tracker and query, both optional), \
                review_requests, my_pull_requests, branches, or output (with the `name` that an earlier step gives).",
            "rule_keys": keys(rule_keys),
            "conditions": "Every key of `when` must hold. A key is a field, a JSONPath from the data like \
                $.jobs[*].name, or any, all or none over a list of such objects. A bare value means equal, a list \
                means one of, and an object holds operators: eq, in, not, not_in, contains, prefix, suffix, \
                matches (a regex), gt, gte, lt, lte, exists. Text ignores case except in matches; \"1\" is not 1. \
                On a list, some element must fit. On `user` and *_id fields, \"me\" is the person.",
            "templates": "${field}, ${$.json.path}, ${rule}, ${project}, and in later steps ${branch}, ${worktree}, \
                ${pr} and each name from `gives`. `shell` is never a template: set `env` to {\"TITLE\": \"${issue_title}\"} \
                and write \"$TITLE\".",
            "schedules": "Five crontab fields, @daily, `daily 09:00`, `weekdays 18:30`, `mon,thu 08:00`, \
                `every 30 minutes` or `once 2027-03-01 09:00`. A duration is like 90s, 10m, 2h or 7d.",
            "projects": projects.collect::<Value>(),
            "your_project": own,
        })
    }
}

fn trigger(event_type: &EventType) -> Value {
    let fields = event_type.fields().map(|field| {
        (field.name, format!("{}. {}, like {}", field.kind, field.meaning, field.sample()))
    });
    let fields: Value = match event_type.name {
        "custom.<name>" => "any JSON object; see recent_events".into(),
        _ => fields.collect(),
    };
    let (happens, keys) =
        (format!("when {}", event_type.happens), event_type.family.trigger_keys());
    json!({"type": event_type.name, "fires": happens, "trigger_keys": keys, "fields": fields})
}

fn example() -> Value {
    json!({
        "id": "urgent-bugs",
        "name": "An urgent bug starts a task",
        "trigger": {"type": "issue.created", "tracker": "github"},
        "when": {"issue_labels": "bug", "issue_title": {"contains": "urgent"}},
        "actions": [
            {"type": "task.create", "prompt": "Fix ${issue_key}: ${issue_title}\n\n${issue_body}", "dedupe_key": "${issue_key}"},
            {"type": "push", "title": "Working on ${issue_key}", "url": "${issue_url}"},
        ],
        "throttle": {"max": 5, "per": "1h"},
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_example_is_a_sound_rule() {
        let mut example = super::example();
        example["project"] = "app".into();
        nightdesk_rules::check_rule(example).unwrap();
    }
}
