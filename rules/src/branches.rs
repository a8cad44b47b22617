//! Whose branch an event speaks of. A name like `fix` means nothing outside its repository.

use serde_json::Value;

use crate::catalog::Family;
use crate::policy::Policy;
use crate::poll::Tracker;
use crate::rule::Rule;

/// Where an event's data names a branch, the repository that has it, and the one that it is for.
struct Mention {
    branch: &'static str,
    from: &'static str,
    to: &'static str,
}

impl Mention {
    /// The repository that has the branch. It is empty for a fork that is deleted, which a
    /// delivery gives as null.
    fn repository<'a>(&self, data: &'a Value) -> Option<&'a str> {
        let text = |pointer| data.pointer(pointer).and_then(Value::as_str);
        let holder = self.from.rsplit_once('/').and_then(|(holder, _)| data.pointer(holder));
        if holder.is_some_and(Value::is_null) {
            return Some("");
        }
        text(self.from).or(text(self.to))
    }
}

const IN_TICKETS: Mention = Mention { branch: "/pr_branch", from: "/pr_repo", to: "/issue_repo" };

const IN_DELIVERIES: [(Tracker, Mention); 3] = [
    (
        Tracker::Github,
        Mention {
            branch: "/body/pull_request/head/ref",
            from: "/body/pull_request/head/repo/full_name",
            to: "/body/repository/full_name",
        },
    ),
    (
        Tracker::Github,
        Mention {
            branch: "/body/workflow_run/head_branch",
            from: "/body/workflow_run/head_repository/full_name",
            to: "/body/repository/full_name",
        },
    ),
    (
        Tracker::Gitlab,
        Mention {
            branch: "/body/object_attributes/source_branch",
            from: "/body/object_attributes/source/path_with_namespace",
            to: "/body/project/path_with_namespace",
        },
    ),
];

impl Policy {
    /// Whether an event with this `data` has `branch` from a repository other than that of the
    /// rule's project. Of a project whose remote is on no tracker, only a fork is known to be.
    pub fn is_foreign_branch(&self, rule: &Rule, data: &Value, branch: &str) -> bool {
        let text = |pointer| data.pointer(pointer).and_then(Value::as_str);
        let known = self.project(rule).map(|project| &project.repositories);
        let known = known.filter(|repositories| !repositories.is_empty());
        let is_foreign = |tracker: &Tracker, mention: &Mention| {
            let Some(from) = mention.repository(data) else { return false };
            let own = match known {
                Some(repositories) => repositories.get(tracker).map(String::as_str),
                None => text(mention.to),
            };
            text(mention.branch) == Some(branch)
                && !own.is_some_and(|own| own.eq_ignore_ascii_case(from))
        };
        match rule.trigger.family() {
            Family::Ticket => is_foreign(&rule.trigger.tracker, &IN_TICKETS),
            Family::Webhook => IN_DELIVERIES.iter().any(|(tracker, one)| is_foreign(tracker, one)),
            _ => false,
        }
    }
}
