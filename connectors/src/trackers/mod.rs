//! The trackers that have a connector, and what their connectors share.

pub(crate) mod api;
pub(crate) mod remote;
pub(crate) mod syntax;
pub(crate) mod verdicts;

use std::sync::Arc;

use nightdesk_rules::{Invalid, Tracker};
use url::Url;

use crate::digest::digest;
use crate::http::check_encrypted;
use crate::secret::Secret;
use crate::source::TicketSource;
use crate::{github, gitlab, jira, linear};

/// Where a tracker is, and the token for it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Connection {
    pub api_url: Url,
    pub token: Secret,
    /// For Jira Cloud: whose token it is.
    pub email: Option<String>,
    /// For Jira: where people open tickets, if that is not `api_url`.
    pub site_url: Option<Url>,
}

impl Connection {
    pub fn new(api_url: Url, token: Secret) -> Self {
        Self { api_url, token, email: None, site_url: None }
    }

    /// Tells it from others, and can be stored without giving the token away.
    pub fn fingerprint(&self) -> String {
        digest(&format!("{} {}", self.api_url, self.token.expose()))
    }
}

/// What a tracker's module registers.
pub(crate) struct Connector {
    pub default_api_url: Option<&'static str>,
    pub connect: fn(Connection) -> Result<Arc<dyn TicketSource>, Invalid>,
    pub check_query: fn(&str) -> Result<(), Invalid>,
    pub repository_on: fn(&Url, &str) -> Option<String>,
}

fn connector(tracker: Tracker) -> Connector {
    match tracker {
        Tracker::Github => github::CONNECTOR,
        Tracker::Gitlab => gitlab::CONNECTOR,
        Tracker::Jira => jira::CONNECTOR,
        Tracker::Linear => linear::CONNECTOR,
    }
}

/// The address of the tracker's hosted service, if there is one for everybody.
pub fn default_api_url(tracker: Tracker) -> Option<Url> {
    connector(tracker).default_api_url?.parse().ok()
}

/// Checks the form of the address and the token. It sends nothing: `whoami` tries them.
pub fn connect(tracker: Tracker, connection: Connection) -> Result<Arc<dyn TicketSource>, Invalid> {
    check_encrypted(&connection.api_url)?;
    (connector(tracker).connect)(connection)
}

/// Refuses a query that cannot work, without asking the tracker.
pub fn check_query(tracker: Tracker, query: &str) -> Result<(), Invalid> {
    syntax::check_length(query)?;
    (connector(tracker).check_query)(query)
}

/// The repository that a git remote names, like `acme/app`, if it is on the tracker at `api_url`.
pub fn repository_on(tracker: Tracker, api_url: &Url, remote_url: &str) -> Option<String> {
    (connector(tracker).repository_on)(api_url, remote_url)
}
