//! The opinion that one reviewer submits, and the tool that submits it.

use nightdesk_core::{Error, Json, Result};
use nightdesk_mobile_schema::{Level, Stance};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::advice::{ToolCall, ToolContext};

/// Submits your review, replacing any that you submitted earlier in this round.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(super) struct Opinion {
    /// Your view in two or three sentences.
    #[schemars(length(min = 1, max = 2000))]
    pub summary: String,
    /// How much harm a wrong decision here would do.
    #[schemars(with = "String", extend("enum" = ["low", "medium", "high"]))]
    pub risk: Level,
    #[schemars(length(max = 30))]
    pub findings: Vec<Finding>,
    /// What you could not find out, and would need to know.
    #[serde(default)]
    #[schemars(length(max = 20), inner(length(min = 1, max = 500)))]
    pub open_questions: Vec<String>,
    #[serde(default)]
    #[schemars(length(max = 20), inner(length(min = 1, max = 500)))]
    pub next_actions: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(super) struct Finding {
    /// What is to be decided, like `database`. Leave it out for a general remark.
    #[schemars(length(min = 1, max = 80))]
    pub decision: Option<String>,
    /// What you would choose for it, like `PostgreSQL`. Never one that you reject: say that in the claim.
    #[schemars(length(min = 1, max = 80))]
    pub option: Option<String>,
    #[schemars(length(min = 1, max = 1000))]
    pub claim: String,
    #[schemars(length(min = 1, max = 2000))]
    pub evidence: String,
    #[schemars(with = "String", extend("enum" = ["low", "medium", "high"]))]
    pub severity: Level,
    /// ask wants the user to look. block says that the work must not continue without the user.
    #[schemars(with = "String", extend("enum" = ["recommend", "ask", "block"]))]
    pub stance: Stance,
    #[schemars(range(min = 0, max = 1))]
    pub confidence: f64,
}

impl ToolCall for Opinion {
    const NAME: &str = "submit_review";

    async fn call(self, context: ToolContext) -> Result<String> {
        let task = context.turn.task;
        let update = "UPDATE reviewers SET opinion = ? WHERE task = ? AND state = 'working'";
        context
            .write(move |tx, _| {
                if tx.db.execute_and_count(update, &[&Json(self), &task])? == 0 {
                    return Err(Error::conflict("your round is over", "answer in plain text"));
                }
                Ok("Your review is submitted. You are done.".into())
            })
            .await
    }
}
