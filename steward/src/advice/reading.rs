//! The tools by which an adviser reads. It holds no credentials.

use nightdesk_engine::Error;
use nightdesk_engine::extension::{Result, check_query};
use nightdesk_mobile_schema::{Column, TaskId};
use nightdesk_rules::{Poll, Query, Tracker, shorten};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::document::{Exposure, fenced};
use super::surroundings::{describe_ticket, sourced};
use super::{Call, Session};

impl Session {
    /// Hands `text` to the model as data.
    pub async fn show(&self, text: &str, has_outsiders: bool) -> Result<String> {
        let mut shown = fenced(text);
        if has_outsiders {
            self.note_outsiders().await?;
            shown.extend(self.withholds.then_some("\nOutsiders wrote some of this, so nothing that you propose from now on starts unasked."));
        }
        Ok(shown)
    }
}

/// Reads a ticket or pull request: its description, newest comments, links and fields.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadTicket {
    /// Like acme/app#12 or APP-12.
    #[schemars(length(min = 1, max = 300))]
    key: String,
    /// Also show the parts that are marked as withheld. After that, none of your proposals starts unasked.
    #[serde(default)]
    with_outsiders: bool,
}

impl Call for ReadTicket {
    const NAME: &str = "read_ticket";
    const ONLY_READS: bool = true;

    async fn call(self, session: Session) -> Result<String> {
        let with_outsiders = self.with_outsiders || !session.withholds;
        let ticket = session.engine.read_any_ticket(&self.key, with_outsiders).await?;
        session
            .show(&json!(ticket).to_string(), with_outsiders && ticket.has_outsiders_parts())
            .await
    }
}

/// Searches a tracker, and lists the 50 tickets or pull requests that changed last.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SearchTickets {
    #[schemars(with = "String", extend("enum" = ["github", "gitlab", "jira", "linear"]))]
    tracker: Tracker,
    /// In that tracker's own language, like `repo:acme/app is:open no:assignee` on GitHub.
    #[schemars(length(min = 1, max = 1000))]
    query: String,
}

impl Call for SearchTickets {
    const NAME: &str = "search_tickets";
    const ONLY_READS: bool = true;

    async fn call(self, session: Session) -> Result<String> {
        check_query(self.tracker, &self.query)?;
        let poll = Poll { tracker: self.tracker, query: Query::Written(self.query) };
        let (found, now) = (session.engine.list_tickets(&poll).await?, session.engine.now());
        let mut exposure = Exposure::withholding(session.withholds);
        let lines = found.iter().take(50).map(|one| describe_ticket(one, now, &mut exposure));
        let text = format!("{} found\n{}", found.len(), lines.collect::<Vec<_>>().join("\n"));
        session.show(&text, exposure.has_shown_outsiders).await
    }
}

/// Reads the end of what a failed check of a pull request printed.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadCheckLog {
    /// The pull request's key.
    #[schemars(length(min = 1, max = 300))]
    key: String,
    /// The check's address, as your signals give it.
    #[schemars(length(min = 1, max = 2000))]
    url: String,
}

impl Call for ReadCheckLog {
    const NAME: &str = "read_check_log";
    const ONLY_READS: bool = true;

    async fn call(self, session: Session) -> Result<String> {
        let (log, is_outside) = session.engine.read_any_check_log(&self.key, &self.url).await?;
        session.show(&log, is_outside).await
    }
}

/// Reads a task, open or closed: its state, branch, pull request, last message and changed files.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadTask {
    task: i64,
}

impl Call for ReadTask {
    const NAME: &str = "read_task";
    const ONLY_READS: bool = true;

    async fn call(self, session: Session) -> Result<String> {
        let mut task = session.engine.task(TaskId(self.task)).await?;
        if task.purpose.is_some() {
            return Err(Error::forbidden(
                format!("task {} is an adviser", task.id),
                "read one that works in a project",
            ));
        }
        task.last_message = task.last_message.map(|text| shorten(&text, 8000));
        let files = session.engine.changed_files(task.id).await?.items;
        let (files, run) =
            (Vec::from_iter(files.into_iter().take(100).map(|file| file.path)), task.run);
        let is_outside = session.engine.read(move |db| db.is_from_outside(run)).await?;
        session.show(&json!({"task": task, "changed_files": files}).to_string(), is_outside).await
    }
}

/// Lists the top of the person's board: what they mean to do, and what they are doing.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListCards {}

impl Call for ListCards {
    const NAME: &str = "list_cards";
    const ONLY_READS: bool = true;

    async fn call(self, session: Session) -> Result<String> {
        let mut exposure = Exposure::withholding(session.withholds);
        let (lines, exposure) = session
            .engine
            .read(move |db| {
                let mut lines = Vec::new();
                for column in [Column::Todo, Column::Doing] {
                    let (cards, all) = db.top_cards(column, &[], 50)?;
                    lines.push(format!("{column}: {all}"));
                    for card in cards {
                        let is_outside = sourced(db, (), card.run)?.is_outside;
                        let (project, text) = (
                            card.project.as_deref().unwrap_or("no project"),
                            format!("{}. {}", card.title, card.note),
                        );
                        lines.push(format!(
                            "- card {} ({project}): {}",
                            card.id,
                            exposure.line(&text, 300, is_outside)
                        ));
                    }
                }
                Ok((lines, exposure))
            })
            .await?;
        session.show(&lines.join("\n"), exposure.has_shown_outsiders).await
    }
}
