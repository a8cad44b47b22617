//! Connecting services. Nothing is stored until the service has taken the token.

use nightdesk_connectors::push::Sent;
use nightdesk_connectors::push::ntfy::{Ntfy, Push};
use nightdesk_connectors::{Secret, connect};
use nightdesk_mobile_schema::{ConnectNtfy, ConnectTracker, Connected};
use nightdesk_rules::{Invalid, Tracker, web_url};
use serde_json::{Value, json};
use tokio::task::JoinError;
use url::Url;

use crate::config::{Config, JiraSettings, TrackerSettings};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::secrets::{self, Whereabouts};

impl Engine {
    pub async fn connect_tracker(&self, name: &str, request: ConnectTracker) -> Result<Connected> {
        let tracker = tracker(name)?;
        let (settings, section) = requested(tracker, &request, &self.live().config)?;
        let token = Secret::new(request.token);
        let connection = settings.connection(token.clone()).ok_or_else(|| {
            let fix = "give it like `--url https://acme.atlassian.net`";
            Invalid::new("the site's `url` is missing", fix)
        })?;
        let api_url = connection.api_url.clone();
        let source = connect(tracker, connection)?;
        let me = source.whoami().await?;

        let token_kept_in = self.keep(tracker.into(), section, Some((api_url, token))).await?;
        Ok(Connected { name: tracker.to_string(), login: Some(me.login), token_kept_in })
    }

    /// Tries the server by sending it a message.
    pub async fn connect_ntfy(&self, request: ConnectNtfy) -> Result<Connected> {
        let (url, token) = (web_url(&request.url)?, request.token.map(Secret::new));
        let hello = Push {
            title: "Nightdesk is connected".into(),
            body: "Its pushes arrive here.".into(),
            collapse_key: format!("{}-connected", self.host.id),
            ..Push::default()
        };
        match Ntfy::new(url.clone(), &request.topic, token.clone())?.send(&hello).await {
            Sent::Done => {}
            Sent::Retry { why, .. } | Sent::Refused { why } | Sent::Gone { why } => {
                return Err(Error::Service(why));
            }
        }
        let section = json!({"url": url, "topic": request.topic.trim(), "token_env": null});
        let token_kept_in = self.keep("ntfy", section, token.map(|token| (url, token))).await?;
        Ok(Connected { name: "ntfy".into(), login: None, token_kept_in })
    }

    /// Forgets the service's settings and its token.
    pub async fn disconnect(&self, name: &str) -> Result<()> {
        let service = if name == "ntfy" { "ntfy" } else { tracker(name)?.into() };
        self.keep(service, Value::Null, None).await.map(drop)
    }

    /// Gives where the token is kept.
    pub(crate) async fn keep(
        &self,
        service: &'static str,
        section: Value,
        token: Option<(Url, Secret)>,
    ) -> Result<Option<String>> {
        let (host, store) = (self.host.clone(), self.live().config.secret_store);
        let keep_token = move || match token {
            Some((url, token)) => secrets::set(&host, store, service, Some(&url), &token).map(Some),
            None => secrets::remove(&host, service).map(|()| None),
        };
        let kept = self.edit_config(json!({service: section}), keep_token).await;
        self.secrets_changed.send_modify(|changes| *changes += 1);
        self.sources.signals.renew(service);
        kept
    }

    pub(crate) async fn tracker_with_token(
        &self,
        tracker: Tracker,
    ) -> (TrackerSettings, Result<Option<Secret>, Invalid>) {
        let section = |config: &Config| {
            let settings = config.tracker(tracker);
            let at =
                Whereabouts { url: settings.api_url.clone(), variable: settings.token_env.clone() };
            (settings, at)
        };
        self.with_token(tracker.into(), section).await
    }

    /// A service's settings with its token, read as one: while a connection is being changed, its
    /// new token must not meet its old address.
    pub(crate) async fn with_token<S>(
        &self,
        service: &str,
        section: impl FnOnce(&Config) -> (S, Whereabouts),
    ) -> (S, Result<Option<Secret>, Invalid>) {
        let _unchanging = self.config_text.lock().await;
        let ((settings, at), host) = (section(&self.live().config), self.host.clone());
        let service = service.to_owned();
        let read = tokio::task::spawn_blocking(move || secrets::get(&host, &service, &at));
        let failed = |error: JoinError| Err(Invalid::new(error.to_string(), "restart the daemon"));
        (settings, read.await.unwrap_or_else(failed))
    }
}

fn tracker(name: &str) -> Result<Tracker> {
    name.parse().map_err(|_| Error::not_found("service", name))
}

/// The settings that `request` asks for, and the change to the tracker's section that gives them.
fn requested(
    tracker: Tracker,
    request: &ConnectTracker,
    config: &Config,
) -> Result<(TrackerSettings, Value), Invalid> {
    let parse = |address: &Option<String>| address.as_deref().map(web_url).transpose();
    let (url, api_url) = (parse(&request.url)?, parse(&request.api_url)?);
    let text = |url: &Option<Url>| Some(url.as_ref()?.as_str().trim_end_matches('/').to_owned());
    if tracker != Tracker::Jira {
        if url.is_some() || request.email.is_some() {
            return Err(Invalid::new("`url` and `email` are only for Jira", "give `api_url`"));
        }
        let api_url = api_url.or(config.tracker(tracker).api_url);
        let section = json!({"api_url": text(&api_url), "token_env": null});
        return Ok((TrackerSettings { api_url, ..TrackerSettings::default() }, section));
    }
    // Another site must not inherit this one's gateway or account.
    let known = config.jira.clone().filter(|_| url.is_none()).unwrap_or_default();
    let url = url.or(known.url);
    let api_url = api_url.or(known.api_url).filter(|_| url.is_some());
    let email = request.email.clone().or(known.email);
    let section =
        json!({"url": text(&url), "api_url": text(&api_url), "email": email, "token_env": null});
    Ok((JiraSettings { url, api_url, email, ..JiraSettings::default() }.into(), section))
}
