//! The parts of GitHub's answers that are read.

use nightdesk_rules::Time;
use serde::Deserialize;

use super::remote::is_repository;
use crate::ticket::{Branches, Identity, Ticket};
use crate::trackers::syntax::is_number;

pub(crate) const TRUSTED_ASSOCIATIONS: [&str; 3] = ["OWNER", "MEMBER", "COLLABORATOR"];

#[derive(Deserialize)]
pub(super) struct User {
    id: u64,
    login: String,
}

#[derive(Deserialize)]
pub(super) struct Results {
    pub total_count: u64,
    pub incomplete_results: bool,
    pub items: Vec<Item>,
}

#[derive(Deserialize)]
pub(super) struct Item {
    id: u64,
    html_url: String,
    title: String,
    body: Option<String>,
    state: String,
    updated_at: Time,
    #[serde(flatten)]
    author: Author,
    comments: Option<u32>,
    assignees: Option<Vec<User>>,
    labels: Vec<Label>,
    #[serde(rename = "type")]
    kind: Option<Named>,
    pull_request: Option<Merge>,
}

#[derive(Deserialize)]
pub(super) struct Author {
    user: Option<User>,
    author_association: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Label {
    Bare(String),
    Named(Named),
}

#[derive(Deserialize)]
struct Named {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Merge {
    merged_at: Option<Time>,
}

#[derive(Deserialize)]
pub(super) struct PullRequest {
    head: Head,
    base: Base,
}

#[derive(Deserialize)]
pub(super) struct Head {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: String,
    /// Null for a deleted fork.
    #[serde(default = "unnamed")]
    repo: Option<Repository>,
}

#[derive(Deserialize)]
pub(super) struct Base {
    #[serde(rename = "ref")]
    pub branch: String,
    repo: Option<Repository>,
}

impl Head {
    pub fn is_in_a_fork_of(&self, base: &Base) -> bool {
        self.repo.as_ref().is_none_or(|own| base.repo.as_ref().is_some_and(|base| own != base))
    }
}

#[derive(Deserialize, PartialEq)]
struct Repository {
    full_name: Option<String>,
}

fn unnamed() -> Option<Repository> {
    Some(Repository { full_name: None })
}

/// What a ticket's web address says about it.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub owner: &'a str,
    pub name: &'a str,
    pub is_pull: bool,
    pub number: &'a str,
}

impl<'a> Place<'a> {
    /// Reads `…/acme/app/issues/12` or `…/acme/app/pull/12`.
    pub fn of(html_url: &'a str) -> Option<Self> {
        let mut parts = html_url.rsplit('/');
        let (number, kind, name, owner) =
            (parts.next()?, parts.next()?, parts.next()?, parts.next()?);
        matches!(kind, "issues" | "pull").then(|| Self {
            owner,
            name,
            is_pull: kind == "pull",
            number,
        })
    }

    /// Reads `acme/app#12`, which does not tell an issue from a pull request.
    pub fn of_key(key: &'a str) -> Option<Self> {
        let (repository, number) = key.split_once('#')?;
        let (owner, name) = repository.split_once('/')?;
        let place = Self { owner, name, is_pull: false, number };
        (is_repository(repository) && is_number(number)).then_some(place)
    }

    pub fn key(&self) -> String {
        format!("{}/{}#{}", self.owner, self.name, self.number)
    }
}

impl Author {
    /// Who it is, and whether they are trusted.
    pub fn judged(self, me: &Identity) -> (Option<Identity>, bool) {
        let author = self.user.map(Identity::from);
        let association = self.author_association.unwrap_or_default();
        let trusted = author.as_ref().is_some_and(|author| author.id == me.id)
            || TRUSTED_ASSOCIATIONS.contains(&association.as_str());
        (author, trusted)
    }
}

impl Label {
    fn name(self) -> Option<String> {
        match self {
            Self::Bare(name) => Some(name),
            Self::Named(named) => named.name,
        }
    }
}

impl Item {
    pub fn ticket(self, me: &Identity) -> Option<Ticket> {
        let place @ Place { owner, name, is_pull, .. } = Place::of(&self.html_url)?;
        let kind = if is_pull { "pull_request" } else { "issue" };
        let merged = self.pull_request.is_some_and(|pull| pull.merged_at.is_some());
        let (author, author_trusted) = self.author.judged(me);
        Some(Ticket {
            id: format!("{kind}-{}", self.id),
            key: place.key(),
            repo: Some(format!("{owner}/{name}")),
            project: Some(name.to_owned()),
            title: self.title,
            body: self.body.unwrap_or_default(),
            url: self.html_url,
            done: self.state == "closed",
            comment_count: self.comments,
            status: if merged { "merged".into() } else { self.state },
            priority: None,
            kind: self.kind.and_then(|kind| kind.name).unwrap_or_else(|| kind.into()),
            labels: self.labels.into_iter().filter_map(Label::name).collect(),
            assignee_ids: self.assignees.iter().flatten().map(|user| user.id.to_string()).collect(),
            author_trusted,
            author,
            updated: self.updated_at,
        })
    }
}

impl From<User> for Identity {
    fn from(user: User) -> Self {
        Self { id: user.id.to_string(), login: user.login }
    }
}

impl From<PullRequest> for Branches {
    fn from(PullRequest { head, base }: PullRequest) -> Self {
        let repository = head.repo.map_or(Some(String::new()), |repo| repo.full_name);
        Self { repository, branch: head.branch, base: base.branch, sha: head.sha }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pull_request_needs_neither_its_base_commit_nor_its_fork() {
        let pull =
            json!({"head": {"ref": "fix", "sha": "1", "repo": null}, "base": {"ref": "main"}});
        let read = Branches::from(serde_json::from_value::<PullRequest>(pull).unwrap());
        assert_eq!([read.repository.unwrap(), read.branch, read.base], ["", "fix", "main"]);
    }

    #[test]
    fn a_fork_is_told_by_its_repository() {
        let ours = json!({"full_name": "acme/app"});
        let base = serde_json::from_value(json!({"ref": "main", "repo": ours})).unwrap();
        let is_fork = |repo| {
            let head = json!({"ref": "fix", "sha": "1", "repo": repo});
            serde_json::from_value::<Head>(head).unwrap().is_in_a_fork_of(&base)
        };
        let heads = [ours.clone(), json!({"full_name": "other/app"}), json!(null)];
        assert_eq!(heads.map(is_fork), [false, true, true]);
    }

    #[test]
    fn loose_fields_may_be_null_and_my_own_ticket_is_trusted_anywhere() {
        let item = json!({
            "id": 5, "html_url": "https://github.com/acme/app/issues/12", "title": "Hello",
            "state": "open", "updated_at": "2027-01-04T09:00:00Z", "labels": [{}, "bug"],
            "user": {"id": 7, "login": "octocat"}, "author_association": "NONE",
            "body": null, "assignees": null, "type": null,
        });
        let seen_by = |id: &str| {
            let me = Identity { id: id.into(), login: "octocat".into() };
            serde_json::from_value::<Item>(item.clone()).unwrap().ticket(&me).unwrap()
        };
        let ticket = seen_by("7");
        assert_eq!(ticket.labels, ["bug"]);
        assert_eq!([ticket.key, ticket.body, ticket.kind], ["acme/app#12", "", "issue"]);
        assert!(ticket.author_trusted && !seen_by("8").author_trusted);
    }
}
