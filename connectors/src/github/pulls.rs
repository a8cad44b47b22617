//! Opening and merging pull requests.

use nightdesk_rules::Invalid;
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
use url::Url;

use super::failure::Asked;
use super::wire::{Base, Head, Place};
use super::{GitHub, checks};
use crate::forge::{Ci, Forge, NewPull, Pull, PullChange, PullState};
use crate::source::{Asking, Failure};

/// In the order in which they are preferred, each with the setting that allows it.
const MERGE_METHODS: [(&str, &str); 3] = [
    ("squash", "allow_squash_merge"),
    ("merge", "allow_merge_commit"),
    ("rebase", "allow_rebase_merge"),
];
const MARK_READY: &str = "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }";

#[derive(Deserialize)]
struct PullRequest {
    number: u64,
    node_id: Option<String>,
    html_url: String,
    title: String,
    state: String,
    #[serde(default)]
    draft: bool,
    merged_at: Option<IgnoredAny>,
    head: Head,
    base: Base,
}

impl From<PullRequest> for Pull {
    fn from(pull: PullRequest) -> Self {
        let state = match (pull.merged_at, &*pull.state) {
            (Some(_), _) => PullState::Merged,
            (None, "open") => PullState::Open,
            (None, _) => PullState::Closed,
        };
        let PullRequest {
            number,
            node_id: node,
            html_url: url,
            title,
            draft: is_draft,
            head,
            base,
            ..
        } = pull;
        Self { number, url, title, state, is_draft, head: head.sha, base: base.branch, node }
    }
}

fn place(repository: &str) -> Place<'_> {
    let (owner, name) = repository.split_once('/').unwrap_or_default();
    Place { owner, name, is_pull: true, number: "" }
}

impl GitHub {
    fn pull_url(&self, repository: &str, pull: &Pull, rest: &[&str]) -> Url {
        self.client.url(place(repository), &[&["pulls", &pull.number.to_string()], rest].concat())
    }

    /// The REST API has no way to do this.
    async fn mark_ready(&self, pull: &Pull) -> Result<(), Failure> {
        let mut url = self.client.api.server.url(&["graphql"]);
        url.set_path(&url.path().replace("/api/v3/graphql", "/api/graphql"));
        let request = json!({"query": MARK_READY, "variables": {"id": pull.node}});
        let answer: Value = self.client.change(Method::POST, url, &request).await?;
        answer["errors"][0]["message"].as_str().map_or(Ok(()), |said| {
            let message = format!(
                "GitHub keeps {} a draft ({})",
                pull.url,
                self.client.api.server.quote(said)
            );
            Err(Failure::BadQuery(Invalid::new(message, "mark it as ready yourself")))
        })
    }
}

impl Forge for GitHub {
    fn pulls<'a>(&'a self, repository: &'a str, branch: &'a str) -> Asking<'a, Vec<Pull>> {
        Box::pin(async move {
            let mut url = self.client.url(place(repository), &["pulls"]);
            let head = format!("{}:{branch}", place(repository).owner);
            url.query_pairs_mut().extend_pairs([("head", &*head), ("state", "all")]);
            let pulls: Vec<PullRequest> =
                self.client.read(&self.client.get(url).await?, Asked::Resource)?;
            // GitHub drops a filter that it cannot make sense of.
            Ok(pulls
                .into_iter()
                .filter(|pull| pull.head.branch == branch && !pull.head.is_in_a_fork_of(&pull.base))
                .map(Pull::from)
                .collect())
        })
    }

    fn open<'a>(&'a self, repository: &'a str, pull: &'a NewPull) -> Asking<'a, Pull> {
        Box::pin(async move {
            let NewPull { branch, base, title, body, is_draft } = pull;
            let request = json!({"head": branch, "base": base, "title": title, "body": body, "draft": is_draft});
            let url = self.client.url(place(repository), &["pulls"]);
            self.client.change::<PullRequest>(Method::POST, url, &request).await.map(Pull::from)
        })
    }

    fn update<'a>(
        &'a self,
        repository: &'a str,
        pull: &'a Pull,
        change: &'a PullChange,
    ) -> Asking<'a, ()> {
        Box::pin(async move {
            let texts = [("title", &change.title), ("body", &change.body)].into_iter();
            let texts: Map<_, _> =
                texts.filter_map(|(key, text)| Some((key.into(), text.clone()?.into()))).collect();
            if !texts.is_empty() {
                let url = self.pull_url(repository, pull, &[]);
                self.client.change::<IgnoredAny>(Method::PATCH, url, &texts.into()).await?;
            }
            if change.ready && pull.is_draft { self.mark_ready(pull).await } else { Ok(()) }
        })
    }

    fn ci<'a>(&'a self, repository: &'a str, commit: &'a str) -> Asking<'a, Ci> {
        Box::pin(checks::ci(&self.client, place(repository), commit))
    }

    fn merge<'a>(&'a self, repository: &'a str, pull: &'a Pull) -> Asking<'a, ()> {
        Box::pin(async move {
            let settings: Value = self
                .client
                .find(self.client.url(place(repository), &[]))
                .await?
                .unwrap_or_default();
            let method = MERGE_METHODS.iter().find(|(_, setting)| settings[setting] != false);
            let request =
                json!({"sha": pull.head, "merge_method": method.map(|(method, _)| method)});
            let url = self.pull_url(repository, pull, &["merge"]);
            self.client.change::<IgnoredAny>(Method::PUT, url, &request).await.map(drop)
        })
    }
}
