//! What one agent may have read for it: what its events are about, and what is in its project.

use nightdesk_rules::{Event, Family, ProjectName, Tracker, Trigger, Trust};
use serde_json::Value;

use crate::callers::Caller;
use crate::engine::Engine;
use crate::error::Result;
use crate::events::{SELECT, from_row};
use crate::live::Live;
use crate::runs::RunRecord;
use crate::store::Db;

/// How many events are looked at: a task's newest, or for an agent that the person runs, anybody's.
const MOST_EVENTS: u32 = 500;

pub(super) struct Reach {
    /// Newest first.
    pub events: Vec<Reached>,
    project: Option<ProjectName>,
    /// An adviser looks at all projects.
    is_everywhere: bool,
    /// False for a task whose rule keeps outsiders' text from it.
    pub reads_outsiders: bool,
}

pub(super) struct Reached {
    pub event: Event,
    pub data: Value,
    pub tracker: Option<Tracker>,
}

impl Engine {
    pub(super) async fn reach_of(&self, caller: &Caller) -> Result<Reach> {
        let (project, task, live) = (self.project_of(caller).await?, caller.task(), self.live());
        self.read(move |db| {
            let Some(task) = task else {
                return Ok(Reach {
                    events: newest_events(db)?,
                    project,
                    is_everywhere: false,
                    reads_outsiders: true,
                });
            };
            let runs =
                "SELECT run FROM prompts WHERE task = ? AND run NOT NULL ORDER BY id DESC LIMIT ?";
            let mut reach =
                Reach { events: Vec::new(), project, is_everywhere: false, reads_outsiders: true };
            for run in db.cells(runs, &[&task, &MOST_EVENTS])? {
                let RunRecord { rule, event, .. } = RunRecord::load(db, &live, run)?;
                reach.reads_outsiders &= rule.trust == Trust::Anyone;
                let tracker =
                    (rule.trigger.family() == Family::Ticket).then_some(rule.trigger.tracker);
                reach.events.push(Reached {
                    event: event.event.clone(),
                    data: event.data.clone(),
                    tracker,
                });
            }
            Ok(reach)
        })
        .await
    }
}

fn newest_events(db: Db<'_>) -> Result<Vec<Reached>> {
    let select = format!(
        "{SELECT} WHERE type LIKE 'issue.%' OR type LIKE 'slack.%' ORDER BY seq DESC LIMIT ?"
    );
    db.rows(&select, &[&MOST_EVENTS], |row| {
        let event = from_row(row)?;
        Ok(Reached { data: event.data.parse(), tracker: event.source.parse().ok(), event })
    })
}

impl Reach {
    pub fn everywhere(reads_outsiders: bool) -> Self {
        Self { events: Vec::new(), project: None, is_everywhere: true, reads_outsiders }
    }

    /// Whether `"project":"auto"` could bring an event with this `data` to the agent's project.
    pub fn is_in_project(&self, live: &Live, trigger: &Trigger, data: &Value) -> bool {
        let me = trigger.service().and_then(|service| live.policy.switches.me.get(service));
        let project = self.project.as_ref().and_then(|name| live.policy.projects.get(name));
        self.is_everywhere
            || project.is_some_and(|project| project.fits(trigger, data, me.map(String::as_str)))
    }
}
