//! Where a project or a ticket is on GitLab.

use url::Url;

use crate::source::Failure;
use crate::trackers::remote::{Remote, is_name};
use crate::trackers::syntax::{is_number, not_a_key};

pub(super) const API_PATH: &str = "/api/v4";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Issue,
    MergeRequest,
}

impl Kind {
    pub const BOTH: [Self; 2] = [Self::Issue, Self::MergeRequest];

    /// What the API calls the list of them.
    pub fn segment(self) -> &'static str {
        match self {
            Self::Issue => "issues",
            Self::MergeRequest => "merge_requests",
        }
    }
}

/// What a ticket's key says about it.
pub(super) struct Place<'a> {
    pub project: &'a str,
    pub kind: Kind,
    number: &'a str,
}

impl<'a> Place<'a> {
    /// Reads `acme/app#14` or `acme/app!14`.
    pub fn of(key: &'a str) -> Result<Self, Failure> {
        let kind = if key.contains('!') { Kind::MergeRequest } else { Kind::Issue };
        match key.split_once(['#', '!']) {
            Some((project, number)) if is_path(project) && is_number(number) => {
                Ok(Self { project, kind, number })
            }
            _ => Err(not_a_key(key, "`acme/app#14`, or `acme/app!14` for a merge request")),
        }
    }

    /// The API's path to the ticket, or to one of its lists.
    pub fn path(&self, list: Option<&'a str>) -> Vec<&'a str> {
        ["projects", self.project, self.kind.segment(), self.number]
            .into_iter()
            .chain(list)
            .collect()
    }
}

/// Whether it can be the path, or the number, of a group or a project.
pub(super) fn is_path(text: &str) -> bool {
    text.split('/').all(is_name)
}

pub(super) fn repository_on(api_url: &Url, remote: &str) -> Option<String> {
    let Remote { host, path } = Remote::parse(remote)?;
    let on_site = matches!(host.strip_suffix(api_url.host_str()?), Some("" | "www." | "altssh."));
    // A server under `/gitlab` has that in its web remotes, and not in its ssh ones.
    let root = api_url.path().trim_end_matches('/').trim_end_matches(API_PATH).trim_matches('/');
    let below_root = path.strip_prefix(root).and_then(|rest| rest.strip_prefix('/'));
    let project = below_root.filter(|_| remote.trim().starts_with("http")).unwrap_or(&path);
    (on_site && project.contains('/') && is_path(project)).then(|| project.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_gives_its_project_only_on_this_server() {
        let (hosted, own) = ("https://gitlab.com/api/v4", "https://git.example/gitlab/api/v4");
        for (api_url, remote, project) in [
            (hosted, "git@gitlab.com:acme/tools/app.git", Some("acme/tools/app")),
            (hosted, "ssh://git@altssh.gitlab.com:443/acme/app", Some("acme/app")),
            ("https://git.example", "https://git.example/acme/app.git", Some("acme/app")),
            (own, "https://git.example/gitlab/acme/app.git", Some("acme/app")),
            (own, "git@git.example:gitlab/app.git", Some("gitlab/app")),
            (hosted, "https://notgitlab.com/acme/app", None),
            (hosted, "git@github.com:acme/app.git", None),
            (hosted, "https://gitlab.com/acme", None),
            (hosted, "git@gitlab.com:acme/app&state=closed", None),
        ] {
            let found = repository_on(&api_url.parse().unwrap(), remote);
            assert_eq!(found.as_deref(), project, "{remote}");
        }
    }
}
