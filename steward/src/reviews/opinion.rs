//! What one reviewer hands in.

use nightdesk_engine::Error;
use nightdesk_engine::extension::{Json, Result};
use nightdesk_mobile_schema::{Level, Stance};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::advice::{Call, Session};

/// Hands in your review, in place of any that you handed in earlier in this round.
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
    /// What you could not find out, and would have to know.
    #[serde(default)]
    #[schemars(length(max = 20), inner(length(min = 1, max = 500)))]
    pub open_questions: Vec<String>,
    #[serde(default)]
    #[schemars(length(max = 20), inner(length(min = 1, max = 500)))]
    pub next_actions: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(super) struct Finding {
    /// What is to be decided, like `database`. Leave it out for a remark on no one decision.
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
    /// ask wants a person to look. block says that the work must not go on without one.
    #[schemars(with = "String", extend("enum" = ["recommend", "ask", "block"]))]
    pub stance: Stance,
    #[schemars(range(min = 0, max = 1))]
    pub confidence: f64,
}

impl Call for Opinion {
    const NAME: &str = "submit_review";

    async fn call(self, session: Session) -> Result<String> {
        let turn = session.turn;
        session
            .write(move |tx, _| {
                match tx.db.run(
                    "UPDATE reviewers SET opinion = ? WHERE task = ? AND state = 'working'",
                    &[&Json(self), &turn.task],
                )? {
                    0 => Err(Error::conflict("your round is over", "answer in words")),
                    _ => Ok("Your review is handed in. You are done.".into()),
                }
            })
            .await
    }
}
