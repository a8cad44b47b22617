use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{CardId, ItemId};

/// What the Steward or a playbook says of an item that it proposed.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Proposal {
    pub rationale: String,
    /// From 0 to 1, by the model's own estimate. The Steward gives none.
    pub confidence: Option<f64>,
    /// What accepting does.
    pub button: ButtonKind,
    /// The button's words. Those of a link come from the model.
    pub label: String,
    /// What accepting would delete. If this is set, accepting takes `confirm`.
    pub confirmation: Option<String>,
    /// Where the risk floor holds it.
    pub risks: Vec<Risk>,
    /// Why it did not start by itself.
    pub waits_because: Option<String>,
    /// The card that moves to `doing` when it starts.
    pub card: Option<CardId>,
    /// The key of the ticket that it is about.
    pub ticket: Option<String>,
    /// An earlier proposal of the same work, which came to nothing.
    pub repeats: Option<ItemId>,
    /// Whether its playbook can be asked for a better one.
    pub can_ask_for_better: bool,
    /// What you said when you did.
    pub note: Option<String>,
    pub superseded_by: Option<ItemId>,
}

words! {
    ButtonKind {
        /// Starts a task with the item's `brief`.
        Start,
        /// Leads to the item's `url`.
        Link,
        DeleteBranch,
        RemoveWorktree,
        /// It can only be marked as done, or dismissed.
        None,
    }
}

words! {
    /// A kind of act that never starts without a person.
    Risk { Publishing, SharedBranch, Destructive, Money, People, Secrets }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AskForBetter {
    /// What should be different.
    pub note: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AskedForBetter {
    #[serde(flatten)]
    pub item: crate::Item,
    /// Whether its playbook runs now, or else when it will read the note.
    pub message: String,
}
