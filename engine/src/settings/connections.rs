//! Connecting services. Nothing is stored until the service has taken the token.

use nightdesk_connectors::{Connection, Ntfy, Push, PushSender, Secret, Sent, connect, supports};
use nightdesk_mobile_schema::{ConnectNtfy, ConnectTracker, Connected};
use nightdesk_rules::{Invalid, Tracker, web_url};
use serde_json::{Value, json};
use tokio::task::JoinError;
use url::Url;

use crate::config::{Config, TrackerSettings};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::secrets::{self, Whereabouts};

impl Engine {
    pub async fn connect_tracker(&self, name: &str, request: ConnectTracker) -> Result<Connected> {
        let tracker = tracker(name)?;
        let known = self.live().config.tracker(tracker).api_url;
        let api_url = request.api_url.as_deref().map(web_url).transpose()?.or(known);
        let api_url = api_url.ok_or_else(|| Invalid::new("`api_url` is missing", "add it"))?;
        let token = Secret::new(request.token);
        let source = connect(tracker, Connection::new(api_url.clone(), token.clone()))?;
        let me = source.whoami().await.map_err(|failure| Error::Service(failure.to_string()))?;

        let section = json!({"api_url": api_url.as_str().trim_end_matches('/'), "token_env": null});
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
            Sent::Retry { why, .. } | Sent::Refused { why } => return Err(Error::Service(why)),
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
    name.parse()
        .ok()
        .filter(|tracker| supports(*tracker))
        .ok_or_else(|| Error::not_found("service", name))
}
