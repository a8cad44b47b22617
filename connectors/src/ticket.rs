//! A ticket, in the same shape for every tracker.

use nightdesk_rules::{Data, Time};
use serde_json::{Value, json};

/// An account on a tracker.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identity {
    /// What `"me"` is compared with. It survives a change of name.
    pub id: String,
    pub login: String,
}

/// An issue or a pull request.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ticket {
    /// Unique on its tracker, and the same after a rename.
    pub id: String,
    /// What people call it, like `acme/app#12`.
    pub key: String,
    pub title: String,
    pub body: String,
    pub url: String,
    pub repo: Option<String>,
    pub project: Option<String>,
    pub status: String,
    /// Closed, merged, resolved or cancelled, whatever its status is called.
    pub done: bool,
    pub priority: Option<String>,
    pub kind: String,
    pub labels: Vec<String>,
    pub assignee_ids: Vec<String>,
    /// `None` if the account was deleted.
    pub author: Option<Identity>,
    pub author_trusted: bool,
    pub updated: Time,
    /// Where the listing gives it, since a comment does not always move `updated`.
    pub comment_count: Option<u32>,
}

/// Where a pull request comes from and goes to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Branches {
    /// The one that has `branch`. By default the ticket's own; empty for a fork that is deleted or hidden.
    pub repository: Option<String>,
    pub branch: String,
    pub base: String,
    pub sha: String,
}

/// What a person wrote on a ticket. A review with its line comments is one.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Comment {
    /// Unique on its ticket, and the same after an edit.
    pub id: String,
    pub body: String,
    pub url: String,
    pub author: Option<Identity>,
    pub author_trusted: bool,
    /// When others could first read it.
    pub created: Time,
    /// On a review: `approved`, `changes_requested`, `commented` or `dismissed`.
    pub review_state: Option<String>,
}

/// How the checks of a pull request's newest commit stand.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checks {
    pub branches: Branches,
    /// Where they were read. One failure has another id when it is read elsewhere.
    pub read_from: String,
    /// Oldest first.
    pub failed: Vec<FailedCheck>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FailedCheck {
    /// A run that is repeated and fails again has another.
    pub id: String,
    pub name: String,
    pub conclusion: String,
    pub url: Option<String>,
    pub finished: Time,
}

/// Something that a ticket points to, or that points to it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Link {
    /// Like `blocks` or `parent`.
    pub relation: String,
    /// A ticket's key, or a web address.
    pub target: String,
    pub title: Option<String>,
}

impl Ticket {
    /// The `data` of an `issue.*` event. `changed` holds names of its fields.
    pub fn data(&self, changed: &[&str], branches: Option<&Branches>) -> Data {
        Data::from(&self.fields_with(changed, branches))
    }

    /// The `data` of `issue.updated`.
    pub(crate) fn update_data(
        &self,
        changed: &[&str],
        labels_added: &[String],
        branches: Option<&Branches>,
    ) -> Data {
        let mut data = self.fields_with(changed, branches);
        data["issue_labels_added"] = json!(labels_added);
        Data::from(&data)
    }

    /// The `data` of `issue.commented`.
    pub(crate) fn comment_data(&self, comment: &Comment, branches: Option<&Branches>) -> Data {
        let (mut data, author) = (self.fields_with(&[], branches), comment.author.as_ref());
        data["comment_body"] = json!(comment.body);
        data["comment_author_id"] = json!(author.map(|author| &author.id));
        data["comment_author"] = json!(author.map(|author| &author.login));
        data["comment_url"] = json!(comment.url);
        data["review_state"] = json!(comment.review_state);
        data["author_trusted"] = json!(comment.author_trusted);
        Data::from(&data)
    }

    /// The `data` of an event from a query that watches checks.
    pub(crate) fn check_data(&self, check: &FailedCheck, branches: &Branches) -> Data {
        let mut data = self.fields_with(&["issue_check"], Some(branches));
        data["issue_check"] = json!(check.name);
        data["issue_check_conclusion"] = json!(check.conclusion);
        data["issue_check_url"] = json!(check.url);
        Data::from(&data)
    }

    fn fields_with(&self, changed: &[&str], branches: Option<&Branches>) -> Value {
        let mut data = self.fields();
        data["issue_changed"] = json!(changed);
        if let Some(Branches { repository, branch, base, sha }) = branches {
            data["pr_repo"] = json!(repository.as_ref().or(self.repo.as_ref()));
            data["pr_branch"] = json!(branch);
            data["pr_base"] = json!(base);
            data["pr_sha"] = json!(sha);
        }
        data
    }

    pub(crate) fn fields(&self) -> Value {
        json!({
            "issue_key": self.key,
            "issue_title": self.title,
            "issue_body": self.body,
            "issue_url": self.url,
            "issue_repo": self.repo,
            "issue_project": self.project,
            "issue_status": self.status,
            "issue_priority": self.priority,
            "issue_type": self.kind,
            "issue_labels": self.labels,
            "issue_assignee_id": self.assignee_ids,
            "issue_author_id": self.author.as_ref().map(|author| &author.id),
            "issue_author": self.author.as_ref().map(|author| &author.login),
            "author_trusted": self.author_trusted,
        })
    }
}
