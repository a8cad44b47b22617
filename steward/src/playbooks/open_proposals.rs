//! A playbook's proposals that still wait: showing them to it, and letting it clear them.

use nightdesk_engine::Error;
use nightdesk_engine::extension::{AdviserTurn, Db, Result};
use nightdesk_mobile_schema::{ItemId, Resolution};
use nightdesk_rules::Time;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Sitting;
use crate::advice::document::{Exposure, Sourced, ago, one_line};
use crate::advice::{Call, Session};
use crate::proposals::{self, Earlier};

pub(super) fn of_owner(db: Db<'_>, owner: &str) -> Result<Vec<Sourced<Earlier>>> {
    let open = proposals::of_owner(db, owner)?.into_iter().filter(Earlier::is_open);
    open.map(|earlier| earlier.sourced(db)).collect()
}

pub(super) fn describe(
    Sourced { what: earlier, is_outside }: &Sourced<Earlier>,
    now: Time,
    exposure: &mut Exposure,
) -> String {
    let Earlier { item, facts, title, .. } = earlier;
    let note = facts
        .note
        .as_ref()
        .map(|note| format!("\n  - the person asks for a better one: {}", one_line(note, 2000)));
    format!(
        "proposal {} ({}, {}, from {}): {}{}",
        item.id,
        item.project.as_deref().unwrap_or("no project"),
        facts.button,
        ago(now, item.created),
        exposure.line(title, 150, *is_outside),
        note.unwrap_or_default()
    )
}

/// Gives your proposals that still wait for the person, in full.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ListProposals {}

impl Call for ListProposals {
    const NAME: &str = "list_proposals";
    const ONLY_READS: bool = true;

    async fn call(self, session: Session) -> Result<String> {
        let (adviser, now) = (session.turn.task, session.engine.now());
        let open =
            session.engine.read(move |db| of_owner(db, &Sitting::of(db, adviser)?.owner)).await?;
        let mut exposure = Exposure::default();
        let listed = open.iter().take(50).map(|one| {
            let Earlier { item, facts, .. } = &one.what;
            let brief = one_line(item.brief.as_deref().unwrap_or("none"), 2000);
            format!(
                "{}\n  summary: {}\n  rationale: {}\n  brief: {brief}",
                describe(one, now, &mut exposure),
                item.body,
                facts.rationale
            )
        });
        let listed = listed.collect::<Vec<_>>().join("\n");
        session
            .show(if open.is_empty() { "None." } else { &listed }, exposure.has_shown_outsiders)
            .await
    }
}

/// Only its own that still wait, and in answer to a person only with their leave.
pub(super) fn check_may_clear(
    db: Db<'_>,
    turn: AdviserTurn,
    sitting: &Sitting,
    earlier: &[Earlier],
    id: ItemId,
) -> Result<()> {
    let has_leave = "SELECT 1 FROM feedback WHERE report = ? AND prompt = ? AND may_remove";
    if turn.step.is_none() && !db.exists(has_leave, &[&sitting.report, &turn.prompt])? {
        return Err(Error::forbidden(
            "the person has not let this turn remove proposals",
            "say in the report which ones they could dismiss",
        ));
    }
    match earlier.iter().any(|one| one.item.id == id && one.is_open()) {
        true => Ok(()),
        false => Err(Error::forbidden(
            format!("item {id} is not one of your open proposals"),
            "`list_proposals` gives them",
        )),
    }
}

/// Takes one of your open proposals out of the Inbox, because what it was about is gone.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Withdraw {
    proposal: i64,
    /// What you checked and found. The person reads it in the proposal's place.
    #[schemars(length(min = 1, max = 1000))]
    evidence: String,
}

impl Call for Withdraw {
    const NAME: &str = "withdraw";

    async fn call(self, session: Session) -> Result<String> {
        let (turn, id) = (session.turn, ItemId(self.proposal));
        session
            .write(move |tx, _| {
                let sitting = Sitting::of(tx.db, turn.task)?;
                check_may_clear(
                    tx.db,
                    turn,
                    &sitting,
                    &proposals::of_owner(tx.db, &sitting.owner)?,
                    id,
                )?;
                tx.resolve_item(id, Resolution::Withdrawn, &self.evidence)
                    .map(|()| format!("Proposal {id} is withdrawn."))
            })
            .await
    }
}
