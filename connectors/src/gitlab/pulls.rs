//! Opening and merging merge requests.

use std::collections::HashSet;

use nightdesk_rules::Invalid;
use reqwest::Method;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;
use url::Url;

use super::GitLab;
use crate::forge::{Ci, Forge, NewPull, Pull, PullChange, PullState};
use crate::source::{Asking, Failure};

/// GitLab knows a draft by its title alone.
const DRAFT_MARKS: [&str; 3] = ["Draft:", "[Draft]", "(Draft)"];

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    web_url: String,
    title: String,
    state: String,
    #[serde(default)]
    draft: bool,
    sha: Option<String>,
    target_branch: String,
    source_project_id: Option<u64>,
    target_project_id: Option<u64>,
}

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    #[serde(rename = "ref")]
    reference: String,
    source: Option<String>,
    status: String,
}

impl From<MergeRequest> for Pull {
    fn from(
        MergeRequest { iid, web_url, title, state, draft, sha, target_branch, .. }: MergeRequest,
    ) -> Self {
        let state = match &*state {
            "merged" => PullState::Merged,
            "closed" => PullState::Closed,
            _ => PullState::Open,
        };
        Self {
            number: iid,
            url: web_url,
            title,
            state,
            is_draft: draft,
            head: sha.unwrap_or_default(),
            base: target_branch,
            node: None,
        }
    }
}

fn marked(title: &str, is_draft: bool) -> String {
    let unmarked = DRAFT_MARKS.iter().find_map(|mark| {
        let (start, rest) = title.split_at_checked(mark.len())?;
        start.eq_ignore_ascii_case(mark).then_some(rest.trim_start())
    });
    let title = unmarked.unwrap_or(title);
    if is_draft { format!("Draft: {title}") } else { title.to_owned() }
}

/// GitLab carries out a line like `/merge` in a description. Escaped, it reads the same.
fn without_quick_actions(body: &str) -> String {
    let lines = body.split_inclusive(['\n', '\r']).map(|line| {
        let word = line.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
        if word.is_some_and(|word| !word.contains('/')) {
            line.replacen('/', "\\/", 1)
        } else {
            line.to_owned()
        }
    });
    lines.collect()
}

impl GitLab {
    fn request_url(&self, project: &str, pull: &Pull, rest: &[&str]) -> Url {
        self.client.url(
            &[&["projects", project, "merge_requests", &pull.number.to_string()], rest].concat(),
        )
    }

    /// The newest hundred.
    async fn newest<T: DeserializeOwned>(
        &self,
        project: &str,
        list: &str,
        filter: (&str, &str),
    ) -> Result<Vec<T>, Failure> {
        let mut url = self.client.url(&["projects", project, list]);
        url.query_pairs_mut().extend_pairs([filter]);
        let listed = self.client.page(url, None).await?.ok_or_else(|| {
            let message = format!("GitLab shows this token no `{list}` of {project}");
            Failure::BadQuery(Invalid::new(message, "give its user a role in that project"))
        })?;
        Ok(listed.items)
    }
}

impl Forge for GitLab {
    fn pulls<'a>(&'a self, project: &'a str, branch: &'a str) -> Asking<'a, Vec<Pull>> {
        Box::pin(async move {
            let all: Vec<MergeRequest> =
                self.newest(project, "merge_requests", ("source_branch", branch)).await?;
            Ok(all
                .into_iter()
                .filter(|one| one.source_project_id == one.target_project_id)
                .map(Pull::from)
                .collect())
        })
    }

    fn open<'a>(&'a self, project: &'a str, pull: &'a NewPull) -> Asking<'a, Pull> {
        Box::pin(async move {
            let request = json!({
                "source_branch": pull.branch, "target_branch": pull.base,
                "title": marked(&pull.title, pull.is_draft), "description": without_quick_actions(&pull.body),
            });
            let url = self.client.url(&["projects", project, "merge_requests"]);
            self.client.change::<MergeRequest>(Method::POST, url, &request).await.map(Pull::from)
        })
    }

    fn update<'a>(
        &'a self,
        project: &'a str,
        pull: &'a Pull,
        change: &'a PullChange,
    ) -> Asking<'a, ()> {
        Box::pin(async move {
            let title = marked(
                change.title.as_ref().unwrap_or(&pull.title),
                pull.is_draft && !change.ready,
            );
            let mut request = json!({"title": title});
            match &change.body {
                Some(body) => request["description"] = without_quick_actions(body).into(),
                None if title == pull.title => return Ok(()),
                None => {}
            }
            let url = self.request_url(project, pull, &[]);
            self.client.change::<IgnoredAny>(Method::PUT, url, &request).await.map(drop)
        })
    }

    fn ci<'a>(&'a self, project: &'a str, commit: &'a str) -> Asking<'a, Ci> {
        Box::pin(async move {
            let (mut ci, mut seen) = (Ci::default(), HashSet::new());
            let pipelines: Vec<Pipeline> =
                self.newest(project, "pipelines", ("sha", commit)).await?;
            for Pipeline { id, reference, source, status } in pipelines {
                let list = match &*status {
                    // A newer one has taken its place.
                    _ if !seen.insert((reference, source)) => continue,
                    "skipped" => continue,
                    "success" => &mut ci.passed,
                    "failed" | "canceled" | "canceling" | "manual" => &mut ci.failed,
                    _ => &mut ci.unfinished,
                };
                list.push(format!("pipeline {id}"));
            }
            Ok(ci)
        })
    }

    fn merge<'a>(&'a self, project: &'a str, pull: &'a Pull) -> Asking<'a, ()> {
        Box::pin(async move {
            let url = self.request_url(project, pull, &["merge"]);
            self.client
                .change::<IgnoredAny>(Method::PUT, url, &json!({"sha": pull.head}))
                .await
                .map(drop)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_gives_no_orders() {
        let body = "/merge\r\n  /label ~x\nSee /this.\n/usr/bin/env\r/approve";
        assert_eq!(
            without_quick_actions(body),
            "\\/merge\r\n  \\/label ~x\nSee /this.\n/usr/bin/env\r\\/approve"
        );
    }

    #[test]
    fn a_title_is_marked_once() {
        assert_eq!(marked("[draft] Mend", true), "Draft: Mend");
        assert_eq!(marked("Draft: Mend", false), "Mend");
        assert_eq!(marked("Dräft", false), "Dräft");
    }
}
