//! Requests to Jira, and what its answers mean.
//!
//! Jira does not refuse a bad token where strangers may ask. It answers as it would to a stranger,
//! so no answer that holds nothing is believed until `/myself` has taken the token.

use nightdesk_rules::Invalid;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::wire::{Results, User};
use crate::http::{Answer, Scheme, Server};
use crate::source::{Failure, Reset};
use crate::ticket::Identity;
use crate::trackers::Connection;
use crate::trackers::api::Api;
use crate::trackers::syntax::refuse;

const CHECK_ADDRESS: &str = "check `[jira] url`, which is like `https://SITE.atlassian.net`, and \
                             that `email` is set for Jira Cloud and not for Data Center";
const NEW_CLOUD_TOKEN: &str = "run `nightdesk connect jira` with a new API token and its owner's \
    `--email`. A token with scopes needs `read:jira-work`, `read:jira-user` and \
    `--api-url https://api.atlassian.com/ex/jira/CLOUD_ID`; your site shows that id at \
    `/_edge/tenant_info`";
const NEW_DATA_CENTER_TOKEN: &str = "run `nightdesk connect jira` with a new personal access \
                                     token, or for Jira Cloud with `--email`";
const MEND_QUERY: &str = "mend the query; Jira's own search page shows where it goes wrong";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Edition {
    Cloud,
    DataCenter,
}

pub(super) struct Client {
    api: Api,
    pub edition: Edition,
}

impl Client {
    pub fn new(Connection { api_url, token, email, .. }: Connection) -> Result<Self, Invalid> {
        let host = api_url.host_str().unwrap_or_default();
        let (edition, scheme) = match email.as_deref().map(str::trim) {
            Some(user) if user.contains('@') && !user.contains(':') => {
                (Edition::Cloud, Scheme::Basic { user })
            }
            Some(_) => {
                return refuse(
                    "`email` is not an e-mail address",
                    "give the one that you sign in to Jira Cloud with, or none for Data Center",
                );
            }
            None if host.ends_with(".atlassian.net") || host == "api.atlassian.com" => {
                return refuse(
                    "Jira Cloud takes a token only with its owner's e-mail address",
                    "give `--email`, or `email` under [jira]",
                );
            }
            None => (Edition::DataCenter, Scheme::Bearer),
        };
        let server = Server::with_scheme(root(api_url), Some(token), scheme)?;
        Ok(Self { api: Api { server, name: "Jira", check_address: CHECK_ADDRESS }, edition })
    }

    pub async fn myself(&self) -> Result<Identity, Failure> {
        let answer = self.api.get(self.url(&["myself"])).await?;
        self.check(&answer)?;
        let said = || messages(&answer.body);
        match answer.status.as_u16() {
            200 => {
                let me = self.api.read::<User>(&answer)?.identity();
                me.ok_or_else(|| self.api.unreadable("it names no account"))
            }
            403 if !said().is_empty() => Err(self.signed_out(&answer, &said())),
            _ => Err(self.api.unavailable(&answer, &said())),
        }
    }

    pub async fn search(&self, path: &[&str], request: &Value) -> Result<Results, Failure> {
        let answer = self.api.post(self.url(path), request).await?;
        self.check(&answer)?;
        if !answer.status.is_success() {
            let said = messages(&answer.body);
            return Err(match answer.status.as_u16() {
                400 | 403 => {
                    self.myself().await?;
                    Failure::BadQuery(self.api.why(&answer, &said, MEND_QUERY))
                }
                _ => self.api.unavailable(&answer, &said),
            });
        }
        let results: Results = self.api.read(&answer)?;
        if results.issues.is_empty() {
            self.myself().await?;
        }
        let warned = |warnings: &[Value], fix| {
            let words = |one: &Value| one["message"].as_str().or(one.as_str()).map(String::from);
            let said: Vec<_> = warnings.iter().filter_map(words).collect();
            let said = self.api.server.quote(&said.join(" "));
            Invalid::new(format!("Jira warns about the results ({said})"), fix)
        };
        match (results.warnings.as_deref(), results.warning_messages.as_deref()) {
            (Some(cut_off @ [_, ..]), _) => {
                Err(Failure::Partial(warned(cut_off, "narrow the query")))
            }
            // Data Center only warns of a name that it does not know, and then finds nothing.
            (_, Some(unknown @ [_, ..])) if results.total == Some(0) => {
                Err(Failure::BadQuery(warned(unknown, MEND_QUERY)))
            }
            _ => Ok(results),
        }
    }

    /// `None` if it does not exist, or is hidden from the token's owner.
    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Option<T>, Failure> {
        let mut url = self.url(path);
        url.query_pairs_mut().extend_pairs(query);
        let answer = self.api.get(url).await?;
        self.check(&answer)?;
        match answer.status.as_u16() {
            200 => self.api.read(&answer).map(Some),
            403 | 404 => self.myself().await.map(|_| None),
            400 => {
                self.myself().await?;
                let fix = "leave that ticket out of the query";
                Err(Failure::BadQuery(self.api.why(&answer, &messages(&answer.body), fix)))
            }
            _ => Err(self.api.unavailable(&answer, &messages(&answer.body))),
        }
    }

    fn url(&self, path: &[&str]) -> Url {
        let version = if self.edition == Edition::Cloud { "3" } else { "2" };
        self.api.server.url(&[&["rest", "api", version], path].concat())
    }

    /// Fails on what stops every request, whatever the status says.
    fn check(&self, answer: &Answer) -> Result<(), Failure> {
        if let Some(reason) = answer.header("x-authentication-denied-reason") {
            let fix = "sign in to Jira in a browser to unlock the account, and connect again";
            return Err(Failure::SignedOut(self.api.why(answer, reason, fix)));
        }
        // Behind single sign-on the header comes more than once.
        let reasons = answer.headers.get_all("x-seraph-loginreason");
        let mut reasons = reasons.iter().filter_map(|reason| reason.to_str().ok());
        let is_refusal = |reason: &str| {
            reason.contains("AUTHENTICATED_FAILED") || reason.contains("AUTHENTICATION_DENIED")
        };
        if reasons.any(is_refusal) {
            return Err(self.signed_out(answer, "but did not take the token"));
        }
        match (answer.status.as_u16(), answer.retry_after()) {
            (401, _) => Err(self.signed_out(answer, &messages(&answer.body))),
            (429, Some(wait)) => Err(Failure::RateLimited(Reset::After(wait))),
            (429, None) => {
                let reset = answer.header("x-ratelimit-reset").and_then(|time| time.parse().ok());
                Err(Failure::RateLimited(reset.map_or(Reset::Unknown, Reset::At)))
            }
            _ => Ok(()),
        }
    }

    fn signed_out(&self, answer: &Answer, said: &str) -> Failure {
        let fix = match self.edition {
            Edition::Cloud => NEW_CLOUD_TOKEN,
            Edition::DataCenter => NEW_DATA_CENTER_TOKEN,
        };
        Failure::SignedOut(self.api.why(answer, said, fix))
    }
}

/// The address without the `/rest/api/3` that people may have put after it.
pub(super) fn root(mut address: Url) -> Url {
    let path = address.path().split("/rest/api").next().unwrap_or_default().to_owned();
    address.set_path(&path);
    address
}

/// An error's `errorMessages` and `errors`, or the gateway's `message`.
fn messages(body: &[u8]) -> String {
    let error: Value = serde_json::from_slice(body).unwrap_or_default();
    let general = error["errorMessages"].as_array().into_iter().flatten();
    let by_field = error["errors"].as_object().into_iter().flat_map(|errors| errors.values());
    let all = general.chain(by_field).chain([&error["message"]]);
    all.filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
}
