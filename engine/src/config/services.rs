//! `[github]`, `[gitlab]`, `[linear]`, `[jira]` and `[slack]`.

use nightdesk_connectors::{Connection, Secret};
use nightdesk_rules::is_loopback;
use nightdesk_rules::{Duration, Tracker};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Config, Project};

pub(crate) const TRACKERS: [Tracker; 4] =
    [Tracker::Github, Tracker::Gitlab, Tracker::Jira, Tracker::Linear];
pub(super) const SHORTEST_POLL: Duration = Duration::seconds(30);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct TrackerSettings {
    #[schemars(with = "Option<String>", url)]
    pub api_url: Option<Url>,
    pub token_env: Option<String>,
    /// Your id there, for a replay. The daemon asks the tracker.
    pub me: Option<String>,
    /// From `[jira]`, like `email`.
    #[serde(skip)]
    pub site_url: Option<Url>,
    #[serde(skip)]
    pub email: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct JiraSettings {
    /// The site, like `https://acme.atlassian.net`.
    #[schemars(with = "Option<String>", url)]
    pub url: Option<Url>,
    /// Atlassian's gateway, for a token with scopes.
    #[schemars(with = "Option<String>", url)]
    pub api_url: Option<Url>,
    /// Whose token it is, on Jira Cloud. Without it the site is taken for Data Center.
    pub email: Option<String>,
    pub token_env: Option<String>,
    pub me: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct SlackSettings {
    #[schemars(with = "Option<String>", url)]
    pub api_url: Option<Url>,
    pub app_token_env: Option<String>,
    pub bot_token_env: Option<String>,
    pub me: Option<String>,
}

impl TrackerSettings {
    /// `None` if there is no address.
    pub fn connection(&self, token: Secret) -> Option<Connection> {
        let Self { api_url, site_url, email, .. } = self.clone();
        Some(Connection { api_url: api_url?, token, email, site_url })
    }
}

impl From<JiraSettings> for TrackerSettings {
    fn from(JiraSettings { url, api_url, email, token_env, me }: JiraSettings) -> Self {
        Self { api_url: api_url.or(url.clone()), token_env, me, site_url: url, email }
    }
}

impl Config {
    /// The tracker's section, if there is one.
    pub(crate) fn tracker_section(&self, tracker: Tracker) -> Option<TrackerSettings> {
        match tracker {
            Tracker::Github => self.github.clone(),
            Tracker::Gitlab => self.gitlab.clone(),
            Tracker::Linear => self.linear.clone(),
            Tracker::Jira => self.jira.clone().map(Into::into),
        }
    }

    /// The tracker's settings, with the address of its hosted service where they give none.
    pub(crate) fn tracker(&self, tracker: Tracker) -> TrackerSettings {
        let mut settings = self.tracker_section(tracker).unwrap_or_default();
        settings.api_url = settings.api_url.or(nightdesk_connectors::default_api_url(tracker));
        settings
    }

    /// Like `acme/app`, if the project's remote is on that tracker.
    pub(crate) fn repository_on(&self, tracker: Tracker, project: &Project) -> Option<String> {
        let (api_url, remote) = (self.tracker(tracker).api_url?, project.remote.as_ref()?);
        nightdesk_connectors::repository_on(tracker, &api_url, remote)
    }

    pub(crate) fn poll_interval(&self, tracker: Tracker) -> Duration {
        let loopback = self.tracker(tracker).api_url.as_ref().is_some_and(is_loopback);
        if loopback { self.poll_interval } else { self.poll_interval.max(SHORTEST_POLL) }
    }
}
