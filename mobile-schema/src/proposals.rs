use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{CardId, ItemId};

/// The details of an item that the Steward or a playbook proposed.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Proposal {
    pub rationale: String,
    /// The model's own estimate, from 0 to 1. Null for the Steward's proposals.
    pub confidence: Option<f64>,
    /// What accepting does.
    pub button: ButtonKind,
    /// The button's text. For a link, the model wrote it.
    pub label: String,
    /// What accepting would delete. If set, accepting requires `confirm`.
    pub confirmation: Option<String>,
    /// The risks found in the proposal. A proposal with any risk never starts automatically.
    pub risks: Vec<Risk>,
    /// Why the proposal did not start automatically.
    pub waits_because: Option<String>,
    /// The card that moves to `doing` when the proposal starts.
    pub card: Option<CardId>,
    /// The key of the related ticket.
    pub ticket: Option<String>,
    /// An earlier proposal for the same work that was not carried out.
    pub repeats: Option<ItemId>,
    /// Whether the user can ask the playbook for a better proposal.
    pub can_ask_for_better: bool,
    /// The user's note, if they asked for a better proposal.
    pub note: Option<String>,
    pub superseded_by: Option<ItemId>,
}

string_enum! {
    ButtonKind {
        /// Starts a task with the item's `brief`.
        Start,
        /// Opens the item's `url`.
        Link,
        DeleteBranch,
        RemoveWorktree,
        /// There is no button. The item can only be marked as done or dismissed.
        None,
    }
}

string_enum! {
    /// A kind of risky work, which never starts without the user's approval.
    Risk { Publishing, SharedBranch, Destructive, Money, People, Secrets }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AskForBetter {
    /// What should be different in the new proposal.
    pub note: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AskedForBetter {
    #[serde(flatten)]
    pub item: crate::Item,
    /// Says whether the playbook is running now, or else when it will read the note.
    pub message: String,
}
