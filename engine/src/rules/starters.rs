//! The ready-made rules, fitted to these settings.

use nightdesk_mobile_schema::{Page, StarterChoice};
use nightdesk_rules::{ProjectName, Starter, starters};

use crate::config::TRACKERS;
use crate::engine::Engine;
use crate::error::{Error, Result};

impl Engine {
    pub fn starters(
        &self,
        StarterChoice { project, tracker }: StarterChoice,
    ) -> Result<Page<Starter>> {
        let config = self.live().config.clone();
        let only = config.projects.keys().next().filter(|_| config.projects.len() == 1);
        let project: ProjectName =
            project.as_deref().or(only.map(|name| &**name)).unwrap_or("auto").parse()?;
        if !project.is_auto() {
            config.project(&project)?;
        }
        let set_up =
            TRACKERS.into_iter().find(|&tracker| config.tracker_section(tracker).is_some());
        let items = starters(&project, tracker.or(set_up).unwrap_or_default())
            .map_err(Error::InvalidRule)?;
        Ok(Page { items, next: None })
    }
}
