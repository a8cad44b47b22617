//! The ready-made rules, fitted to these settings.

use nightdesk_mobile_schema::{Page, StarterChoice};
use nightdesk_rules::{Fitting, ProjectName, Starter, starters};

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
        let policy = self.live().policy.projects.get(&project).cloned().unwrap_or_default();
        let repositories = &policy.repositories;
        let set_up = TRACKERS.into_iter().filter(|&one| config.tracker_section(one).is_some());
        let likeliest = set_up.min_by_key(|one| !repositories.contains_key(one));
        let tracker = tracker.or(likeliest).unwrap_or_default();
        let items = starters(&Fitting { project: &project, tracker, repositories })
            .map_err(Error::InvalidRule)?;
        Ok(Page { items, next: None })
    }
}
