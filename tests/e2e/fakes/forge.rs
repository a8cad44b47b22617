//! A fake of GitHub's and GitLab's pull request APIs for `acme/app`, with a real git remote that
//! accepts the same token. Other requests are forwarded to a fake tracker.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Json;
use axum::extract::Query;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::git_http;
use super::github::TOKEN;
use super::loopback::Loopback;

pub struct FakeForge {
    server: Loopback,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    pub pulls: Vec<Pull>,
    /// By commit: each check's name, and `success`, `failure` or `pending`.
    pub checks: BTreeMap<String, Vec<(&'static str, &'static str)>>,
    /// Every request to the API gets 503.
    pub is_down: bool,
    /// The next pull request is opened, and the request never answered.
    pub drops_next_response: bool,
    /// How often the checks were read.
    pub looks: usize,
    repository: PathBuf,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Pull {
    pub branch: String,
    pub base: String,
    pub title: String,
    pub body: String,
    pub is_draft: bool,
    /// `open`, `closed` or `merged`.
    pub state: &'static str,
}

type Reply = (u16, Value);

impl FakeForge {
    /// The bare repository is `acme/app.git` in `root`.
    pub fn start(root: &Path, tracker: Option<String>) -> Self {
        let state = Arc::new(Mutex::new(State {
            repository: root.join("acme/app.git"),
            ..State::default()
        }));
        let shared = state.clone();
        let api = move |method: Method,
                        uri: Uri,
                        Query(query),
                        headers: HeaderMap,
                        body: String| async move {
            if headers.get("authorization").is_none_or(|sent| *sent != format!("Bearer {TOKEN}")) {
                return (StatusCode::UNAUTHORIZED, Json(json!({"message": "Bad credentials"})))
                    .into_response();
            }
            let (reply, is_lost) = {
                let mut state = shared.lock().unwrap();
                let reply = state.answer(
                    method.as_str(),
                    uri.path(),
                    &query,
                    &serde_json::from_str(&body).unwrap_or_default(),
                );
                let is_lost = reply.as_ref().is_some_and(|(status, _)| *status == 201)
                    && std::mem::take(&mut state.drops_next_response);
                (reply, is_lost)
            };
            match reply {
                _ if is_lost => std::future::pending().await,
                Some((status, body)) => {
                    (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
                }
                None => {
                    relay(format!("{}{uri}", tracker.unwrap_or_else(|| panic!("{method} {uri}"))))
                        .await
                }
            }
        };
        Self { server: Loopback::serve(git_http::router(root, TOKEN).fallback(api)), state }
    }

    pub fn url(&self) -> &str {
        &self.server.url
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

async fn relay(url: String) -> Response {
    let client = reqwest::Client::builder().user_agent("relay").no_proxy().build().unwrap();
    let answer = client.get(url).bearer_auth(TOKEN).send().await.unwrap();
    (answer.status(), answer.bytes().await.unwrap()).into_response()
}

impl State {
    /// Empty if the remote has no such branch.
    pub fn tip(&self, branch: &str) -> String {
        let mut git = std::process::Command::new("git");
        let command =
            git.args(["for-each-ref", "--format=%(objectname)", &format!("refs/heads/{branch}")]);
        String::from_utf8(command.current_dir(&self.repository).output().unwrap().stdout)
            .unwrap()
            .trim()
            .into()
    }

    fn answer(
        &mut self,
        method: &str,
        path: &str,
        query: &BTreeMap<String, String>,
        body: &Value,
    ) -> Option<Reply> {
        if self.is_down {
            return Some((503, json!({"message": "Down"})));
        }
        match (
            path.strip_prefix("/api/v4/projects/acme%2Fapp"),
            path.strip_prefix("/repos/acme/app"),
        ) {
            (Some(rest), _) => {
                self.as_gitlab(method, &Vec::from_iter(rest.split('/').skip(1)), query, body)
            }
            (_, Some(rest)) => {
                self.as_github(method, &Vec::from_iter(rest.split('/').skip(1)), query, body)
            }
            _ if path == "/graphql" => {
                self.numbered(body["variables"]["id"].as_str()?).is_draft = false;
                Some((200, json!({"data": {}})))
            }
            _ => None,
        }
    }

    fn as_github(
        &mut self,
        method: &str,
        path: &[&str],
        query: &BTreeMap<String, String>,
        body: &Value,
    ) -> Option<Reply> {
        let wire = |state: &Self, at: usize| {
            let (Pull { branch, base, title, is_draft, state: how, .. }, number) =
                (&state.pulls[at], at + 1);
            json!({
                "number": number, "node_id": number.to_string(), "html_url": format!("https://github.example/acme/app/pull/{number}"),
                "title": title, "draft": is_draft, "state": if *how == "open" { "open" } else { "closed" },
                "merged_at": (*how == "merged").then_some("2027-01-04T10:00:00Z"), "base": {"ref": base}, "head": {"ref": branch, "sha": state.tip(branch)},
            })
        };
        Some(match (method, path) {
            ("GET", []) => (200, json!({"allow_squash_merge": false})),
            ("GET", ["pulls"]) => (
                200,
                self.of_branch(query["head"].strip_prefix("acme:")?)
                    .map(|at| wire(self, at))
                    .collect(),
            ),
            ("POST", ["pulls"]) => match self.open(
                ["head", "base", "title", "body"].map(|key| &body[key]),
                body["draft"] == true,
            ) {
                Some(at) => (201, wire(self, at)),
                None => (422, json!({"message": "Validation Failed"})),
            },
            ("PATCH", ["pulls", number]) => self.edit(number, &body["title"], &body["body"]),
            ("PUT", ["pulls", _, "merge"]) if body["merge_method"] != "merge" => {
                (405, json!({"message": "Not allowed"}))
            }
            ("PUT", ["pulls", number, "merge"]) => self.merge(number, &body["sha"]),
            ("GET", ["commits", _, "status"]) => (200, json!({"state": "pending", "statuses": []})),
            ("GET", ["commits", commit, "check-runs"]) => {
                let runs = self.checks_of(commit).map(|(id, (name, how))| json!({"id": id, "name": name, "conclusion": (how != "pending").then_some(how)}));
                (200, json!({"check_runs": runs.collect::<Value>()}))
            }
            _ => return None,
        })
    }

    fn as_gitlab(
        &mut self,
        method: &str,
        path: &[&str],
        query: &BTreeMap<String, String>,
        body: &Value,
    ) -> Option<Reply> {
        let wire = |state: &Self, at: usize| {
            let (Pull { branch, base, title, is_draft, state: how, .. }, iid) =
                (&state.pulls[at], at + 1);
            json!({
                "iid": iid, "web_url": format!("https://gitlab.example/acme/app/-/merge_requests/{iid}"), "draft": is_draft,
                "title": format!("{}{title}", if *is_draft { "Draft: " } else { "" }), "sha": state.tip(branch),
                "state": how.replace("open", "opened"), "target_branch": base, "source_project_id": 1, "target_project_id": 1,
            })
        };
        let title = body["title"].as_str().unwrap_or_default();
        let (is_draft, title) =
            (title.starts_with("Draft: "), json!(title.trim_start_matches("Draft: ")));
        Some(match (method, path) {
            ("GET", ["merge_requests"]) => {
                (200, self.of_branch(&query["source_branch"]).map(|at| wire(self, at)).collect())
            }
            ("POST", ["merge_requests"]) => match self.open(
                [&body["source_branch"], &body["target_branch"], &title, &body["description"]],
                is_draft,
            ) {
                Some(at) => (201, wire(self, at)),
                None => (409, json!({"message": ["Another open merge request already exists"]})),
            },
            ("PUT", ["merge_requests", number]) => {
                self.numbered(number).is_draft = is_draft;
                self.edit(number, &title, &body["description"])
            }
            ("PUT", ["merge_requests", number, "merge"]) => self.merge(number, &body["sha"]),
            ("GET", ["pipelines"]) => {
                let pipelines = self.checks_of(&query["sha"]).map(|(id, (name, how))| json!({"id": id, "ref": name, "status": how.replace("failure", "failed")}));
                (200, pipelines.collect())
            }
            _ => return None,
        })
    }

    fn of_branch(&self, branch: &str) -> impl Iterator<Item = usize> {
        (0..self.pulls.len()).rev().filter(move |at| self.pulls[*at].branch == branch)
    }

    fn numbered(&mut self, number: &str) -> &mut Pull {
        &mut self.pulls[number.parse::<usize>().unwrap() - 1]
    }

    fn checks_of(
        &mut self,
        commit: &str,
    ) -> impl Iterator<Item = (usize, (&'static str, &'static str))> + use<> {
        self.looks += 1;
        self.checks.get(commit).cloned().unwrap_or_default().into_iter().enumerate()
    }

    fn open(&mut self, texts: [&Value; 4], is_draft: bool) -> Option<usize> {
        let [branch, base, title, body] = texts.map(|text| text.as_str().unwrap().to_owned());
        if self.tip(&branch).is_empty()
            || self.of_branch(&branch).any(|at| self.pulls[at].state == "open")
        {
            return None;
        }
        self.pulls.push(Pull { branch, base, title, body, is_draft, state: "open" });
        Some(self.pulls.len() - 1)
    }

    fn edit(&mut self, number: &str, title: &Value, body: &Value) -> Reply {
        let pull = self.numbered(number);
        for (text, new) in [(&mut pull.title, title), (&mut pull.body, body)] {
            new.as_str().into_iter().for_each(|new| *text = new.into());
        }
        (200, json!({}))
    }

    fn merge(&mut self, number: &str, commit: &Value) -> Reply {
        match self.numbered(number).clone() {
            Pull { is_draft: true, .. } => (405, json!({"message": "It is a draft"})),
            Pull { branch, .. } if *commit != self.tip(&branch) => {
                (409, json!({"message": "Head branch was modified"}))
            }
            _ => {
                self.numbered(number).state = "merged";
                (200, json!({"merged": true}))
            }
        }
    }
}
