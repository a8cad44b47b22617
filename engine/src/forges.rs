//! The tracker that hosts a project's remote.

use std::sync::Arc;

use nightdesk_connectors::{Forge, TicketSource, connect};
use nightdesk_local::Remote;
use nightdesk_rules::is_loopback;
use nightdesk_rules::{Invalid, Tracker};
use url::Url;

use crate::config::{Config, Project};
use crate::engine::Engine;

pub(crate) struct Hosted {
    pub tracker: Tracker,
    /// Like `acme/app`.
    pub repository: String,
    source: Arc<dyn TicketSource>,
}

impl Hosted {
    pub fn forge(&self) -> Result<&dyn Forge, Invalid> {
        self.source.forge().ok_or_else(elsewhere)
    }
}

fn elsewhere() -> Invalid {
    let fix = "set the project's `remote`, or for a server of your own, `nightdesk connect` it with `--api-url`";
    Invalid::new("the project's remote is on neither GitHub nor GitLab", fix)
}

/// The tracker and the repository on it.
pub(crate) fn locate(config: &Config, project: &Project) -> Result<(Tracker, String), Invalid> {
    let on = |tracker| Some((tracker, config.repository_on(tracker, project)?));
    [Tracker::Github, Tracker::Gitlab].into_iter().find_map(on).ok_or_else(elsewhere)
}

impl Engine {
    pub(crate) async fn host_of(&self, project: &Project) -> Result<Hosted, Invalid> {
        let (tracker, repository) = locate(&self.live().config, project)?;
        let (settings, token) = self.tracker_with_token(tracker).await;
        let connection = token?.and_then(|token| settings.connection(token)).ok_or_else(|| {
            Invalid::new(
                format!("{tracker} is not connected"),
                format!("run `nightdesk connect {tracker}`"),
            )
        })?;
        Ok(Hosted { tracker, repository, source: connect(tracker, connection)? })
    }

    /// With its tracker's token, if that can travel there safely.
    pub(crate) async fn remote_of(&self, project: &Project) -> Option<Remote> {
        let url = project.remote.clone()?;
        let is_safe = Url::parse(&url).is_ok_and(|url| {
            url.scheme() == "https" || url.scheme() == "http" && is_loopback(&url)
        });
        let token = match locate(&self.live().config, project) {
            Ok((tracker, _)) if is_safe => self.tracker_with_token(tracker).await.1.ok().flatten(),
            _ => None,
        };
        Some(Remote { url, token: token.map(|token| token.expose().to_owned()) })
    }
}
