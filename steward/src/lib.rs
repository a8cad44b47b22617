//! All that asks a model to think: plans, supervision, playbooks, drafts and review panels.
//!
//! Each is a step of a rule that starts advisers (see [`advice`]). A model acts only through its
//! tools, so every limit is held in code. This crate knows no HTTP route.

pub mod advice;
pub mod drafts;
pub mod plans;
pub mod playbooks;
mod proposals;
pub mod reviews;
mod risk;
mod supervision;

use nightdesk_engine::extension::{AdviserTurn, Executor, Extension, Result, StepRef, Tx};
use nightdesk_mobile_schema::{Item, ItemId, Purpose, TaskId, Topic};
use nightdesk_rules::{Action, Rule, Why};

use crate::advice::Tool;

/// What [`nightdesk_engine::Engine::open`] takes.
pub struct Advisers;

impl Extension for Advisers {
    fn migrations(&self) -> &'static [&'static str] {
        &[include_str!("001_first.sql")]
    }

    fn topics_of(&self, table: &str) -> &'static [Topic] {
        use Topic::{Drafts, Reports, Reviews, Steward};
        match table {
            "plans" | "supervisions" | "flags" | "revisions" => &[Steward],
            "reports" | "feedback" | "items" => &[Reports],
            "proposals" => &[Steward, Reports],
            "reviews" | "reviewers" => &[Reviews],
            "drafts" => &[Drafts],
            "tasks" => &[Steward, Reports, Reviews, Drafts],
            _ => &[],
        }
    }

    fn executor(&self, rule: &Rule, action: &Action) -> Option<&'static dyn Executor> {
        Some(match (&*rule.id, action) {
            (supervision::RULE, _) => &supervision::Supervising,
            (drafts::RULE, _) => &drafts::Drafting,
            (_, Action::Steward) => &plans::Planning,
            (_, Action::Playbook(_)) => &playbooks::Running,
            (_, Action::Review(_)) => &reviews::Reviewing,
            _ => return None,
        })
    }

    fn settings_changed(&self, tx: &mut Tx<'_>) -> Result<()> {
        plans::follow_settings(tx)?;
        supervision::follow_settings(tx)
    }

    fn advised(&self, tx: &mut Tx<'_>, turn: AdviserTurn, said: Result<String, Why>) -> Result<()> {
        let said = advice::weigh_mistakes(tx, turn, said)?;
        match turn.purpose {
            Purpose::Plan => plans::advised(tx, turn, said),
            Purpose::Supervision => supervision::advised(tx, turn, said),
            Purpose::Playbook => playbooks::advised(tx, turn, said),
            Purpose::Review => reviews::advised(tx, turn, said),
            Purpose::Draft => drafts::advised(tx, turn, said),
        }
    }

    fn task_finished(
        &self,
        tx: &mut Tx<'_>,
        task: TaskId,
        step: StepRef,
        item: ItemId,
    ) -> Result<()> {
        supervision::consider(tx, task, step, item)
    }

    fn answered(&self, tx: &mut Tx<'_>, item: &Item) -> Result<()> {
        reviews::answered(tx, item)
    }
}

/// All that an adviser with this purpose can do.
pub fn tools(purpose: Purpose) -> Vec<Tool> {
    match purpose {
        Purpose::Plan => plans::tools(),
        Purpose::Supervision => supervision::tools(),
        Purpose::Playbook => playbooks::tools(),
        Purpose::Review => reviews::tools(),
        Purpose::Draft => drafts::tools(),
    }
}
