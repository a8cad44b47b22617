//! The two verdicts that a look can give.

use nightdesk_engine::Error;
use nightdesk_engine::extension::{Result, RunRecord, StepRef, Tx};
use nightdesk_mobile_schema::Task;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Subject;
use crate::advice::{Call, Session, Tool};
use crate::{proposals, risk};

pub(crate) fn tools() -> Vec<Tool> {
    vec![Tool::of::<Reply>(), Tool::of::<HandOver>()]
}

/// Records the one verdict that a look gives.
fn choose(tx: &Tx<'_>, run: &RunRecord, verdict: &str) -> Result<(Subject, Task)> {
    let choose = "UPDATE supervisions SET verdict = ? WHERE run = ? AND state = 'working' AND verdict IS NULL";
    if tx.db.run(choose, &[&verdict, &run.id])? == 0 {
        return Err(Error::conflict("you have replied or handed over already", "do nothing more"));
    }
    let subject = Subject::of(run)?;
    let task = subject
        .unseen(tx.db)?
        .ok_or_else(|| Error::conflict("the task has been seen to meanwhile", "do nothing more"))?;
    Ok((subject, task))
}

/// Sends the agent one follow-up.
#[derive(Deserialize, JsonSchema)]
struct Reply {
    /// What is missing, and what it should do about it.
    #[schemars(length(min = 1, max = 4000))]
    text: String,
}

impl Call for Reply {
    const NAME: &str = "reply";

    async fn call(self, session: Session) -> Result<String> {
        let risky = proposals::held_by_floor(&risk::in_texts(&[&self.text]));
        session
            .write(move |tx, run| {
                let (subject, task) = choose(tx, run, "reply")?;
                let step = StepRef { run: subject.step.0, position: subject.step.1 };
                if let Some(why) = risky.or(tx.follow_up_obstacle(task.id, step)?.map(String::from))
                {
                    return Err(Error::forbidden(
                        format!("no follow-up was sent, since {why}"),
                        "call `hand_over`",
                    ));
                }
                let (round, most) = (subject.follow_ups(tx.db)?, tx.live.config.steward.follow_ups);
                let text = format!(
                    "From the Steward, which has read your result ({round} of {most}): {}",
                    self.text
                );
                tx.follow_up_unasked(task.id, step, text)
                    .map(|()| "It is sent. You are done.".into())
            })
            .await
    }
}

/// Gives the task to the person, with a note that goes to their phone.
#[derive(Deserialize, JsonSchema)]
struct HandOver {
    /// Three short lines: what is done, what to look at, and what is left.
    #[schemars(length(min = 1, max = 1000))]
    note: String,
}

impl Call for HandOver {
    const NAME: &str = "hand_over";

    async fn call(self, session: Session) -> Result<String> {
        session
            .write(move |tx, run| {
                let (subject, task) = choose(tx, run, "hand_over")?;
                subject
                    .hand_over(tx, &task, &self.note)
                    .map(|()| "The person has it. You are done.".into())
            })
            .await
    }
}
