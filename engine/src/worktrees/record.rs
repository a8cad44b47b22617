//! A worktree's row.

use std::collections::BTreeSet;
use std::path::PathBuf;

use nightdesk_local::{Branch, Start};
use nightdesk_rules::ProjectName;
use nightdesk_workspace::Snapshot;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::store::{Db, Json, Tx, stored_as_number, stored_as_text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct WorktreeId(i64);
stored_as_number!(WorktreeId);

/// How far a worktree has been prepared.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Stage {
    New,
    /// The project's `setup` has run, and must not run again: it has the whole network, and the
    /// branch that is checked out next may be anybody's.
    SetUp,
    Ready,
}
stored_as_text!(Stage);

/// What the newest snapshot found.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Changes {
    /// Every changed path, committed or not.
    Known(BTreeSet<String>),
    /// Why the snapshot failed.
    Unknown(String),
}

#[derive(Debug, Clone)]
pub(crate) struct Worktree {
    pub id: WorktreeId,
    pub project: ProjectName,
    pub folder: PathBuf,
    /// `None` for a project's own folder.
    pub branch: Option<Branch>,
    pub(super) is_linked: bool,
    pub(super) stage: Stage,
    /// `None` before it is created, and after it is removed.
    pub start: Option<Start>,
    /// The newest one that succeeded.
    pub snapshot: Option<Snapshot>,
    /// The runner that used it last.
    pub runner: String,
    pub(super) has_had_agent: bool,
}

impl Worktree {
    pub fn load(db: Db<'_>, id: WorktreeId) -> Result<Self> {
        let found = db.row("SELECT * FROM worktrees WHERE id = ?", &[&id], |row| {
            let kind = if row.get("named")? { Branch::Named } else { Branch::Fresh };
            Ok(Self {
                id,
                project: row.get("project")?,
                folder: row.get::<String>("folder")?.into(),
                branch: row.get::<Option<String>>("branch")?.map(kind),
                is_linked: row.get("is_linked")?,
                stage: row.get("stage")?,
                start: row.get::<Option<Json<_>>>("start")?.map(|Json(start)| start),
                snapshot: row.get::<Option<Json<_>>>("snapshot")?.map(|Json(snapshot)| snapshot),
                runner: row.get("runner")?,
                has_had_agent: row.get("has_had_agent")?,
            })
        })?;
        found.ok_or_else(|| Error::Corrupt(format!("worktree {} is gone", id.0)))
    }

    /// Writes the fields that change while its lock is held.
    pub(super) fn save(&self, tx: &Tx<'_>) -> Result<()> {
        let Self { id, is_linked, stage, runner, .. } = self;
        let (start, snapshot) = (self.start.as_ref().map(Json), self.snapshot.as_ref().map(Json));
        tx.db.run(
            "UPDATE worktrees SET is_linked = ?, stage = ?, start = ?, snapshot = ?, runner = ? WHERE id = ?",
            &[is_linked, stage, &start, &snapshot, runner, id],
        )?;
        Ok(())
    }
}

impl Changes {
    /// `None` if no snapshot has been tried since it was created.
    pub fn load(db: Db<'_>, id: WorktreeId) -> Result<Option<Self>> {
        let changes = db.cell("SELECT changes FROM worktrees WHERE id = ?", &[&id])?;
        Ok(changes.map(|Json(changes)| changes))
    }

    pub(super) fn save(changes: Option<&Self>, tx: &Tx<'_>, id: WorktreeId) -> Result<()> {
        tx.db
            .run("UPDATE worktrees SET changes = ? WHERE id = ?", &[&changes.map(Json), &id])
            .map(drop)
    }
}

/// Lets a run go on to its next step. One that works in the worktree takes a snapshot first.
pub(crate) fn forget_unknown_changes(tx: &Tx<'_>, id: WorktreeId) -> Result<()> {
    match Changes::load(tx.db, id)? {
        Some(Changes::Unknown(_)) => Changes::save(None, tx, id),
        Some(Changes::Known(_)) | None => Ok(()),
    }
}

pub(crate) fn mark_agent_worked(tx: &Tx<'_>, id: WorktreeId) -> Result<()> {
    tx.db.run("UPDATE worktrees SET has_had_agent = 1 WHERE id = ?", &[&id]).map(drop)
}
