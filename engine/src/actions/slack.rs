//! The `slack.reply` action.

use futures_util::future::BoxFuture;
use nightdesk_connectors::slack::Failure;
use nightdesk_rules::action::SlackReply;
use nightdesk_rules::{Duration, Reason};

use super::{Begun, Executor, Performance};
use crate::error::Result;
use crate::runs::{RunRecord, StepEnd};
use crate::store::Tx;

/// How long a reply waits for Slack's rate limit.
const PATIENCE: Duration = Duration::minutes(5);

impl Executor for SlackReply {
    fn begin(&self, _: &mut Tx<'_>, run: &mut RunRecord, _: u32) -> Result<Begun> {
        Ok(if thread_of(run).is_none() {
            let message = "the event has no `channel` and `thread` to answer in";
            StepEnd::failed(Reason::BadValue, message).into()
        } else if run.render(&self.text).trim().is_empty() {
            Begun::PassedOver("its text came out empty".into())
        } else {
            Begun::ToPerform
        })
    }

    fn perform<'a>(&'a self, step: &'a mut Performance) -> BoxFuture<'a, Result<Option<StepEnd>>> {
        Box::pin(async move {
            let client = tokio::select! {
                client = step.engine.slack_client() => client,
                () = step.orders.stop() => return Ok(None),
            };
            let client = match client {
                Ok(client) => client,
                Err(why) => return Ok(Some(StepEnd::failed(Reason::Settings, why.to_string()))),
            };
            if !step.commit_to_it().await? {
                return Ok(None);
            }
            let Performance { engine, run, orders, .. } = step;
            let (channel, thread) = thread_of(run).unwrap_or_default();
            let (text, patience) = (run.render(&self.text), engine.clock.now() + PATIENCE);
            loop {
                let posted = tokio::select! {
                    posted = client.reply(channel, thread, &text) => posted,
                    () = orders.stop() => return Ok(Some(StepEnd::interrupted())),
                };
                // Only after a rate limit is it certain both that nothing was posted and that
                // another try may work.
                if let Err(Failure::RateLimited(until)) = posted
                    && until <= patience
                {
                    tokio::select! {
                        () = engine.clock.sleep_until(until) => continue,
                        () = orders.stop() => {}
                    }
                }
                return Ok(Some(judge(posted)));
            }
        })
    }
}

fn thread_of(run: &RunRecord) -> Option<(&str, &str)> {
    let text = |key| run.event.data[key].as_str();
    text("channel").zip(text("thread"))
}

fn judge(posted: Result<bool, Failure>) -> StepEnd {
    match posted {
        Ok(true) => StepEnd::saying("answered in the thread"),
        Ok(false) => StepEnd::saying("answered in the thread, with as much as Slack takes"),
        Err(Failure::NoAnswer(why) | Failure::Unavailable(why)) => StepEnd::failed(
            Reason::Interrupted,
            format!(
                "{}, so the reply may or may not be posted: look, and accept to post it again",
                why.message
            ),
        ),
        Err(refusal) => StepEnd::failed(Reason::ServiceFailed, refusal.to_string()),
    }
}
